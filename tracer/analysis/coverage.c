#include "analysis/coverage.h"

#include "analysis/python.h"

#include <string.h>

bool is_part_of_libc(const char *file)
{
	static const char *const starts[] = { "libc.",	"libm.",    "libpthread.", "libdl.",
					      "librt.", "libutil.", "ld-" };
	for (size_t i = 0; i < COUNT(starts); i++) {
		if (starts_with(file, starts[i]))
			return true;
	}
	return false;
}

static bool is_system_library(const char *path)
{
	static const char *const folders[] = { "/lib/", "/lib32/", "/lib64/", "/libx32/",
					       "/libexec/" };
	if (!strncmp(path, "/usr/", 5))
		path += 4;
	for (size_t i = 0; i < COUNT(folders); i++) {
		if (!strncmp(path, folders[i], strlen(folders[i])))
			return true;
	}
	return false;
}

/// Whether it lies beside a program's loader, as in a sysroot, and the program does not.
static bool is_beside_a_loader(const struct inventory *inventory, const char *path)
{
	size_t length = (size_t)(path_name(path) - path);
	VEC_EACH(objfile, &inventory->objfiles) {
		const struct image_header *header = image_header((*objfile)->image);
		SCOPED(heap)
		char *loader = (*objfile)->is_program && header->interpreter
				       ? realpath(header->interpreter, NULL)
				       : NULL;
		if (loader && path_name(loader) == loader + length &&
		    !strncmp(loader, path, length) && strncmp(header->path, path, length) != 0)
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

static bool is_traced_by_default(const struct inventory *inventory, struct image *image,
				 bool is_program)
{
	const char *path = image_header(image)->path;
	// The loader and the C library are the system's, wherever they were installed.
	bool system = is_system_library(path) || is_beside_a_loader(inventory, path) ||
		      image_lookup_export(image, "_dl_debug_state") ||
		      image_lookup_export(image, "__libc_start_main");
	bool is_own = !inventory->selection->python ? is_program || !system
		      : is_program		    ? !python_is_launcher(image)
						    : python_is_extension(image);
	return is_own || is_named_by_lib(inventory->selection, path_name(path));
}

bool coverage_includes(const struct inventory *inventory, struct image *image, bool is_program)
{
	return is_traced_by_default(inventory, image, is_program) ||
	       pattern_set_names_module(inventory->only_in_module,
					path_name(image_header(image)->path));
}

void coverage_warn_of_interpreter(const struct inventory *inventory, const struct objfile *objfile,
				  const char *name, const char *obstacle)
{
	warner_say(&inventory->warner, "%s is %s, whose Python functions cannot be traced: %s",
		   objfile->name, name, obstacle);
}

static bool needs_more_than_libc(struct image *image)
{
	const char *name;
	for (size_t i = 0; (name = image_needed(image, i)); i++) {
		if (!is_part_of_libc(name))
			return true;
	}
	return false;
}

/// Python's functions take the place of the interpreter's own.
static void choose_python(struct inventory *inventory, struct objfile *objfile)
{
	const struct selection *selection = inventory->selection;
	struct python_build build;
	if (selection->no_python || !(selection->python || inventory->notices.emit) ||
	    !python_recognise(objfile->image, &build))
		return;
	if (!selection->python && !build.obstacle)
		warner_say(&inventory->notices, "%s is %s; --python traces its Python functions",
			   objfile->name, build.name);
	if (selection->python && build.obstacle)
		coverage_warn_of_interpreter(inventory, objfile, build.name, build.obstacle);
	if (!selection->python)
		return;
	objfile->by_default = objfile->traced = true;
	objfile->calls_traced = !selection->no_libcall;
	if (build.obstacle)
		return;
	objfile->python = mem_copy(&build, sizeof(build));
	objfile->all_interpreted = NEW(struct function);
	*objfile->all_interpreted =
		(struct function){ .name = "Python's functions", .objfile = objfile };
	objfile->traced = coverage_includes(inventory, objfile->image, false);
	objfile->calls_traced &=
		selection->nest_libcall || objfile->traced || needs_more_than_libc(objfile->image);
}

void coverage_decide(struct inventory *inventory, struct objfile *objfile)
{
	const struct selection *selection = inventory->selection;
	objfile->by_default = is_traced_by_default(inventory, objfile->image, objfile->is_program);
	objfile->traced = coverage_includes(inventory, objfile->image, objfile->is_program);
	objfile->calls_traced =
		!selection->no_libcall && (objfile->traced || selection->nest_libcall);
	choose_python(inventory, objfile);
}
