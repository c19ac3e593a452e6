#include "values/own_types.h"

#include "values/libc.h"
#include "values/reconcile.h"

#include <string.h>

/// Each name is musl's alone: one that it exports, and one that every static program links.
static bool is_musl(struct image *image)
{
	return image && (image_lookup_export(image, "__freadahead") ||
			 (image_is_static(image) && image_lookup(image, "__init_tp")));
}

static struct signature *from_libc(const struct convention *convention,
				   const struct recipe_subject *subject,
				   struct call_placement *placement)
{
	const char *name = subject->name.symbol;
	if (!name)
		return NULL;
	struct prototype prototype = {
		.signature = libc_signature(name, convention,
					    convention->word_size < 8 && is_musl(subject->image))
	};
	if (prototype.signature)
		convention->place(&prototype, placement);
	return prototype.signature;
}

static struct signature *from_dwarf(const struct convention *convention,
				    const struct recipe_subject *subject,
				    struct call_placement *placement, struct source_types *types)
{
	struct described_function function;
	if (!subject->image || !subject->symbol ||
	    !image_describe_function(subject->image, subject->symbol, &function))
		return NULL;
	reconcile_placement(convention, subject->image, &function, placement);
	*types = function.types;
	return function.prototype.signature;
}

/// Whether the C standard keeps the name for its library. An allocator that replaces that has them.
static bool is_reserved(const char *name)
{
	static const char *const starts[] = { "_", "str", "mem", "wcs", "pthread_" };
	static const char *const names[] = { "malloc", "calloc",	"realloc",
					     "free",   "aligned_alloc", "posix_memalign" };
	bool found = false;
	for (size_t i = 0; i < COUNT(starts); i++)
		found |= !strncmp(name, starts[i], strlen(starts[i]));
	for (size_t i = 0; i < COUNT(names); i++)
		found |= !strcmp(name, names[i]);
	return found;
}

/// A static program has its own code first, and then its libraries', from which the linker takes
/// the start-up code early. What lies before that is the library's only if it has such a name too.
static bool is_linked_from_libc(const struct recipe_subject *subject)
{
	bool found = subject->symbol->address >= image_lookup(subject->image, "__libc_start_main");
	for (size_t i = 0; i < subject->name.alias_count; i++)
		found |= subject->name.aliases[i][0] == '_';
	return found;
}

/// A library that stands in for the C library's functions looks the real ones up.
static bool interposes(struct image *image)
{
	size_t count;
	const struct import *imports = image_imports(image, &count);
	while (count && strcmp(imports[count - 1].name, "dlsym") != 0)
		count--;
	return count;
}

/// The table knows flags and errno, which DWARF does not. But a program's own `send` or `error` is
/// not the C library's, so a name counts only where that library's code can be.
struct signature *own_types(const struct convention *convention,
			    const struct recipe_subject *subject, struct call_placement *placement,
			    struct source_types *types)
{
	const struct image_header *file = subject->image ? image_header(subject->image) : NULL;
	bool is_global = file && subject->symbol && !subject->symbol->is_local;
	struct signature *signature = NULL;
	if (subject->is_library_call ? !file || is_libc_file(file->path)
				     : is_global && is_libc_file(file->path))
		signature = from_libc(convention, subject, placement);
	if (!signature)
		signature = from_dwarf(convention, subject, placement, types);
	bool is_main = subject->name.shown && !strcmp(subject->name.shown, "main");
	bool is_static = is_global && image_is_static(subject->image);
	bool is_standard = subject->name.symbol && is_reserved(subject->name.symbol);
	if (!signature && (is_main || (is_standard && (subject->is_library_call || is_static)) ||
			   (subject->is_library_call && file && interposes(subject->image)) ||
			   (is_static && is_linked_from_libc(subject))))
		signature = from_libc(convention, subject, placement);
	return signature;
}
