/// The aarch64 and riscv64 back ends, as far as bytes go. Boards run what they generate.
#include "arch/aarch64/aarch64.h"
#include "arch/riscv64/riscv64.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/// Mnemonics by kind, each with a space on both sides. One that ends in a dot is a prefix.
struct oracle {
	const struct arch *arch;
	const char *command;
	const char *kinds[INSN_HALT + 1];
	const char *exclusive[EXCLUSIVE_STORE + 1];
};

static const struct oracle aarch64 = {
	&arch_aarch64,
	"aarch64-linux-gnu-objdump -dj .text /usr/aarch64-linux-gnu/lib/libc.so.6",
	{ [INSN_NOP] = " nop ",
	  [INSN_BRANCH] = " b. cbz cbnz tbz tbnz ",
	  [INSN_CALL] = " bl ",
	  [INSN_CALL_INDIRECT] = " blr ",
	  [INSN_SYSCALL] = " svc ",
	  [INSN_JUMP] = " b ",
	  [INSN_JUMP_INDIRECT] = " br ",
	  [INSN_RETURN] = " ret ",
	  [INSN_HALT] = " brk udf " },
	{ NULL, " ldxr ldaxr ldxrb ldaxrb ", " stxr stlxr stxrb stlxrb " },
};

static const struct oracle riscv64 = {
	&arch_riscv64,
	"riscv64-linux-gnu-objdump -dj .text /usr/riscv64-linux-gnu/lib/libc.so.6",
	{ [INSN_NOP] = " nop ",
	  [INSN_BRANCH] = " beq bne blt bge bltu bgeu beqz bnez blez bgez bltz bgtz ",
	  [INSN_CALL] = " jal ",
	  [INSN_CALL_INDIRECT] = " jalr ",
	  [INSN_SYSCALL] = " ecall ",
	  [INSN_JUMP] = " j ",
	  [INSN_JUMP_INDIRECT] = " jr ",
	  [INSN_RETURN] = " ret ",
	  [INSN_TRAP] = " ebreak ",
	  [INSN_HALT] = " unimp " },
	{ NULL, " lr. ", " sc. " },
};

static size_t index_of(const char *const *lists, size_t count, const char *mnemonic)
{
	char word[32];
	size_t length = strcspn(mnemonic, ".");
	snprintf(word, sizeof(word), " %.*s ", (int)length + !!mnemonic[length], mnemonic);
	while (--count && !(lists[count] && strstr(lists[count], word)))
		;
	return count;
}

