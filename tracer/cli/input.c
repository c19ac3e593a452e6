#include "cli/input.h"

#include "cli/commands.h"
#include "cli/message.h"
#include "cli/standard_streams.h"
#include "symbols/inlines.h"
#include "trace/import/dmtrace.h"
#include "trace/import/uftrace/uftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct unstripped_copy {
	struct image *image; ///< NULL if none was found.
	bool has_lines;
};

static struct image *unstripped_image(struct input *input, const struct trace_module *module)
{
	uint64_t key = hash_bytes(module->build_id, strlen(module->build_id));
	struct unstripped_copy *copy = map_get_pointer(&input->images, key);
	if (copy)
		return copy->image;
	copy = NEW(struct unstripped_copy);
	map_put_pointer(&input->images, key, copy);
	SCOPED(heap) char *path = image_find_unstripped(input->naming.with_syms, module->build_id);
	if (path)
		message_fail(image_open(path, &(struct image_options){ .warner = message_warner },
					&copy->image),
			     STATUS_OK);
	return copy->image;
}

static const char *unstripped_name(void *context, const struct trace_module *module,
				   uint64_t address)
{
	struct input *input = context;
	const char *given =
		given_name_at(input->naming.names, module->name, module->is_program, address);
	if (given || !input->naming.with_syms || !*module->build_id)
		return given;
	struct image *image = unstripped_image(input, module);
	const struct symbol *symbol = image ? image_symbol_at(image, address) : NULL;
	return symbol ? symbol->name : NULL;
}

static void warn_of_useless_copies(const struct input *input)
{
	MAP_EACH(slot, &input->images)
		if (((struct unstripped_copy *)map_slot_pointer(slot))->image)
			return;
	if (input->images.count)
		message_say(
			"--with-syms has no file with the build id of a stripped module; `ptr-trace info` lists the ids");
}

/// A file with no build id must be older than the trace.
static bool is_recorded_file(const struct input *input, const struct trace_module *module,
			     const struct image *image)
{
	struct stat file, trace;
	return !strcmp(image_header(image)->build_id, module->build_id) &&
	       (*module->build_id ||
		(!stat(module->path, &file) && !fstat(input->reader->fd, &trace) &&
		 file.st_mtime <= trace.st_mtime));
}

static struct image *open_source(struct input *input, const struct trace_module *module)
{
	SCOPED(heap)
	char *copy = input->naming.with_syms && *module->build_id
			     ? image_find_unstripped(input->naming.with_syms, module->build_id)
			     : NULL;
	SCOPED(image) struct image *image = NULL;
	error_free(image_open(copy ? copy : module->path,
			      &(struct image_options){ .warner = message_warner }, &image));
	if (image && is_recorded_file(input, module, image))
		return TAKE(image);
	message_say(
		"%s is gone or has changed, so its samples have no lines; give a copy with --with-syms",
		module->path);
	return NULL;
}

static void find_place(void *context, const struct trace_module *module, uint64_t address,
		       struct place *out)
{
	struct input *input = context;
	uint64_t key = (uint64_t)(module - input->reader->modules.items);
	struct unstripped_copy *source = map_get_pointer(&input->sources, key);
	if (!source) {
		source = NEW(struct unstripped_copy);
		source->image = open_source(input, module);
		map_put_pointer(&input->sources, key, source);
	}
	if (!source->image)
		return;
	struct code_place place;
	image_place_at(source->image, address, &place);
	*out = (struct place){ place.entry, place.line.file, place.line.line,
			       .count = MIN(place.count, PLACE_MOST_INLINED) };
	for (size_t i = 0; i < out->count; i++)
		out->inlined[i] = place.inlined[i].symbol;
	source->has_lines |= !!out->file;
}

struct place_finder input_place_finder(struct input *input)
{
	return (struct place_finder){ find_place, input };
}

static void close_copies(struct map *copies)
{
	MAP_EACH(slot, copies) {
		struct unstripped_copy *copy = map_slot_pointer(slot);
		if (copy->image)
			image_close(copy->image);
		free(copy);
	}
	map_deinit(copies);
}

static void keep_damage(void *context, const char *message)
{
	struct input *input = context;
	VEC_PUSH(&input->damage, text_copy(message));
}

static struct error *import(struct input *input, int fd, const char *path, bool is_folder)
{
	input->imported = temporary_file_open();
	if (input->imported < 0)
		return error_os(errno, "cannot make a temporary file to convert %s", path);
	const struct uftrace_import_options options = { demangle, { keep_damage, input } };
	return is_folder ? uftrace_import(fd, path, input->imported, &options)
			 : dmtrace_import(fd, path, input->imported, &message_warner);
}

struct error *input_open_fd(int fd, const char *path, const struct naming_options *naming,
			    unsigned flags, struct input **out)
{
	SCOPED(input) struct input *input = NEW(struct input);
	input->fd = input->imported = -1;
	input->naming = *naming;
	path = input_name(path);
	struct reader_options options = { unstripped_name,
					  input,
					  demangle,
					  naming->demangle,
					  naming->no_callsite,
					  naming->names_sites,
					  .follow = flags & INPUT_FOLLOW };
	if (!(flags & INPUT_QUIET))
		options.warner = message_warner;
	bool is_android = dmtrace_is_one(fd);
	if (is_android)
		options.demangle = NULL; // A Java class's path would pass for a Go package's.
	if (is_android || uftrace_is_folder(fd)) {
		TRY(import(input, fd, path, !is_android));
		fd = input->imported;
	}
	TRY(reader_open(fd, path, &options, &input->reader));
	// This damage has no place in the converted file.
	for (size_t i = 0; i < input->damage.count; i++)
		reader_note_damage(input->reader, UINT64_MAX - i, "%s", input->damage.items[i]);
	warn_of_useless_copies(input);
	*out = TAKE(input);
	return NULL;
}

struct error *input_open_file(const char *path, int *fd)
{
	if (names_stream(path))
		return stream_read(path, fd);
	// Without O_NONBLOCK a device could hang here, where it should be refused.
	*fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (*fd >= 0)
		return NULL;
	int code = errno;
	if (code == ENOENT && !strcmp(path, DEFAULT_TRACE_PATH) && !access(UFTRACE_FOLDER, F_OK))
		return error_new(
			"cannot open %s: there is no such file; for uftrace's recording, add -d " UFTRACE_FOLDER,
			path);
	if (code == ENOENT)
		return error_new(
			"cannot open %s: there is no such file; make it with `ptr-trace record`, or name another with -d",
			path);
	return error_os(code, "cannot open %s", path);
}

struct error *input_open(const char *path, const struct naming_options *naming, unsigned flags,
			 struct input **out)
{
	SCOPED(fd) int fd = -1;
	TRY(input_open_file(path, &fd));
	TRY(input_open_fd(fd, path, naming, flags, out));
	(*out)->fd = fd;
	fd = -1;
	return NULL;
}

void input_close(struct input *input)
{
	if (!input)
		return;
	MAP_EACH(slot, &input->sources) {
		const struct unstripped_copy *source = map_slot_pointer(slot);
		if (source->image && !source->has_lines)
			message_say("%s has no lines for its samples; build it with -g",
				    input->reader->modules.items[slot->key].name);
	}
	reader_close(input->reader);
	VEC_EACH(message, &input->damage)
		free(*message);
	VEC_FREE(&input->damage);
	close_copies(&input->images);
	close_copies(&input->sources);
	fd_cleanup(&input->fd);
	fd_cleanup(&input->imported);
	free(input);
}
