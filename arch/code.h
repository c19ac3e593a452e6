/// A piece of generated code, with the way back from each of its instructions to the program's.
#pragma once

#include "base/base.h"

/// A thread at `at` is, once `state` is undone, a thread at `original`.
struct code_point {
	uint64_t at, original;
	uint16_t state; ///< For the back end's rewind(). Within an IT block it starts as the guard.
	bool probed;	///< The probe at `original` has fired for this pass.
};

#define CODE_MAX_SIZE 1024
#define CODE_MAX_POINTS 160

struct code {
	uint64_t address; ///< With the mode bit of the code that it stands for.
	size_t size, point_count;
	uint64_t original; ///< What the next instruction stands for.
	bool probed;
	bool failed;
	bool wraps; ///< For the back end: addresses are taken modulo 2^32.
	/// A register that is dead at an address of the program's, or 0. May be NULL.
	unsigned (*find_spare)(const void *context, uint64_t address);
	const void *context;
	uint8_t bytes[CODE_MAX_SIZE];
	struct code_point points[CODE_MAX_POINTS];
};

/// Empties `code`, to be placed at `address`.
void code_init(struct code *code, uint64_t address);

static inline uint64_t code_here(const struct code *code)
{
	return code->address + code->size;
}

/// The instructions that follow stand for `original`.
static inline void code_stand_for(struct code *code, uint64_t original, bool probed)
{
	code->original = original;
	code->probed = probed;
}

/// Starts an instruction.
void code_mark(struct code *code, unsigned state);

void code_bytes(struct code *code, const void *bytes, size_t size);

/// Appends the low `size` bytes of `value`, little-endian.
void code_integer(struct code *code, uint64_t value, size_t size);
