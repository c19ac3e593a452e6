#include "symbols/go.h"
#include "values/own_types.h"
#include "values/plan.h"
#include "values/rules.h"
#include "values/usdt.h"

#include <string.h>

/// What the rules ask for on one side of a call. Listed values come before its own types.
struct request {
	bool wants_own_types;
	struct spec_item *items[SIGNATURE_MAX_PARAMETERS];
	bool is_exact[SIGNATURE_MAX_PARAMETERS]; ///< The item's pattern is a name, and no regex.
	size_t count;
};

/// A recipe, while it is being made.
struct kitchen {
	struct value_rules *rules;
	const struct recipe_subject *subject;
	struct reading_scope scope;
	struct call_placement own; ///< Of the function's own values, which the scope has.
	struct source_types types;
	struct request requests[2];

	// What is to be captured, by side.
	VEC(struct parameter) values[2];
	bool has_result;
	struct call_placement placement;
	struct readings readings;
};

/// A later option changes the format of a value that an earlier one listed, unless only the earlier
/// one has the function's name.
static void add_item(struct request *request, struct spec_item *item, bool is_exact)
{
	size_t at = 0;
	while (at < request->count &&
	       !path_texts_agree(request->items[at]->path.label, item->path.label))
		at++;
	if (at == COUNT(request->items) || (request->is_exact[at] && !is_exact))
		return;
	request->is_exact[at] = is_exact;
	request->items[at] = item;
	request->count += at == request->count;
}

/// Whether `word` is the file's name, or what comes before a version or a suffix in that.
static bool names_file(const char *word, const char *file)
{
	return file && starts_with(file, word) && strchr(".-", file[strlen(word)]);
}

static bool names_library_calls(const char *word)
{
	return !strcasecmp(word, LIBRARY_CALLS_MODULE);
}

/// As in `f@libz,arg1`.
static bool is_module(const struct kitchen *kitchen, const struct spec_item *item)
{
	const struct reading_scope *scope = &kitchen->scope;
	bool is_loaded = names_library_calls(item->path.text);
	for (size_t i = 0; i < scope->file_count; i++)
		is_loaded |= names_file(item->path.text, scope->files[i].name);
	VEC_EACH(parameter, &scope->signature->parameters)
		is_loaded &= strcmp(parameter->name, item->path.name) != 0;
	return is_loaded && item->path.root == ROOT_NAME;
}

static void gather(struct kitchen *kitchen, const struct function_name *name)
{
	const struct reading_scope *scope = &kitchen->scope;
	VEC_EACH(rule, &kitchen->rules->rules) {
		if (!pattern_set_match(rule->pattern, name))
			continue;
		struct spec_item *item = rule->spec.items.items;
		size_t left = rule->spec.items.count;
		if (left && !strchr(rule->spec.pattern, '@') && is_module(kitchen, item)) {
			item->fate.has_served = true;
			if (!names_file(item->path.text, name->module) &&
			    !names_file(item->path.text, scope->file.name) &&
			    !(name->is_library_call && names_library_calls(item->path.text)))
				continue;
			item++;
			left--;
		}
		struct request *request = &kitchen->requests[rule->spec.is_result];
		request->wants_own_types |= !left;
		rule->found_types |= !left && scope->is_described;
		rule->lacked_types |= !left && !scope->is_described;
		while (left--)
			add_item(request, item++, pattern_set_is_exact(rule->pattern));
	}
	for (struct request *request = kitchen->requests; request < kitchen->requests + 2;
	     request++)
		request->wants_own_types =
			(request->wants_own_types || kitchen->rules->automatic) && !request->count;
}

static void add_own_value(struct kitchen *kitchen, enum value_side side, struct parameter value,
			  const struct source_type *type, const struct placement *place)
{
	size_t index = kitchen->values[side].count;
	*(side == VALUES_RESULT ? &kitchen->placement.result
				: &kitchen->placement.parameters[index]) = *place;
	if (kitchen->rules->follows_pointers && type)
		reading_for_pointee(kitchen->scope.signature, type, place, &value.type,
				    &kitchen->readings.sides[side][index]);
	value.name = text_copy(value.name ? value.name : "");
	VEC_PUSH(&kitchen->values[side], value);
	kitchen->has_result |= side == VALUES_RESULT;
}

