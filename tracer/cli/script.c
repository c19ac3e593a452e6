#include "cli/script.h"

#include "cli/message.h"
#include "cli/option_file.h"
#include "cli/viewing.h"
#include "output/script/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define INTERPRETER "python3"
#define OPTIONS_MARK "uftrace-option:"
#define LAST_LINE "done\n"

/// The driver's end of the socket.
enum { DRIVER_CHANNEL = 3 };

struct script {
	struct script_options options;
	struct destination *destination;
	pid_t pid; ///< 0 once it has ended.
	struct sink channel;
	struct buffer heard;
	struct pattern_set *functions;
	struct feed *feed;
};

static struct error *take_script(struct invocation *invocation, void *target, int key,
				 const char *value)
{
	const char *ending = strrchr(value, '.');
	if (ending && !strcmp(ending, ".lua"))
		return error_new(
			"Lua scripts are not built; the same callbacks work in Python, with `ptr-trace script -S FILE.py`");
	*(const char **)target = value;
	return *value ? NULL : error_new("-S needs the name of a Python script");
}

static const struct argp_option script_options[] = {
	{ "script", 'S', "FILE", 0, "Run this Python script's uftrace_entry() and the like", 0 },
	{ 0 },
};

const struct option_group script_group = { "Script:", script_options, take_script };

bool script_parse_options(const char *path, struct invocation *invocation,
			  const struct syntax *syntax, struct selection *selection, int *status)
{
	SCOPED(heap) char *text = NULL;
	SCOPED(buffer) struct buffer options = { 0 };
	*status = message_fail(text_file_read("-S", path, &text), STATUS_FAILED);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		size_t indent = strspn(line, "# \t");
		// Each line keeps its number, for messages.
		if (memchr(line, '#', indent) && starts_with(line + indent, OPTIONS_MARK))
			buffer_append_text(&options, line + indent + strlen(OPTIONS_MARK));
		buffer_append_text(&options, "\n");
	}
	size_t arguments = text_list_count(selection->argument_specs);
	size_t results = text_list_count(selection->return_specs);
	if (*status || !parse_more_options(invocation, syntax, path, buffer_text(&options), status))
		return false;
	selection->script_specs[0] = text_list_count(selection->argument_specs) - arguments;
	selection->script_specs[1] = text_list_count(selection->return_specs) - results;
	return true;
}

static struct error *spawn(struct script *script)
{
	static const char *const timings[] = { "recording", "after", "during" };
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "cannot start " INTERPRETER);
	script->channel.fd = ends[0];
	SCOPED(fd) int first = ends[1], theirs = fcntl(first, F_DUPFD_CLOEXEC, DRIVER_CHANNEL + 1);
	const char *words[] = { INTERPRETER,
				"-c",
				feed_driver(),
				script->options.path,
				timings[script->options.timing],
				NULL };
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (script->destination->sink.fd != STDOUT_FILENO)
		posix_spawn_file_actions_adddup2(&actions, script->destination->sink.fd,
						 STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, theirs, DRIVER_CHANNEL);
	int code =
		posix_spawnp(&script->pid, words[0], &actions, NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!code)
		return NULL;
	script->pid = 0;
	return code == ENOENT
		       ? error_new(
				 "a script needs " INTERPRETER
				 " in PATH; or record here, and run `ptr-trace script` on another machine")
		       : error_os(code, "cannot run " INTERPRETER);
}

static bool hear_more(struct script *script, int flags)
{
	enum { STEP = 4096 };
	ssize_t size;
	do
		size = recv(script->channel.fd, buffer_reserve(&script->heard, STEP), STEP, flags);
	while (size < 0 && errno == EINTR);
	script->heard.size += (size_t)MAX(size, 0);
	return size > 0;
}

/// Waits for the script's end, and says how it has failed, if it has.
static struct error *finish(struct script *script)
{
	int status = 0;
	// The controller has a copy of the descriptor, so closing ours would not be noticed.
	shutdown(script->channel.fd, SHUT_WR);
	while (script->pid && waitpid(script->pid, &status, 0) < 0 && errno == EINTR)
		continue;
	script->pid = 0;
	while (hear_more(script, MSG_DONTWAIT))
		continue;
	const char *path = script->options.path;
	if (WIFSIGNALED(status))
		return error_new("the script %s was killed (%s)", path,
				 strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) > 1)
		return error_new("the script %s has ended with status %d", path,
				 WEXITSTATUS(status));
	return strcmp(buffer_text(&script->heard), LAST_LINE)
		       ? error_new("the script %s has failed", path)
		       : NULL;
}

