#include "analysis/inventory.h"

#include "analysis/coverage.h"
#include "analysis/go.h"
#include "arch/values.h"
#include "values/recipe.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

static bool names_module(const char *pattern)
{
	return strchr(pattern, '@');
}

static bool names_no_module(const char *pattern)
{
	return !names_module(pattern);
}

static bool is_specific(const char *pattern)
{
	return pattern[0] != '.' || (pattern[1] && pattern[1] != '@');
}

static struct error *only_patterns(const struct selection *selection, bool (*wanted)(const char *),
				   struct pattern_set **out)
{
	SCOPED(vec) VEC(const char *) texts = { 0 };
	for (const char *const *text = selection->only; text && *text; text++) {
		if (wanted(*text))
			VEC_PUSH(&texts, *text);
	}
	VEC_PUSH(&texts, NULL);
	return pattern_set_new("-P", texts.items, selection->filter.match, out);
}

static struct error *read_value_rules(struct inventory *inventory)
{
	const struct selection *selection = inventory->selection;
	struct value_options options = { selection->auto_args || selection->values_on_demand,
					 selection->argument_specs,
					 selection->return_specs,
					 selection->filter.match,
					 selection->string_size,
					 selection->deref,
					 { selection->script_specs[0],
					   selection->script_specs[1] } };
	SCOPED(value_rules) struct value_rules *rules = NULL;
	TRY(value_rules_new(&options, arch_host()->values->convention, &rules));
	if (value_rules_are_active(rules) || inventory->filter.has_conditions ||
	    (selection->probes && *selection->probes))
		inventory->values = TAKE(rules);
	return NULL;
}

struct error *inventory_init(struct inventory *inventory, const struct selection *selection,
			     struct warner warner)
{
	*inventory = (struct inventory){ .selection = selection, .warner = warner };
	TRY(filter_init(&inventory->filter, &selection->filter));
	TRY(only_patterns(selection, names_no_module, &inventory->only));
	TRY(only_patterns(selection, names_module, &inventory->only_in_module));
	TRY(only_patterns(selection, is_specific, &inventory->named));
	TRY(pattern_set_new("-U", selection->except, selection->filter.match, &inventory->except));
	TRY(read_value_rules(inventory));
	return inventory_decoder(inventory, arch_host())
		       ? NULL
		       : error_new(
				 "capstone cannot decode %s, or is not the version that ptr-trace was built with",
				 arch_host()->name);
}

struct decoder *inventory_decoder(struct inventory *inventory, const struct arch *arch)
{
	VEC_EACH(entry, &inventory->decoders) {
		if (entry->arch == arch)
			return entry->decoder;
	}
	struct decoder *decoder = arch->decoder_new();
	if (decoder)
		VEC_PUSH(&inventory->decoders, (struct arch_decoder){ arch, decoder });
	return decoder;
}

void inventory_deinit(struct inventory *inventory)
{
	VEC_EACH(objfile, &inventory->objfiles)
		objfile_free(*objfile);
	VEC_FREE(&inventory->objfiles);
	VEC_EACH(entry, &inventory->decoders)
		entry->arch->decoder_free(entry->decoder);
	VEC_FREE(&inventory->decoders);
	pattern_set_cleanup(&inventory->only);
	pattern_set_cleanup(&inventory->only_in_module);
	pattern_set_cleanup(&inventory->named);
	pattern_set_cleanup(&inventory->except);
	value_rules_free(inventory->values);
	interned_deinit(&inventory->interned);
	filter_deinit(&inventory->filter);
}

char *inventory_shown_name(const struct inventory *inventory, const struct function *function)
{
	return function->name ? demangle(function->name, inventory->selection->demangle)
			      : text_format("sub_%" PRIx64, function_start(function));
}

static char *source_of(const void *owner)
{
	const struct function *function = owner;
	struct source_line source;
	return function_source_line(function, &source)
		       ? text_format("%s:%" PRIu32, source.file, source.line)
		       : NULL;
}

struct naming inventory_naming(const struct inventory *inventory, const struct function *function)
{
	alias_list aliases = { 0 };
	aliases_of(function, &aliases);
	return (struct naming){ { inventory_shown_name(inventory, function), function->name,
				  function->objfile->name, function_start(function),
				  function->is_import, aliases.items, aliases.count,
				  inventory->selection->demangle, demangle, source_of, function },
				aliases };
}

void naming_cleanup(struct naming *naming)
{
	free((char *)naming->name.shown);
	VEC_FREE(&naming->aliases);
}

void inventory_each_candidate(const struct objfile *objfile,
			      void (*visit)(void *context, struct function *function),
			      void *context)
{
	VEC_EACH(function, &objfile->functions) {
		if (objfile->traced &&
		    (function->kind == SYMBOL_FUNCTION || function_lacks_mode(function)))
			visit(context, function);
	}
	MAP_EACH(slot, &objfile->discovered) {
		if (objfile->traced)
			visit(context, map_slot_pointer(slot));
	}
	MAP_EACH(slot, &objfile->interpreted)
		visit(context, map_slot_pointer(slot));
	VEC_EACH(import, &objfile->imports) {
		if (objfile->calls_traced && import->kind == SYMBOL_FUNCTION)
			visit(context, import);
	}
}

