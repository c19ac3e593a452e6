#include "cli/top.h"

#include "cli/input.h"
#include "cli/message.h"
#include "cli/trace_file.h"
#include "control/front.h"
#include "output/tui/top_screen.h"
#include "trace/read/excerpt.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

/// How much of the trace is kept for `w`.
#define KEPT_SIZE (16u << 20)

enum { IDLE_WAIT_MS = 50, MOST_MESSAGES = 100 };

struct top_messages {
	pthread_mutex_t lock;
	VEC(char *) texts;
	size_t shown;
};

struct top_messages *top_messages_new(void)
{
	struct top_messages *messages = NEW(struct top_messages);
	pthread_mutex_init(&messages->lock, NULL);
	return messages;
}

static void keep_message(void *context, const char *text)
{
	struct top_messages *messages = context;
	pthread_mutex_lock(&messages->lock);
	if (messages->texts.count < MOST_MESSAGES)
		VEC_PUSH(&messages->texts, text_copy(text));
	pthread_mutex_unlock(&messages->lock);
}

struct warner top_messages_warner(struct top_messages *messages)
{
	return (struct warner){ keep_message, messages };
}

void top_messages_free(struct top_messages *messages)
{
	VEC_EACH(text, &messages->texts) {
		message_say("%s", *text);
		free(*text);
	}
	VEC_FREE(&messages->texts);
	free(messages);
}

struct follower {
	const struct top_job *job;
	struct reader *reader;
	struct tally tally;
	struct excerpt excerpt;
	struct top_screen *screen; ///< NULL with no terminal.
	struct sink *sink;
	bool has_quit;
};

static void show_message(struct follower *follower)
{
	struct top_messages *messages = follower->job->messages;
	pthread_mutex_lock(&messages->lock);
	if (messages->shown < messages->texts.count)
		top_screen_notify(follower->screen, messages->texts.items[messages->shown++]);
	pthread_mutex_unlock(&messages->lock);
}

static struct error *save(struct follower *follower)
{
	const struct reader *reader = follower->reader;
	SCOPED(trace_file) struct trace_file file;
	TRY(trace_file_open(&file, follower->job->options->path));
	TRY(excerpt_save(&follower->excerpt, reader->scanned, MIN(reader->horizon, now_ns()),
			 file.fd, file.path));
	trace_file_publish(&file);
	trace_file_keep(&file, &(struct warner){ keep_message, follower->job->messages });
	return NULL;
}

/// Returns whether the user wants to go on.
static bool take_keys(struct follower *follower)
{
	for (enum top_wish wish; (wish = top_screen_take_keys(follower->screen));) {
		uint32_t name = follower->tally.opened.study.name;
		if (wish == TOP_QUITS)
			return false;
		if (wish == TOP_OPENS) {
			front_open_function(follower->job->front,
					    name == NOTHING_OPEN
						    ? 0
						    : follower->reader->names.items[name].function);
			continue;
		}
		SCOPED(error) struct error *error = save(follower);
		SCOPED(heap) char *saved = text_format("saved as %s", follower->job->options->path);
		top_screen_notify(follower->screen, error ? error->message : saved);
	}
	show_message(follower);
	return true;
}

static void end_period(struct follower *follower, uint64_t time)
{
	tally_end_period(&follower->tally, time);
	if (follower->screen)
		top_screen_update(follower->screen);
	else
		top_page_print(&follower->tally, follower->sink);
}

/// The rest of the trace is still read, so that each thread's end is seen.
static void quit(struct follower *follower)
{
	top_screen_cleanup(&follower->screen);
	follower->screen = NULL;
	follower->has_quit = true;
	front_abandon(follower->job->front);
}

static void follow(struct follower *follower, struct walker *walker)
{
	const struct stream_options *stream = &follower->job->stream;
	struct reader *reader = follower->reader;
	for (uint64_t punched = 0;; walker_refresh(walker)) {
		tally_add(&follower->tally, walker);
		if (reader->horizon == UINT64_MAX)
			return;
		if (!follower->has_quit &&
		    reader->horizon >= follower->tally.period_start + NS_PER_S)
			end_period(follower, reader->horizon);
		if (!follower->has_quit &&
		    (follower->sink->error || (follower->screen && !take_keys(follower))))
			quit(follower);
		uint64_t oldest = MIN(walker_oldest_offset(walker),
				      reader->scanned - MIN(reader->scanned, KEPT_SIZE));
		punched = view_punch_hole(reader->fd, punched,
					  excerpt_advance(&follower->excerpt, oldest));

		// Asked first, so that whatever was written before the end is still read.
		bool has_ended = stream->has_ended(stream->context);
		if (reader_refresh(reader))
			continue;
		if (has_ended)
			reader_stop_following(reader);
		else
			poll(&(struct pollfd){ follower->screen ? STDIN_FILENO : -1, POLLIN, 0 }, 1,
			     IDLE_WAIT_MS);
	}
}

struct error *top_follow(int fd, const char *path, const struct top_job *job)
{
	SCOPED(input) struct input *input = NULL;
	TRY(input_open_fd(fd, path, &job->view->naming, INPUT_FOLLOW, &input));
	SCOPED(walker) struct walker *walker = NULL;
	TRY(walker_new(input->reader, &job->view->walk, TALLY_WALK, &walker));
	struct follower follower = { job, input->reader, .excerpt.fd = fd,
				     .sink = destination_begin(job->destination, false) };
	tally_init(&follower.tally, input->reader);
	follower.screen = job->options->is_interactive ? top_screen_open(&follower.tally) : NULL;
	follow(&follower, walker);
	bool had_screen = follower.screen;
	top_screen_cleanup(&follower.screen);
	follower.screen = NULL;
	tally_open(&follower.tally, NOTHING_OPEN);
	if (!follower.has_quit && !follower.tally.periods)
		end_period(&follower, input->reader->end_time);
	else if (had_screen)
		top_page_print(&follower.tally, follower.sink);
	tally_deinit(&follower.tally);
	excerpt_deinit(&follower.excerpt);
	return NULL;
}
