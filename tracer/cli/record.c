/// The live, record and top commands.
#include "analysis/recipes.h"
#include "cli/commands.h"
#include "cli/held_output.h"
#include "cli/message.h"
#include "cli/script.h"
#include "cli/standard_streams.h"
#include "cli/trace_file.h"
#include "control/front.h"
#include "output/number.h"
#include "policy/survey.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/// Streaming has a thread of its own, so that stalled output delays neither a detach nor a repair.
struct viewer {
	const struct record_options *options;
	const struct trace_file *file;
	struct destination *destination;
	struct script *script; ///< May be NULL.
	struct front *front;
	struct top_messages *messages; ///< May be NULL.
	pthread_t thread;
	bool running, ended;
	struct error *error;
};

static bool has_ended(void *context)
{
	return __atomic_load_n(&((struct viewer *)context)->ended, __ATOMIC_ACQUIRE);
}

static void *stream(void *context)
{
	struct viewer *viewer = context;
	struct stream_options options = { has_ended, viewer,
					  .punch_holes = viewer->file->temporary };
	const struct trace_file *file = viewer->file;
	const struct view_options *view = &viewer->options->view;
	const struct top_job job = {
		viewer->options->top, view, options, viewer->front, viewer->messages,
		viewer->destination
	};
	if (job.options)
		viewer->error = top_follow(file->fd, file->path, &job);
	else if (viewer->script)
		viewer->error = script_stream(viewer->script, file->fd, file->path, &options);
	else
		viewer->error =
			view_stream(file->fd, file->path, view, &options, viewer->destination);
	front_detach(viewer->front);
	return NULL;
}

static void print_summary(const struct record_options *options, const struct trace_file *file,
			  const struct tracing_summary *summary)
{
	const struct writer_totals *totals = &summary->totals;
	if (options->quiet && !totals->lost && !summary->functions_declined)
		return;
	SCOPED(buffer) struct buffer line = { 0 };
	if (options->config.selection.locks)
		buffer_printf(&line, "%" PRIu64 " wait%s for a lock and ", summary->lock_waits,
			      summary->lock_waits == 1 ? "" : "s");
	buffer_printf(&line, "%" PRIu64 " call%s in %" PRIu64 " thread%s, %s", totals->calls,
		      totals->calls == 1 ? "" : "s", totals->threads,
		      totals->threads == 1 ? "" : "s", size_text(totals->bytes).text);
	if (!file->temporary)
		buffer_printf(&line, " in %s", file->path);
	buffer_printf(&line, "; %" PRIu64 " of %" PRIu64 " functions traced",
		      summary->functions_traced, summary->functions_found);
	if (summary->functions_declined)
		buffer_printf(&line, "; %" PRIu64 " could not be (`info` on a recording says why)",
			      summary->functions_declined);
	if (summary->functions_muted)
		buffer_printf(&line, "; %" PRIu64 " muted (`info` on a recording lists them)",
			      summary->functions_muted);
	if (summary->has_muted_all)
		buffer_printf(&line, "; all were muted for a while, to keep within --max-overhead");
	if (totals->lost)
		buffer_printf(&line, "; %" PRIu64 " event%s lost", totals->lost,
			      totals->lost == 1 ? "" : "s");
	message_say("%s", buffer_text(&line));
}

static void print_times(const struct record_options *options, const struct front_outcome *outcome)
{
	if (!outcome->program_ended) {
		message_say("--time has no times, since the program has not ended");
		return;
	}
	bool is_output_taken = options->path && !strcmp(options->path, "-");
	SCOPED(sink) struct sink sink = { .fd = is_output_taken ? STDERR_FILENO : STDOUT_FILENO };
	sink_printf(&sink,
		    "elapsed time: %16s sec\n system time: %16s sec\n   user time: %16s sec\n",
		    timestamp_text(outcome->times.elapsed).text,
		    timestamp_text(outcome->times.system).text,
		    timestamp_text(outcome->times.user).text);
	sink_flush(&sink);
}

