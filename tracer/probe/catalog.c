#include "probe/catalog.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/// The -P patterns that name a module, or those that do not.
static struct error *only_patterns(const struct selection *selection, bool with_module,
				   struct pattern_set **out)
{
	VEC(const char *) texts = { 0 };
	for (const char *const *text = selection->only; text && *text; text++) {
		if (!!strchr(*text, '@') == with_module)
			VEC_PUSH(&texts, *text);
	}
	VEC_PUSH(&texts, NULL);
	struct error *error = pattern_set_new("-P", texts.items, selection->filter.match, out);
	VEC_FREE(&texts);
	return error;
}

struct error *catalog_init(struct catalog *catalog, const struct selection *selection,
			   struct warner warner)
{
	*catalog = (struct catalog){ .selection = selection, .warner = warner, .arch = arch_host() };
	TRY(filter_init(&catalog->filter, &selection->filter));
	TRY(only_patterns(selection, false, &catalog->only));
	TRY(only_patterns(selection, true, &catalog->only_in_module));
	TRY(pattern_set_new("-U", selection->except, selection->filter.match, &catalog->except));
	catalog->decoder = catalog->arch->decoder_new();
	return catalog->decoder ? NULL : error_new("capstone cannot decode %s", catalog->arch->name);
}

void catalog_deinit(struct catalog *catalog)
{
	VEC_EACH(unit, &catalog->units)
		unit_free(*unit);
	VEC_FREE(&catalog->units);
	if (catalog->decoder)
		catalog->arch->decoder_free(catalog->decoder);
	pattern_set_cleanup(&catalog->only);
	pattern_set_cleanup(&catalog->only_in_module);
	pattern_set_cleanup(&catalog->except);
	filter_deinit(&catalog->filter);
}

char *catalog_shown_name(const struct catalog *catalog, const struct function *function)
{
	return function->name ? demangle(function->name, catalog->selection->demangle)
			      : text_format("sub_%" PRIx64, function->address);
}

void catalog_each_candidate(const struct unit *unit,
			    void (*visit)(void *context, struct function *function), void *context)
{
	VEC_EACH(function, &unit->functions) {
		if (unit->traced && function->kind == SYMBOL_FUNCTION)
			visit(context, function);
	}
	MAP_EACH(slot, &unit->discovered) {
		if (unit->traced)
			visit(context, map_slot_pointer(slot));
	}
	VEC_EACH(import, &unit->imports) {
		if (unit->calls_traced && import->kind == SYMBOL_FUNCTION)
			visit(context, import);
	}
}

static bool has_only(const struct catalog *catalog)
{
	return !pattern_set_is_empty(catalog->only) || !pattern_set_is_empty(catalog->only_in_module);
}

/// Functions waiting to be judged, which patterns must all see before they match any.
struct docket {
	struct catalog *catalog;
	VEC(struct function *) functions;
	VEC(struct function_name) names;
};

static void learn(void *context, struct function *function)
{
	struct docket *docket = context;
	struct catalog *catalog = docket->catalog;
	if (!has_only(catalog) && pattern_set_is_empty(catalog->except) &&
	    !filter_has_patterns(&catalog->filter)) {
		function->selected = true;
		return;
	}
	struct function_name name = { catalog_shown_name(catalog, function), function->name,
				      function->unit->name };
	pattern_set_learn(catalog->only, &name);
	pattern_set_learn(catalog->only_in_module, &name);
	pattern_set_learn(catalog->except, &name);
	filter_learn(&catalog->filter, &name);
	VEC_PUSH(&docket->functions, function);
	VEC_PUSH(&docket->names, name);
}

static void judge(struct docket *docket)
{
	struct catalog *catalog = docket->catalog;
	for (size_t i = 0; i < docket->functions.count; i++) {
		struct function *function = docket->functions.items[i];
		const struct function_name *name = &docket->names.items[i];
		bool by_default = function->unit->by_default ||
				  (function->is_import && catalog->selection->nest_libcall);
		// Each set is asked, so that it knows which of its patterns are of use.
		bool chosen = pattern_set_match(catalog->only_in_module, name);
		chosen |= by_default && (!has_only(catalog) || pattern_set_match(catalog->only, name));
		function->selected = !pattern_set_match(catalog->except, name) && chosen;
		if (function->selected)
			function->callee.marks = (uint8_t)filter_marks(&catalog->filter, name);
		free((char *)name->shown);
	}
	VEC_FREE(&docket->functions);
	VEC_FREE(&docket->names);
}

