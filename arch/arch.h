/// Everything that depends on the processor, as one table of pure functions over bytes and
/// registers. Addresses are 64-bit integers whatever the target's word size. Where a processor
/// has two instruction sets, a code address carries the choice in bit 0, as its own calls do: the
/// pc, sites, functions, branch targets and generated code alike. Only memory accesses drop it.
#pragma once

#include "arch/code.h"

/// A thread's general registers, in the kernel's NT_PRSTATUS layout.
struct regs {
	uint64_t words[40];
};

/// For a back end whose registers are 32 bits wide.
static inline uint32_t regs_get_32(const struct regs *regs, size_t slot)
{
	return (uint32_t)(regs->words[slot / 2] >> slot % 2 * 32);
}

static inline void regs_set_32(struct regs *regs, size_t slot, uint64_t value)
{
	regs->words[slot / 2] ^= (uint64_t)(regs_get_32(regs, slot) ^ (uint32_t)value)
				 << slot % 2 * 32;
}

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

/// Between the two, a stop or a store makes the sequence fail, and so repeat for ever.
enum insn_exclusive { EXCLUSIVE_NONE, EXCLUSIVE_LOAD, EXCLUSIVE_STORE };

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
	bool legacy;	  ///< For the back end: it is 32-bit x86 code.
	bool pc_relative; ///< It has a memory operand at `target`.
	bool unmovable;
	bool unlikely; ///< Compilers do not emit it, so these bytes are probably data.
	/// It may do nothing, so execution runs on whatever its kind. Not for INSN_BRANCH.
	bool conditional;
	bool to_kernel; ///< An indirect call that stands for a system call.
	/// An indirect branch may land only on this, or on a trap. If it is `unmovable`, it may
	/// instead follow such a mark, to sign the return address.
	bool landing_mark;
	bool binds_next;   ///< It changes what the next one does, which must then run where it is.
	uint8_t exclusive; ///< enum insn_exclusive
	/// The state of the IT block that it lies in, and that it leaves for the next. Else 0.
	uint8_t guard, next_guard;
	/// How far a return or an indirect jump raises the stack pointer, besides `call_push`.
	uint16_t pops;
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
	return insn->kind >= INSN_JUMP && !insn->conditional;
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
	uint64_t got; ///< DT_PLTGOT unless got_base() says otherwise, or 0.
};

/// One thing that an instruction does to general registers, which go by DWARF number.
struct effect {
	enum {
		EFFECT_SET,	 ///< reg = base + offset
		EFFECT_LOAD,	 ///< reg = the word at base + offset
		EFFECT_STORE,	 ///< The word at base + offset = reg
		EFFECT_CONSTANT, ///< reg = offset
		EFFECT_ADD,	 ///< reg = base + register number `offset`
		EFFECT_SUBTRACT, ///< reg = base - register number `offset`
		EFFECT_CLOBBER,	 ///< reg = something else
	} kind;
	uint8_t reg, base;
	int64_t offset;
};

#define INSN_MAX_EFFECTS 20

/// As an effect's `reg`: where a return or an indirect jump goes.
#define EFFECT_PC 32
#define EFFECT_THREAD_POINTER 33
#define EFFECT_TEMPORARY 34 ///< For an instruction that takes several effects.

/// The state of a stopped thread that struct regs does not hold.
struct thread_port {
	int tid;
	/// PTRACE_GETREGSET. A shorter set leaves the rest of `out` as it was.
	bool (*read_set)(int tid, unsigned type, void *out, size_t size);
	/// Any other request. Returns whether it succeeded.
	bool (*request)(int tid, int kind, uintptr_t address, void *data);
};

/// A system call, as registers show it.
struct syscall {
	long number; ///< -1 if the thread is not in one.
	uint64_t arguments[6];
	int64_t result; ///< A 32-bit one is sign-extended only if it is an error.
};

