/// Errors for mistyped commands and options, which say what was probably meant.
#pragma once

#include "cli/parser.h"

/// Why argp refused `words`.
MUST_USE struct error *advise_on_options(const struct invocation *invocation,
					 const struct syntax *syntax, char *const *words,
					 int count);

/// NULL unless `word` is no program in PATH, and is a command's name or nearly one.
MUST_USE struct error *advise_on_program(const struct command *commands, const char *word);

/// NULL unless `word` is no program, and is uftrace's command `recv` or the value of ltrace's -e.
/// `before` is the word before it.
MUST_USE struct error *advise_on_other_tools(const char *word, const char *before,
					     bool may_be_command);

#define FOR_THE_KERNEL "--syscalls shows system calls, and time off the CPU is shown by default"
#define FOR_ANOTHER_HOST                                                                           \
	"`ssh HOST ptr-trace record -d - PROGRAM >ptr-trace.data` records on another machine, or copy the file"

/// For a word that had to be a command's name.
MUST_USE struct error *advise_on_command(const struct command *commands, const char *word);
