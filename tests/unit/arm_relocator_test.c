/// An emulator steps through an instruction and through its moved copy. Both must end alike, and
/// from each step of the copy there must be a way back. ARM code runs on an ARMv6 processor.
#include "fixtures/emulator.h"

#include "arch/arm/arm.h"
#include "helper/layout.h"

enum { GDB_D1 = 27, FLAGS_AT = 28, STACK_WORDS = 16 };

struct bench {
	struct emulator emulator;
	uint32_t stack;
	uint32_t pages_used;
};

static void write_bytes(struct bench *bench, const char *packet, const void *bytes, size_t size)
{
	SCOPED(buffer) struct buffer hex = { 0 };
	for (size_t i = 0; i < size; i++)
		buffer_printf(&hex, "%02x", ((const uint8_t *)bytes)[i]);
	assert_string_equal(emulator_ask(&bench->emulator, "%s%s", packet, buffer_text(&hex)),
			    "OK");
}

static void write_memory(struct bench *bench, uint64_t address, const void *bytes, size_t size)
{
	SCOPED(heap) char *packet = text_format("M%" PRIx64 ",%zx:", address, size);
	write_bytes(bench, packet, bytes, size);
}

static uint32_t read_word(struct bench *bench, uint64_t address)
{
	uint32_t word = 0;
	assert_int_equal(emulator_read(&bench->emulator, &word, address, 4), 4);
	return word;
}

/// In gdb's packet too, the status follows the general registers.
static struct regs get_registers(struct bench *bench)
{
	struct regs regs = { 0 };
	from_hex(emulator_ask(&bench->emulator, "g"), &regs, 4 * (size_t)(ARM_STATUS + 1));
	return regs;
}

static void set_registers(struct bench *bench, const struct regs *regs)
{
	write_bytes(bench, "G", regs, 4 * (size_t)(ARM_STATUS + 1));
}

static struct regs step(struct bench *bench)
{
	assert_memory_equal(emulator_ask(&bench->emulator, "s"), "T05", 3);
	return get_registers(bench);
}

/// Gives each register what some sample needs: an index, an offset, code or the stack.
static struct regs starting_state(struct bench *bench, const struct insn *insn, uint32_t flags)
{
	uint32_t code = (uint32_t)insn->address, stack[2 * STACK_WORDS];
	for (uint32_t i = 0; i < COUNT(stack); i++)
		stack[i] = code + 64 + 4 * i;
	write_memory(bench, bench->stack - 4 * STACK_WORDS, stack, sizeof(stack));
	write_bytes(bench, "P1b=", &(uint64_t){ 0 }, 8);
	const uint32_t values[] = { flags % 2 * 4,
				    11,
				    22,
				    code + 32,
				    44,
				    bench->stack + 16,
				    8,
				    bench->stack - code - 8,
				    88,
				    99,
				    1010,
				    1111,
				    1212,
				    bench->stack,
				    code + 48 };
	struct regs regs = get_registers(bench);
	for (size_t i = 0; i < COUNT(values); i++)
		regs_set_32(&regs, i, values[i]);
	regs_set_32(&regs, ARM_STATUS,
		    flags << FLAGS_AT | field(regs_get_32(&regs, ARM_STATUS), FLAGS_AT - 1, 0));
	arm_set_pc(&regs, insn->address);
	arm_set_guard(&regs, insn->guard);
	return regs;
}

static void expect_same(const struct insn *insn, const struct regs *got, const struct regs *wanted,
			uint32_t ignored)
{
	for (unsigned i = 0; i <= ARM_STATUS; i++) {
		if (!flag(ignored, i) && regs_get_32(got, i) != regs_get_32(wanted, i))
			fail_msg("%08x at %" PRIx64 ": register %u is %x, not %x",
				 word_at(insn->bytes), insn->address, i, regs_get_32(got, i),
				 regs_get_32(wanted, i));
	}
}

/// What the instruction left, besides the general registers.
static uint64_t other_results(struct bench *bench)
{
	uint64_t vector = 0;
	emulator_register(&bench->emulator, GDB_D1, &vector, sizeof(vector));
	return vector + read_word(bench, bench->stack);
}

static struct regs rewound(struct bench *bench, const struct code *code, struct regs regs)
{
	const struct code_point *point = code->points;
	while (point->at != arch_arm.pc(&regs))
		assert_true(++point < code->points + code->point_count);
	uint8_t block[BLOCK_SIZE];
	emulator_read(&bench->emulator, block + BLOCK_SAVED, arch_arm.sp(&regs),
		      BLOCK_REGISTERS - BLOCK_SAVED);
	arm_set_pc(&regs, point->original);
	arm_rewind(&regs, point->state, block);
	return regs;
}

