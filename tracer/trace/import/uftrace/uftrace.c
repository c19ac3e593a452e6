#include "trace/import/uftrace/uftrace.h"

#include "trace/import/uftrace/absences.h"
#include "trace/import/uftrace/record_file.h"
#include "trace/import/uftrace/records.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

/// How far a sound time may lie outside the recording, whose bounds are only roughly known.
#define TIME_SLACK (10 * NS_PER_S)

struct importer {
	struct folder folder;
	struct header header;
	struct saved_modules modules;
	struct recorded_tasks tasks;
	struct spec_chooser chooser;
};

static void importer_cleanup(struct importer *importer)
{
	spec_chooser_deinit(&importer->chooser);
	recorded_tasks_deinit(&importer->tasks);
	saved_modules_deinit(&importer->modules);
	header_deinit(&importer->header);
	folder_close(&importer->folder);
}

bool uftrace_is_folder(int fd)
{
	char magic[sizeof(UFTRACE_MAGIC)] = "";
	SCOPED(fd) int info = openat(fd, "info", O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return (pread(info, magic, sizeof(magic), 0) > 0 &&
		!memcmp(magic, UFTRACE_MAGIC, sizeof(magic))) ||
	       !faccessat(fd, "task.txt", F_OK, 0);
}

/// When the earliest thread's first record was made.
static uint64_t first_record_time(const struct importer *importer)
{
	// The conversion names what is wrong with these files.
	struct folder folder = importer->folder;
	folder.damage = (struct warner){ 0 };
	uint64_t earliest = 0;
	VEC_EACH(task, &importer->tasks.all) {
		struct record_file file = record_file_open(&folder, (*task)->tid);
		struct their_record first = record_file_peek(&file);
		if ((first.word & THEIR_MAGIC_MASK) == THEIR_MAGIC && first.time &&
		    (!earliest || first.time < earliest))
			earliest = first.time;
		record_file_close(&file);
	}
	return earliest;
}

static struct range sound_times(uint64_t start, uint64_t elapsed)
{
	const uint64_t latest = INT64_MAX / 2;
	return (struct range){ start > TIME_SLACK ? MIN(start - TIME_SLACK, latest) : 1,
			       start && elapsed && start < latest && elapsed < latest
				       ? start + elapsed + TIME_SLACK
				       : INT64_MAX };
}

static void name_what_is_left_out(const struct importer *importer, struct writer *writer)
{
	const struct folder *folder = &importer->folder;
	SCOPED(heap) char *lost = text_format("%" PRIu64, importer->tasks.lost_switches);
	if (importer->tasks.lost_switches)
		writer_metadata(writer, "lost switches", lost);
	if (folder_has(folder, "kernel_header"))
		warner_say(&folder->damage, "the kernel's functions and events are left out");
	if (folder_has(folder, "extern.dat"))
		warner_say(&folder->damage, "the notes in extern.dat are left out");
}

static struct error *convert(struct importer *importer, int out_fd)
{
	uint64_t start =
		importer->tasks.start ? importer->tasks.start : first_record_time(importer);
	struct writer *writer;
	TRY(writer_open(out_fd, &(struct writer_options){ .start_time = start }, &writer));
	header_write_facts(&importer->header, writer);
	name_what_is_left_out(importer, writer);
	struct conversion conversion = {
		.functions = { writer, &importer->header, &importer->chooser, &importer->tasks,
			       .modules = &importer->modules },
		.events = { writer, &importer->folder, .word_size = importer->header.word_size },
		.times = sound_times(start, importer->header.elapsed),
	};
	uint64_t end = start;
	VEC_EACH(task, &importer->tasks.all) {
		uint64_t its_end = recorded_task_convert(&conversion, *task);
		end = MAX(end, its_end);
	}
	absences_name(&importer->folder, &importer->header, &importer->tasks);
	recorded_functions_deinit(&conversion.functions);
	recorded_events_deinit(&conversion.events);
	return writer_close(writer, end);
}

struct error *uftrace_import(int fd, const char *path, int out_fd,
			     const struct uftrace_import_options *options)
{
	SCOPED(importer) struct importer importer = { .modules.folder = &importer.folder };
	TRY(folder_open(&importer.folder, fd, path, options->damage));
	TRY(header_read(&importer.folder, path, &importer.header));
	importer.modules.has_debug_files = importer.header.has_debug_files;
	recorded_tasks_read(&importer.tasks, &importer.header, &importer.modules);
	if (!importer.tasks.all.count)
		return error_new("%s is a folder of uftrace's that has no threads", path);
	spec_chooser_init(&importer.chooser, &importer.header, options->demangle, &options->damage);
	return error_wrap(convert(&importer, out_fd), "cannot convert %s in TMPDIR", path);
}
