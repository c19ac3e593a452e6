/// Everything that depends on the processor, as one table of pure functions over bytes and
/// registers. Addresses are 64-bit integers whatever the target's word size. Where a processor
/// has two instruction sets, a code address carries the choice in bit 0, as its own calls do.
#pragma once

#include "arch/code.h"

/// A thread's general registers, in the kernel's NT_PRSTATUS layout.
struct regs {
	uint64_t words[40];
};

enum insn_kind {
	INSN_PLAIN,
	INSN_NOP,
	INSN_BRANCH, ///< Conditional, to `target`.
	INSN_CALL,   ///< To `target`.
	INSN_CALL_INDIRECT,
	INSN_SYSCALL,
	// Execution never runs on from the kinds below.
	INSN_JUMP, ///< To `target`.
	INSN_JUMP_INDIRECT,
	INSN_RETURN,
	INSN_TRAP, ///< The breakpoint instruction.
	INSN_HALT, ///< Always faults.
};

#define INSN_MAX_SIZE 15

struct insn {
	uint64_t address;
	/// A direct branch's destination, the address of a pc-relative operand, or the table of an
	/// indexed jump. Else 0.
	uint64_t target;
	uint8_t bytes[INSN_MAX_SIZE];
	uint8_t size;
	uint8_t kind;	   ///< enum insn_kind
	uint8_t opcode_at; ///< For the back end.
	uint8_t operand_at;
	bool pc_relative; ///< It has a memory operand at `target`.
	bool unmovable;
	bool unlikely; ///< Compilers do not emit it, so these bytes are probably data.
};

static inline uint64_t insn_end(const struct insn *insn)
{
	return insn->address + insn->size;
}

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->kind == INSN_CALL || insn->kind == INSN_CALL_INDIRECT;
}

static inline bool insn_stops_flow(const struct insn *insn)
{
	return insn->kind >= INSN_JUMP;
}

struct decoder;

/// Read access to one file's code.
struct text_view {
	struct decoder *decoder;
	/// The bytes from `address` to the end of their segment, or NULL.
	const uint8_t *(*bytes)(void *context, uint64_t address, size_t *size);
	/// The pointer stored at `address`, or 0.
	uint64_t (*pointer)(void *context, uint64_t address);
	void *context;
};

/// A system call, as registers show it.
struct syscall {
	long number; ///< -1 if the thread is not in one.
	uint64_t arguments[6];
	int64_t result;
};

/// The system calls that the tracer makes or looks for. Their numbers differ between targets.
enum syscall_name {
	SYSCALL_OTHER,
	SYSCALL_MMAP,
	SYSCALL_MUNMAP,
	SYSCALL_MEMFD_CREATE,
	SYSCALL_CLOSE,
	SYSCALL_SIGACTION,
	SYSCALL_PRCTL,
	SYSCALL_FORK,
	SYSCALL_VFORK,
	SYSCALL_CLONE,
	SYSCALL_CLONE3,
	SYSCALL_EPOLL_WAIT, ///< Any form with a time limit in milliseconds as its fourth argument.
	SYSCALL_SIGTIMEDWAIT,
	SYSCALL_TIMED_WAIT, ///< Any other that a stop ends with EINTR, and that can be repeated.
};

/// What a stub asks of the helper.
struct stub {
	uint64_t helper; ///< The address of its entry point.
	uint32_t tag;	 ///< See helper/layout.h.
	/// For RECORD_WATCH, the value to look up: the destination of this branch or, if that is
	/// NULL, this argument.
	const struct insn *branch;
	unsigned argument;
};

/// The part of a back end that the fast engine needs.
struct arch_fast {
	/// The code to inject, which starts with a struct helper_header.
	const uint8_t *helper, *helper_end;

	/// The long jump has a fixed displacement, so that each byte after its first one traps.
	/// These are the displacements on offer, best first.
	const int64_t *distances;
	size_t distance_count;
	uint8_t long_jump_size, short_jump_size;
	void (*write_long_jump)(uint8_t *bytes, int64_t distance);

	/// Fails if `to` is out of reach, or if `must_trap` and the jump's last byte would not.
	bool (*write_short_jump)(uint8_t *bytes, uint64_t from, uint64_t to, bool must_trap);
	unsigned short_jump_reach;

	/// Where the long jump in `bytes` leads, or 0 if they hold none.
	uint64_t (*long_jump_target)(const uint8_t *bytes, uint64_t address);

	void (*emit_stub)(struct code *code, const struct stub *stub);

