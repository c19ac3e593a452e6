#include "cli/viewing.h"

#include "cli/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_PROGRESS (500 * NS_PER_MS)
#define PROGRESS_PERIOD (200 * NS_PER_MS)

static bool show_progress(void *context, double share)
{
	struct viewing *viewing = context;
	if (now_ns() >= viewing->next_progress) {
		// The cursor goes back to the start, so that a warning overwrites this.
		fprintf(stderr, "ptr-trace: reading, %d%%\r", (int)(share * 100));
		viewing->next_progress = now_ns() + PROGRESS_PERIOD;
		viewing->progress_shown = true;
	}
	return true;
}

void viewing_warn_of_program(const struct reader *reader, const char *program)
{
	SCOPED(heap) char *real = program ? realpath(program, NULL) : NULL;
	if (!real)
		return;
	VEC_EACH(module, &reader->modules) {
		if (!strcmp(module->name, path_name(real)) ||
		    !strcmp(module->name, path_name(program)))
			return;
	}
	message_say("%s is a trace of %s, not of %s; a view runs nothing, so use `record` first",
		    reader->path, reader_program(reader), program);
}

bool viewing_has_waits(const struct reader *reader)
{
	VEC_EACH(function, &reader->functions)
		if (function->kind == KIND_SCHEDULE)
			return true;
	return false;
}

void viewing_guard_secrets(struct viewing *viewing, const struct view_options *options,
			   struct destination *destination)
{
	if (options->replay.style.no_args)
		reader_forget_arguments(viewing->reader);
	else
		destination_protect_values(destination, viewing->reader);
}

void viewing_warn(const struct reader *reader, const struct walker *walker,
		  const struct view_options *options)
{
	bool has_sources = false;
	VEC_EACH(function, &reader->functions)
		has_sources |= function->file != NULL;
	viewing_warn_of_program(reader, options->program);
	given_names_warn(options->naming.names, &message_warner);
	walker_warn(walker, &message_warner);
	if (options->walk.on_cpu && !viewing_has_waits(reader))
		message_say("the trace has no scheduler events, so --on-cpu changes nothing");
	if (options->replay.style.srcline && !has_sources)
		message_say(
			"the trace has no source lines; record with --srcline or -a, and build with -g");
}

static void warn_of_partial_figures(const struct reader *reader)
{
	size_t muted = 0, counted = 0;
	VEC_EACH(name, &reader->names) {
		muted += name->partial == PARTIAL_TOTAL_AND_CALLS;
		counted += name->partial == PARTIAL_TOTAL;
	}
	const char *method = reader_metadata(reader, FACT_CORRECTION);
	size_t listed = 0;
	VEC_EACH(fact, &reader->metadata)
		listed += !strcmp(fact->key, "muted");
	if (!muted && listed)
		message_say(
			"%s lacks the later calls of %zu muted function%s, whose time went to %s callers; `info` lists %s",
			reader->path, listed, listed == 1 ? "" : "s", listed == 1 ? "its" : "their",
			listed == 1 ? "it" : "them");
	else if ((muted || counted) && !strstr(method ? method : "", BY_SAMPLES))
		message_say(
			"%zu function%s lack%s frames, and with no samples that time went to callers; + marks a lower bound",
			muted + counted, muted + counted == 1 ? "" : "s",
			muted + counted == 1 ? "s" : "");
	else if (muted || counted)
		message_say("%zu %s function%s %s timed by samples; + marks a lower bound",
			    muted + counted,
			    muted && counted ? "muted or counted"
			    : muted	     ? "muted"
					     : "counted",
			    muted + counted == 1 ? "" : "s", muted + counted == 1 ? "is" : "are");
}

struct error *viewing_open(struct viewing *viewing, int fd, const char *path,
			   const struct view_options *options, unsigned mode)
{
	if (fd < 0)
		TRY(input_open(path, &options->naming, 0, &viewing->input));
	else
		TRY(input_open_fd(fd, path, &options->naming, 0, &viewing->input));
	TRY(destination_check_apart(&options->output, fd < 0 ? viewing->input->fd : fd));
	viewing->reader = viewing->input->reader;
	TRY(walker_new(viewing->reader, &options->walk, mode, &viewing->walker));
	viewing_warn(viewing->reader, viewing->walker, options);
	if (mode & WALK_SAMPLED)
		warn_of_partial_figures(viewing->reader);
	viewing->next_progress = now_ns() + FIRST_PROGRESS;
	if (isatty(STDERR_FILENO))
		walker_on_progress(viewing->walker, show_progress, viewing);
	return NULL;
}

void viewing_end_progress(struct viewing *viewing)
{
	if (viewing->walker)
		walker_on_progress(viewing->walker, NULL, NULL);
	if (viewing->progress_shown)
		fprintf(stderr, "%24s\r", "");
	viewing->progress_shown = false;
}

void viewing_warn_of_losses(const struct reader *reader, const struct walker *walker)
{
	uint64_t lost = walker_lost(walker);
	if (lost)
		message_say("%s lacks %" PRIu64 " lost event%s, so its figures are too low",
			    reader->path, lost, lost == 1 ? "" : "s");
}

static void viewing_warn_of_cut_text(const struct walker *walker)
{
	if (walker_has_met_cut_text(walker))
		message_say(
			"a condition has failed on a text that was cut when it was recorded; record with that condition, or a larger --string-size");
}

void viewing_close(struct viewing *viewing)
{
	viewing_end_progress(viewing);
	if (viewing->walker && !viewing->shows_losses)
		viewing_warn_of_losses(viewing->reader, viewing->walker);
	if (viewing->walker)
		viewing_warn_of_cut_text(viewing->walker);
	walker_free(viewing->walker);
	input_close(viewing->input);
}

void viewing_summarize(struct viewing *viewing, unsigned detail, struct summary *summary)
{
	summary_init(summary, viewing->reader, detail);
	summary_collect(summary, viewing->walker);
	viewing_end_progress(viewing);
}

static void keep_warning(void *context, const char *message)
{
	*(struct error **)context = error_new("%s", message);
}

struct error *viewing_choose_names(const struct reader *reader, struct pattern_set *pattern,
				   bool *chosen)
{
	for (uint32_t id = 1; id < reader->functions.count; id++) {
		struct function_name name = reader_pattern_name(reader, id);
		pattern_set_learn(pattern, &name);
	}
	for (uint32_t id = 1; id < reader->functions.count; id++) {
		struct function_name name = reader_pattern_name(reader, id);
		chosen[reader->functions.items[id].name] |= pattern_set_match(pattern, &name);
	}
	struct error *error = NULL;
	pattern_set_warn(pattern, NULL, NULL, &(struct warner){ keep_warning, &error });
	return error;
}
