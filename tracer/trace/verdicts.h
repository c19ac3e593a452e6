/// Conditions on a call's result or time, when recording and when viewing.
///
/// The filter shows whatever such a condition may come to ask for. From that call's entry on, a
/// thread's events wait here until it is known how it ends. Then they go on, less those that the
/// filter would have left out had it known. Those that wait take bounded memory.
#pragma once

#include "trace/format/queue.h"
#include "trace/overflow.h"

struct open_call;
struct passed_call;

/// One for each thread, which gets all its events. Set `raw_time`, and zero the rest.
struct verdicts {
	bool raw_time;
	struct overflow waiting;
	VEC(struct open_call) open;	///< The thread's stack, as far as events have come in.
	VEC(struct passed_call) passed; ///< The same, as far as they have left the queue.
	struct buffer arguments;	///< Of the open calls that have conditions.
	uint64_t kept, losses;		///< Counts of what must outlive a call that is dropped.
	uint64_t next_look;
	uint64_t blocked_at; ///< 1 + the position of an entry that is known to be open, or 0.
	uint64_t last_time;  ///< See verdicts_oldest().
	struct moment now;
	struct buffer values;
};

void verdicts_deinit(struct verdicts *verdicts);

/// The function of the innermost of the `open` calls. There must be one.
uint32_t verdicts_innermost(const struct verdicts *verdicts);

/// Takes the thread's next event, with an entry's terms or NULL for the usual ones. Returns whether
/// the trace ends with it.
bool verdicts_feed(struct verdicts *verdicts, const struct trace_event *event, struct values values,
		   const struct call_terms *terms);

/// Valid until the next call of any of these.
struct judged_event {
	struct trace_event event;
	struct values values;
	struct call_terms terms;
	bool has_terms;
};

/// Gives the next event that is known to be shown. False if there is none for now.
bool verdicts_next(struct verdicts *verdicts, struct judged_event *out);

/// No event that waits is older than this. UINT64_MAX if none does.
uint64_t verdicts_oldest(const struct verdicts *verdicts);
