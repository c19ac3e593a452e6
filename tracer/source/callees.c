#include "source/callees.h"

#include "analysis/recipes.h"
#include "arch/values.h"
#include "patch/modules.h"

#include <string.h>

/// What is known of a function's values and rules. Each plan is NULL if there is nothing to
/// capture.
struct recording {
	struct signature *signature; ///< NULL if it has no values.
	struct call_rules rules;
	const struct capture_plan *entry, *exit;
	bool holds_addresses;		    ///< Then `entry` is good only for the first process.
	const struct step_details *details; ///< For a frame that has no site, and so no arguments.
};

/// The thread's own stack does not count.
static bool follows_pointers(const struct arch *arch, const struct capture_plan *plan)
{
	size_t sp =
		offsetof(struct capture_registers, general) + arch->sp_number * sizeof(uint64_t);
	for (const struct capture_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
		if (op->code == CAPTURE_MEMORY
			    ? op->from != sp
			    : op->code == CAPTURE_INDIRECT || op->code == CAPTURE_FOLLOW ||
				      op->code >= CAPTURE_STRING)
			return true;
	}
	return false;
}

/// A lasting copy, with the number that all equal plans have.
static const struct capture_plan *store_plan(struct callees *callees, const struct probes *probes,
					     const struct capture_plan *plan)
{
	if (!plan)
		return NULL;
	size_t size = capture_plan_size(plan);
	SCOPED(heap) struct capture_plan *copy = mem_copy(plan, size);
	copy->number = 0;
	copy->follows_pointers = follows_pointers(probes->arch, plan);
	uintptr_t key = (uintptr_t)intern(&probes->inventory->interned, copy, size);
	if (!map_get(&callees->plans, key)) {
		copy->number = (uint32_t)callees->plans.count + 1;
		map_put_pointer(&callees->plans, key,
				intern(&probes->inventory->interned, copy, size));
	}
	return map_get_pointer(&callees->plans, key);
}

/// `home` is the module of the function's own code, or NULL for any that has it.
static struct recipe *make_recipe(const struct probes *probes, const struct function *function,
				  const struct module *home)
{
	SCOPED(vec) VEC(struct loaded_file) files = { 0 };
	VEC_EACH(module, &probes->modules) {
		VEC_PUSH(&files, (struct loaded_file){ module->objfile->image, module->bias,
						       module->objfile->name });
		if (module->objfile->is_program) {
			struct loaded_file program = VEC_LAST(&files);
			VEC_LAST(&files) = files.items[0];
			files.items[0] = program;
		}
		home = !home && module->objfile == function->objfile ? module : home;
	}
	home = function->is_import ? modules_definer(probes, function->name) : home;
	return recipes_make(probes->inventory,
			    &(struct function_at_home){ function, home ? home->objfile : NULL,
							home ? home->bias : 0, files.items,
							files.count });
}

static bool may_hold_addresses(const struct capture_plan *plan)
{
	for (size_t i = 0; plan && i < plan->op_count; i++) {
		if (plan->ops[i].code == CAPTURE_CONSTANT ||
		    (plan->ops[i].code <= CAPTURE_INDIRECT && plan->ops[i].from == CAPTURE_NO_BASE))
			return true;
	}
	return false;
}

/// `plan`, for a stack on which the return address has yet to be pushed.
static const struct capture_plan *before_push(struct callees *callees, const struct probes *probes,
					      const struct capture_plan *plan)
{
	const struct arch *arch = probes->arch;
	size_t stack_pointer = arch->values->convention->stack_pointer * sizeof(uint64_t);
	SCOPED(heap) struct capture_plan *moved = mem_copy(plan, capture_plan_size(plan));
	for (struct capture_op *op = moved->ops; op < moved->ops + moved->op_count; op++) {
		if ((op->code == CAPTURE_MEMORY || op->code == CAPTURE_INDIRECT) &&
		    op->from == stack_pointer)
			op->operand -= arch->call_push;
		else if (op->code == CAPTURE_KEEP)
			op->size = 0;
		else if (op->code == CAPTURE_PRINTF)
			moved->variadic.stack_offset -= arch->call_push;
	}
	return store_plan(callees, probes, moved);
}