/// objdump ends a branch with its target's address and name.
static uint64_t listed_target(const char *line)
{
	const char *at = strstr(line, " <");
	while (at && !strchr(" \t,", at[-1]))
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

static void decoder_agrees_with_objdump_on_the_c_library(void **state)
{
	const struct oracle *oracle = *state;
	FILE *listing = popen(oracle->command, "r"); // NOLINT(cert-env33-c)
	char line[512], digits[16], mnemonic[24];
	size_t count = 0, exclusives = 0;
	uint64_t address;
	while (fgets(line, sizeof(line), listing)) {
		if (sscanf(line, " %" SCNx64 ":\t%15s %23s", &address, digits, mnemonic) != 3 ||
		    *mnemonic == '.')
			continue;
		uint8_t bytes[4];
		put_word(bytes, (uint32_t)strtoul(digits, NULL, 16));
		struct insn insn;
		bool decoded = oracle->arch->decode(NULL, bytes, 4, address, &insn);
		bool direct = insn.kind == INSN_BRANCH || insn.kind == INSN_JUMP ||
			      insn.kind == INSN_CALL;
		if (!decoded || insn.size != strlen(digits) / 2 ||
		    insn.kind != index_of(oracle->kinds, COUNT(oracle->kinds), mnemonic) ||
		    insn.exclusive !=
			    index_of(oracle->exclusive, COUNT(oracle->exclusive), mnemonic) ||
		    (direct && insn.target != listed_target(line)))
			fail_msg("kind %d, target %" PRIx64 " for %s", insn.kind, insn.target,
				 line);
		count++;
		exclusives += !!insn.exclusive;
	}
	assert_int_equal(pclose(listing), 0);
	assert_true(count > 100000 && exclusives > 10);
}

/// Runs generated code up to its first branch, which goes to `*last`.
static struct emulation run_to_branch(const struct arch *arch, const struct code *code,
				      struct insn *last)
{
	struct emulation state = { .arch = arch };
	for (size_t at = 0;; at += last->size) {
		assert_true(arch->decode(NULL, code->bytes + at, code->size - at,
					 code->address + at, last));
		if (last->kind != INSN_PLAIN)
			return state;
		emulation_step(&state, last);
	}
}

static void move(const struct arch *arch, uint32_t word, uint64_t from, uint64_t to,
		 struct code *out)
{
	struct insn insn;
	assert_true(arch->decode(NULL, (uint8_t[])WORD_BYTES(word), 4, from, &insn));
	code_init(out, to);
	code_stand_for(out, from, true);
	arch->emit_moved(out, &insn, insn.target);
}

static void moved_call_leaves_the_original_return_address(void **state)
{
	const struct arch *arch = ((const struct oracle *)*state)->arch;
	uint32_t call = arch == &arch_aarch64 ? a64_branch(A64_BL, -0x124) : rv_j(RV_RA, -0x124);
	const uint64_t places[] = { 0x107fc, 0x7ffffffc, 0x5555aaaa0ffc, 0xffff0000fffc };
	for (const uint64_t *from = places; from < places + COUNT(places); from++) {
		struct code code;
		struct insn jump;
		move(arch, call, *from, *from + 0x54320, &code);
		struct emulation after = run_to_branch(arch, &code, &jump);
		assert_false(code.failed);
		assert_int_equal(emulation_value(&after, arch->link_number), *from + 4);
		assert_int_equal(jump.kind, INSN_JUMP);
		assert_int_equal(jump.target, *from - 0x124);
	}
}

static void aarch64_branch_out_of_reach_is_not_moved(void **state)
{
	struct code code;
	move(&arch_aarch64, a64_branch(A64_B, 0), 0x400000, 0x400000 + A64_BRANCH_REACH, &code);
	assert_false(code.failed);
	move(&arch_aarch64, a64_branch(A64_B, -4), 0x400000, 0x400000 + A64_BRANCH_REACH, &code);
	assert_true(code.failed);
}

static void riscv64_jump_out_of_reach_is_left_to_the_controller(void **state)
{
	struct code code;
	struct insn last;
	move(&arch_riscv64, rv_j(RV_ZERO, 0x20), 0x10000, 0x10000 + 2 * RV_JAL_REACH, &code);
	run_to_branch(&arch_riscv64, &code, &last);
	assert_int_equal(last.kind, INSN_TRAP);
	assert_int_equal(code.points[0].original, 0x10020);
	assert_false(code.failed || code.points[0].probed);
}

static void riscv64_jumps_arrive_and_their_second_halves_trap(void **state)
{
	enum { FROM = 0x400000 };
	uint8_t bytes[4];
	struct insn insn;
	for (size_t i = 0; i < rv_fast.distance_count; i++) {
		rv_fast.write_long_jump(bytes, FROM, rv_fast.distances[i]);
		assert_true(rv_decode(NULL, bytes, 4, FROM, &insn));
		assert_int_equal(insn.target, FROM + rv_fast.distances[i]);
		assert_true(rv_decode(NULL, bytes + 2, 2, FROM + 2, &insn));
		assert_true(insn.kind == INSN_TRAP || insn.kind == INSN_HALT);
	}
	for (uint64_t to = FROM - 2048; to < FROM + 2048; to += 2) {
		assert_true(rv_fast.write_short_jump(bytes, FROM, to, false));
		assert_true(rv_decode(NULL, bytes, 2, FROM, &insn));
		assert_int_equal(insn.target, to);
	}
	assert_false(rv_fast.write_short_jump(bytes, FROM, FROM + 2048, false));
}

#define FOR(oracle, test)                                                                          \
	{                                                                                          \
#oracle "_" #test, test, NULL, NULL, (void *)&(oracle)                             \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FOR(aarch64, decoder_agrees_with_objdump_on_the_c_library),
		FOR(riscv64, decoder_agrees_with_objdump_on_the_c_library),
		FOR(aarch64, moved_call_leaves_the_original_return_address),
		FOR(riscv64, moved_call_leaves_the_original_return_address),
		cmocka_unit_test(aarch64_branch_out_of_reach_is_not_moved),
		cmocka_unit_test(riscv64_jump_out_of_reach_is_left_to_the_controller),
		cmocka_unit_test(riscv64_jumps_arrive_and_their_second_halves_trap),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