static int exit_status(const struct record_options *options, const struct front_outcome *outcome)
{
	static const int statuses[] = {
		[FAILURE_TRACING] = STATUS_TRACING_FAILED,
		[FAILURE_NOT_FOUND] = STATUS_NOT_FOUND,
		[FAILURE_CANNOT_RUN] = STATUS_CANNOT_RUN,
	};
	int status = outcome->program_status;
	if (outcome->failure)
		return message_fail(outcome->error, statuses[outcome->failure]);
	if (!options->config.program)
		return STATUS_OK;
	if (outcome->program_ended)
		return WIFEXITED(status) ? WEXITSTATUS(status)
					 : STATUS_SIGNAL_BASE + WTERMSIG(status);
	message_say("%s runs on, untraced", options->config.program[0]);
	return outcome->signal ? STATUS_SIGNAL_BASE + outcome->signal : STATUS_OK;
}

/// Keeps our files off the standard descriptors if those are closed. The program finds them closed.
static void occupy_standard_descriptors(void)
{
	int fd;
	while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	fd_cleanup(&fd);
}

static struct error *record(struct viewer *viewer, struct trace_file *file,
			    struct front_outcome *out)
{
	const struct record_options *options = viewer->options;
	bool has_terminal = options->top && options->top->is_interactive;
	SCOPED(top_messages)
	struct top_messages *messages = viewer->messages = has_terminal ? top_messages_new() : NULL;
	struct warner warner = messages ? top_messages_warner(messages) : message_warner;
	struct held_output held = { 0 };
	if (has_terminal && options->config.program)
		TRY(held_output_begin(&held));
	struct front_setup setup = {
		.controller = { .config = &options->config,
				.trace_fd = file->fd,
				.streaming = options->stream,
				.never_waits = file->is_piped,
				.on_start = trace_file_publish,
				.context = file },
		.warnings = warner,
		.notices = options->quiet || has_terminal ? (struct warner){ 0 } : warner,
	};
	SCOPED(front) struct front *front = NULL;
	struct error *error = front_open(&setup, &front);
	held_output_forked(&held);
	if (error) {
		held_output_end(&held, true);
		return error;
	}
	viewer->front = front;
	if (front_wait_for_start(front) && options->live && options->stream)
		viewer->running = !pthread_create(&viewer->thread, NULL, stream, viewer);
	trace_file_free_oldest(file);
	front_wait_for_trace(front);
	trace_file_end_writing(file);
	__atomic_store_n(&viewer->ended, true, __ATOMIC_RELEASE);
	*out = front_finish(front);
	if (viewer->running)
		pthread_join(viewer->thread, NULL);
	held_output_end(&held, out->program_ended || !out->started);
	return NULL;
}

/// NULL for a temporary trace.
static const char *trace_path(const struct record_options *options)
{
	return options->path || options->live ? options->path : DEFAULT_TRACE_PATH;
}

/// Keeps -o off the trace, the program, and any file that the program is given as an argument.
static struct error *open_destination(const struct record_options *options,
				      struct destination **out)
{
	char *const *program = options->config.program;
	SCOPED(heap) char *found = program ? survey_find_program(program[0]) : NULL;
	const char *path = trace_path(options);
	SCOPED(heap) char *old = path ? trace_file_old_path(path) : NULL;
	SCOPED(vec) VEC(const char *) inputs = { 0 };
	if (path) {
		VEC_PUSH(&inputs, path);
		VEC_PUSH(&inputs, old);
	}
	for (size_t i = 0; program && program[i]; i++) {
		if (!i || !access(program[i], F_OK))
			VEC_PUSH(&inputs, i ? program[i] : found);
		const char *sign = strchr(program[i], '=');
		if (sign && !access(sign + 1, F_OK))
			VEC_PUSH(&inputs, sign + 1);
	}
	if (options->script)
		VEC_PUSH(&inputs, options->script);
	VEC_PUSH(&inputs, NULL);
	struct output_options output = options->view.output;
	output.inputs = inputs.items;
	output.pids = options->config.pids.items;
	output.pid_count = options->config.pids.count;
	return destination_open(&output, out);
}