/// `start`, with `rest` and then `plan` after it. `plan` may be NULL.
static const struct step_details *make_details(const struct probes *probes,
					       struct step_details start, struct values rest,
					       const struct capture_plan *plan)
{
	SCOPED(buffer) struct buffer bytes = { 0 };
	start.size = (uint32_t)(sizeof(start) + rest.size + (plan ? capture_plan_size(plan) : 0));
	buffer_append(&bytes, &start, sizeof(start));
	if (rest.size)
		buffer_append(&bytes, rest.bytes, rest.size);
	if (plan)
		buffer_append(&bytes, plan, capture_plan_size(plan));
	return intern(&probes->inventory->interned, bytes.bytes, bytes.size);
}

static const struct step_details *call_details(const struct probes *probes,
					       const struct recording *recording,
					       const struct capture_plan *plan)
{
	const struct call_rules *rules = &recording->rules;
	struct step_details start = { .result_plan = recording->exit ? recording->exit->number : 0,
				      .rules_size = rules->size };
	struct values rest = { (const uint8_t *)rules->rules, rules->size };
	return plan || start.result_plan || rest.size ? make_details(probes, start, rest, plan)
						      : NULL;
}

static void add_recording(struct callees *callees, const struct probes *probes,
			  struct function *function, bool wants_values)
{
	struct inventory *inventory = probes->inventory;
	SCOPED(recipe)
	struct recipe *recipe =
		inventory->values && wants_values ? make_recipe(probes, function, NULL) : NULL;
	if (!recipe && function->marks < MARK_RULES)
		return;
	struct recording *recording = function->recording = NEW(struct recording);
	if (recipe) {
		recording->signature = TAKE(recipe->signature);
		recording->entry = store_plan(callees, probes, recipe->entry);
		recording->exit = store_plan(callees, probes, recipe->exit);
		recording->holds_addresses = may_hold_addresses(recipe->entry);
		SCOPED(buffer) struct buffer bytes = { 0 };
		signature_encode(recording->signature, &bytes);
		writer_set_signature(callees->writer, function->id, bytes.bytes, bytes.size);
	}
	recording->rules = filter_rules(&inventory->filter, function->marks, recording->signature);
	recording->details = call_details(probes, recording, NULL);
}

static void describe(struct callees *callees, const struct probes *probes,
		     struct function *function)
{
	struct inventory *inventory = probes->inventory;
	const struct selection *selection = inventory->selection;
	enum { MOST_STORED_ALIASES = 64 };
	SCOPED(vec) alias_list aliases = { 0 };
	aliases_of(function, &aliases);
	for (size_t i = 0; i < MIN(aliases.count, MOST_STORED_ALIASES); i++)
		writer_add_alias(callees->writer, function->id, aliases.items[i]);
	struct source_line source;
	if ((selection->source_lines || selection->auto_args || function->interpreted) &&
	    function_source_line(function, &source))
		writer_set_source(callees->writer, function->id, source.file, source.line);
	if (!function->interpreted &&
	    (selection->call_sites || filter_keeps_site(&inventory->filter, function->marks)))
		function->traits |= STEP_HAS_SITE;
	add_recording(callees, probes, function, !selection->values_on_demand);
}

void callees_want_values(struct callees *callees, const struct probes *probes,
			 struct function *function)
{
	bool is_here = false;
	VEC_EACH(module, &probes->modules)
		is_here |= module->objfile == function->objfile;
	if (is_here && !function->recording && probes->inventory->selection->values_on_demand)
		add_recording(callees, probes, function, true);
}

uint32_t callees_module_id(struct callees *callees, struct objfile *objfile)
{
	const struct image_header *header = image_header(objfile->image);
	if (!objfile->trace_id && objfile->is_program)
		writer_metadata(callees->writer, "program", header->path);
	if (!objfile->trace_id)
		objfile->trace_id = writer_add_module(
			callees->writer, &(struct module_record){ header->path, header->build_id });
	return objfile->trace_id;
}

