#include "policy/survey.h"

#include "patch/modules.h"
#include "target/procfs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error *add_file(struct inventory *inventory, const char *path, bool is_program)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	SCOPED(heap) char *real = fd < 0 ? NULL : realpath(path, NULL);
	if (!real)
		return error_os(errno, "cannot open %s", path);
	struct objfile *objfile;
	return inventory_open(inventory, &(struct objfile_source){ fd, real, NULL, is_program },
			      &objfile);
}

static char *folder_of(const char *path)
{
	return text_copy_n(path, (size_t)(path_name(path) - path));
}

/// The first file called `name` in a list of folders, or NULL. The caller frees it.
static char *search(const char *folders, const char *name, const char *origin, int access_mode)
{
	static const char *const origin_names[] = { "$ORIGIN", "${ORIGIN}" };
	SCOPED(heap) char *list = text_copy(folders ? folders : "");
	char *rest = list, *folder;
	while (*list && (folder = strsep(&rest, ":"))) {
		const char *prefix = "";
		for (size_t i = 0; i < COUNT(origin_names) && origin; i++) {
			if (!strncmp(folder, origin_names[i], strlen(origin_names[i]))) {
				folder += strlen(origin_names[i]);
				prefix = origin;
			}
		}
		SCOPED(heap)
		char *path =
			text_format("%s%s/%s", prefix, *folder || *prefix ? folder : ".", name);
		if (!access(path, access_mode))
			return TAKE(path);
	}
	return NULL;
}

static const char *usual_loader(const struct image_header *header)
{
	switch (header->machine) {
	case EM_386:
		return "/lib/ld-linux.so.2";
	case EM_AARCH64:
		return "/lib/ld-linux-aarch64.so.1";
	case EM_ARM:
		return header->soft_float ? "/lib/ld-linux.so.3" : "/lib/ld-linux-armhf.so.3";
	case EM_RISCV:
		return "/lib/ld-linux-riscv64-lp64d.so.1";
	default:
		return "/lib64/ld-linux-x86-64.so.2";
	}
}

/// Looks where the loader would, short of its cache: the system's libraries lie beside the loader.
static char *find_library(const struct inventory *inventory, struct image *user, const char *name)
{
	if (strchr(name, '/'))
		return text_copy(name);
	const char *interpreter = image_header(inventory->objfiles.items[0]->image)->interpreter;
	// A library names no loader, and is taken to be for the usual one.
	SCOPED(heap)
	char *loader = realpath(interpreter ? interpreter : usual_loader(image_header(user)), NULL);
	SCOPED(heap) char *beside_loader = folder_of(loader ? loader : "/lib/");
	SCOPED(heap) char *origin = folder_of(image_header(user)->path);
	const char *lists[] = { getenv("LD_LIBRARY_PATH"), image_run_path(user), "/usr/local/lib",
				beside_loader, "/usr/lib64:/usr/lib:/lib" };
	char *path = NULL;
	for (size_t i = 0; i < COUNT(lists) && !path; i++)
		path = search(lists[i], name, origin, R_OK);
	return path;
}

bool survey_is_program(const char *path)
{
	struct stat file;
	return !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK);
}

char *survey_find_program(const char *name)
{
	char *found = strchr(name, '/') ? NULL : search(getenv("PATH"), name, NULL, X_OK);
	if (!found && !strchr(name, '/') && survey_is_program(name))
		return text_format("./%s", name);
	return found ? found : text_copy(name);
}

bool survey_is_python_script(const char *name)
{
	SCOPED(heap) char *path = survey_find_program(name);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char start[256] = "", *rest = start + strlen("#!");
	if (pread(fd, start, sizeof(start) - 1, 0) < 0 || !starts_with(start, "#!"))
		return false;
	start[strcspn(start, "\n")] = 0;
	for (const char *word; (word = strsep(&rest, " \t"));) {
		if (starts_with(path_name(word), "python"))
			return true;
	}
	return false;
}

struct error *survey_check_architecture(const char *name)
{
	SCOPED(heap) char *path = survey_find_program(name);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	const char *obstacle;
	return arch_of_program(fd, &obstacle) ? NULL
					      : error_new("cannot trace %s: %s", name, obstacle);
}

struct error *survey_program(struct inventory *inventory, const char *name)
{
	SCOPED(heap) char *program = survey_find_program(name);
	TRY(add_file(inventory, program, true));
	for (size_t i = 0; i < inventory->objfiles.count; i++) {
		struct image *image = inventory->objfiles.items[i]->image;
		const char *needed;
		for (size_t j = 0; (needed = image_needed(image, j)); j++) {
			SCOPED(heap) char *path = find_library(inventory, image, needed);
			SCOPED(error)
			struct error *error = path ? add_file(inventory, path, false)
						   : error_new("cannot find %s", needed);
			if (error)
				warner_say(&inventory->warner, "%s; its functions are not listed",
					   error->message);
		}
	}
	return NULL;
}

struct error *survey_process(struct inventory *inventory, int pid)
{
	SCOPED(journal) struct journal *journal = NULL;
	TRY(journal_open(&journal));
	const struct arch *arch = procfs_arch(procfs_live_thread(pid), NULL);
	if (!arch)
		return error_new("process %d is of an architecture that cannot be traced here",
				 pid);
	struct memory memory;
	int code = memory_open(&memory, procfs_live_thread(pid));
	if (code)
		return procfs_explain_refusal(pid, code);
	struct probes probes;
	probes_init(&probes, inventory, journal, arch, memory);
	modules_scan(&probes);
	VEC_EACH(module, &probes.modules) {
		// What unwinding and the hooks will need, should an attach follow.
		struct unwind_table table;
		image_unwind_table(module->objfile->image, &table);
		if (image_lookup_export(module->objfile->image, "__libc_start_main"))
			objfile_load_functions(module->objfile);
	}
	probes_deinit(&probes);
	return NULL;
}