/// The system calls that the tracer makes or looks for. Their numbers differ between targets. A
/// name that ends in _64 is the form with 64-bit times on a 32-bit target.
enum syscall_name {
	SYSCALL_OTHER,
	SYSCALL_MMAP, ///< Or mmap2: the offset is always 0.
	SYSCALL_MUNMAP,
	SYSCALL_MREMAP,
	SYSCALL_MUNLOCK,
	SYSCALL_BRK,
	SYSCALL_MPROTECT,
	SYSCALL_MADVISE,
	SYSCALL_MEMFD_CREATE,
	SYSCALL_OPENAT,
	SYSCALL_PREAD,
	SYSCALL_PWRITE,
	SYSCALL_CLOSE,
	SYSCALL_GETSOCKOPT,
	SYSCALL_SIGACTION, ///< This and the next three are the forms that start with rt_.
	SYSCALL_SIGPROCMASK,
	SYSCALL_SIGRETURN,
	SYSCALL_TGSIGQUEUEINFO,
	SYSCALL_PRCTL,
	SYSCALL_GETPID,
	SYSCALL_GETTID,
	SYSCALL_SCHED_YIELD,
	SYSCALL_FORK,
	SYSCALL_VFORK,
	SYSCALL_CLONE,
	SYSCALL_CLONE3,

	// Waits that the kernel restarts by itself.
	SYSCALL_RESTART,
	SYSCALL_PPOLL,

	// Waits that a stop can end with EINTR or a short count, and that can be repeated.
	SYSCALL_EPOLL_WAIT, ///< Any form with a time limit in milliseconds as its fourth argument.
	SYSCALL_EPOLL_PWAIT2,
	SYSCALL_SIGTIMEDWAIT,
	SYSCALL_SIGTIMEDWAIT_64,
	SYSCALL_SEMOP,
	SYSCALL_SEMTIMEDOP,
	SYSCALL_SEMTIMEDOP_64,
	SYSCALL_IPC,
	SYSCALL_IO_GETEVENTS, ///< Or io_pgetevents.
	SYSCALL_IO_GETEVENTS_64,
	SYSCALL_IO_URING_ENTER,
	SYSCALL_GETRANDOM,
	SYSCALL_SOCKETCALL,
	SYSCALL_ACCEPT,
	SYSCALL_CONNECT,
	SYSCALL_READ,
	SYSCALL_READV,
	SYSCALL_PREADV2,
	SYSCALL_RECV, ///< Or recvfrom.
	SYSCALL_RECVMSG,
	SYSCALL_RECVMMSG,
	SYSCALL_WRITE,
	SYSCALL_WRITEV,
	SYSCALL_PWRITEV2,
	SYSCALL_SEND, ///< Or sendto.
	SYSCALL_SENDMSG,
	SYSCALL_SENDMMSG,
	SYSCALL_SENDFILE,
	SYSCALL_SPLICE, ///< Or copy_file_range.

	SYSCALL_NAME_COUNT,
	SYSCALL_FIRST_WAIT = SYSCALL_RESTART,
	SYSCALL_FIRST_REPEATABLE = SYSCALL_EPOLL_WAIT,
};

/// The most that save_frame() writes.
#define RESUME_FRAME_MAX_SIZE 1136

/// The part of a back end that lets a thread go on with no tracer. See resident/layout.h.
struct arch_resident {
	/// The image, which starts with a struct resident_header. Empty if this build has none.
	const uint8_t *code, *code_end;

	/// A resume frame holds a thread's registers and its signal mask, for the image's code to
	/// go on with. It ends at the red zone, or at the last aligned address below that.
	uint16_t frame_size, frame_alignment;
	uint16_t frame_result; ///< The offset of the word that is a system call's result.
	bool frame_is_movable; ///< It holds the stack pointer, so it may lie anywhere.
	void (*save_frame)(const struct regs *regs, const struct thread_port *port, uint64_t mask,
			   uint8_t *frame);
	/// The inverse, for the frame at `address`. Leaves the registers that it does not hold.
	void (*load_frame)(const uint8_t *frame, uint64_t address, struct regs *regs);

