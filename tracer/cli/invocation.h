/// A command, and one use of it.
#pragma once

#include "trace/given_names.h"

struct invocation;
struct syntax;
typedef void syntax_visitor(void *context, const struct syntax *syntax);

#define OPTIONS_VARIABLE "PTR_TRACE_OPTIONS"
#define MOST_EXAMPLES 8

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

/// What a command is started with.
struct invocation {
	const struct command *commands; ///< All that there are. See cli/command_table.h.
	const char *command;		///< Its name, or NULL if none was given.
	int count;
	char **arguments;		 ///< The first is not an argument.
	const char *command_line;	 ///< The whole of it, quoted for a shell.
	const char *defaults;		 ///< The value of OPTIONS_VARIABLE, or NULL.
	VEC(void *) allocations;	 ///< What parsed options point into.
	const char *const *option_files; ///< Those that have been read, as from list_append().
	given_names names;
	const char *viewed_program; ///< The path of a program that was named after a view, or NULL.

	/// If set, parse_command() only calls this, and there are no arguments.
	syntax_visitor *inspect;
	void *inspect_context;
};

void invocation_deinit(struct invocation *invocation);

/// Appends to a list that ends in NULL, or to NULL. The invocation owns the list.
void list_append(struct invocation *invocation, const char *const **list, const char *item);

/// The same for each of the items in `text` that have a `;` between them. It appends at least one.
void list_append_each(struct invocation *invocation, const char *const **list, const char *text);

/// Makes `block` live as long as the invocation, and returns it.
void *invocation_keep(struct invocation *invocation, void *block);

/// NULL if there is none of that name.
const struct command *command_named(const struct command *commands, const char *name);

/// Calls `visit` with the command's syntax, and runs nothing.
void command_inspect(const struct command *command, syntax_visitor *visit, void *context);
