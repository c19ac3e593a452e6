#include "engine/recording.h"

#include "arch/values.h"
#include "probe/modules.h"
#include "values/recipe.h"

#include <string.h>

static const struct capture_plan *intern(struct recordings *recordings,
					 const struct capture_plan *plan)
{
	if (!plan)
		return NULL;
	size_t size = capture_plan_size(plan);
	for (uint64_t key = hash_bytes(plan, size);; key++) {
		const struct capture_plan *known = map_get_pointer(&recordings->plans, key);
		if (!known) {
			known = mem_copy(plan, size);
			map_put_pointer(&recordings->plans, key, known);
		}
		if (capture_plan_size(known) == size && !memcmp(known, plan, size))
			return known;
	}
}

static int compare_symbol(const void *key, const void *symbol)
{
	return COMPARE(*(const uint64_t *)key, ((const struct symbol *)symbol)->address);
}

static const struct symbol *symbol_at(struct unit *unit, uint64_t address)
{
	unit_load_functions(unit);
	address = arch_bytes_at(unit->arch, address);
	const struct symbol_table *table = image_symbols(unit->image, SEARCH_FILE);
	return table->count ? bsearch(&address, table->symbols, table->count, sizeof(struct symbol),
				      compare_symbol)
			    : NULL;
}

/// The module that holds the function's code, and its address in that file. NULL if not known.
static const struct module *find_code(const struct probes *probes, const struct function *function,
				      uint64_t *address)
{
	if (function->is_import) {
		const struct module *definer = modules_definer(probes, function->name);
		*address = definer ? image_lookup_export(definer->unit->image, function->name) : 0;
		return definer;
	}
	*address = function->address;
	VEC_EACH(module, &probes->modules) {
		if (module->unit == function->unit)
			return module;
	}
	return NULL;
}

static struct recipe *make_recipe(const struct probes *probes, const struct function *function,
				  uint64_t bias)
{
	uint64_t address;
	const struct module *module = find_code(probes, function, &address);
	SCOPED(heap) char *shown = inventory_shown_name(probes->inventory, function);
	const struct image_header *header = image_header(function->unit->image);
	struct recipe_subject subject = {
		.name = { shown, function->name, function->unit->name },
		.is_library_call = function->is_import,
		.image = module ? module->unit->image : NULL,
		.symbol = module ? symbol_at(module->unit, address) : NULL,
		.bias = function->is_import && module ? module->bias : bias,
		.compared = filter_compared_arguments(&probes->inventory->filter,
						      function->callee.marks),
		.convention = convention_for(header->machine, header->soft_float),
	};
	return recipe_for(probes->inventory->values, &subject);
}

static bool may_hold_addresses(const struct capture_plan *plan)
{
	for (size_t i = 0; plan && i < plan->op_count; i++) {
		if (plan->ops[i].code == CAPTURE_CONSTANT)
			return true;
	}
	return false;
}

/// `plan`, for a stack on which the return address has yet to be pushed.
static const struct capture_plan *
before_push(struct recordings *recordings, const struct capture_plan *plan, const struct arch *arch)
{
	size_t stack_pointer = arch->values->convention->stack_pointer * sizeof(uint64_t);
	SCOPED(heap) struct capture_plan *moved = mem_copy(plan, capture_plan_size(plan));
	for (struct capture_op *op = moved->ops; op < moved->ops + moved->op_count; op++) {
		if ((op->code == CAPTURE_MEMORY || op->code == CAPTURE_INDIRECT) &&
		    op->from == stack_pointer)
			op->operand -= arch->call_push;
		else if (op->code == CAPTURE_PRINTF)
			moved->variadic.stack_offset -= arch->call_push;
	}
	return intern(recordings, moved);
}

void recordings_adopt(struct recordings *recordings, struct writer *writer,
		      struct function *function, struct recipe *recipe)
{
	if (!recipe)
		return;
	struct recording *recording = NEW(struct recording);
	VEC_PUSH(&recordings->all, recording);
	recording->signature = TAKE(recipe->signature);
	recording->entry = intern(recordings, recipe->entry);
	recording->exit = intern(recordings, recipe->exit);
	recipe_free(recipe);
	function->recording = recording;

	SCOPED(buffer) struct buffer bytes = { 0 };
	signature_encode(recording->signature, &bytes);
	writer_set_signature(writer, function->callee.id, bytes.bytes, bytes.size);
}

void recordings_describe(struct recordings *recordings, const struct probes *probes,
			 struct writer *writer, struct function *function)
{
	const struct selection *selection = probes->inventory->selection;
	struct source_line source;
	if ((selection->source_lines || selection->auto_args) && !function->is_import &&
	    image_source_line(function->unit->image, function->address, &source))
		writer_set_source(writer, function->callee.id, source.file, source.line);
	if (!probes->inventory->values)
		return;
	recordings_adopt(recordings, writer, function, make_recipe(probes, function, 0));
	struct recording *recording = function->recording;
	if (!recording)
		return;
	const struct arch_fast *fast = probes->arch->fast;
	recording->arguments =
		gather_for(fast, recording->entry, true, &recording->signature->entry);
	recording->result = gather_for(fast, recording->exit, false, &recording->signature->exit);
	if (recording->entry && function->is_import)
		recording->at_call = before_push(recordings, recording->entry, probes->arch);
	if (!function->is_import && may_hold_addresses(recording->entry))
		VEC_PUSH(&recording->placed, (struct placed_plan){ 0, recording->entry });
}

const struct capture_plan *recordings_entry_plan(struct recordings *recordings,
						 const struct probes *probes,
						 const struct function *function,
						 const struct site *site)
{
	struct recording *recording = function->recording;
	if (function->is_import && (site->roles & ROLE_LIBRARY_CALL))
		return recording->at_call;
	if (LIKELY(!recording->placed.count))
		return recording->entry;
	for (size_t i = recording->placed.count; i--;) {
		if (recording->placed.items[i].site == site->address)
			return recording->placed.items[i].plan;
	}
	SCOPED(recipe)
	struct recipe *recipe =
		make_recipe(probes, function, probes_module_at(probes, site->address)->bias);
	const struct capture_plan *plan = recipe ? intern(recordings, recipe->entry) : NULL;
	VEC_PUSH(&recording->placed, (struct placed_plan){ site->address, plan });
	return plan;
}