	/// Where the kernel has saved the first 32 signals of the mask, at the start of a handler.
	uint64_t (*saved_mask)(const struct regs *regs);
};

/// What a stub asks of the helper.
struct stub {
	uint64_t helper;   ///< The address of its entry point.
	uint32_t argument; ///< See helper/layout.h.
	/// For STUB_WATCH, the value to look up: the destination of this branch or, if that is
	/// NULL, the function's argument with this index.
	const struct insn *branch;
	unsigned watched;
	/// For STUB_FRAME_ENTRY and STUB_FRAME_END, where the interpreter's frame is: in the
	/// register with this DWARF number, or at an offset from it.
	struct {
		uint8_t base;
		bool is_spilled;
		int32_t offset;
	} frame;
	uint8_t guard; ///< That of the instruction that it comes before.
};

/// As an offset into the helper: code that helper_record() has called.
#define BEYOND_HELPER UINT32_MAX

/// The jumps that patches are made of.
struct arch_jumps {
	/// The long jump has a fixed displacement, so that each byte after its first one traps.
	/// These are the displacements on offer, best first.
	const int64_t *distances;
	size_t distance_count;
	/// If not 0, any multiple of the step may be added to one, up to the reach either way.
	uint32_t distance_step, distance_reach;
	bool (*allows_distance)(int64_t distance); ///< Picks among those. May be NULL.
	uint8_t long_jump_size, short_jump_size;
	void (*write_long_jump)(uint8_t *bytes, uint64_t address, int64_t distance);

	/// Fails if `to` is out of reach, or if `must_trap` and the jump's last byte would not.
	/// May be NULL.
	bool (*write_short_jump)(uint8_t *bytes, uint64_t from, uint64_t to, bool must_trap);
	unsigned short_jump_reach;
};

/// The general registers that an instruction reads, and those that it is sure to overwrite.
struct register_use {
	uint32_t reads, writes;
	bool is_last; ///< What runs next is not known.
};

/// Where the far jump at `address` lands, or 0 if none starts there.
typedef uint64_t (*far_landing_finder)(const void *context, uint64_t address);

/// For code that is too large for a back end's usual jumps. A far jump overwrites the global
/// pointer, a register that has one value in all of a process. The way back takes a dead register.
struct arch_far {
	struct arch_jumps jumps;
	uint64_t reach;
	uint8_t global_pointer_number;
	uint32_t fixed, arguments; ///< Sets of registers. The former are never dead.

	/// A jump through the global pointer, no longer than the long jump.
	void (*emit_landing)(struct code *code, uint64_t target);
	void (*emit_global_pointer)(struct code *code, uint64_t global_pointer);
	void (*set_global_pointer)(struct regs *regs, uint64_t global_pointer);

	/// Takes a thread that is half-way through a far jump on to its landing, and one that has
	/// branched into the middle of one back to there. False for any other.
	bool (*leave_jump)(struct regs *regs, far_landing_finder landing_of, const void *context);

	struct register_use (*register_use)(const struct insn *insn);
};

/// The part of a back end that the fast engine needs.
struct arch_fast {
	/// The code to inject, which starts with a struct helper_header. Empty if this build has
	/// none.
	const uint8_t *helper, *helper_end;

	struct arch_jumps jumps;
	/// Where a jump in `bytes` leads that will not outlast the controller, or 0 for any other.
	uint64_t (*long_jump_target)(const uint8_t *bytes, uint64_t address);

	void (*emit_stub)(struct code *code, const struct stub *stub);

	/// The kernel's name for the counter that helper_cycles() reads. NULL if that asks the
	/// kernel for CLOCK_MONOTONIC instead.
	const char *clock_source;
	const char *vdso_clock; ///< The name of the vDSO's clock_gettime for 64-bit times.

	/// The register through which a thread finds its struct helper_block. Without these, the
	/// helper looks in the directory.
	uint64_t (*block_register)(const struct regs *regs);
	void (*set_block_register)(struct regs *regs, uint64_t address);

