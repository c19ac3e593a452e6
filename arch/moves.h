/// Instructions as movements of bytes between registers and memory. That is enough to follow
/// arguments through an unoptimised prologue, and to see which registers hold a result.
#pragma once

#include "base/base.h"

#define MOVE_REGISTERS 64 ///< By DWARF number.

/// A register's low bytes, or memory at `offset` from the address in one.
struct move_place {
	enum { PLACE_OTHER, PLACE_REGISTER, PLACE_MEMORY } kind;
	uint8_t reg, size;
	int64_t offset;
};

struct move {
	enum {
		MOVE_COPY,  ///< `to` gets the bytes of `from`, and anything for the rest.
		MOVE_ADD,   ///< `to` gets the register `from`, plus its offset.
		MOVE_SHIFT, ///< `to` loses as many low bytes as `from` has offset.
		MOVE_ALIGN, ///< The stack pointer is rounded down.
	} kind;
	struct move_place to, from;
};

struct moves {
	enum { GOES_ON, GOES_TO_CALLEE, GOES_ELSEWHERE, GOES_BACK } flow;
	uint8_t size;
	uint64_t target;	  ///< Of a direct branch.
	uint64_t callee;	  ///< Of a direct call.
	uint64_t slot;		  ///< Where a call or a jump finds its target, if that is fixed.
	bool may_go_on;		  ///< For GOES_ELSEWHERE.
	uint64_t reads, writes;	  ///< A bit for each register.
	struct move_place memory; ///< What it reads or writes, if that is at a fixed distance from
				  ///< a register.
	bool has_other_memory;
	size_t count; ///< What `writes` has beyond these gets unknown bytes.
	struct move of[2];
};

struct move_reader;

struct move_reading {
	struct move_reader *(*open)(void); ///< May return NULL.
	void (*close)(struct move_reader *reader);
	bool (*read)(struct move_reader *reader, const uint8_t *bytes, size_t size,
		     uint64_t address, struct moves *out);
	uint64_t preserved; ///< The registers that a call keeps.
};

extern const struct move_reading x86_64_move_reading;
