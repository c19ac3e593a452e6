/// Instructions from real libraries leave the same state when moved as in place. A child process
/// is stepped through each from the same random registers and memory.
#include "libraries.h"

#include "arch/x86_64/x86_64.h"
#include "base/map.h"
#include "target/memory.h"

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SCRATCH_SIZE = 16384, OPERAND_SIZE = 64, SAMPLES_OF_EACH_SHAPE = 3, MOST_STEPS = 16 };

/// Wide enough that no displacement from a pointer to the scratch memory reaches anything else.
#define GUARD_SIZE (UINT64_C(4) << 30)

struct state {
	int signal;
	struct regs regs;
	uint8_t operand[OPERAND_SIZE]; ///< At a pc-relative address.
	uint8_t vectors[16384];	       ///< The XSAVE area.
	uint8_t scratch[SCRATCH_SIZE];
};

struct bench {
	int child;
	struct memory memory;
	uint8_t *copy, *scratch; ///< Shared with the child.
	size_t vectors_size;
	struct decoder *decoder;
	struct map shapes;
	const struct link_map *library;
	struct state start, unmoved, moved;
	size_t compared, faulted, pc_relative, kinds[INSN_HALT + 1];
};

static size_t transfer(const struct bench *bench, int request, int set, void *data, size_t size)
{
	struct iovec where = { data, size };
	assert_int_equal(ptrace(request, bench->child, set, &where), 0);
	return where.iov_len;
}

static void load(struct bench *bench, const struct insn *insn, uint64_t pc)
{
	struct regs regs = bench->start.regs;
	regs.words[X86_RIP] = pc;
	transfer(bench, PTRACE_SETREGSET, NT_PRSTATUS, &regs, arch_x86_64.regs_size);
	transfer(bench, PTRACE_SETREGSET, NT_X86_XSTATE, bench->start.vectors, bench->vectors_size);
	memcpy(bench->scratch, bench->start.scratch, SCRATCH_SIZE);
	if (insn->pc_relative)
		memory_write(&bench->memory, insn->target, bench->start.operand, OPERAND_SIZE);
}

static void step(struct bench *bench, struct state *state)
{
	int status;
	assert_int_equal(ptrace(PTRACE_SINGLESTEP, bench->child, 0, 0), 0);
	assert_true(waitpid(bench->child, &status, 0) == bench->child && WIFSTOPPED(status));
	state->signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
	transfer(bench, PTRACE_GETREGSET, NT_PRSTATUS, &state->regs, arch_x86_64.regs_size);
}

static void save(struct bench *bench, const struct insn *insn, struct state *state)
{
	enum { RESUME_FLAG = 1 << 16, X87_POINTERS = 6, X87_POINTERS_END = 24, IN_USE = 512 };
	state->regs.words[X86_FLAGS] &= ~(uint64_t)RESUME_FLAG;
	transfer(bench, PTRACE_GETREGSET, NT_X86_XSTATE, state->vectors, bench->vectors_size);
	// The x87 unit remembers where its last instruction was, and the processor may or may not
	// notice that a group of registers is all zero.
	memset(state->vectors + X87_POINTERS, 0, X87_POINTERS_END - X87_POINTERS);
	memset(state->vectors + IN_USE, 0, sizeof(uint64_t));
	memcpy(state->scratch, bench->scratch, SCRATCH_SIZE);
	memset(state->operand, 0, OPERAND_SIZE);
	if (insn->pc_relative)
		memory_read(&bench->memory, insn->target, state->operand, OPERAND_SIZE);
}

/// The registers as the tracer would show them to a signal handler at this point of `code`.
static struct regs rewound(const struct code *code, struct regs regs)
{
	for (const struct code_point *point = code->points;
	     point < code->points + code->point_count; point++) {
		if (point->at != regs.words[X86_RIP])
			continue;
		arch_x86_64.rewind(&regs, point->state, (uint8_t[4096]){ 0 });
		regs.words[X86_RIP] = point->original;
		return regs;
	}
	fail_msg("no way back from offset %d", (int)(regs.words[X86_RIP] - code->address));
	return regs;
}

static bool same_place(struct regs a, struct regs b)
{
	return a.words[X86_RIP] == b.words[X86_RIP] && a.words[X86_RSP] == b.words[X86_RSP];
}

static void run_unmoved(struct bench *bench, const struct insn *insn)
{
	struct state *state = &bench->unmoved;
	load(bench, insn, insn->address);
	// A repeated string instruction takes a step for each round.
	int steps = 0;
	do
		step(bench, state);
	while (!state->signal && state->regs.words[X86_RIP] == insn->address &&
	       ++steps < MOST_STEPS);
	save(bench, insn, state);
}