	/// Takes a thread that is `offset` bytes into the helper back to its stub, given a copy of
	/// its block: to before the call, unless its record is in the ring.
	void (*leave_helper)(struct regs *regs, uint64_t offset, const uint8_t *block);
};

/// A second stack, on which the processor keeps each return address and checks it.
struct arch_shadow_stack {
	bool (*is_on)(const struct thread_port *port);
	/// The register set whose last word is its pointer.
	unsigned set, set_words;
	/// Whether this value of GLIBC_TUNABLES asks the C library to turn it on.
	bool (*is_asked_for)(const char *tunables);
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
	void (*set_sp)(struct regs *regs, uint64_t sp);
	/// A general register by its DWARF number, which is below 32. 0 if there is none such.
	uint64_t (*general)(const struct regs *regs, unsigned number);
	uint8_t sp_number, link_number; ///< DWARF numbers. The latter needs `link_register`.
	uint32_t preserved;		///< A bit for each register that a call keeps.
	uint32_t veneer_registers;	///< Those that a linker's bridge may change.
	uint64_t (*thread_pointer)(const struct regs *regs, const struct thread_port *port);
	/// An integer argument in a register, at a function's entry. Those from number
	/// `register_arguments` on are on the stack.
	uint64_t (*argument)(const struct regs *regs, unsigned index);
	uint8_t register_arguments;
	/// The return address at a function's entry, unsigned. NULL if a call pushes it.
	uint64_t (*link_register)(const struct regs *regs);
	/// Only where the C library makes its system calls through a function.
	void (*set_link_register)(struct regs *regs, uint64_t address);
	uint64_t signature_bits; ///< Those of a return address that may hold a signature.
	uint8_t mode_bit;	 ///< 1 if bit 0 of a code address picks the instruction set.
	/// How far a call lowers the stack pointer.
	uint8_t call_push;
	/// The bytes below the stack pointer that belong to the running function.
	uint8_t red_zone;
	/// The most that a callee pops of its arguments.
	uint8_t callee_pops;

	// System calls.
	const uint8_t *syscall_insn;
	uint8_t syscall_size;
	/// The same for code with `mode_bit` set, in which it is two bytes long.
	const uint8_t *mode_syscall_insn;
	uint8_t insn_alignment;
	bool no_restorer; ///< The kernel's struct sigaction has no sa_restorer.
	/// The kernel prepares to restart a call before it stops a thread, and not after. Registers
	/// then do not say whether the thread is in a call: read_syscall() takes it that it is.
	bool restarts_early;
	unsigned syscall_number_set; ///< The register set that holds it, if any.
	/// The register set that a system call would discard from this thread. May be NULL.
	unsigned (*lost_in_syscall)(const struct thread_port *port);
	long (*syscall_number)(enum syscall_name name);
	enum syscall_name (*syscall_name)(long number);
	struct syscall (*read_syscall)(const struct regs *regs);
	/// With `restarts_early`, where the registers keep a copy of the first argument, which the
	/// result overwrites. False if the thread has not come from a call.
	bool (*first_argument)(const struct regs *regs, uint64_t *out);
	void (*set_syscall_result)(struct regs *regs, int64_t result);
	void (*set_syscall_argument)(struct regs *regs, unsigned index, uint64_t value);
	/// Sets up `call` for a thread that is about to run a system call instruction.
	void (*prepare_syscall)(struct regs *regs, const struct syscall *call);
	/// Turns the call that a thread is entering into restart_syscall. Only for a kernel that
	/// goes on with a sleep without putting that number in the registers.
	void (*enter_restart_syscall)(const struct thread_port *port);

	// Breakpoints. A trap is no longer than the shortest instruction.
	const uint8_t *trap_insn;
	const uint8_t *nop_insn; ///< Of the same size.
	uint8_t trap_size;
	uint8_t trap_advance;	       ///< How far the pc is past a breakpoint that has fired.
	int trap_code;		       ///< The si_code of its SIGTRAP.
	const uint8_t *mode_trap_insn; ///< For code with `mode_bit` set. Two bytes long.
	const uint8_t *mode_nop_insn;
	bool can_step; ///< The kernel has PTRACE_SINGLESTEP.

