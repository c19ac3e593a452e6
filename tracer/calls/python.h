/// What the recorder knows of CPython, on 64-bit machines. analysis/python.c supplies the numbers.
/// Freestanding, and with one layout whatever the word size.
#pragma once

#include "calls/step.h"

/// What is the same in every version.
enum {
	PYTHON_TYPE = 8,      ///< Of any object.
	PYTHON_CONTENTS = 16, ///< A length, a float's value or what a cell holds.
	PYTHON_CONSTANTS = 24,
	PYTHON_TYPE_NAME = 24,
	PYTHON_BYTES = 32,
	PYTHON_INSTRUCTION = 56, ///< Of a frame: the last that has begun.
	PYTHON_TAG_BITS = 3,	 ///< A mask for what 3.14 adds to a reference in a frame.
};

/// Offsets and opcodes that change with the version.
struct python_shape {
	uint8_t minor;
	uint8_t frame_code, frame_globals, frame_previous, frame_slots;
	/// A call from C has made the frame if its byte at `frame_origin` is `from_c` or more.
	uint8_t frame_origin, from_c;
	uint8_t code_slot_count, code_units;
	uint8_t ascii_size, compact_size, tuple_items;
	uint8_t return_const, extended_arg, unused[2];
};

enum python_object {
	PYTHON_NONE,
	PYTHON_BOOL,
	PYTHON_INT,
	PYTHON_FLOAT,
	PYTHON_COMPLEX,
	PYTHON_STR,
	PYTHON_BYTES_TYPE,
	PYTHON_OBJECTS,
};

/// One process's interpreter.
struct python_layout {
	_Alignas(8) uint64_t objects[PYTHON_OBJECTS]; ///< None itself, and the types of the rest.
	struct python_shape shape;
};

/// What the interpreter is about to do at a probe.
enum python_role {
	PYTHON_ENTER, ///< Starts a frame, or goes on with a generator's.
	PYTHON_RETURN,
	PYTHON_RETURN_CONST,
	PYTHON_YIELD,
	PYTHON_CATCH,
	// These have no frame.
	PYTHON_LEAVE,	 ///< Returns to C.
	PYTHON_FREE,	 ///< Frees the code object in `base`.
	PYTHON_COMPILED, ///< Enters the JIT's code, which has no probes.
};

/// The details of a STEP_INTERPRET.
struct python_site {
	struct step_details details;
	struct python_layout layout;
	uint64_t codes; ///< Where the helper's table of struct known_code is, or 0.
	/// The current frame is in the register `base`, or if it `is_spilled` at `offset` from
	/// that.
	int32_t offset;
	uint8_t base, is_spilled;
	uint8_t role;		     ///< enum python_role
	uint8_t instruction;	     ///< 1 + the register that points at the opcode, or 0.
	_Alignas(8) uint64_t anchor; ///< From the stack pointer. See sp_is_anchor().
};

/// Captures the object that `value` points at, as calls/captured.h lays it out. Puts at most `room`
/// bytes at `text`, and returns their header.
unsigned python_capture(const struct capture_source *source, uint8_t *value, uint8_t *text,
			size_t room);