static void run_moved(struct bench *bench, const struct insn *insn)
{
	struct code code;
	code_init(&code, (uintptr_t)bench->copy);
	code_stand_for(&code, insn->address, true);
	arch_x86_64.emit_moved(&code, insn, insn->target);
	code_stand_for(&code, insn_end(insn), false);
	arch_x86_64.emit_jump(&code, insn_end(insn));
	assert_false(code.failed);
	memcpy(bench->copy, code.bytes, code.size);

	struct state *state = &bench->moved;
	load(bench, insn, code.address);
	for (int steps = 0; steps < MOST_STEPS; steps++) {
		step(bench, state);
		if (state->regs.words[X86_RIP] - code.address >= code.size)
			break;
		// A signal could come here, and must find the instruction not begun, or done.
		struct regs seen = rewound(&code, state->regs);
		assert_true(same_place(seen, bench->start.regs) ||
			    same_place(seen, bench->unmoved.regs));
		if (state->signal) {
			state->regs = seen;
			break;
		}
	}
	save(bench, insn, state);
}

static void randomise(struct bench *bench, const struct insn *insn)
{
	enum { ARITHMETIC_FLAGS = 0x8d5 };
	uint64_t *words = bench->start.regs.words;
	uint64_t middle = (uintptr_t)bench->scratch + SCRATCH_SIZE / 2;
	for (int i = X86_R15; i <= X86_RDI; i++)
		words[i] = random() % 4 ? middle + random() % 32 * 64 : (uint64_t)random() % 4;
	if (insn->bytes[0] == 0xf2 || insn->bytes[0] == 0xf3 || insn->kind == INSN_BRANCH)
		words[X86_RCX] = random() % 4;
	words[X86_RSP] = words[X86_FS_BASE] = middle;
	words[X86_FLAGS] ^= random() & ARITHMETIC_FLAGS;
	words[X86_RIP] = insn->address;
	if (insn->pc_relative)
		memory_read(&bench->memory, insn->target, bench->start.operand, OPERAND_SIZE);
}

static void compare(struct bench *bench, const struct insn *insn)
{
	randomise(bench, insn);
	run_unmoved(bench, insn);
	run_moved(bench, insn);
	// A call that faults may have written its return address, below the stack pointer.
	if (insn_is_call(insn) && bench->unmoved.signal) {
		memset(bench->unmoved.scratch + SCRATCH_SIZE / 2 - 8, 0, 8);
		memset(bench->moved.scratch + SCRATCH_SIZE / 2 - 8, 0, 8);
	}
	const uint8_t *one = (uint8_t *)&bench->unmoved, *other = (uint8_t *)&bench->moved;
	if (memcmp(one, other, sizeof(struct state)) != 0) {
		print_error("%s+%#jx\n", bench->library->l_name,
			    (uintmax_t)(insn->address - bench->library->l_addr));
		assert_memory_equal(one, other, sizeof(struct state));
	}
	bench->compared++;
	bench->faulted += !!bench->unmoved.signal;
	bench->pc_relative += insn->pc_relative && !bench->unmoved.signal;
	bench->kinds[insn->kind] += !bench->unmoved.signal;
}

/// Leaves out what the kernel, the clock or the choice of processor would make differ.
static bool is_repeatable(const struct insn *insn)
{
	static const uint8_t unsteady[] = { 0x01, 0x31, 0xa2, 0xc7 }; // Clocks, CPUID and RDRAND.
	bool escaped = insn->opcode_at && insn->bytes[insn->opcode_at - 1] == X86_ESCAPE;
	return insn->kind != INSN_SYSCALL && insn->kind != INSN_TRAP && !insn->unlikely &&
	       !(escaped && memchr(unsteady, insn->bytes[insn->opcode_at], sizeof(unsteady)));
}

/// Instructions of one shape differ only in registers and numbers. Branches keep their registers.
static uint64_t shape_of(const struct insn *insn)
{
	uint8_t modrm = insn->operand_at ? insn->bytes[insn->operand_at] : 0;
	bool plain = insn->kind == INSN_PLAIN;
	uint8_t shape[] = { insn->size,
			    insn->kind,
			    insn->pc_relative,
			    insn->bytes[0] & (plain && insn->bytes[0] >> 4 == 4 ? 0xf8 : 0xff),
			    insn->bytes[insn->opcode_at],
			    plain ? modrm >> 6 : modrm };
	return hash_bytes(shape, sizeof(shape));
}

