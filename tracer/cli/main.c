#include "cli/commands.h"

static const struct command {
	const char *name;
	int (*run)(struct invocation *invocation);
} commands[] = {
	{ "live", run_live },	  { "record", run_record }, { "replay", run_replay },
	{ "report", run_report }, { "graph", run_graph },   { "profile", run_profile },
	{ "tui", run_tui },	  { "dump", run_dump },	    { "info", run_info },
	{ "list", run_list },
};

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

int main(int count, char **arguments)
{
	SCOPED(buffer) struct buffer line = { 0 };
	buffer_append_text(&line, "ptr-trace");
	for (int i = 1; i < count; i++) {
		buffer_append_text(&line, " ");
		append_quoted(&line, arguments[i]);
	}

	struct invocation invocation = { .count = count,
					 .arguments = arguments,
					 .command_line = buffer_text(&line) };
	int (*run)(struct invocation *) = run_live;
	for (size_t i = 0; count > 1 && !invocation.command && i < COUNT(commands); i++) {
		if (!strcmp(arguments[1], commands[i].name)) {
			run = commands[i].run;
			invocation.command = commands[i].name;
			invocation.count--;
			invocation.arguments++;
		}
	}
	int status = run(&invocation);
	invocation_deinit(&invocation);
	return status;
}