static bool is_system_library(const char *path)
{
	static const char *const folders[] = { "/lib/", "/lib32/", "/lib64/", "/libx32/", "/libexec/" };
	if (!strncmp(path, "/usr/", 5))
		path += 4;
	for (size_t i = 0; i < COUNT(folders); i++) {
		if (!strncmp(path, folders[i], strlen(folders[i])))
			return true;
	}
	return false;
}

static bool is_named_by_lib(const struct selection *selection, const char *name)
{
	for (const char *const *part = selection->libraries; part && *part; part++) {
		if (strstr(name, *part))
			return true;
	}
	return false;
}

static void choose(struct catalog *catalog, struct unit *unit)
{
	const struct selection *selection = catalog->selection;
	// The loader and the C library are the system's, wherever they were installed.
	bool system = is_system_library(image_header(unit->image)->path) ||
		      image_lookup_export(unit->image, "_dl_debug_state") ||
		      image_lookup_export(unit->image, "__libc_start_main");
	unit->by_default = unit->is_program || !system || is_named_by_lib(selection, unit->name);
	unit->traced = unit->by_default || pattern_set_names_module(catalog->only_in_module, unit->name);
	unit->calls_traced = !selection->no_libcall && (unit->traced || selection->nest_libcall);
	if (!unit->traced && !unit->calls_traced)
		return;

	unit_load_imports(unit);
	unit_load_functions(unit);
	struct docket docket = { .catalog = catalog };
	catalog_each_candidate(unit, learn, &docket);
	judge(&docket);

	// A call straight through the GOT is seen only by decoding its caller.
	unit->must_explore = unit->traced && unit->sparse;
	VEC_EACH(import, &unit->imports)
		unit->must_explore |= import->selected && !import->stub;
}

struct error *catalog_open(struct catalog *catalog, const struct unit_source *source,
			   struct unit **out)
{
	struct stat file;
	if (fstat(source->fd, &file))
		return error_os(errno, "cannot read %s", source->path);
	// A file that is rewritten in place keeps its inode, so its time of change counts too.
	uint64_t device = file.st_dev ^ hash_bytes(&file.st_mtim, sizeof(file.st_mtim));
	VEC_EACH(known, &catalog->units) {
		*out = *known;
		if ((*out)->device == device && (*out)->inode == file.st_ino &&
		    (*out)->is_program == source->is_program)
			return NULL;
	}

	struct image_options options = { source->root, catalog->selection->with_syms, catalog->warner };
	SCOPED(image) struct image *image = NULL;
	TRY(image_open_fd(source->fd, source->path, &options, &image));
	const struct image_header *header = image_header(image);
	if (arch_for_elf(header->machine, header->word_size, header->big_endian) != catalog->arch)
		return error_new("%s is not an %s file", source->path, catalog->arch->name);

	struct unit *unit = unit_new(TAKE(image), catalog->arch, catalog->decoder);
	unit->device = device;
	unit->inode = file.st_ino;
	unit->is_program = source->is_program;
	choose(catalog, unit);
	VEC_PUSH(&catalog->units, unit);
	*out = unit;
	return NULL;
}

struct function *catalog_called(struct catalog *catalog, struct unit *unit, uint64_t address)
{
	struct function *function = unit_discover(unit, address, SOURCE_CALL);
	if (function && unit->traced) {
		struct docket docket = { .catalog = catalog };
		learn(&docket, function);
		judge(&docket);
	}
	return function ? function : unit_function_at(unit, address);
}

bool catalog_awaits_unnamed(const struct catalog *catalog)
{
	return pattern_set_may_match_unnamed(catalog->filter.show) ||
	       pattern_set_may_match_unnamed(catalog->filter.drop);
}

static const char *find_library(void *context, const char *name)
{
	const struct catalog *catalog = context;
	VEC_EACH(unit, &catalog->units) {
		if (!(*unit)->traced && image_lookup((*unit)->image, name))
			return (*unit)->name;
	}
	return NULL;
}

void catalog_warn_unmatched(struct catalog *catalog)
{
	for (const char *const *part = catalog->selection->libraries; part && *part; part++) {
		bool found = false;
		VEC_EACH(unit, &catalog->units)
			found |= strstr((*unit)->name, *part) != NULL;
		if (!found)
			warner_say(&catalog->warner, "--lib %s matches no loaded library", *part);
	}
	pattern_set_warn(catalog->only, find_library, catalog, &catalog->warner);
	pattern_set_warn(catalog->only_in_module, find_library, catalog, &catalog->warner);
	pattern_set_warn(catalog->except, find_library, catalog, &catalog->warner);
	filter_warn(&catalog->filter, find_library, catalog, &catalog->warner);
}
