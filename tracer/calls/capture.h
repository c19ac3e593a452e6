/// Capture plans, and the one interpreter that runs them: in the controller at a breakpoint, and
/// inside the target under --fast. It is freestanding. Built with -ffreestanding -fPIC
/// -mgeneral-regs-only -fno-jump-tables -fno-stack-protector, it has no data, no relocations and
/// no undefined symbols, and takes under 400 bytes of stack besides the callback's.
#pragma once

#include "calls/captured.h"

#include <stddef.h>
#include <stdint.h>

/// A thread's registers at a function's first instruction, or at its return address. Only those
/// that a plan's `needs` and `general_mask` name have to be filled in.
struct capture_registers {
	uint64_t general[32];  ///< By DWARF number. The stack pointer is the program's own.
	uint64_t vector[8][2]; ///< The low 16 bytes of each.
	uint64_t x87[2][2];    ///< st0 and st1, 10 bytes each.
	uint64_t thread_pointer;
};

enum capture_need {
	CAPTURE_NEEDS_VECTOR = 1,
	CAPTURE_NEEDS_ST0 = 2,
	CAPTURE_NEEDS_ST1 = 4,
	CAPTURE_NEEDS_ERRNO = 8, ///< `thread_pointer` and `errno_offset`.
};

#define CAPTURE_NEEDS_FLOATS (CAPTURE_NEEDS_VECTOR | CAPTURE_NEEDS_ST0 | CAPTURE_NEEDS_ST1)

/// `to` is an offset in the output. Up to CAPTURE_INDIRECT, `from` is one in struct
/// capture_registers, and afterwards one in the output too. Paths keep what they need on their way
/// in *variables* of 8 bytes, which lie where the texts will.
enum capture_code {
	CAPTURE_REGISTER, ///< Copies `size` bytes of a register.
	CAPTURE_CONSTANT, ///< Writes `size` bytes of `operand`.
	CAPTURE_MEMORY,	  ///< Copies `size` bytes from register + `operand`, or CAPTURE_NO_BASE.
	CAPTURE_INDIRECT, ///< The same, from the address that is stored there.

	// These do nothing once their value is missing, and make it so if they fail.
	CAPTURE_MISSING, ///< Fails.
	CAPTURE_FOLLOW,	 ///< Copies `size` bytes from the pointer + `operand`.
	CAPTURE_RECALL,	 ///< Copies `size` bytes of what is kept under the key `from`.
	CAPTURE_ADD,	 ///< Writes the pointer + `operand`, which is NULL only if `size` is 0.
	CAPTURE_WIDEN,	 ///< Writes `size` bytes of the integer that `operand` describes.
	CAPTURE_SCALE,	 ///< Adds the variable times `operand` to the pointer at `to`.
	CAPTURE_BELOW,	 ///< Fails unless the pointer is below that at `to`.
	CAPTURE_LEAST,	 ///< Lowers the pointer at `to` to this one.
	CAPTURE_REQUIRE, ///< Fails unless the guards before it hold.

	/// Keeps the variable under the key `to`, for the call whose stack pointer is `size` above
	/// the register at `operand`. CAPTURE_RECALL has the same `operand`.
	CAPTURE_KEEP,
	CAPTURE_ERRNO,	///< Copies errno, or leaves 0.
	CAPTURE_GUARD,	///< A struct text_guard for the next text: `operand`, `from`, `to`, `size`,
			///< `value`.
	CAPTURE_STRING, ///< Appends a text that ends in NUL, leaving `operand` bytes free.
	CAPTURE_PADDED, ///< As CAPTURE_TEXT, but it ends at a NUL too.
	CAPTURE_TEXT,	///< The same, with its length at `to`, in units of `size` bytes.
	CAPTURE_SPAN,	///< The same, with the address of its end at `to`.
	CAPTURE_BOX,	///< The same, of `size` bytes.
	CAPTURE_INLINE_TEXT, ///< As CAPTURE_TEXT, but empty unless bit 0 of the byte at `size` is
			     ///< set.
	CAPTURE_PRINTF,	     ///< Appends the arguments that a format names.

	/// Copies the word at `operand` in an interpreter's frame, or unless `from` is 0 what the
	/// cell there holds.
	CAPTURE_SLOT,
	CAPTURE_OBJECT, ///< Makes the pointer an enum captured_object, and appends its text.
};

enum { CAPTURE_NO_BASE = 0xffff, CAPTURE_NO_VALUE = 0xff };

/// The operand of CAPTURE_WIDEN: the integer's bits, those before it, and these.
enum { WIDEN_SKIPPED_SHIFT = 8, WIDEN_SIGNED = 1 << 16, WIDEN_FAILS_IF_NEGATIVE = 1 << 17 };