	/// The register through which a thread finds its struct helper_block.
	uint64_t (*block_register)(const struct regs *regs);
	void (*set_block_register)(struct regs *regs, uint64_t address);

	/// Takes a thread that is `offset` bytes into the helper back to its stub, given a copy of
	/// its block. Returns whether its record is in the ring.
	bool (*leave_helper)(struct regs *regs, uint64_t offset, const uint8_t *block);
};

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;
	size_t regs_size;

	// Registers.
	uint64_t (*pc)(const struct regs *regs);
	void (*set_pc)(struct regs *regs, uint64_t pc);
	uint64_t (*sp)(const struct regs *regs);
	uint64_t (*thread_pointer)(const struct regs *regs);
	/// An integer argument in a register, at a function's entry.
	uint64_t (*argument)(const struct regs *regs, unsigned index);
	/// The return address at a function's entry, or NULL if a call pushes it on the stack.
	uint64_t (*link_register)(const struct regs *regs);
	/// How far a call lowers the stack pointer.
	uint8_t call_push;
	/// The bytes below the stack pointer that belong to the running function.
	uint8_t red_zone;

	// System calls.
	const uint8_t *syscall_insn;
	uint8_t syscall_size;
	long (*syscall_number)(enum syscall_name name);
	enum syscall_name (*syscall_name)(long number);
	struct syscall (*read_syscall)(const struct regs *regs);
	void (*set_syscall_result)(struct regs *regs, int64_t result);
	/// Sets up `call` for a thread that is about to run a system call instruction.
	void (*prepare_syscall)(struct regs *regs, const struct syscall *call);

	// Breakpoints.
	const uint8_t *trap_insn;
	const uint8_t *nop_insn; ///< Of the same size.
	uint8_t trap_size;
	uint8_t trap_advance; ///< How far the pc is past a breakpoint that has fired.
	int trap_code;	      ///< The si_code of its SIGTRAP.

	// Decoding.
	struct decoder *(*decoder_new)(void);
	void (*decoder_free)(struct decoder *decoder);
	bool (*decode)(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
		       struct insn *out);
	/// Whether the `size` bytes before `end` finish with a call, which goes to `*out`.
	bool (*call_before)(struct decoder *decoder, const uint8_t *end, size_t size,
			    uint64_t address, struct insn *out);
	/// Where an indirect branch or a return goes, or if `*in_memory`, where that is stored.
	uint64_t (*branch_operand)(const struct insn *insn, const struct regs *regs,
				   bool *in_memory);

	// Idioms of linkers and C libraries.
	/// The GOT slot through which the PLT stub at `address` jumps, or 0.
	uint64_t (*plt_slot)(const struct text_view *text, uint64_t address);
	uint8_t plt_alignment;
	/// The address of main, from the start-up code at `entry`, or 0.
	uint64_t (*find_main)(const struct text_view *text, uint64_t entry);
	/// Whether the function at `address` is the body of setjmp.
	bool (*is_setjmp)(const struct text_view *text, uint64_t address);
	/// The offset of the first bytes that may prepare the system call rt_sigaction, or `size`.
	size_t (*find_sigaction)(const uint8_t *bytes, size_t size);
	/// Entry `index` of what may be a switch table that `user` refers to, or 0.
	uint64_t (*switch_target)(const struct text_view *text, const struct insn *user,
				  size_t index);

	// Generated code. A failure sets `code->failed`.
	uint64_t reach; ///< How far moved code may lie from what it refers to.
	/// Emits code with the effect of `insn`. A direct branch or call goes to `target`.
	void (*emit_moved)(struct code *code, const struct insn *insn, uint64_t target);
	void (*emit_jump)(struct code *code, uint64_t target);
	/// Undoes what generated code has done to `regs` by a point in `state`. `block` is a copy
	/// of the thread's struct helper_block, or zeros if it has none.
	void (*rewind)(struct regs *regs, unsigned state, const uint8_t *block);

	const struct arch_fast *fast; ///< NULL if this build has no helper for the target.
};

/// NULL if there is no back end.
const struct arch *arch_for_elf(uint16_t machine, uint8_t word_size, bool big_endian);
const struct arch *arch_host(void);

/// The counter that the helper reads, as this process sees it.
uint64_t arch_read_cycles(void);

static inline bool text_decode(const struct arch *arch, const struct text_view *text,
			       uint64_t address, struct insn *out)
{
	size_t size;
	const uint8_t *bytes = text->bytes(text->context, address, &size);
	return bytes && arch->decode(text->decoder, bytes, size, address, out);
}