void callees_set(struct callees *callees, uint32_t id, struct function *function)
{
	while (callees->functions.count < id)
		VEC_PUSH(&callees->functions, NULL);
	VEC_PUSH(&callees->functions, function);
}

bool callees_introduce(struct callees *callees, const struct probes *probes,
		       struct function *function)
{
	if (function->id)
		return function->id < PACKET_ID_LIMIT;
	const struct module *definer =
		function->is_import ? modules_definer(probes, function->name) : NULL;
	struct function_record record = {
		.module = callees_module_id(callees, function->objfile),
		.address = function->stub ? function->stub : function_start(function),
		.size = function->size,
		.name = function->name,
		.library = definer		 ? definer->objfile->name
			   : function->is_import ? ""
						 : NULL,
		.kind = function->event ? KIND_PROBE : KIND_FUNCTION,
		.style = filter_style(&probes->inventory->filter, function->marks),
	};
	function->id = writer_add_function(callees->writer, &record);
	callees_set(callees, function->id, function);
	describe(callees, probes, function);
	return function->id < PACKET_ID_LIMIT;
}

uint32_t callees_library_row(struct callees *callees, struct objfile *objfile)
{
	if (objfile->row_id)
		return objfile->row_id;
	SCOPED(heap) char *name = text_format("[%s]", objfile->name);
	struct function_record record = { .module = callees_module_id(callees, objfile),
					  .name = name,
					  .library = objfile->name };
	objfile->row_id = writer_add_function(callees->writer, &record);
	writer_set_partial(callees->writer, objfile->row_id, PARTIAL_TOTAL_AND_CALLS);
	return objfile->row_id;
}

void callees_mark_partial(struct callees *callees, struct function *function)
{
	bool lacks_calls = function->level == LEVEL_OFF || function->heat.was_off;
	enum partial partial = lacks_calls ? PARTIAL_TOTAL_AND_CALLS : PARTIAL_TOTAL;
	if (partial > function->heat.partial)
		writer_set_partial(callees->writer, function->id, partial);
	function->heat.partial = (uint8_t)MAX(partial, function->heat.partial);
}

const struct signature *callees_signature(const struct function *function)
{
	return function->recording ? function->recording->signature : NULL;
}

const struct call_rules *callees_rules(const struct function *function)
{
	return function->recording ? &function->recording->rules : NULL;
}

const struct step_details *callees_frame_details(const struct function *function)
{
	return function->recording ? function->recording->details : NULL;
}

const struct step_details *callees_entry_details(const struct probes *probes,
						 const struct function *function)
{
	const struct recording *recording = function->recording;
	return recording ? call_details(probes, recording, recording->entry) : NULL;
}

const struct step_details *callees_call_details(struct callees *callees,
						const struct probes *probes,
						const struct site *site,
						const struct action *action)
{
	const struct recording *recording = action->function->recording;
	if (!recording)
		return NULL;
	const struct capture_plan *plan = recording->entry;
	if (recording->holds_addresses) {
		SCOPED(recipe)
		struct recipe *recipe = make_recipe(probes, action->function,
						    probes_module_at(probes, site->address));
		plan = recipe ? store_plan(callees, probes, recipe->entry) : NULL;
		// Another program may lack a variable, and the values would then lie elsewhere.
		plan = plan && plan->fixed_size == recording->entry->fixed_size ? plan : NULL;
	}
	if (plan && action->kind == DO_LIBRARY_CALL)
		plan = before_push(callees, probes, plan);
	return call_details(probes, recording, plan);
}

const struct capture_plan *callees_result_plan(const struct function *function)
{
	return function->recording ? function->recording->exit : NULL;
}

const struct step_details *callees_add_result(const struct probes *probes,
					      const struct step_details *details,
					      const struct capture_plan *plan)
{
	if (!plan || details_plan(details, plan->number) ||
	    (details && details->size > PACKET_MAX_SIZE))
		return details;
	struct values rest = details ? (struct values){ (const uint8_t *)(details + 1),
							details->size - sizeof(*details) }
				     : (struct values){ 0 };
	return make_details(probes, (struct step_details){ 0 }, rest, plan);
}
