/// The values of system calls. Whatever the target, each argument and the result take 8 bytes.
#pragma once

#include "values/recipe.h"

enum { SYSCALL_ARGUMENTS = 6 };

/// Its signature has a result, which is -1 with an errno value for a failure. It has parameters and
/// an entry plan if `string_size` is not 0 and they are known. `name` may be NULL.
struct recipe *syscall_recipe(const char *name, uint8_t word_size, uint32_t string_size);

/// The registers that its plan reads, for a call with these arguments.
struct capture_registers syscall_registers(const struct recipe *recipe, uint8_t word_size,
					   const uint64_t arguments[SYSCALL_ARGUMENTS]);
