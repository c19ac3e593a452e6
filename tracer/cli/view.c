#include "cli/view.h"

#include "cli/viewing.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#define IDLE_WAIT_MS 10

/// Holes are punched in whole steps, which any file system's blocks divide.
#define HOLE_STEP (UINT64_C(1) << 20)

static void protect_values(const struct view_options *options, const struct reader *reader,
			   struct destination *destination)
{
	if (!options->replay.style.no_args)
		destination_protect_values(destination, reader);
}

struct error *view_show(int fd, const char *path, const struct view_options *options,
			struct destination *destination)
{
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, fd, path, options,
			 options->report ? TOTALS_WALK : replay_walk_mode(&options->replay)));
	if (options->report) {
		SCOPED(summary) struct summary summary;
		viewing_summarize(&viewing, report_detail(&options->table), &summary);
		report_print(&summary, NULL, &options->table, destination_begin(destination, true));
		return NULL;
	}
	viewing.shows_losses = true;
	protect_values(options, viewing.reader, destination);
	if (!destination->path)
		viewing_end_progress(&viewing);
	SCOPED(replay)
	struct replay *replay =
		replay_new(viewing.reader, &options->replay, destination_begin(destination, true));
	replay_print(replay, viewing.walker);
	return NULL;
}

static bool has_ended(const struct stream_options *stream)
{
	return stream->has_ended && stream->has_ended(stream->context);
}

/// Waits a little. False if the output's reader has gone meanwhile.
static bool idle(const struct sink *sink)
{
	struct pollfd output = { .fd = sink->fd };
	return poll(&output, 1, IDLE_WAIT_MS) <= 0;
}

bool view_has_header(int fd)
{
	struct stat status;
	return fstat(fd, &status) || !S_ISREG(status.st_mode) ||
	       status.st_size >= TRACE_HEADER_SIZE;
}

uint64_t view_punch_hole(int fd, uint64_t start, uint64_t end)
{
	start = MAX(start, HOLE_STEP);
	end = align_down(end, HOLE_STEP);
	if (end <= start)
		return start;
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
		  (off_t)(end - start));
	return end;
}

struct error *view_follow(int fd, const char *path, const struct view_options *options,
			  const struct stream_options *stream, const struct view_follower *follower)
{
	struct sink *sink = follower->sink;
	while (!view_has_header(fd)) {
		if (has_ended(stream) && !view_has_header(fd))
			return NULL;
		if (!idle(sink))
			return NULL;
	}

	SCOPED(input) struct input *input = NULL;
	TRY(input_open_fd(fd, path, &options->naming, INPUT_FOLLOW, &input));
	struct reader *reader = input->reader;
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(reader, &options->walk, follower->mode | WALK_FORGET, &walker));

	for (uint64_t punched = 0;;) {
		follower->take(follower->context, reader, walker);
		sink_flush(sink);
		if (sink->error)
			break;
		if (reader->horizon == UINT64_MAX) {
			while (stream->reads_to_end && !has_ended(stream) && idle(sink))
				continue;
			return reader_check_end(reader);
		}
		if (stream->punch_holes)
			punched = view_punch_hole(fd, punched, walker_oldest_offset(walker));

		// Asked first, so that whatever was written before the end is still read.
		bool ended = has_ended(stream);
		if (!reader_refresh(reader)) {
			if (ended)
				reader_stop_following(reader);
			else if (!idle(sink))
				break;
		}
		walker_refresh(walker);
	}
	return NULL;
}

struct live_replay {
	const struct view_options *options;
	struct destination *destination;
	struct replay *replay; ///< NULL until there is a reader.
};

static void print_steps(void *context, const struct reader *reader, struct walker *walker)
{
	struct live_replay *live = context;
	if (!live->replay) {
		struct replay_options style = live->options->replay;
		style.live = true;
		live->replay = replay_new(reader, &style, &live->destination->sink);
	}
	protect_values(live->options, reader, live->destination);
	replay_print(live->replay, walker);
}

struct error *view_stream(int fd, const char *path, const struct view_options *options,
			  const struct stream_options *stream, struct destination *destination)
{
	TRY(destination_check_apart(&options->output, fd));
	struct live_replay live = { options, destination, NULL };
	const struct view_follower follower = { replay_walk_mode(&options->replay),
						destination_begin(destination, false), print_steps,
						&live };
	struct error *error = view_follow(fd, path, options, stream, &follower);
	replay_cleanup(&live.replay);
	return error;
}
