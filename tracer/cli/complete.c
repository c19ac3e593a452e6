#include "cli/complete.h"

#include "base/escape.h"
#include "cli/command_table.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/option_scan.h"
#include "cli/standard_streams.h"

#include <ctype.h>

struct completion {
	char *const *words; ///< Those between the command and `typed`.
	int count;
	int first; ///< The number of `words[0]` on the whole line.
	const char *typed;
	struct sink *sink;
};

static void offer(const struct completion *completion, const char *prefix, const char *word,
		  const char *description)
{
	SCOPED(heap) char *whole = text_format("%s%s", prefix, word);
	if (!strncmp(whole, completion->typed, strlen(completion->typed)))
		sink_printf(completion->sink, "%s\t%s\n", whole, description);
}

static void offer_functions(const struct completion *completion, const char *prefix,
			    const char *path)
{
	path = path ? path : DEFAULT_TRACE_PATH;
	if (names_stream(path))
		return;
	SCOPED(input) struct input *input = NULL;
	SCOPED(error)
	struct error *error = input_open(path, &(struct naming_options){ 0 }, INPUT_QUIET, &input);
	for (size_t i = 1; !error && i < input->reader->names.count; i++) {
		const char *name = input->reader->names.items[i].text;
		SCOPED(heap) char *safe = escape_copy(name);
		if (!strcmp(safe, name))
			offer(completion, prefix, name, "");
	}
}

/// What to offer follows from the value's name in --help. `prefix` is `--option=` or empty.
static void complete_value(const struct completion *completion, const struct syntax *syntax,
			   const struct scan *scan, const char *kind, const char *prefix)
{
	bool is_file = !strcmp(kind, "FILE") || !strcmp(kind, "PATH") || !strcmp(kind, "OTHER");
	sink_text(completion->sink, is_file		       ? "files\n"
				    : starts_with(kind, "PID") ? "processes\n"
							       : "nothing\n");
	if (!syntax->program && (starts_with(kind, "PATTERN") || starts_with(kind, "FUNCTION")))
		offer_functions(completion, prefix, scan->trace_path);
	SCOPED(heap) char *choices = text_copy(kind);
	for (char *rest = choices, *choice; strchr(kind, '|') && (choice = strsep(&rest, "|"));)
		if (islower((unsigned char)*choice))
			offer(completion, prefix, choice, "");
}

static void complete_option(const struct completion *completion, const struct syntax *syntax,
			    const option_list *options, const struct scan *scan)
{
	const char *typed = completion->typed, *equals = strchr(typed, '=');
	if (equals && starts_with(typed, "--")) {
		SCOPED(heap) char *name = text_copy_n(typed + 2, (size_t)(equals - typed) - 2);
		SCOPED(heap) char *prefix = text_format("--%s=", name);
		const struct argp_option *option = option_named(options, name);
		complete_value(completion, syntax, scan, option && option->arg ? option->arg : "",
			       prefix);
		return;
	}
	sink_text(completion->sink, "nothing\n");
	VEC_EACH(option, options) {
		if (!option_is_shown(option))
			continue;
		if (option_has_letter(option) && *typed)
			offer(completion, "-", (char[]){ (char)option->key, 0 }, option->doc);
		if (option->name)
			offer(completion, "--", option->name, option->doc);
	}
}

static void complete_arguments(void *context, const struct syntax *syntax)
{
	const struct completion *completion = context;
	SCOPED(vec) option_list options = option_list_of(syntax);
	struct scan scan =
		scan_words(&options, syntax->program, completion->words, completion->count);
	bool is_option = *completion->typed == '-' && !scan.options_ended;
	if (scan.awaiting)
		complete_value(completion, syntax, &scan, scan.awaiting->arg, "");
	else if (scan.program >= 0 || (syntax->program && !is_option))
		sink_printf(completion->sink, "program %d\n",
			    completion->first +
				    (scan.program >= 0 ? scan.program : completion->count));
	else if (syntax->operand && !is_option)
		complete_value(completion, syntax, &scan, "FUNCTION", "");
	else
		complete_option(completion, syntax, &options, &scan);
}

static bool complete_command(const struct completion *completion)
{
	bool any = false;
	for (const struct command *command = commands; command->name; command++) {
		if (!starts_with(command->name, completion->typed))
			continue;
		sink_text(completion->sink, any ? "" : "nothing\n");
		offer(completion, "", command->name, command->brief);
		any = true;
	}
	return any;
}

void complete_words(char *const *words, int count, struct sink *sink)
{
	const struct command *named = count > 1 ? command_named(commands, words[0]) : NULL;
	int skipped = named != NULL;
	struct completion completion = { .words = words + skipped,
					 .count = count - 1 - skipped,
					 .first = 1 + skipped,
					 .typed = words[count - 1],
					 .sink = sink };
	if (count > 1 || !complete_command(&completion))
		command_inspect(named ? named : commands, complete_arguments, &completion);
}