static void add_plain_item(struct kitchen *kitchen, enum value_side side,
			   const struct spec_item *item)
{
	struct type type;
	struct placement place = spec_item_place(item, &kitchen->scope.target, &type);
	struct parameter value = { item->path.name,
				   .type = signature_add_type(kitchen->scope.signature, type) };
	add_own_value(kitchen, side, value, NULL, &place);
}

/// `test` is NULL for a path that is shown.
static struct error *add_path(struct kitchen *kitchen, enum value_side side,
			      const struct path *path, const struct condition_test *test)
{
	size_t index = kitchen->values[side].count;
	bool wants_text = test && test->kind == OPERAND_TEXT && !test->is_character;
	if (index == SIGNATURE_MAX_PARAMETERS)
		return error_new("a call can have at most %d values", SIGNATURE_MAX_PARAMETERS);
	reading *ops = &kitchen->readings.sides[side][index];
	// `argN` alone is shown as it is for any other function.
	bool is_plain = kitchen->subject->interpreted && !test && path->root == ROOT_ARGUMENT;
	struct parameter value = { .is_path = !is_plain, .is_hidden = test };
	struct error *error =
		kitchen->subject->interpreted
			? interpreted_reading(&kitchen->scope, path, side, &value.type, ops)
			: reading_for_path(&kitchen->scope, path, side, wants_text, &value.type,
					   ops);
	if (error) {
		ops->count = 0;
		return error;
	}
	value.name = text_copy(test ? path->text : path->label);
	kitchen->readings.compared[side] |= (uint32_t)wants_text << index;
	VEC_PUSH(&kitchen->values[side], value);
	return NULL;
}

static void add_own_values(struct kitchen *kitchen, enum value_side side)
{
	const struct signature *signature = kitchen->scope.signature;
	const struct source_types *types = &kitchen->types;
	for (size_t i = 0; side == VALUES_ARGUMENTS && i < signature->parameters.count; i++)
		add_own_value(kitchen, side, signature->parameters.items[i], &types->parameters[i],
			      &kitchen->own.parameters[i]);
	if (side == VALUES_RESULT && signature->has_result)
		add_own_value(kitchen, side, signature->result,
			      types->result_count == 1 ? types->results : NULL,
			      &kitchen->own.result);
}

/// `retval` with no format has the function's own type, where that is known.
static bool is_bare_result(const struct spec_item *item)
{
	return spec_item_is_plain(item, true) && !item->path.format.letter &&
	       !item->path.format.bits;
}

static bool is_by_convention(const struct kitchen *kitchen, const struct spec_item *item,
			     bool is_result)
{
	return !kitchen->subject->interpreted && spec_item_is_plain(item, is_result);
}

/// The result comes first, whatever the order of the items.
static void add_items(struct kitchen *kitchen, enum value_side side, bool with_plain)
{
	const struct request *request = &kitchen->requests[side];
	bool is_result = side == VALUES_RESULT;
	for (size_t i = 0; i < request->count && is_result; i++) {
		if (is_bare_result(request->items[i]) && kitchen->scope.signature->has_result)
			add_own_values(kitchen, side);
		else if (is_by_convention(kitchen, request->items[i], true))
			add_plain_item(kitchen, side, request->items[i]);
	}
	for (size_t i = 0; i < request->count; i++) {
		struct spec_item *item = request->items[i];
		if (!is_by_convention(kitchen, item, is_result) &&
		    !(is_result && is_bare_result(item)))
			path_fate_note(&item->fate, add_path(kitchen, side, &item->path, NULL));
		else if (!is_result && with_plain)
			add_plain_item(kitchen, side, item);
	}
}