	// Decoding.
	struct decoder *(*decoder_new)(void);
	void (*decoder_free)(struct decoder *decoder);
	bool (*decode)(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
		       struct insn *out);
	/// Adds what the instructions before it tell of a decoded one. May be NULL.
	void (*refine)(const struct text_view *text, struct insn *insn);
	/// Puts a decoded instruction under the `next_guard` of the one before. May be NULL.
	void (*apply_guard)(struct insn *insn, uint8_t guard);
	/// Whether a conditional instruction would do nothing. May be NULL.
	bool (*is_skipped)(const struct insn *insn, const struct regs *regs);
	/// Whether the `size` bytes before `end` finish with a call, which goes to `*out`.
	bool (*call_before)(struct decoder *decoder, const uint8_t *end, size_t size,
			    uint64_t address, struct insn *out);
	/// Where an indirect branch or a return goes, or if `*in_memory`, where that is stored.
	uint64_t (*branch_operand)(const struct insn *insn, const struct regs *regs,
				   bool *in_memory);
	/// Where it goes, given the word that is stored there. NULL if that is always the answer.
	uint64_t (*branch_from_word)(const struct insn *insn, uint64_t word);
	/// What an instruction does, in order, to the stack pointer, the link register and
	/// `preserved`, for unwinding without tables. It is not asked of calls.
	size_t (*effects)(const struct text_view *text, const struct insn *insn,
			  struct effect out[static INSN_MAX_EFFECTS]);
	/// libunwind walks its stacks first. That knows only the host, and needs the unwind tables
	/// that programs for boards tend to lack.
	bool suits_libunwind;

	// Idioms of linkers and C libraries.
	/// The GOT slot through which the PLT stub at `address` jumps, or 0.
	uint64_t (*plt_slot)(const struct text_view *text, uint64_t address);
	uint8_t plt_alignment;
	/// The address of main, from the start-up code at `entry`, or 0.
	uint64_t (*find_main)(const struct text_view *text, uint64_t entry);
	/// Whether the function at `address` is the body of setjmp.
	bool (*is_setjmp)(const struct text_view *text, uint64_t address);
	/// The offset of the first bytes that may load the number of a system call, or `size`. NULL
	/// if there is loads_syscall_number().
	size_t (*find_syscall_load)(const uint8_t *bytes, size_t size, long number);
	/// Entry `index` of what may be a switch table that `user` refers to, or 0.
	uint64_t (*switch_target)(const struct text_view *text, const struct insn *user,
				  size_t index);
	// The rest of the idioms may be NULL.
	/// Entry `index` of the table that the indirect jump `user` is certain to go through, or 0
	/// past its end. Unlike switch_target()'s guesses, these are followed.
	uint64_t (*sure_switch_target)(const struct text_view *text, const struct insn *user,
				       size_t index);
	/// What position-independent code takes for the GOT's address, as the PLT's first stub
	/// shows.
	uint64_t (*got_base)(const struct text_view *text, uint64_t plt);
	/// The GOT slot that an indirect call or jump with no pc-relative operand goes through, as
	/// the instructions before it show, or 0.
	uint64_t (*branch_slot)(const struct text_view *text, const struct insn *insn);
	/// Whether some instruction nearby reads the bytes at `address` as data.
	bool (*is_literal)(const struct text_view *text, uint64_t address);
	/// Whether the function at `address` is a compiler's thunk, which must get no probe.
	bool (*is_glue)(const struct text_view *text, uint64_t address);
	/// Whether it is one of crtbegin.o's, for where those have unwind tables.
	bool (*is_start_up)(const struct text_view *text, uint64_t address);
	/// Whether `insn` loads the number of a system call, where bytes alone cannot tell.
	bool (*loads_syscall_number)(const struct insn *insn, long number);
	bool has_landing_marks;