static int compare_library(struct dl_phdr_info *info, size_t size, void *context)
{
	struct bench *bench = context;
	for (int i = 0; i < info->dlpi_phnum && info->dlpi_addr == bench->library->l_addr; i++) {
		const Elf64_Phdr *segment = &info->dlpi_phdr[i];
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		uint64_t at = info->dlpi_addr + segment->p_vaddr, end = at + segment->p_filesz;
		for (struct insn insn; at < end; at += insn.size) {
			if (!arch_x86_64.decode(bench->decoder, (uint8_t *)at, end - at, at, &insn))
				insn = (struct insn){ .size = 1, .unmovable = true };
			uint64_t shape = shape_of(&insn), seen = map_get(&bench->shapes, shape);
			if (insn.unmovable || !is_repeatable(&insn) ||
			    seen == SAMPLES_OF_EACH_SHAPE)
				continue;
			map_put(&bench->shapes, shape, seen + 1);
			compare(bench, &insn);
		}
	}
	return 0;
}

static void start_child(struct bench *bench)
{
	enum { XMM = 160, XMM_END = 416 };
	int shared = MAP_SHARED | MAP_ANONYMOUS, writable = PROT_READ | PROT_WRITE;
	bench->copy = mmap(NULL, CODE_MAX_SIZE, writable | PROT_EXEC, shared, -1, 0);
	uint8_t *guard = mmap(NULL, 2 * GUARD_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bench->scratch =
		mmap(guard + GUARD_SIZE, SCRATCH_SIZE, writable, shared | MAP_FIXED, -1, 0);
	assert_true(bench->copy != MAP_FAILED && bench->scratch != MAP_FAILED);
	bench->child = fork();
	if (!bench->child) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		_exit(raise(SIGSTOP));
	}
	assert_int_equal(waitpid(bench->child, NULL, 0), bench->child);
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, bench->child, 0, PTRACE_O_EXITKILL), 0);
	assert_int_equal(memory_open(&bench->memory, bench->child), 0);

	struct state *start = &bench->start;
	transfer(bench, PTRACE_GETREGSET, NT_PRSTATUS, &start->regs, arch_x86_64.regs_size);
	start->regs.words[X86_ORIG_RAX] = UINT64_MAX;
	bench->vectors_size = transfer(bench, PTRACE_GETREGSET, NT_X86_XSTATE, start->vectors,
				       sizeof(start->vectors));
	for (size_t i = XMM; i < XMM_END; i++)
		start->vectors[i] = (uint8_t)random();
	// Every word is a valid address, so that branches through memory do not all fault.
	for (size_t i = 0; i < SCRATCH_SIZE; i += sizeof(uint64_t))
		memcpy(start->scratch + i, &(uint8_t *){ bench->scratch + random() % SCRATCH_SIZE },
		       sizeof(uint64_t));
}

static void moved_instructions_leave_the_same_state(void **state)
{
	SCOPED(heap) struct bench *bench = NEW(struct bench);
	const struct link_map *libraries[COUNT(library_names)];
	for (size_t i = 0; i < COUNT(libraries); i++)
		libraries[i] = load_library(library_names[i]);
	start_child(bench);
	bench->decoder = arch_x86_64.decoder_new();
	for (size_t i = 0; i < COUNT(libraries); i++) {
		bench->library = libraries[i];
		dl_iterate_phdr(compare_library, bench);
	}
	kill(bench->child, SIGKILL);
	waitpid(bench->child, NULL, 0);
	memory_close(&bench->memory);
	arch_x86_64.decoder_free(bench->decoder);
	map_deinit(&bench->shapes);

	print_message("%zu instructions, of which %zu faulted and %zu were pc-relative\n",
		      bench->compared, bench->faulted, bench->pc_relative);
	assert_true(bench->compared > 4000 && bench->pc_relative > 300);
	assert_in_range(bench->faulted, 100, bench->compared / 2);
	static const enum insn_kind branches[] = { INSN_BRANCH,	       INSN_CALL,
						   INSN_CALL_INDIRECT, INSN_JUMP,
						   INSN_JUMP_INDIRECT, INSN_RETURN };
	for (size_t i = 0; i < COUNT(branches); i++)
		assert_true(bench->kinds[branches[i]] >= SAMPLES_OF_EACH_SHAPE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(moved_instructions_leave_the_same_state),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
