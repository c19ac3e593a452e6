/// Every command, with the words that --help, the man pages and completion say of it.
#pragma once

#include "cli/parser.h"

#define MOST_EXAMPLES 6

struct example {
	const char *words; ///< What follows `ptr-trace`.
	const char *effect;
};

struct command {
	const char *name;
	int (*run)(struct invocation *invocation);
	const char *brief;
	const char *description;		///< Paragraphs, with a newline between them.
	struct example examples[MOST_EXAMPLES]; ///< They end with a zeroed one.
};

/// Ends with a zeroed one. The first is what runs when no command is named.
extern const struct command commands[];

/// NULL if there is none of that name.
const struct command *command_named(const char *name);

/// Calls `visit` with the command's syntax, and runs nothing.
void command_inspect(const struct command *command, syntax_visitor *visit, void *context);
