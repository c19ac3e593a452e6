/// Imports a folder of uftrace's. Whatever its files hold, the result is a sound trace.
///
/// The input is all the files, each after a line of `@@@ NAME`.
#include "printing.h"
#include "symbols/demangle.h"
#include "trace/import/uftrace/uftrace.h"

#include <fcntl.h>
#include <stdlib.h>

#define FILE_MARK "\n@@@ "
#define MOST_FILES 64

struct scratch {
	char path[32];
	int fd;
	VEC(char *) names;
};

static void scratch_cleanup(struct scratch *scratch)
{
	VEC_EACH(name, &scratch->names) {
		unlinkat(scratch->fd, *name, 0);
		free(*name);
	}
	VEC_FREE(&scratch->names);
	close(scratch->fd);
	rmdir(scratch->path);
}

static void add_file(struct scratch *scratch, const char *at, const char *end)
{
	const char *contents = memchr(at, '\n', (size_t)(end - at));
	if (!contents || memchr(at, '/', (size_t)(contents - at)))
		return;
	VEC_PUSH(&scratch->names, text_copy_n(at, (size_t)(contents++ - at)));
	SCOPED(sink)
	struct sink file = { .fd = openat(scratch->fd, VEC_LAST(&scratch->names),
					  O_WRONLY | O_CREAT | O_CLOEXEC, 0600) };
	sink_write(&file, contents, (size_t)(end - contents));
	sink_flush(&file);
	fd_cleanup(&file.fd);
}

static void unpack(struct scratch *scratch, const char *at, const char *end)
{
	at = memmem(at, (size_t)(end - at), FILE_MARK, strlen(FILE_MARK));
	while (at && scratch->names.count < MOST_FILES) {
		const char *start = at + strlen(FILE_MARK);
		at = memmem(start, (size_t)(end - start), FILE_MARK, strlen(FILE_MARK));
		add_file(scratch, start, at ? at : end);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(scratch) struct scratch scratch = { .path = "/tmp/ptr-trace-fuzz.XXXXXX" };
	const char *path = mkdtemp(scratch.path);
	assert(path);
	scratch.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	unpack(&scratch, (const char *)data, (const char *)data + size);

	SCOPED(fd) int imported = file_holding(data, 0);
	if (!uftrace_is_folder(scratch.fd) ||
	    !accepted(uftrace_import(scratch.fd, "input", imported,
				     &(struct uftrace_import_options){ .demangle = demangle })))
		return 0;
	SCOPED(reader) struct reader *reader = NULL;
	bool opens =
		accepted(reader_open(imported, "input", &(struct reader_options){ 0 }, &reader));
	assert(opens);
	print_trace(reader);
	assert(reader->complete && !reader->damage.count);
	return 0;
}