/// Whether the comparison has its value already: from an earlier one, or from an item that gives a
/// format or a place.
static bool is_captured(const struct kitchen *kitchen, enum value_side side,
			const struct condition_test *test)
{
	const struct request *request = &kitchen->requests[side];
	bool wants_text = test->kind == OPERAND_TEXT;
	for (size_t i = 0; i < request->count; i++) {
		const struct spec_item *item = request->items[i];
		if (spec_item_is_plain(item, side) && !strcmp(item->path.label, test->path.text) &&
		    (item->place || (item->path.format.letter && !wants_text)))
			return true;
	}
	VEC_EACH(value, &kitchen->values[side]) {
		size_t index = (size_t)(value - kitchen->values[side].items);
		if (value->is_hidden && path_texts_agree(value->name, test->path.text) &&
		    (!wants_text || kitchen->readings.compared[side] >> index & 1))
			return true;
	}
	return false;
}

static void add_compared(struct kitchen *kitchen)
{
	for (size_t i = 0; i < kitchen->subject->test_count; i++) {
		struct condition_test *test = kitchen->subject->tests[i];
		enum value_side side =
			path_uses_result(&test->path) ? VALUES_RESULT : VALUES_ARGUMENTS;
		struct error *error = is_captured(kitchen, side, test)
					      ? NULL
					      : add_path(kitchen, side, &test->path, test);
		// Whether it serves is known once the condition is compiled.
		if (error)
			path_fate_note(&test->fate, error);
	}
}

/// Puts what is to be captured in place of the signature's own values.
static struct recipe *serve(struct kitchen *kitchen)
{
	SCOPED(recipe) struct recipe *recipe = NEW(struct recipe);
	SCOPED(readings) struct readings readings = kitchen->readings;
	struct signature *signature = recipe->signature = kitchen->scope.signature;
	uint8_t variadic = signature->variadic;
	signature_drop_parameters(signature);
	signature->variadic =
		kitchen->requests[VALUES_ARGUMENTS].wants_own_types ? variadic : VARIADIC_NONE;
	const struct request *results = &kitchen->requests[VALUES_RESULT];
	bool has_own_result = results->wants_own_types;
	for (size_t i = 0; i < results->count; i++)
		has_own_result |= is_bare_result(results->items[i]);
	if (!has_own_result)
		signature->failure = FAILS_SILENTLY;
	VEC_EACH(value, &kitchen->values[VALUES_ARGUMENTS])
		VEC_PUSH(&signature->parameters, *value);
	free(TAKE(signature->result.name));
	signature->has_result = kitchen->has_result;
	VEC_EACH(value, &kitchen->values[VALUES_RESULT]) {
		if (value->is_path)
			VEC_PUSH(&signature->at_return, *value);
		else
			signature->result = *value;
	}
	VEC_FREE(&kitchen->values[VALUES_ARGUMENTS]);
	VEC_FREE(&kitchen->values[VALUES_RESULT]);
	if (!signature->parameters.count && !signature_value_count(signature, VALUES_RESULT))
		return NULL;

	kitchen->placement.general_used = kitchen->own.general_used;
	kitchen->placement.vector_used = kitchen->own.vector_used;
	kitchen->placement.stack_used = kitchen->own.stack_used;
	struct plan_options options = { kitchen->scope.target.convention,
					kitchen->rules->string_size, kitchen->subject->bias };
	plans_build(signature, &kitchen->placement, &readings, &options, &recipe->entry,
		    &recipe->exit);
	return TAKE(recipe);
}

static struct kitchen *kitchen_new(struct value_rules *rules, const struct recipe_subject *subject,
				   struct spec_target target)
{
	struct kitchen *kitchen = NEW(struct kitchen);
	kitchen->rules = rules;
	kitchen->subject = subject;
	kitchen->scope = (struct reading_scope){
		.placement = &kitchen->own,
		.types = &kitchen->types,
		.target = target,
		.file = { .image = subject->image },
		.address = subject->symbol ? subject->symbol->address : 0,
		.files = subject->files,
		.file_count = subject->file_count,
	};
	for (size_t i = 0; i < subject->file_count; i++) {
		if (subject->files[i].image == subject->image)
			kitchen->scope.file = subject->files[i];
	}
	return kitchen;
}

