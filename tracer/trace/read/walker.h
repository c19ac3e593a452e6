/// The one walk over a trace that feeds every view. It applies the filters, keeps each thread's
/// stack and works out durations, so that all views agree.
#pragma once

#include "trace/filter.h"
#include "trace/read/reader.h"

/// One end of -r. A zeroed one is open.
struct time_bound {
	bool given;
	bool elapsed; ///< Counted from the start of the recording, not on the trace's clock.
	uint64_t time;
};

/// What to show. Lists end in NULL or 0, and may be NULL. They must outlive the walker.
struct walk_options {
	struct filter_options filter;
	const char *const *only, *const *except; ///< -P and -U
	const int *tids;
	uint64_t min_duration;
	struct time_bound from, to; ///< Frames that cross an end are cut there.
	bool no_libcall, no_event, no_sched, raw_time;
	bool on_cpu; ///< Waits count as time stopped. It needs `no_sched`, and no `raw_time`.
};

enum walk_mode {
	WALK_BY_THREAD = 0,   ///< Each thread in turn, from start to end. Quickest.
	WALK_BY_TIME = 1,     ///< All threads merged. A followed trace needs this.
	WALK_JOIN_LEAVES = 2, ///< A call with nothing shown inside it is one STEP_LEAF.
	WALK_FORGET = 4,      ///< Drops chunks and threads from the reader once they are walked.
	WALK_SAMPLED = 8,     ///< Includes the frames with OPEN_SAMPLED.
	WALK_PLACES = 16,     ///< Includes STEP_SAMPLE.
};

enum step_kind {
	STEP_ENTER,
	STEP_LEAVE,
	STEP_LEAF,
	STEP_SIGNAL,
	STEP_LOST,
	STEP_SAMPLE,	   ///< `frame` is the innermost, or NULL.
	STEP_THREAD_BEGIN, ///< Just before a thread's first step. Threads with none are skipped.
	STEP_THREAD_END,
};

struct walk_frame {
	uint64_t time;	   ///< At entry.
	uint64_t clock;	   ///< The same on the clock that durations use.
	uint64_t children; ///< The durations of the shown calls in it so far.
	uint32_t function;
	uint32_t calls;	 ///< How many it stands for. One that was running or resumed is none.
	uint8_t opening; ///< enum opening
	uint64_t data;	 ///< The view's own. 0 at entry.
};

/// Valid until the next step is asked for.
struct step {
	enum step_kind kind;
	const struct trace_thread *thread;
	void **thread_data; ///< The view's own slot for this thread. NULL at first.
	uint64_t time;	    ///< On the wall clock. A leaf has that of its entry.
	uint64_t clock;	    ///< On the clock that durations use, which is the thread's own.
	uint32_t depth;	    ///< How many shown frames are around this step.

	/// For an entry, a leave or a leaf. If `depth` is not 0, `frame[-1]` is the caller.
	struct walk_frame *frame;
	struct values arguments; ///< For an entry or a leaf.

	/// By function: -T color= and backtrace, as given when viewing or else when recording.
	const struct function_style *styles;
	/// For an entry or a leaf whose style has `backtrace`: its callers, outermost first, with
	/// those that the filter hides.
	const uint32_t *callers;
	uint32_t caller_count;

	// For a leave or a leaf:
	enum closing closing;
	uint64_t end_time;
	uint64_t total, self;
	struct values result;

	uint64_t number; ///< The signal, how many events are lost, or a sample's place.
};

struct walker;

/// `mode` is made of enum walk_mode. The reader must outlive the walker.
MUST_USE struct error *walker_new(struct reader *reader, const struct walk_options *options,
				  unsigned mode, struct walker **out);
void walker_free(struct walker *walker);
DEFINE_SCOPED(walker, walker_free)

/// NULL at the end, or when a followed trace has nothing more for now.
const struct step *walker_next(struct walker *walker);

/// Starts again, with only the thread that has this index in the reader.
void walker_choose_thread(struct walker *walker, size_t index);

/// Whether a walk with these options and a time range skips what comes before that.
bool walker_can_seek(const struct walker *walker);

/// Must follow each reader_refresh() and reader_stop_following().
void walker_refresh(struct walker *walker);

/// Calls `report` now and then with the share of the trace that has been read, from 0 to 1. The
/// walk is cut short, as by the end of -r, once it returns false.
void walker_on_progress(struct walker *walker, bool (*report)(void *context, double share),
			void *context);

/// The walk will read nothing in the file before this offset.
uint64_t walker_oldest_offset(const struct walker *walker);

/// How many lost events the steps so far have told of.
uint64_t walker_lost(const struct walker *walker);

/// Whether a condition has failed on a text of which the trace has only the start.
bool walker_has_met_cut_text(const struct walker *walker);

/// Warns of patterns and thread ids that match nothing in the trace.
void walker_warn(const struct walker *walker, const struct warner *warner);
