#include "source/last_sleep.h"

/// The longest that a woken thread runs before it reaches a stop. A slow machine gets a multiple.
#define WAKING_TIME (500 * NS_PER_US)
#define MOST_WAKING_TIMES 10

static void run_until(struct last_sleep *sleep, uint64_t time, uint64_t last_event)
{
	sleep->ran += time - MIN(time, sleep->running_since);
	if (last_event > sleep->running_since)
		sleep->start = 0;
}

void last_sleep_note(struct last_sleep *sleep, const struct wait *wait, uint64_t last_event)
{
	if (wait->kind == WAIT_ASLEEP)
		*sleep = (struct last_sleep){ wait->start, .length = wait->end - wait->start };
	else
		run_until(sleep, wait->start, last_event);
	sleep->running_since = wait->end;
}

void last_sleep_stop(struct last_sleep *sleep, uint64_t time, uint64_t last_event, double slowness)
{
	run_until(sleep, time, last_event);
	if (sleep->ran > WAKING_TIME * (uint64_t)MIN(slowness, MOST_WAKING_TIMES))
		sleep->start = 0;
}