	// Generated code. A failure sets `code->failed`.
	uint64_t reach; ///< How far moved code may lie from what it refers to.
	/// Moved code reaches data from anywhere, so only its jumps must be within `reach`.
	bool reaches_all_data;
	bool jumps_anywhere; ///< So do its jumps: only a landing's must be.
	/// Emits code with the effect of `insn`. A direct branch or call goes to `target`.
	void (*emit_moved)(struct code *code, const struct insn *insn, uint64_t target);
	void (*emit_jump)(struct code *code, uint64_t target);
	/// Around a stub for a conditional instruction: skips it when that would do nothing. The
	/// first returns a token for the second. May be NULL.
	size_t (*emit_skip)(struct code *code, const struct insn *insn);
	void (*end_skip)(struct code *code, size_t token);
	/// Undoes what generated code has done to `regs` by a point in `state`. `block` is a copy
	/// of the thread's struct helper_block, or zeros if it has none.
	void (*rewind)(struct regs *regs, unsigned state, const uint8_t *block);
	/// Generated code keeps registers on the stack. For rewind() and leave_helper(), the 64
	/// bytes at the stack pointer then stand in the copy of the block, at BLOCK_SAVED.
	bool spills;

	const struct arch_fast *fast;
	const struct arch_resident *resident;
	const struct arch_shadow_stack *shadow_stack; ///< May be NULL.
	const struct arch_far *far;		      ///< May be NULL.
	const struct arch_values *values;
};

/// NULL if there is no back end.
const struct arch *arch_for_elf(uint16_t machine, uint8_t word_size, bool big_endian);
const struct arch *arch_host(void);

/// The back end for the program in `fd`, which is the host's unless that reads as an ELF file. NULL
/// if this build cannot trace it, with the reason in `*obstacle` unless that is NULL.
const struct arch *arch_of_program(int fd, const char **obstacle);

/// The counter that the helper reads, as this process sees it.
uint64_t arch_read_cycles(void);

/// Where in memory the instruction at `address` starts.
static inline uint64_t arch_bytes_at(const struct arch *arch, uint64_t address)
{
	return address & ~(uint64_t)arch->mode_bit;
}

struct machine_code {
	const uint8_t *bytes;
	size_t size;
};

/// The breakpoint for the code at `address`.
static inline struct machine_code arch_trap(const struct arch *arch, uint64_t address)
{
	return address & arch->mode_bit ? (struct machine_code){ arch->mode_trap_insn, 2 }
					: (struct machine_code){ arch->trap_insn, arch->trap_size };
}

/// An address within the call that returns to `address`, in the same instruction set.
static inline uint64_t arch_before(const struct arch *arch, uint64_t address)
{
	return address - 1 - arch->mode_bit;
}

/// The call that a thread is about to make. Until then, x86 holds its number where its result will
/// be.
static inline struct syscall arch_syscall_ahead(const struct arch *arch, const struct regs *regs)
{
	struct syscall call = arch->read_syscall(regs);
	call.number = arch->restarts_early ? call.number : (long)call.result;
	return call;
}

static inline struct machine_code arch_syscall_insn(const struct arch *arch, uint64_t address)
{
	return address & arch->mode_bit
		       ? (struct machine_code){ arch->mode_syscall_insn, 2 }
		       : (struct machine_code){ arch->syscall_insn, arch->syscall_size };
}

/// Cuts `value` to the target's word.
static inline uint64_t arch_word(const struct arch *arch, uint64_t value)
{
	return arch->word_size == 4 ? (uint32_t)value : value;
}

static inline bool text_decode(const struct arch *arch, const struct text_view *text,
			       uint64_t address, struct insn *out)
{
	size_t size;
	const uint8_t *bytes = text->bytes(text->context, arch_bytes_at(arch, address), &size);
	if (!bytes || !arch->decode(text->decoder, bytes, size, address, out))
		return false;
	if (arch->refine)
		arch->refine(text, out);
	return true;
}
