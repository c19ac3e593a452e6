/// The decoder agrees with objdump on every instruction of the C library, in Thumb and in ARM code.
#include "fixtures/workshop.h"

#include "arch/arm/arm.h"

#include <ctype.h>
#include <regex.h>

/// A line of `objdump -d`.
struct listed {
	uint64_t address;
	uint8_t bytes[4];
	size_t size;
	const char *text;
};

static bool parse(char *line, struct listed *out)
{
	char *at, *end;
	*out = (struct listed){ .address = strtoull(line, &at, 16) };
	if (strncmp(at, ":\t", 2) != 0 || !(out->text = strchr(at + 2, '\t')) ||
	    *++out->text == '.')
		return false;
	uint32_t value = (uint32_t)strtoul(at += 2, &end, 16);
	bool thumb = end - at == 4, wide = !thumb || isxdigit(end[1]);
	put_word(out->bytes,
		 thumb && wide ? value | (uint32_t)strtoul(end, NULL, 16) << 16 : value);
	out->address |= thumb;
	out->size = wide ? 4 : 2;
	return true;
}

#define CONDITION "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
#define ENDING CONDITION "?(\\.[nw])?\t"

enum {
	BRANCH,
	JUMP,
	CALL,
	CALL_INDIRECT,
	RETURN,
	JUMP_INDIRECT,
	SYSCALL,
	HALT,
	CONDITIONAL,
	LITERAL,
	EXCLUSIVE,
	PATTERNS
};

static const char *const patterns[PATTERNS] = {
	[BRANCH] = "^(b" CONDITION "(\\.[nw])?|cbn?z)\t",
	[JUMP] = "^(b(\\.[nw])?\t|bx\tpc)",
	[CALL] = "^blx?" ENDING "[0-9a-f]+ <",
	[CALL_INDIRECT] = "^blx",
	[RETURN] = "^(bx" ENDING "lr|mov" ENDING "pc, lr|pop.*pc}|ldm.*\tsp.*pc}|ldr.*\tpc, .sp.,)",
	[JUMP_INDIRECT] = "^(bx|tb[bh]|ldm.*pc}|(ldr|add|sub|mov)[^\t]*\tpc,)",
	[SYSCALL] = "^svc",
	[HALT] = "^(udf|bkpt)",
	[CONDITIONAL] = "^(bl?x?|pop|ldm(ia)?|ldr|add|mov|sub)" CONDITION "(\\.[nw])?\t",
	[LITERAL] = "^(ldr|vldr)[^\t]*\t[^@]*\\[pc(, #|\\])",
	[EXCLUSIVE] = "^(ldr|str)ex",
};

static regex_t compiled[PATTERNS];

static bool matches(const char *text, int pattern)
{
	return !regexec(&compiled[pattern], text, 0, NULL, 0);
}

static enum insn_kind kind_of(const char *text)
{
	static const enum insn_kind kinds[] = { INSN_BRANCH,	    INSN_JUMP,	 INSN_CALL,
						INSN_CALL_INDIRECT, INSN_RETURN, INSN_JUMP_INDIRECT,
						INSN_SYSCALL,	    INSN_HALT };
	for (int i = 0; i < (int)COUNT(kinds); i++) {
		if (matches(text, i))
			return kinds[i];
	}
	return INSN_PLAIN;
}

/// The address before the symbol that ends the line, or 0.
static uint64_t named_address(const char *text)
{
	const char *at = strstr(text, " <");
	while (at && isxdigit(at[-1]))
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

static bool agrees(const struct insn *insn, const char *text)
{
	enum insn_kind kind = kind_of(text);
	struct arm_op op = arm_op_of(insn);
	const char *comment = strchrnul(text, '@'), *pc = strstr(strchrnul(text, '\t'), "pc");
	// Moving any other use of the pc as it is would be wrong.
	bool uses_pc = pc && pc < comment && kind == INSN_PLAIN && strncmp(text, "pl", 2) != 0;
	bool names_target = kind == INSN_CALL || kind == INSN_BRANCH ||
			    (kind == INSN_JUMP && !pc) || insn->pc_relative;
	return (insn->kind == INSN_NOP ? INSN_PLAIN : insn->kind) == kind && !insn->unlikely &&
	       (!uses_pc || op.from_pc || op.unmovable) &&
	       insn->pc_relative == matches(text, LITERAL) &&
	       !!insn->exclusive == matches(text, EXCLUSIVE) &&
	       (kind <= INSN_BRANCH || kind == INSN_SYSCALL ||
		insn->conditional == matches(text, CONDITIONAL)) &&
	       (!names_target || !named_address(text) ||
		arch_bytes_at(&arch_arm, insn->target) == named_address(text));
}

static void kinds_conditions_and_targets_equal_objdumps(void **state)
{
	const char *triplet = *state;
	run("echo 'int main(void) { return 0; }' | %s-gcc -static -x c - -o program -u regcomp -u fork && %s-objdump -d program >listing",
	    triplet, triplet);
	FILE *listing = fopen("listing", "r");
	size_t compared = 0, wrong = 0;
	struct insn insn = { 0 };
	struct listed listed;
	for (char line[1024]; fgets(line, sizeof(line), listing);) {
		if (!parse(line, &listed))
			continue;
		uint8_t guard = insn.next_guard;
		assert_true(arm_decode(NULL, listed.bytes, sizeof(listed.bytes), listed.address,
				       &insn));
		assert_int_equal(insn.size, listed.size);
		arm_apply_guard(&insn, guard);
		// Zeros between functions are taken for data.
		if (!word_at(listed.bytes))
			continue;
		compared++;
		if (!agrees(&insn, listed.text) && wrong++ < 20)
			print_error("%s", line);
	}
	fclose(listing);
	assert_int_equal(wrong, 0);
	assert_true(compared > 80000);
}

int main(void)
{
	for (int i = 0; i < PATTERNS; i++) {
		if (regcomp(&compiled[i], patterns[i], REG_EXTENDED | REG_NOSUB))
			return 1;
	}
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(kinds_conditions_and_targets_equal_objdumps,
					  "arm-linux-gnueabihf"),
		cmocka_unit_test_prestate(kinds_conditions_and_targets_equal_objdumps,
					  "arm-linux-gnueabi"),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
