#include "base/debug.h"
#include "cli/advice.h"
#include "cli/command_table.h"
#include "cli/complete.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/option_scan.h"

#include <unistd.h>

static void append_quoted(struct buffer *line, const char *word)
{
	if (*word && !word[strcspn(word, " \t\n\"'\\$`*?[]{}()<>|&;#!")]) {
		buffer_append_text(line, word);
		return;
	}
	buffer_append_text(line, "'");
	for (; *word; word++) {
		if (*word == '\'')
			buffer_append_text(line, "'\\''");
		else
			buffer_append(line, word, 1);
	}
	buffer_append_text(line, "'");
}

struct page {
	const struct command *command;
	bool for_man;
	struct sink *sink;
};

static void print_page(void *context, const struct syntax *syntax)
{
	const struct page *page = context;
	(page->for_man ? help_print_man_page : help_print)(page->command, syntax, page->sink);
}

/// `help [COMMAND]`, and what the build and the shells ask: `--man-page COMMAND` and `--complete`.
static int describe(const char *request, char *const *words, int count)
{
	SCOPED(sink) struct sink sink = { .fd = STDOUT_FILENO };
	if (!count) {
		help_print_overview(commands, &sink);
	} else if (!strcmp(request, "--complete")) {
		complete_words(words, count, &sink);
	} else {
		struct page page = { command_named(commands, words[0]),
				     !strcmp(request, "--man-page"), &sink };
		if (!page.command)
			return message_fail(advise_on_command(commands, words[0]), STATUS_USAGE);
		command_inspect(page.command, print_page, &page);
	}
	sink_flush(&sink);
	return message_fail(sink.error ? error_os(sink.error, "cannot write") : NULL,
			    STATUS_FAILED);
}

/// Options may come before the command. Moves that in front of them, unless `--` marks it as a
/// program.
static void put_command_first(char **words, int count)
{
	if (!count || words[0][0] != '-')
		return;
	SCOPED(vec) option_list options = { 0 };
	option_list_add_all(&options, commands);
	struct scan scan = scan_words(&options, true, words, count);
	if (scan.program < 0 || scan.options_ended || !command_named(commands, words[scan.program]))
		return;
	char *command = words[scan.program];
	memmove(words + 1, words, (size_t)scan.program * sizeof(*words));
	words[0] = command;
}

static int run(int count, char **arguments)
{
	const char *first = count > 1 ? arguments[1] : "";
	if (!strcmp(first, "help") || !strcmp(first, "--man-page") || !strcmp(first, "--complete"))
		return describe(first, arguments + 2, count - 2);

	SCOPED(buffer) struct buffer line = { 0 };
	const char *defaults = getenv(OPTIONS_VARIABLE);
	if (defaults && *defaults) {
		buffer_append_text(&line, OPTIONS_VARIABLE "=");
		append_quoted(&line, defaults);
		buffer_append_text(&line, " ");
	}
	buffer_append_text(&line, "ptr-trace");
	for (int i = 1; i < count; i++) {
		buffer_append_text(&line, " ");
		append_quoted(&line, arguments[i]);
	}
	struct invocation invocation = { .commands = commands,
					 .count = count,
					 .arguments = arguments,
					 .command_line = buffer_text(&line),
					 .defaults = defaults };
	put_command_first(arguments + 1, count - 1);
	const struct command *command = count > 1 ? command_named(commands, arguments[1]) : NULL;
	if (command) {
		invocation.command = command->name;
		invocation.count--;
		invocation.arguments++;
	}
	int status = (command ? command : commands)->run(&invocation);
	invocation_deinit(&invocation);
	return status;
}

int main(int count, char **arguments)
{
	const char *quick = getenv("PTR_TRACE_QUICK_PATHS");
	debug_settings.is_plain = quick && !strcmp(quick, "0");
	// The controller overwrites the originals. The parser reorders and replaces what it is
	// given.
	SCOPED(heap) char **copies = mem_zeroed((size_t)count + 1, sizeof(*copies));
	for (int i = 0; i < count; i++)
		copies[i] = text_copy(arguments[i]);
	SCOPED(heap) char **given = mem_copy(copies, ((size_t)count + 1) * sizeof(*copies));
	int status = run(count, given);
	for (int i = 0; i < count; i++)
		free(copies[i]);
	return status;
}