static bool has_only(const struct inventory *inventory)
{
	return !pattern_set_is_empty(inventory->only) ||
	       !pattern_set_is_empty(inventory->only_in_module);
}

/// Functions waiting to be judged, which patterns must all see before they match any.
struct docket {
	struct inventory *inventory;
	VEC(struct function *) functions;
	VEC(struct naming) namings;
};

static void learn(void *context, struct function *function)
{
	struct docket *docket = context;
	struct inventory *inventory = docket->inventory;
	const struct selection *selection = inventory->selection;
	if (!function->name)
		function->name =
			given_name_at(selection->names, function->objfile->name,
				      function->objfile->is_program, function_start(function));
	bool has_specs = (selection->argument_specs && *selection->argument_specs) ||
			 (selection->return_specs && *selection->return_specs);
	if (!has_only(inventory) && pattern_set_is_empty(inventory->except) && !has_specs &&
	    !filter_has_patterns(&inventory->filter)) {
		function->selected = !go_is_machinery(function);
		go_judge(function);
		return;
	}
	struct naming naming = inventory_naming(inventory, function);
	struct function_name name = naming.name;
	pattern_set_learn(inventory->only, &name);
	pattern_set_learn(inventory->only_in_module, &name);
	pattern_set_learn(inventory->named, &name);
	pattern_set_learn(inventory->except, &name);
	filter_learn(&inventory->filter, &name);
	if (has_specs)
		value_rules_learn(inventory->values, &name);
	VEC_PUSH(&docket->functions, function);
	VEC_PUSH(&docket->namings, naming);
}

static uint32_t marks_of(struct filter *filter, const struct function *function,
			 const struct function_name *name)
{
	struct function_shape shape = { function->size, function->is_import, NULL };
	struct source_line source;
	if (filter_needs_sources(filter) && function_source_line(function, &source))
		shape.source = source.file;
	return filter_shape_marks(filter, filter_marks(filter, name), &shape);
}

/// How many kinds of option ask for a function by this name alone.
static int demand_for(struct inventory *inventory, struct function_name name, const char *symbol)
{
	SCOPED(heap) char *shown = symbol ? demangle(symbol, name.style) : text_copy(name.shown);
	name.shown = shown;
	name.symbol = symbol;
	name.alias_count = 0;
	return pattern_set_match(inventory->named, &name) +
	       !!filter_marks(&inventory->filter, &name) +
	       (inventory->values && value_rules_match(inventory->values, &name));
}

/// Of several names, the one that was asked for is shown.
static void choose_name(struct inventory *inventory, struct function *function,
			struct naming *naming)
{
	int most = demand_for(inventory, naming->name, function->name);
	VEC_EACH(alias, &naming->aliases) {
		int demand = demand_for(inventory, naming->name, *alias);
		if (demand > most) {
			most = demand;
			function->name = *alias;
		}
	}
	if (function->name != naming->name.symbol) {
		naming_cleanup(naming);
		*naming = inventory_naming(inventory, function);
	}
}

static void judge(struct docket *docket)
{
	struct inventory *inventory = docket->inventory;
	for (size_t i = 0; i < docket->functions.count; i++) {
		struct function *function = docket->functions.items[i];
		SCOPED(naming) struct naming naming = docket->namings.items[i];
		if (naming.aliases.count)
			choose_name(inventory, function, &naming);
		const struct function_name *name = &naming.name;
		bool by_default = function->objfile->by_default ||
				  (function->is_import && inventory->selection->nest_libcall);
		// Each set is asked, so that it knows which of its patterns are of use.
		bool chosen = pattern_set_match(inventory->only_in_module, name);
		chosen |= by_default &&
			  (!has_only(inventory) || pattern_set_match(inventory->only, name));
		chosen = chosen &&
			 (!go_is_machinery(function) || pattern_set_match(inventory->named, name));
		function->selected = !pattern_set_match(inventory->except, name) && chosen;
		go_judge(function);
		uint32_t marks =
			function->selected ? marks_of(&inventory->filter, function, name) : 0;
		// One that is only hidden changes nothing, so it needs no probe.
		function->selected &= marks != MARK_HIDE;
		function->marks = function->selected ? marks : 0;
		function->gauges = filter_gauges(&inventory->filter, function->marks);
	}
	VEC_FREE(&docket->functions);
	VEC_FREE(&docket->namings);
}

/// The start-up code of -pg calls atexit, as the program may too. So it is dropped as by -N, with
/// what runs under it. It stays glue, which no list or count has.
static void drop_profiling_start(struct objfile *objfile)
{
	uint64_t address = image_lookup_export(objfile->image, "__gmon_start__");
	address = address ? address : image_lookup(objfile->image, "__gmon_start__");
	struct function *start = address ? objfile_function_at(objfile, address) : NULL;
	if (start && start->kind == SYMBOL_GLUE) {
		start->selected = true;
		start->marks = MARK_DROP;
	}
}

