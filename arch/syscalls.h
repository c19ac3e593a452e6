/// Lookups in a back end's table of system calls.
#pragma once

#include "arch/arch.h"

/// A table ends with SYSCALL_OTHER. The first entry for a name is the one that the tracer calls.
struct syscall_entry {
	short number;
	uint8_t name; ///< enum syscall_name
};

static inline long syscalls_number(const struct syscall_entry *table, enum syscall_name name)
{
	while (table->name != SYSCALL_OTHER && table->name != name)
		table++;
	return table->name == SYSCALL_OTHER ? -1 : table->number;
}

static inline enum syscall_name syscalls_name(const struct syscall_entry *table, long number)
{
	while (table->name != SYSCALL_OTHER && table->number != number)
		table++;
	return table->name;
}

/// A 32-bit result, in which an address above 2 GiB is not an error.
static inline int64_t syscalls_widen(uint32_t result)
{
	return result >= (uint32_t)-4095 ? (int64_t)(int32_t)result : (int64_t)result;
}
