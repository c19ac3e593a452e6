/// What `top` knows of a recording as it grows: each function's last seconds, and all about the one
/// that is open. Its memory depends on the functions and the live threads alone.
#pragma once

#include "output/call_values.h"
#include "output/slow.h"

/// The mode that the walker must be made with.
#define TALLY_WALK (WALK_BY_TIME | WALK_FORGET | WALK_SAMPLED | WALK_PLACES)

#define NOTHING_OPEN UINT32_MAX

/// One second has too few samples.
enum { SHOWN_PERIODS = 3 };

struct activity {
	uint64_t calls;
	uint64_t running, waiting; ///< In its own code; asleep or pre-empted there.
};

struct tallied_function {
	struct activity now;			      ///< In the period under way.
	struct activity earlier[SHOWN_PERIODS], last; ///< In those before, and their sum.
	struct spread durations[2]; ///< Of the latest few seconds, and of as many before.
};

struct relative {
	uint32_t name;
	uint64_t calls, total;
};

struct slow_sighting {
	uint64_t time, total;
	int tid;
	char *text;
};

enum { LATEST_SLOW_CALLS = 8 };

/// Since it was opened.
struct opened_function {
	struct slow_study study; ///< Its `name` is NOTHING_OPEN if there is none.
	uint64_t since;
	VEC(struct relative) callers, callees;
	/// The slowest call of each of the latest periods that had any. The first is of this one.
	struct slow_sighting slowest[LATEST_SLOW_CALLS + 1];
};

/// The fields are for reading only.
struct tally {
	struct reader *reader;
	VEC(struct tallied_function) functions; ///< By name.
	uint64_t period_start;
	uint64_t lengths[SHOWN_PERIODS], last_length;
	uint64_t periods;
	struct tallied_function tracer; ///< What the probes have cost.
	struct opened_function opened;
	struct call_values values;
};

void tally_init(struct tally *tally, struct reader *reader);
void tally_deinit(struct tally *tally);
#define tally_cleanup tally_deinit

/// Takes the steps that the walker has for now.
void tally_add(struct tally *tally, struct walker *walker);

/// Ends the period at `time`, on the trace's clock.
void tally_end_period(struct tally *tally, uint64_t time);

void tally_open(struct tally *tally, uint32_t name);

/// Of the latest five to ten periods. The caller deinits it.
struct spread tally_durations(const struct tally *tally, uint32_t name);
