/// The calling conventions of other machines, against what their compilers do. Random programs run
/// under qemu-user. SEEDS=FIRST-LAST picks other ones, and MACHINES those whose names it holds.
#include "fixtures/emulator.h"
#include "fixtures/images.h"
#include "output/values/text.h"
#include "symbols/demangle.h"
#include "values/recipe.h"

struct machine {
	const char *name, *back_end, *triplet, *qemu;
	/// gdb's numbers. Those of general registers are DWARF's. 0 if there is none.
	unsigned link, first_vector, st0;
};

static const struct machine machines[] = {
	{ "arm64", "aarch64", "aarch64-linux-gnu", "qemu-aarch64 -cpu cortex-a57", 30, 34, 0 },
	{ "armhf", "arm", "arm-linux-gnueabihf", "qemu-arm -cpu cortex-a15", 14, 26, 0 },
	{ "armel", "arm", "arm-linux-gnueabi", "qemu-arm -cpu cortex-a15", 14, 0, 0 },
	{ "riscv64", "riscv64", "riscv64-linux-gnu", "qemu-riscv64", 1, 43, 0 },
	{ "i386", "i386", "i686-linux-gnu", "qemu-i386", 0, 0, 25 },
};

struct session {
	const struct machine *machine;
	const struct convention *convention;
	struct image *image;
	struct value_rules *rules;
	struct emulator emulator;
	struct capture_kept kept;
};

static const char *find_symbol(void *context, uint64_t address, uint64_t *offset)
{
	struct session *session = context;
	struct pointee pointee;
	if (!image_pointee_at(session->image, address, &pointee))
		return NULL;
	*offset = address - pointee.address;
	return pointee.name;
}

static uint64_t read_register(struct session *session, unsigned number)
{
	uint64_t value = 0;
	emulator_register(&session->emulator, number, &value, sizeof(value));
	return value;
}

/// qemu lists x87 registers as they lie in the unit, and not from the top of their stack.
static unsigned top_x87(struct session *session)
{
	enum { STATUS_FROM_ST0 = 9, TOP_SHIFT = 11 };
	unsigned st0 = session->machine->st0;
	return st0 + (read_register(session, st0 + STATUS_FROM_ST0) >> TOP_SHIFT & 7);
}

/// Fills in only what `plan` asks for, so that a plan which asks for too little fails.
static struct values capture(struct session *session, const struct capture_plan *plan)
{
	static uint8_t bytes[CAPTURED_MAX_SIZE];
	struct capture_registers registers;
	memset(&registers, 0x55, sizeof(registers));
	for (unsigned i = 0; i < COUNT(registers.general); i++)
		if (plan->general_mask >> i & 1)
			registers.general[i] = read_register(session, i);
	for (unsigned i = 0; plan->needs & CAPTURE_NEEDS_VECTOR && i < COUNT(registers.vector); i++)
		emulator_register(&session->emulator, session->machine->first_vector + i,
				  registers.vector[i], sizeof(registers.vector[i]));
	if (plan->needs & CAPTURE_NEEDS_ST0)
		emulator_register(&session->emulator, top_x87(session), registers.x87[0],
				  sizeof(registers.x87[0]));
	struct capture_source source = { &registers, 0, emulator_read, &session->emulator,
					 .kept = &session->kept };
	return (struct values){ bytes, capture_run(plan, &source, bytes) };
}

static uint64_t return_address(struct session *session)
{
	uint64_t address = 0;
	if (session->machine->link)
		return read_register(session, session->machine->link) & ~UINT64_C(1);
	emulator_read(&session->emulator, &address,
		      read_register(session, session->convention->stack_pointer), 4);
	return address;
}

static const struct symbol *function_named(struct image *image, const char *name)
{
	const struct symbol_table *table = image_symbols(image, SEARCH_FILE);
	for (const struct symbol *at = table->symbols; at < table->symbols + table->count; at++) {
		if (!at->name || !strstr(at->name, name))
			continue;
		SCOPED(heap) char *shown = demangle(at->name, DEMANGLE_SIMPLE);
		if (!strcmp(shown, name))
			return at;
	}
	fail_msg("there is no %s", name);
	return NULL;
}

/// Runs through the next call of `name`, and returns it as text. The caller frees that.
static char *trace_call(struct session *session, const char *name)
{
	const struct symbol *symbol = function_named(session->image, name);
	assert_int_equal(symbol->kind, SYMBOL_FUNCTION);
	struct recipe_subject subject = { { name, name, .module = "random" },
					  .image = session->image,
					  .symbol = symbol };
	SCOPED(recipe) struct recipe *recipe = recipe_for(session->rules, &subject);
	struct value_style style = { .find_symbol = find_symbol, .context = session };
	struct buffer line = { 0 };

	assert_true(emulator_run_to(&session->emulator, symbol->address));
	buffer_printf(&line, "%s(", name);
	if (recipe && recipe->entry)
		values_format_arguments(recipe->signature, capture(session, recipe->entry), &style,
					&line);
	buffer_append_text(&line, ")");
	assert_true(emulator_run_to(&session->emulator, return_address(session)));
	if (recipe && recipe->exit) {
		buffer_append_text(&line, " = ");
		values_format_result(recipe->signature, capture(session, recipe->exit), &style,
				     &line);
	}
	buffer_append_text(&line, ";");
	return buffer_take_text(&line);
}

static size_t count_wrong_calls(const struct machine *machine, unsigned long seed)
{
	run("set -- $(python3 -B $ROOT/tests/generators/prototypes.py %s %lu) && t=%s && "
	    "case $1 in clang*) c=\"$1 --target=$t\" ;; *) c=$t-$1 ;; esac && shift && "
	    "$c -static \"$@\" -o random",
	    machine->back_end, seed, machine->triplet);
	SCOPED(image) struct image *image = open_image("random");
	const struct image_header *header = image_header(image);
	struct session session = { machine, convention_for(header->machine, header->soft_float),
				   image, .emulator = emulator_start(machine->qemu, "random") };
	assert_null(value_rules_new(&(struct value_options){ .automatic = true },
				    session.convention, &session.rules));

	SCOPED(buffer) struct buffer expected = read_file("expected");
	assert_true(expected.size > 0);
	size_t wrong = 0;
	for (char *rest = (char *)buffer_text(&expected); *rest;) {
		const char *line = strsep(&rest, "\n");
		SCOPED(heap) char *name = text_copy_n(line, strcspn(line, "("));
		SCOPED(heap) char *call = trace_call(&session, name);
		if (strcmp(call, line) != 0) {
			fprintf(stderr, "%s, seed %lu\n  wanted %s\n  got    %s\n", machine->name,
				seed, line, call);
			wrong++;
		}
	}
	emulator_end(&session.emulator);
	value_rules_free(session.rules);
	return wrong;
}

static void every_value_is_the_one_passed(void **state)
{
	const char *chosen = getenv("MACHINES"), *seeds = getenv("SEEDS");
	size_t wrong = 0;
	for (size_t i = 0; i < COUNT(machines); i++) {
		if (chosen && !strstr(chosen, machines[i].name))
			continue;
		char *rest;
		unsigned long seed = strtoul(seeds ? seeds : "5-6", &rest, 10);
		for (unsigned long last = strtoul(rest + 1, NULL, 10); seed <= last; seed++)
			wrong += count_wrong_calls(&machines[i], seed);
	}
	assert_int_equal(wrong, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_value_is_the_one_passed) };
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