/// The driver's first lines say what the script wants.
static struct error *hear_wishes(struct script *script)
{
	const char *path = script->options.path, *end;
	while (!(end = strstr(buffer_text(&script->heard), "\n\n"))) {
		if (hear_more(script, 0))
			continue;
		TRY(finish(script));
		return error_new("the script %s has exited as it was loaded", path);
	}
	size_t size = (size_t)(end - (const char *)script->heard.bytes);
	SCOPED(heap) char *wishes = text_copy_n(buffer_text(&script->heard), size);
	script->heard.size -= size + 2;
	memmove(script->heard.bytes, end + 2, script->heard.size);

	char *rest = wishes;
	unsigned callbacks = (unsigned)strtoul(strsep(&rest, "\n"), NULL, 10);
	SCOPED(vec) VEC(const char *) patterns = { 0 };
	do
		VEC_PUSH(&patterns, strsep(&rest, "\n"));
	while (VEC_LAST(&patterns));
	TRY(pattern_set_new("UFTRACE_FUNCS", patterns.items, script->options.match,
			    &script->functions));
	if (!callbacks)
		message_say("%s has no uftrace_entry(), uftrace_exit() or other callback", path);
	script->feed =
		feed_new(&(struct feed_options){ callbacks, script->functions,
						 script->options.view->replay.style.no_args },
			 &script->channel);
	return NULL;
}

struct error *script_start(const struct script_options *options, struct destination *destination,
			   struct script **out)
{
	SCOPED(heap) char *text = NULL;
	TRY(text_file_read("-S", options->path, &text));
	SCOPED(script) struct script *script = NEW(struct script);
	*script = (struct script){ *options, destination, .channel.fd = -1 };
	destination_empty(destination);
	TRY(spawn(script));
	TRY(hear_wishes(script));
	*out = TAKE(script);
	return NULL;
}

static void begin(struct script *script)
{
	// From here on, a write to a script that has died fails and does not kill us.
	destination_begin(script->destination, false);
	feed_begin(script->feed, script->options.says_recording,
		   "v" PTR_TRACE_VERSION " ( ptr-trace )", script->options.program);
	sink_flush(&script->channel);
}

static void take_steps(void *context, const struct reader *reader, struct walker *walker)
{
	struct script *script = context;
	if (!script->options.view->replay.style.no_args)
		destination_protect_values(script->destination, reader);
	feed_steps(script->feed, reader, walker);
}

static struct error *end(struct script *script)
{
	feed_end(script->feed);
	sink_flush(&script->channel);
	bool has_had_all = !script->channel.error;
	TRY(finish(script));
	if (has_had_all)
		pattern_set_warn(script->functions, NULL, NULL, &message_warner);
	return NULL;
}

static struct error *show(struct script *script, struct viewing *viewing)
{
	viewing_end_progress(viewing);
	begin(script);
	take_steps(script, viewing->reader, viewing->walker);
	return end(script);
}

struct error *script_show(struct script *script, int fd, const char *path)
{
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, fd, path, script->options.view, FEED_WALK));
	return show(script, &viewing);
}

struct error *script_stream(struct script *script, int fd, const char *path,
			    const struct stream_options *stream)
{
	begin(script);
	TRY(view_follow(
		fd, path, script->options.view, stream,
		&(struct view_follower){ FEED_WALK, &script->channel, take_steps, script }));
	return end(script);
}

void script_close(struct script *script)
{
	if (!script)
		return;
	if (script->pid)
		error_free(finish(script));
	fd_cleanup(&script->channel.fd);
	sink_deinit(&script->channel);
	buffer_deinit(&script->heard);
	feed_free(script->feed);
	pattern_set_cleanup(&script->functions);
	free(script);
}

struct error *script_run(const struct script_options *options, const char *path)
{
	SCOPED(viewing) struct viewing viewing = { 0 };
	TRY(viewing_open(&viewing, -1, path, options->view, FEED_WALK));
	struct output_options output = options->view->output;
	output.inputs = (const char *const[]){ options->path, NULL };
	SCOPED(destination) struct destination *destination = NULL;
	TRY(destination_open(&output, &destination));
	SCOPED(script) struct script *script = NULL;
	TRY(script_start(options, destination, &script));
	TRY(show(script, &viewing));
	return destination_close(TAKE(destination));
}
