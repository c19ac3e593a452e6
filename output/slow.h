/// The slow view: how long one function's calls take, which are the slowest, and why.
#pragma once

#include "output/line.h"
#include "output/spread.h"

/// The histogram's bounds go 1, 2, 5, 10 and so on, in nanoseconds.
enum { SLOW_BUCKETS = 58, SLOW_MOST_CALLS = 10000 };

struct slow_call {
	const struct trace_thread *thread;
	uint64_t start, end; ///< On the wall clock.
	uint64_t total;
	uint8_t opening, closing;
	uint32_t depth;
	char *text;  ///< The call with its values, as a replay shows it. May be NULL.
	char *cause; ///< Where its extra time went. May be NULL.
};

/// From the step that ends it.
static inline struct slow_call slow_call_of(const struct trace_thread *thread,
					    const struct step *step)
{
	return (struct slow_call){ thread,
				   step->frame->time,
				   step->end_time,
				   step->total,
				   step->frame->opening,
				   (uint8_t)step->closing,
				   .depth = step->depth };
}

/// Set `reader`, `name` and `wanted`, and zero the rest. A call inside another of the function
/// counts as a part of that one. Each stretch of a coroutine's call counts on its own.
struct slow_study {
	struct reader *reader;
	uint32_t name;
	size_t wanted;
	struct spread spread;
	uint64_t buckets[SLOW_BUCKETS];
	uint64_t nested, resumed;
	VEC(struct slow_call) calls; ///< The slowest first.
	uint64_t least;		     ///< No shorter call is among the slowest.
};

void slow_study_deinit(struct slow_study *study);
#define slow_study_cleanup slow_study_deinit

/// `walker` must be new, and made from `options` with TOTALS_WALK.
MUST_USE struct error *slow_study_make(struct slow_study *study, struct walker *walker,
				       const struct walk_options *options,
				       const struct line_style *style);

/// Adds a call to the summary and the histogram alone, for one who walks a trace by other means.
void slow_study_count(struct slow_study *study, const struct step *end);

/// Such a walker offers each call that takes `least` or longer, and then has the slowest chosen.
void slow_study_offer(struct slow_study *study, const struct slow_call *call);
void slow_study_choose(struct slow_study *study);

/// The summary and the histogram. There must have been a call.
void slow_print_summary(struct slow_study *study, struct sink *sink);

/// One or two lines.
void slow_print_call(const struct slow_study *study, const struct slow_call *call,
		     struct sink *sink);