/// Where text that a condition compares is cut.
enum { COMPARED_TEXT_SIZE = 2048 };

struct capture_op {
	uint8_t code;  ///< enum capture_code
	uint8_t value; ///< The index of the value to mark as missing if a read fails.
	uint16_t to, from, size;
	_Alignas(8) uint64_t operand; ///< So that i386 has the layout of x86-64.
};

/// Where a function's variable arguments start.
struct capture_variadic {
	uint8_t general[8]; ///< The DWARF numbers of the registers left for integers.
	uint8_t general_count;
	uint8_t next_vector, vector_count; ///< With no vectors, floats are passed as integers are.
	uint8_t stack_pointer;		   ///< Its DWARF number.
	uint8_t max_alignment; ///< A value of two words that has it takes an even register.
	uint8_t long_double_item, long_double_size; ///< An enum printf_item.
	uint32_t stack_offset;
};

/// It holds no pointers, so its capture_plan_size() bytes can be copied into a target.
struct capture_plan {
	uint32_t number;       ///< Counted from 1, once the controller has stored it.
	uint32_t general_mask; ///< A bit for each general register that is read.
	uint8_t needs;	       ///< enum capture_need
	uint8_t word_size;
	uint16_t op_count;
	uint16_t fixed_size;  ///< The least that is captured.
	uint16_t max_size;    ///< The most. At most CAPTURED_MAX_SIZE.
	uint16_t string_size; ///< Texts are cut here.
	/// It only copies registers of up to 8 bytes, which in order fill all but the first byte.
	uint8_t is_plain;
	uint8_t follows_pointers; ///< It reads memory other than the thread's stack.
	uint32_t compared;	  ///< A bit for each value whose texts have COMPARED_TEXT_SIZE.
	/// What it keeps or recalls must be found by whichever thread the call returns on.
	uint32_t shares_kept;
	struct capture_variadic variadic;
	struct capture_op ops[];
};

static inline size_t capture_plan_size(const struct capture_plan *plan)
{
	return sizeof(*plan) + plan->op_count * sizeof(plan->ops[0]);
}

enum { CAPTURE_KEPT_COUNT = 32 };

/// What a thread's running calls will need at their returns: parameters that a path starts from,
/// and the address of a result under conventions that tell only the entry. Calls nested more deeply
/// replace the outermost. Any contents are safe to use.
struct capture_kept {
	uint64_t top;
	struct {
		uint64_t place; ///< The call's stack pointer, above 16 bits of key.
		uint64_t value;
	} calls[CAPTURE_KEPT_COUNT];
};

struct capture_source {
	const struct capture_registers *registers;
	int64_t errno_offset; ///< From the thread pointer, or 0 if it is not known.

	/// Copies the target's memory, and returns how many bytes came before a fault. `from` may
	/// be any address. The pieces of a text never cross a multiple of 4096.
	size_t (*read)(void *context, void *to, uint64_t from, size_t size);
	void *context;
	struct capture_kept *kept; ///< The thread's own, or several that all threads share.
	uint32_t kept_mask;	   ///< How many those are, less one. A call uses one of them.

	// In an interpreter's frame.
	const struct python_layout *python;
	uint64_t slots; ///< Where its parameters are, or its result. 0 if that is not known.
};

/// Targets are little-endian, and each runs a helper of its own kind.
typedef uint32_t unaligned_32 __attribute__((aligned(1), may_alias));
typedef uint16_t unaligned_16 __attribute__((aligned(1), may_alias));

/// Not a typedef: on ARM, GCC passes a value of such a type in registers that the callee does not
/// read.
struct __attribute__((packed, may_alias)) unaligned_64 {
	uint64_t value;
};

static inline uint64_t load_64(const void *from)
{
	return ((const struct unaligned_64 *)from)->value;
}

static inline void store_64(void *to, uint64_t value)
{
	((struct unaligned_64 *)to)->value = value;
}

enum { CAPTURE_PLAIN_SLACK = 7 };

size_t capture_interpret(const struct capture_plan *plan, const struct capture_source *source,
			 uint8_t *out);

/// Runs `plan`, which is trusted, and returns how many bytes it captured. `out` must have room
/// for `plan->max_size`, all of which may be written to.
static inline size_t capture_run(const struct capture_plan *plan,
				 const struct capture_source *source, uint8_t *out)
{
	if (!plan->is_plain)
		return capture_interpret(plan, source, out);
	// Each copy writes over what the one before wrote in excess.
	const uint8_t *registers = (const uint8_t *)source->registers;
	const struct capture_op *op = plan->ops, *end = op + plan->op_count;
	for (*out = 0; op < end; op++)
		store_64(out + op->to, load_64(registers + op->from));
	return plan->fixed_size;
}
