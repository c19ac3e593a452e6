/// Has argp read a command line, but stores no option: for saying why argp refused it, and for
/// completing it.
#pragma once

#include "cli/parser.h"

typedef VEC(struct argp_option) option_list;

enum { KEY_OPT_FILE = FIRST_LONG_KEY, KEY_DEBUG_DOMAIN, KEY_LOGFILE };

/// --opt-file, --help and --version.
extern const struct argp_option common_options[];

/// Appends the options of one table. An alias gets the value and the flags of its original.
void option_list_add(option_list *list, const struct argp_option *table);

/// All that the command takes, hidden ones too. The caller frees the vector.
option_list option_list_of(const struct syntax *syntax);

/// Appends the options of all commands, but for those whose names it has.
void option_list_add_all(option_list *list, const struct command *commands);

/// What --color takes: `auto`, and then pairs of a yes and a no. It ends in NULL.
extern const char *const color_choices[];

/// The value of `option`, for which argp has given `value`. --color needs none, so argp would not
/// look for it in the next word, as uftrace does.
char *option_value(const struct argp_option *option, char *value, struct argp_state *state);

/// NULL if no option has this whole name, or this letter.
const struct argp_option *option_named(const option_list *list, const char *name);
const struct argp_option *option_lettered(const option_list *list, int letter);

static inline bool option_has_letter(const struct argp_option *option)
{
	return option->key > ' ' && option->key <= '~';
}

static inline bool option_is_shown(const struct argp_option *option)
{
	return !(option->flags & OPTION_HIDDEN);
}

enum scan_fault { SCAN_FINE, SCAN_UNKNOWN, SCAN_AMBIGUOUS, SCAN_UNWANTED_VALUE };

struct scan {
	enum scan_fault fault;
	char option[128];		    ///< The one that was refused, as in `-F` or `--fa`.
	const struct argp_option *awaiting; ///< The last word is an option that needs a value.
	int program;			    ///< Which word names the program, or -1.
	bool options_ended;		    ///< By `--`.
	const char *trace_path;		    ///< The value of -d, or NULL.

	const struct argp_option *table;
	bool takes_program;
	int taken;     ///< How many words argp has got through.
	FILE *silence; ///< argp-standalone prints errors despite ARGP_NO_ERRS.
};

#define PARSING_FLAGS (ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_ERRS)

/// Stops at the first fault, and at the program if the command takes one.
struct scan scan_words(const option_list *options, bool takes_program, char *const *words,
		       int count);