static void check_copy(struct bench *bench, const struct insn *insn, uint64_t place, uint32_t flags)
{
	struct regs before = starting_state(bench, insn, flags);
	set_registers(bench, &before);
	struct regs after = step(bench);
	uint64_t results = other_results(bench);

	struct code code;
	code_init(&code, place);
	code_stand_for(&code, insn->address, true);
	arm_emit_moved(&code, insn, insn->target);
	code_stand_for(&code, insn_end(insn), false);
	arm_emit_jump_to(&(struct arm_writer){ &code, insn->next_guard }, insn_end(insn));
	assert_false(code.failed);
	write_memory(bench, arch_bytes_at(&arch_arm, place), code.bytes, code.size);

	struct arm_op op = arm_op_of(insn);
	uint32_t only_written = (arm_written(&op) | (uint32_t)insn_is_call(insn) << ARM_LR) &
				~(1u << op.rn | 1u << op.rm | 1u << ARM_PC);
	struct regs regs = starting_state(bench, insn, flags);
	arm_set_pc(&regs, place);
	set_registers(bench, &regs);
	while (arch_arm.pc(&regs) - place < code.size) {
		struct regs back = rewound(bench, &code, regs);
		bool done = arch_arm.pc(&back) != insn->address;
		expect_same(insn, &back, done ? &after : &before,
			    done || arm_is_skipped(insn, &before) ? 0 : only_written);
		regs = step(bench);
	}
	arm_set_guard(&regs, insn->next_guard);
	expect_same(insn, &regs, &after, 0);
	assert_int_equal(other_results(bench), results);
}

/// The stub and the controller must both see where an indirect branch will go.
static void check_destination(struct bench *bench, const struct insn *insn, uint64_t place)
{
	struct regs regs = starting_state(bench, insn, 5);
	if (arm_is_skipped(insn, &regs))
		regs = starting_state(bench, insn, 0);
	bool in_memory;
	uint64_t operand = arm_branch_operand(insn, &regs, &in_memory);
	uint64_t expected =
		in_memory ? arm_branch_from_word(insn, read_word(bench, operand)) : operand;
	set_registers(bench, &regs);
	struct regs after = step(bench);
	assert_int_equal(expected, arch_arm.pc(&after));

	struct arm_op op = arm_op_of(insn);
	struct code code;
	code_init(&code, place);
	struct arm_writer writer = { &code, 0 };
	arm_emit_push(&writer, PUSHED_R0 | PUSHED_LR);
	arm_emit_destination(&writer, insn, arm_scratch(&op));
	write_memory(bench, arch_bytes_at(&arch_arm, place), code.bytes, code.size);
	arm_set_pc(&regs, place);
	set_registers(bench, &regs);
	while (arch_arm.pc(&regs) != code_here(&code))
		regs = step(bench);
	assert_int_equal(regs_get_32(&regs, arm_scratch(&op)), expected);
}

/// The emulator lets nothing be written to a page from which code has run.
static uint64_t fresh_page(struct bench *bench, uint64_t start)
{
	return start + 4096 * (uint64_t)bench->pages_used++;
}

static void check_samples(const char *options, const char *processor)
{
	enum { SAMPLES = 0x100000, NEAR = 0x200000, FAR = 0x40000000 };
	run("arm-linux-gnueabihf-gcc %s -nostdlib -static $FIXTURES/arm_samples.S -o program -Wl,--no-warn-rwx-segments,--section-start=.samples=%#x,--section-start=.near=%#x,--section-start=.far=%#x",
	    options, SAMPLES, NEAR, FAR);
	SCOPED(heap) char *command = text_format("qemu-arm -cpu %s", processor);
	struct bench bench = { .emulator = emulator_start(command, "./program") };
	struct regs first = get_registers(&bench);
	bench.stack = (uint32_t)arch_arm.sp(&first) - 1024;

	size_t count = 0;
	for (uint32_t address; (address = read_word(&bench, SAMPLES + 8 * count)); count++) {
		uint32_t word = read_word(&bench, address & ~1u), mode = address & 1;
		struct insn insn;
		assert_true(arm_decode(NULL, (const uint8_t *)&word, sizeof(word), address, &insn));
		arm_apply_guard(&insn, (uint8_t)read_word(&bench, SAMPLES + 8 * count + 4));
		// Each condition holds for one of these, and a literal's alignment differs.
		check_copy(&bench, &insn, fresh_page(&bench, NEAR) + mode, 5);
		check_copy(&bench, &insn, fresh_page(&bench, FAR) + 3 * mode, 5);
		check_copy(&bench, &insn, fresh_page(&bench, NEAR) + 3 * mode, 2);
		if (insn.kind == INSN_CALL_INDIRECT || insn.kind == INSN_JUMP_INDIRECT ||
		    insn.kind == INSN_RETURN)
			check_destination(&bench, &insn, fresh_page(&bench, NEAR) + mode);
	}
	emulator_end(&bench.emulator);
	assert_true(count > 35);
}

static void thumb_code_is_moved_faithfully(void **state)
{
	check_samples("-mthumb", "cortex-a8");
}

static void arm_code_is_moved_faithfully_for_armv6(void **state)
{
	check_samples("-marm -march=armv6+fp", "arm1176");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(thumb_code_is_moved_faithfully),
		cmocka_unit_test(arm_code_is_moved_faithfully_for_armv6),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
