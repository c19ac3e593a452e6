/// Parses a command's options with argp, from groups that commands share.
#pragma once

#include "base/error.h"
#include "cli/invocation.h"

#include <argp.h>

/// Keys of options with no short form start here, in each group.
#define FIRST_LONG_KEY 0x100

/// The keys of options that need no code. Each changes a member of the group's target: it sets a
/// bool, or keeps its text.
enum { KEY_SETS = 1 << 16, KEY_KEEPS = 2 << 16 };
#define SETS(type, member) (KEY_SETS + (int)offsetof(struct type, member))
#define KEEPS(type, member) (KEY_KEEPS + (int)offsetof(struct type, member))

struct option_group {
	const char *title;
	const struct argp_option *options;
	/// Stores any other option in `target`. An error is a usage error.
	struct error *(*take)(struct invocation *invocation, void *target, int key,
			      const char *value);
};

/// The table must have the key.
static inline const struct argp_option *option_keyed(const struct argp_option *table, int key)
{
	while (table->key != key)
		table++;
	return table;
}

struct group_use {
	const struct option_group *group;
	void *target;
};

struct syntax {
	const char *operands; ///< For --help: a line for each way to call the command.
	const char *summary;
	const struct group_use *groups; ///< Ends with a zeroed one.
	char *const **program;		///< If set, the first operand and all after it go here.
	const char **operand;		///< If set, one operand is allowed and goes here.
};

/// For after parse_command(): takes the options in `text` too, as if from an --opt-file `source`.
bool parse_more_options(struct invocation *invocation, const struct syntax *syntax,
			const char *source, const char *text, int *status);

/// True if the command should run. Otherwise help or an error has been printed, and `*status`
/// is the exit status.
bool parse_command(struct invocation *invocation, const struct syntax *syntax, int *status);