static void choose(struct inventory *inventory, struct objfile *objfile)
{
	coverage_decide(inventory, objfile);
	if (!objfile->traced && !objfile->calls_traced)
		return;

	objfile_load_imports(objfile);
	objfile_load_functions(objfile);
	struct docket docket = { .inventory = inventory };
	inventory_each_candidate(objfile, learn, &docket);
	judge(&docket);
	if (objfile->is_program)
		drop_profiling_start(objfile);

	// A call straight through the GOT is seen only by decoding its caller.
	objfile->must_explore = objfile->traced && objfile->sparse;
	VEC_EACH(import, &objfile->imports)
		objfile->must_explore |= import->selected && !import->stub;
}

/// A loader may be executed, and given the program as its argument.
static bool holds_program(const struct objfile_source *source, struct image *image)
{
	return image_needs_loader(image) ||
	       (source->was_executed && !image_lookup_export(image, "_dl_debug_state"));
}

struct error *inventory_open(struct inventory *inventory, const struct objfile_source *source,
			     struct objfile **out)
{
	struct file_stamp stamp;
	if (!stamp_take(source->fd, &stamp))
		return error_os(errno, "cannot read %s", source->path);
	VEC_EACH(known, &inventory->objfiles) {
		*out = *known;
		if (stamp_matches(&(*out)->stamp, &stamp, source->fd) &&
		    (*out)->is_program == holds_program(source, (*out)->image))
			return NULL;
	}

	stamp_seal(&stamp, source->fd);
	struct image_options options = { source->root, inventory->selection->with_syms,
					 inventory->warner, inventory->downloads };
	SCOPED(image) struct image *image = NULL;
	TRY(image_open_fd(source->fd, source->path, &options, &image));
	const struct image_header *header = image_header(image);
	const struct arch *arch =
		arch_for_elf(header->machine, header->word_size, header->big_endian);
	if (!arch)
		return error_new("%s is %s, which ptr-trace does not support", source->path,
				 header->big_endian ? "big-endian" : "for another architecture");
	struct decoder *decoder = inventory_decoder(inventory, arch);
	if (!decoder)
		return error_new("capstone cannot decode %s, which is for %s", source->path,
				 arch->name);

	struct objfile *objfile = objfile_new(TAKE(image), arch, decoder);
	objfile->stamp = stamp;
	objfile->is_program = holds_program(source, objfile->image);
	choose(inventory, objfile);
	VEC_PUSH(&inventory->objfiles, objfile);
	*out = objfile;
	return NULL;
}

struct function *inventory_called(struct inventory *inventory, struct objfile *objfile,
				  uint64_t address)
{
	struct function *function = objfile_discover(objfile, address, SOURCE_CALL);
	if (function && objfile->traced) {
		struct docket docket = { .inventory = inventory };
		learn(&docket, function);
		judge(&docket);
	}
	return function ? function : objfile_function_at(objfile, address);
}

static uint64_t hash_of_description(const struct interpreted_function *description)
{
	SCOPED(buffer) struct buffer text = { 0 };
	buffer_printf(&text, "%s\n%s\n%" PRIu32 " %" PRIu32 " %" PRIu32, description->name,
		      description->file, description->line, description->parameter_count,
		      description->cells);
	for (size_t i = 0; i < INTERPRETED_MOST_PARAMETERS && description->parameters[i]; i++)
		buffer_printf(&text, " %s", description->parameters[i]);
	return hash_bytes(text.bytes, text.size);
}

struct function *inventory_add_interpreted(struct inventory *inventory, struct objfile *interpreter,
					   struct interpreted_function *description)
{
	uint64_t key = hash_of_description(description);
	struct function *function = map_get_pointer(&interpreter->interpreted, key);
	if (function) {
		interpreted_function_free(description);
		return function;
	}
	// In a trace, a name and an address tell a function from the rest.
	function = NEW(struct function);
	*function = (struct function){
		.address = (uint32_t)(hash_bytes(description->file, strlen(description->file)) +
				      description->line),
		.name = description->name,
		.objfile = interpreter,
		.interpreted = description,
	};
	map_put_pointer(&interpreter->interpreted, key, function);
	struct docket docket = { .inventory = inventory };
	learn(&docket, function);
	judge(&docket);
	return function;
}

bool inventory_has_interpreter(const struct inventory *inventory)
{
	VEC_EACH(objfile, &inventory->objfiles) {
		if ((*objfile)->python)
			return true;
	}
	return false;
}

bool inventory_takes_all(const struct inventory *inventory, const struct objfile *objfile)
{
	return objfile->by_default && !has_only(inventory);
}

bool inventory_awaits_unnamed(const struct inventory *inventory)
{
	return filter_may_mark_unnamed(&inventory->filter) ||
	       (inventory->selection->names && filter_has_patterns(&inventory->filter));
}