static struct spec_target target_of(const struct value_rules *rules,
				    const struct recipe_subject *subject)
{
	struct spec_target target = { subject->convention ? subject->convention : rules->convention,
				      .dialect = DIALECT_C };
	struct go_function function;
	if (subject->image && subject->symbol &&
	    image_go_function(subject->image, subject->symbol->address, &function)) {
		target.dialect = DIALECT_GO;
		// Assembly keeps the convention of the first releases.
		target.go_release = function.is_assembly ? 1 : image_go(subject->image)->release;
	}
	return target;
}

/// Reading DWARF is slow, and may wait for a download.
static bool needs_own_types(struct value_rules *rules, const struct recipe_subject *subject)
{
	bool needs = rules->automatic || subject->test_count;
	VEC_EACH(rule, &rules->rules) {
		bool are_plain = rule->spec.items.count;
		VEC_EACH(item, &rule->spec.items)
			are_plain &= spec_item_is_plain(item, rule->spec.is_result) &&
				     !is_bare_result(item);
		needs |= !are_plain && pattern_set_match(rule->pattern, &subject->name);
	}
	return needs;
}

struct recipe *recipe_for(struct value_rules *rules, const struct recipe_subject *subject)
{
	bool needs_types = needs_own_types(rules, subject);
	if (!needs_types && !value_rules_match(rules, &subject->name))
		return NULL;
	SCOPED(heap)
	struct kitchen *kitchen = kitchen_new(rules, subject, target_of(rules, subject));
	struct reading_scope *scope = &kitchen->scope;
	const struct convention *convention = scope->target.convention;
	if (subject->interpreted)
		scope->signature = interpreted_types(subject->interpreted, &kitchen->own);
	else if (needs_types)
		scope->signature = own_types(convention, subject, &kitchen->own, &kitchen->types);
	scope->is_described = scope->signature;
	if (!scope->signature)
		scope->signature = signature_new(convention->word_size);
	plans_widen_result(scope->signature, convention, &kitchen->own.result);
	gather(kitchen, &subject->name);
	for (enum value_side side = VALUES_ARGUMENTS; side <= VALUES_RESULT; side++) {
		if (kitchen->requests[side].wants_own_types)
			add_own_values(kitchen, side);
		add_items(kitchen, side, true);
	}
	add_compared(kitchen);
	return serve(kitchen);
}

struct recipe *recipe_for_usdt(struct value_rules *rules, const struct recipe_subject *subject,
			       const struct usdt_probe *probe)
{
	const struct image_header *header = image_header(subject->image);
	struct spec_target target = { .convention =
					      convention_for(header->machine, header->soft_float) };
	if (!target.convention)
		return NULL;
	SCOPED(heap) struct kitchen *kitchen = kitchen_new(rules, subject, target);
	struct signature *signature = kitchen->scope.signature = signature_new(header->word_size);
	kitchen->scope.is_described = true;
	usdt_describe(target.convention, subject->image, probe, signature, &kitchen->own);

	// -A changes only how an argument is shown, or adds a path. A probe does not return.
	SCOPED(heap) char *name = text_format("%s:%s", probe->provider, probe->name);
	gather(kitchen, &(struct function_name){ name, name, .module = path_name(header->path) });
	const struct request *request = &kitchen->requests[VALUES_ARGUMENTS];
	for (size_t i = 0; i < request->count; i++) {
		size_t index = request->items[i]->path.number - 1;
		struct type type;
		if (!spec_item_is_plain(request->items[i], false) ||
		    index >= signature->parameters.count)
			continue;
		spec_item_place(request->items[i], &target, &type);
		signature->parameters.items[index].type = signature_add_type(signature, type);
		kitchen->own.parameters[index].is_indirect = type.by_reference;
		kitchen->own.parameters[index].pieces[0].size = type.size;
	}
	add_own_values(kitchen, VALUES_ARGUMENTS);
	add_items(kitchen, VALUES_ARGUMENTS, false);
	add_compared(kitchen);
	return serve(kitchen);
}

void recipe_free(struct recipe *recipe)
{
	if (!recipe)
		return;
	signature_free(recipe->signature);
	free(recipe->entry);
	free(recipe->exit);
	free(recipe);
}
