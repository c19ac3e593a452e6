/// A walk's options, worked out for each function of the trace.
#pragma once

#include "trace/read/decoder.h"
#include "trace/read/walker.h"

/// What the options say of one function.
struct function_rules {
	const struct call_rules *rules; ///< It stays where it is, for calls that are being judged.
	uint32_t marks; ///< One that -P, -U or the like leaves out has MARK_HIDE alone.
	bool is_wait;
};

/// What all thread cursors of a walk share.
struct cursor_rules {
	const struct walk_options *options;
	struct filter filter;
	struct pattern_set *only, *except;
	VEC(struct function_rules) functions;
	VEC(struct function_style) styles; ///< By function.
	bool filtering;			   ///< The filter or the marks may hide something.
	bool elaborate;			   ///< There are triggers, or a function has a backtrace.
	bool shows_sampled;		   ///< Frames with OPEN_SAMPLED.
	bool shows_places;		   ///< Samples.
	bool has_costs;
	uint64_t from, to;
	uint64_t finish_time;  ///< When a finish trigger ends the trace, or UINT64_MAX.
	bool has_met_cut_text; ///< A condition has failed on one.
	struct unpacking unpacking;
	struct event_queue scratch[2];
	struct buffer values; ///< Scratch space.
};

/// `rules` must be zeroed but for the two `shows_` fields, and be released even after an error.
/// `options` must outlive it.
MUST_USE struct error *cursor_rules_init(struct cursor_rules *rules, const struct reader *reader,
					 const struct walk_options *options);
void cursor_rules_deinit(struct cursor_rules *rules);

/// Takes in the functions that the reader has gained.
void cursor_rules_refresh(struct cursor_rules *rules, const struct reader *reader);

/// Warns of patterns that match nothing.
void cursor_rules_warn(const struct cursor_rules *rules, const struct warner *warner);
