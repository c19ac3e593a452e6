/// The commands. Each `run_` function parses its arguments and returns an exit status.
#pragma once

#include "cli/parser.h"
#include "cli/top.h"
#include "control/config.h"

#define DEFAULT_TRACE_PATH "ptr-trace.data"

struct record_options {
	struct record_config config;
	bool live;	    ///< Show the trace too. False for `record`.
	const char *path;   ///< -d, or NULL.
	bool stream;	    ///< Show calls as they happen: --stream, or a live attach.
	const char *script; ///< -S, or NULL.
	bool is_for_script; ///< The command is `script`, which shows nothing of its own.
	bool quiet;
	bool prints_times, lists_events; ///< --time, --list-event
	bool wants_waits;		 ///< -E has named them.
	const struct top_options *top;	 ///< NULL for any other command.
	struct view_options view;	 ///< It holds none of the filters, which `config` applies.
};

struct list_options {
	struct record_config config; ///< `program` or `pids`, and `selection`.
	struct output_options output;
	bool lists_events; ///< USDT probes, in place of functions.
};

/// The options have been checked, patterns included.
int command_record(const struct record_options *options);
int command_list(const struct list_options *options);

int run_live(struct invocation *invocation);
int run_record(struct invocation *invocation);
int run_list(struct invocation *invocation);
int run_top(struct invocation *invocation);
int run_stack(struct invocation *invocation);
int run_replay(struct invocation *invocation);
int run_info(struct invocation *invocation);
int run_report(struct invocation *invocation);
int run_slow(struct invocation *invocation);
int run_graph(struct invocation *invocation);
int run_profile(struct invocation *invocation);
int run_tui(struct invocation *invocation);
int run_script(struct invocation *invocation);
int run_dump(struct invocation *invocation);
