/// The groups of options that several commands take, each with the type of its target.
#pragma once

#include "cli/parser.h"
#include "cli/view.h"

extern const struct option_group process_group;	    ///< struct record_config: -p and --children
extern const struct option_group trace_file_group;  ///< const char *
extern const struct option_group choice_group;	    ///< struct walk_options: -P, -U and the like
extern const struct option_group filter_group;	    ///< struct walk_options: -F, -N, -D, -t
extern const struct option_group range_group;	    ///< struct walk_options: --tid, -r
extern const struct option_group naming_group;	    ///< struct naming_options
extern const struct option_group output_group;	    ///< struct output_options
extern const struct option_group line_fields_group; ///< unsigned: the replay's -f
extern const struct option_group replay_group;	    ///< struct replay_options
extern const struct option_group value_style_group; ///< struct line_style: --no-args, --arg-names
extern const struct option_group source_group;	    ///< bool: --srcline
extern const struct option_group uftrace_group;	    ///< None. Every command takes it.

#define LINE_FIELDS_HELP "duration, tid, addr, time, delta, elapsed, task, module, or none"

/// Refuses bad patterns. This must wait for the last option, which may be --match.
MUST_USE struct error *check_patterns(const struct walk_options *options);

MUST_USE struct error *check_clocks(const struct walk_options *options);

/// The groups that every view takes, for a `struct view_options *`.
#define VIEW_GROUPS(view)                                                                          \
	{ &filter_group, &(view)->walk }, { &choice_group, &(view)->walk },                        \
		{ &range_group, &(view)->walk }, { &naming_group, &(view)->naming },               \
	{                                                                                          \
		&output_group, &(view)->output                                                     \
	}

/// parse_command(), then those two checks.
bool parse_view_command(struct invocation *invocation, const struct syntax *syntax,
			struct view_options *view, int *status);
