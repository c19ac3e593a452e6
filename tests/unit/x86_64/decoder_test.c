/// The decoder agrees with objdump on every instruction of some real libraries.
#include "libraries.h"

#include "arch/x86_64/x86_64.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// A line of `objdump -dw`.
struct listed {
	uint64_t address;
	uint8_t bytes[INSN_MAX_SIZE];
	size_t size;
	char *text;
};

static bool parse(char *line, struct listed *out)
{
	char *at;
	*out = (struct listed){ .address = strtoull(line, &at, 16) };
	if (strncmp(at, ":\t", 2) != 0 || !(out->text = strchr(at + 2, '\t')))
		return false;
	for (at += 2; isxdigit(*at); at += 3)
		out->bytes[out->size++] = (uint8_t)strtoul(at, NULL, 16);
	out->text++;
	return true;
}

static const char *without_prefixes(const char *text)
{
	static const char *const prefixes[] = { "bnd ",	   "notrack ", "repz ", "data16 ",
						"addr32 ", "rex.W ",   "cs ",	"ds " };
	for (size_t i = 0; i < COUNT(prefixes); i++) {
		if (starts_with(text, prefixes[i]))
			return without_prefixes(text + strlen(prefixes[i]));
	}
	return text;
}

/// No-ops count as plain: objdump spells some of them as other instructions.
static enum insn_kind kind_of(const char *text)
{
	bool indirect = strstr(text, " *");
	if (starts_with(text, "call"))
		return indirect ? INSN_CALL_INDIRECT : INSN_CALL;
	if (starts_with(text, "jmp"))
		return indirect ? INSN_JUMP_INDIRECT : INSN_JUMP;
	return starts_with(text, "j") || starts_with(text, "loop")    ? INSN_BRANCH
	       : starts_with(text, "ret")			      ? INSN_RETURN
	       : starts_with(text, "syscall")			      ? INSN_SYSCALL
	       : starts_with(text, "int3")			      ? INSN_TRAP
	       : starts_with(text, "hlt") || starts_with(text, "ud2") ? INSN_HALT
								      : INSN_PLAIN;
}

static bool agrees(struct decoder *decoder, struct listed listed)
{
	enum { FWAIT = 0x9b };
	// objdump joins FWAIT to the instruction after it.
	size_t skip = listed.bytes[0] == FWAIT && listed.size > 1;
	const char *text = without_prefixes(listed.text);
	// The decoder is not told where the instruction ends.
	uint8_t bytes[2 * INSN_MAX_SIZE];
	memset(bytes, X86_NOP, sizeof(bytes));
	memcpy(bytes, listed.bytes + skip, listed.size - skip);
	struct insn insn;
	enum insn_kind kind = kind_of(text);
	if (!arch_x86_64.decode(decoder, bytes, sizeof(bytes), listed.address + skip, &insn) ||
	    insn.size != listed.size - skip ||
	    (insn.kind == INSN_NOP ? INSN_PLAIN : insn.kind) != kind ||
	    insn.pc_relative != !!strstr(text, "(%rip)"))
		return false;
	if (insn.pc_relative)
		return insn.target == strtoull(strchr(text, '#') + 1, NULL, 16);
	bool direct = kind == INSN_CALL || kind == INSN_JUMP || kind == INSN_BRANCH;
	return !direct || insn.target == strtoull(strchr(text, ' '), NULL, 16);
}

static void lengths_kinds_and_targets_equal_objdumps(void **state)
{
	struct decoder *decoder = arch_x86_64.decoder_new();
	size_t compared = 0, wrong = 0;
	for (size_t i = 0; i < COUNT(library_names); i++) {
		SCOPED(heap)
		char *command =
			text_format("objdump -dw %s", load_library(library_names[i])->l_name);
		FILE *listing = popen(command, "r");
		char line[4096];
		struct listed listed;
		while (fgets(line, sizeof(line), listing)) {
			if (!parse(line, &listed))
				continue;
			compared++;
			if (!agrees(decoder, listed) && wrong++ < 20)
				print_error("%s:%s", library_names[i], line);
		}
		assert_int_equal(pclose(listing), 0);
	}
	arch_x86_64.decoder_free(decoder);
	assert_int_equal(wrong, 0);
	assert_true(compared > 400000);
}

static void apx_and_avx10_have_their_lengths(void **state)
{
	static const struct {
		const char *bytes;
		size_t size;
		enum insn_kind kind;
		bool unmovable;
	} cases[] = {
#define CASE(bytes, kind, unmovable) { bytes, sizeof(bytes) - 1, kind, unmovable }
		// movq %r16, %rax
		CASE("\xd5\x48\x89\xc0", INSN_PLAIN, false),
		// addl $1000, %r17d
		CASE("\xd5\x10\x81\xc1\xe8\x03\x00\x00", INSN_PLAIN, false),
		// movabsq $0x123456789a, %r31
		CASE("\xd5\x19\xbf\x9a\x78\x56\x34\x12\x00\x00\x00", INSN_PLAIN, false),
		// imulq 8(%r20,%r21,4), %r22
		CASE("\xd5\xf8\xaf\x74\xac\x08", INSN_PLAIN, false),
		// addq $1000, %rax, %r16
		CASE("\x62\xf4\xfc\x10\x81\xc0\xe8\x03\x00\x00", INSN_PLAIN, false),
		// addw $1000, %ax, %bx
		CASE("\x62\xf4\x65\x18\x81\xc0\xe8\x03", INSN_PLAIN, false),
		// shldq $3, %rax, %rbx, %r20
		CASE("\x62\xf4\xdc\x10\x24\xc3\x03", INSN_PLAIN, false),
		// push2 %rax, %rbx
		CASE("\x62\xf4\x64\x18\xff\xf0", INSN_PLAIN, false),
		// ctestel {dfv=} $100000, %eax
		CASE("\x62\xf4\x04\x04\xf7\xc0\xa0\x86\x01\x00", INSN_PLAIN, false),
		// {nf} negl 16(%r16)
		CASE("\x62\xfc\x7c\x0c\xf7\x58\x10", INSN_PLAIN, false),
		// ccmpeb {dfv=of} $3, (%rax)
		CASE("\x62\xf4\x44\x04\x80\x38\x03", INSN_PLAIN, false),
		// vaddph %zmm1, %zmm2, %zmm3
		CASE("\x62\xf5\x6c\x48\x58\xd9", INSN_PLAIN, false),
		// urdmsr $1234, %rax
		CASE("\xc4\xe7\x7b\xf8\xc0\xd2\x04\x00\x00", INSN_PLAIN, false),
		// jmpq *%r16
		CASE("\xd5\x10\xff\xe0", INSN_JUMP_INDIRECT, true),
		// movl 16(%rip), %r18d
		CASE("\xd5\x40\x8b\x15\x10\x00\x00\x00", INSN_PLAIN, true),
	};
	struct decoder *decoder = arch_x86_64.decoder_new();
	for (size_t i = 0; i < COUNT(cases); i++) {
		uint8_t bytes[INSN_MAX_SIZE] = { 0 };
		struct insn insn;
		memcpy(bytes, cases[i].bytes, cases[i].size);
		assert_true(arch_x86_64.decode(decoder, bytes, sizeof(bytes), 0x1000, &insn));
		assert_int_equal(insn.size, cases[i].size);
		assert_int_equal(insn.kind, cases[i].kind);
		assert_int_equal(insn.unmovable, cases[i].unmovable);
	}
	arch_x86_64.decoder_free(decoder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lengths_kinds_and_targets_equal_objdumps),
		cmocka_unit_test(apx_and_avx10_have_their_lengths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