/// Refuses a name that does not exist before anything runs. A program that cannot be read here,
/// such as a script, is left to the recording.
static struct error *check_paths(const struct record_config *config)
{
	SCOPED(inventory) struct inventory inventory = { 0 };
	TRY(inventory_init(&inventory, &config->selection, (struct warner){ 0 }));
	if (!recipes_need_check(&inventory))
		return NULL;
	if (config->program)
		error_free(survey_program(&inventory, config->program[0]));
	VEC_EACH(pid, &config->pids)
		error_free(survey_process(&inventory, *pid));
	return recipes_check(&inventory);
}

static struct error *open_trace(const struct record_options *options, struct trace_file *file)
{
	if (!names_standard_stream(options->path))
		return trace_file_open(file, trace_path(options));
	*file = (struct trace_file){ .fd = -1, .path = STANDARD_OUTPUT_NAME, .oldest = -1 };
	return standard_output_take(&file->fd, &file->is_piped);
}

static struct error *check_standard_output(const struct record_options *options)
{
	if (!names_standard_stream(options->top ? options->top->path : options->path))
		return NULL;
	if (options->script)
		return error_new(
			"a script cannot read a trace that goes to standard output; pipe that to `ptr-trace script -d -`");
	return options->live
		       ? error_new("only `ptr-trace record` can write the trace to standard output")
		       : NULL;
}

static struct error *start_script(const struct record_options *options,
				  struct destination *destination, struct script **out)
{
	const struct script_options script = {
		options->script,
		&options->view,
		options->config.selection.filter.match,
		.timing = options->stream ? SCRIPT_DURING_RUN : SCRIPT_AFTER_RUN,
		.says_recording = options->live || !options->is_for_script,
		.program = options->config.program,
	};
	return options->script ? script_start(&script, destination, out) : NULL;
}

/// For a recording that has ended, and was not shown as it grew.
static struct error *show(const struct viewer *viewer)
{
	const struct record_options *options = viewer->options;
	const struct trace_file *file = viewer->file;
	if (viewer->script)
		TRY(script_show(viewer->script, file->fd, file->path));
	return options->live && !options->is_for_script
		       ? view_show(file->fd, file->path, &options->view, viewer->destination)
		       : NULL;
}

int command_record(const struct record_options *options)
{
	if (options->lists_events)
		return command_list(
			&(struct list_options){ options->config, options->view.output, true });
	occupy_standard_descriptors();
	if (message_fail(check_standard_output(options), STATUS_USAGE) ||
	    message_fail(check_paths(&options->config), STATUS_USAGE))
		return STATUS_USAGE;
	SCOPED(trace_file) struct trace_file file;
	SCOPED(destination) struct destination *destination = NULL;
	struct error *error = open_trace(options, &file);
	if (!error && (options->live || options->script))
		error = open_destination(options, &destination);
	SCOPED(script) struct script *script = NULL;
	if (!error && message_fail(start_script(options, destination, &script), STATUS_FAILED))
		return STATUS_FAILED;
	struct viewer viewer = { options, &file, destination, .script = script };
	struct front_outcome outcome = { 0 };
	if (!error)
		error = record(&viewer, &file, &outcome);
	if (error)
		return message_fail(error, STATUS_TRACING_FAILED);

	if (outcome.started)
		trace_file_keep(&file, &message_warner);
	if (outcome.started && options->prints_times)
		print_times(options, &outcome);
	error = viewer.error;
	if (outcome.started && !viewer.running)
		error = show(&viewer);
	if (!error)
		error = destination_close(TAKE(destination));
	if (outcome.started && outcome.summarised && !options->top)
		print_summary(options, &file, &outcome.summary);
	int status = exit_status(options, &outcome);
	return error ? message_fail(error, status ? status : STATUS_FAILED) : status;
}
