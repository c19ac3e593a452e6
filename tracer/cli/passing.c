#include "cli/passing.h"

#include "base/base.h"

#include <string.h>

#define VIEWS "replay report slow graph profile tui dump info script"

static const struct {
	const char *commands; ///< NULL for all.
	enum passing passing;
	const char *options;
} rules[] = {
	// The terminal, the layout of a replay, and what only refines another option.
	{ NULL, PASSING_SILENT,
	  "color no-pager no-args arg-names no-comment no-merge column-view column-offset task-newline libname flat format diff-policy sort-column sample-time" },
	// How a recording was made.
	{ VIEWS " list", PASSING_SILENT,
	  "fast force quiet no-sample no-randomize-addr max-stack signal time" },
	{ VIEWS, PASSING_WITH_NOTE,
	  "auto-args argument retval deref string-size callsite syscalls Event event lib nest-libcall" },
	// These print no table or graph that has such columns.
	{ "record info dump script", PASSING_SILENT,
	  "output-fields sort avg-total avg-self srcline" },
	{ "record", PASSING_SILENT, "fold task" },
	// It describes the file as a whole, and names no call.
	{ "info", PASSING_SILENT,
	  "filter notrace depth time-filter caller-filter hide size-filter loc-filter trigger trace disable no-sched no-sched-preempt no-event raw-time patch unpatch no-libcall match demangle with-syms names no-callsite" },
};

static bool has_word(const char *list, const char *word)
{
	for (const char *at = list; (at = strstr(at, word)); at++) {
		if ((at == list || at[-1] == ' ') && strchr(" ", at[strlen(word)]))
			return true;
	}
	return false;
}

enum passing passing_of(const char *command, const char *option)
{
	for (size_t i = 0; i < COUNT(rules); i++) {
		if ((!rules[i].commands || has_word(rules[i].commands, command)) &&
		    has_word(rules[i].options, option))
			return rules[i].passing;
	}
	return PASSING_REFUSED;
}
