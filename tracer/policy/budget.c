#include "policy/budget.h"

#include "base/debug.h"
#include "policy/muting.h"

#include <unistd.h>

/// The allowance holds what the budget gives in this time.
#define SAVING_TIME (500 * NS_PER_MS)
/// The clock sees only a part of a stop: not the switches, nor the caches that they empty, nor the
/// processor that the controller takes from the target's clients.
#define STOP_WEIGHT 2
#define SHORTEST_PERIOD (100 * NS_PER_MS)

enum {
	LEAST_STOP_COST = 15 * NS_PER_US,
	LONGEST_WAKING = NS_PER_MS,
	BACKLOG = 10000, ///< In packets.
};

static double packet_cost(const struct engine *engine)
{
	return muting_packet_cost(engine->inventory.values &&
				  !engine->inventory.selection->values_on_demand);
}

static void begin_period(struct budget *budget, struct engine *engine, uint64_t now)
{
	budget->period_start = now;
	budget->stopped = budget->stopped_at_probes = budget->spent = 0;
	budget->stops = 0;
	muting_forget_hits(engine);
}

static void begin(struct budget *budget, struct engine *engine)
{
	budget->capacity = budget->max_overhead * SAVING_TIME * engine->slowness;
	budget->next_judgement = budget->allowance = budget->capacity;
	budget->share = 1;
	// A summary is for where the time goes. In a trace of calls these would crowd out the rest.
	if (engine->options.counts_short_calls)
		budget->raising.long_call =
			2 * packet_cost(engine) * engine->slowness / budget->max_overhead;
	budget->filled_at = now_ns();
	begin_period(budget, engine, budget->filled_at);
}

static void spend(struct budget *budget, double cost)
{
	budget->spent += cost * budget->share;
	budget->raising.spent += cost * budget->share / budget->capacity;
	budget->allowance -= cost * budget->share;
	// The debt has a limit, but what is spent beyond that still brings the next judgement on.
	double forgiven = MAX(-4 * budget->capacity - budget->allowance, 0.0);
	budget->allowance += forgiven;
	budget->next_judgement += forgiven;
}

/// An overdraft by packets ends once their functions are muted, and one by a few slow stops ends by
/// itself.
static bool is_overdrawn_by_stops(const struct budget *budget)
{
	enum { MANY = 64 };
	double half = budget->capacity / 2;
	return budget->allowance < -half && budget->stops >= MANY &&
	       budget->stopped_at_probes * budget->share > half;
}

static void hold_all_back(struct budget *budget, struct engine *engine)
{
	DEBUG(POLICY, 1, "the allowance is overdrawn, so all functions are held back");
	raising_hold_back(&budget->raising, engine, 0);
	if (!budget->has_muted_all)
		writer_metadata(engine->writer, "muted",
				"all functions that no filter names, for a while (--max-overhead)");
	budget->has_muted_all = true;
}

/// Brings the allowance up to date, and lowers functions if it is too low. Returns whether it has
/// judged them.
static bool settle(struct budget *budget, struct engine *engine, uint64_t now)
{
	double full = budget->capacity;
	budget->allowance += budget->max_overhead * (double)(now - budget->filled_at);
	budget->filled_at = now;
	spend(budget, (double)(engine->packets - budget->packets_then) * engine->slowness *
			      packet_cost(engine));
	budget->packets_then = engine->packets;
	budget->allowance = MIN(budget->allowance, full);

	// While functions wait for their first turn, the hot ones may not use it all.
	double low = raising_is_due(&budget->raising) ? full * 3 / 4 : 0;
	if (budget->allowance >= low)
		budget->next_judgement = low;
	if (budget->allowance >= MIN(budget->next_judgement, low))
		return false;
	budget->next_judgement = budget->allowance - full / 16;

	// The program gets on only in the time that is left to it, and would have made these calls
	// in that time. Aiming at half the budget leaves room for what the estimates miss.
	double period = (double)(now - budget->period_start);
	struct muting_terms terms = {
		.allowed = budget->max_overhead / 2 * MAX(period - budget->spent, period / 100) /
			   budget->share,
		.stop_cost =
			budget->stops ? budget->stopped / (double)budget->stops : LEAST_STOP_COST,
		.slowness = engine->slowness,
	};
	if (!muting_shed(engine, &terms, &budget->raising, &budget->functions_muted) &&
	    is_overdrawn_by_stops(budget))
		hold_all_back(budget, engine);
	return true;
}

static void add_times(void *context, int tid)
{
	struct thread_times *sum = context, own = procfs_times(tid);
	sum->ran += own.ran;
	sum->turns += own.turns;
}

bool budget_turns_are_short(struct thread_times before, struct thread_times after)
{
	// Its past holds the stops of any earlier attach, so that counts only if it is idle now.
	if (after.ran <= before.ran || after.turns < before.turns)
		before = (struct thread_times){ 0 };
	return after.ran - before.ran < (after.turns - before.turns) * NS_PER_MS;
}

static bool runs_in_short_turns(int pid)
{
	enum { WATCHED_US = 10000 };
	struct thread_times before = { 0 }, after = { 0 };
	procfs_each_thread(pid, add_times, &before);
	usleep(WATCHED_US);
	procfs_each_thread(pid, add_times, &after);
	return budget_turns_are_short(before, after);
}

uint64_t budget_sample_period(const struct budget *budget, int pid)
{
	// At each context switch the kernel sets the sampling timer afresh, which is slow in a
	// virtual machine, unless the next tick comes first.
	if (pid && runs_in_short_turns(pid))
		return 10 * NS_PER_MS;
	return budget->max_overhead > 0 ? NS_PER_MS : 0;
}

void budget_before_probes(struct budget *budget, struct engine *engine)
{
	enum { SMALL_PROGRAM = 512 }; // In functions.
	if (budget->max_overhead <= 0)
		return;
	begin(budget, engine);
	raising_hold_back(&budget->raising, engine, SMALL_PROGRAM);
	budget->is_owed_pause = budget->raising.held.count;
	budget->raising.quiet_until = now_ns() + (uint64_t)(SAVING_TIME * engine->slowness / 2);
}

bool budget_resuming(struct budget *budget, struct thread *thread)
{
	struct thread_policy *state = &thread->policy;
	// That includes the wait for a processor after its last stop, where perf tells of it.
	double stopped = (double)(thread->history.now.stopped - state->charged);
	bool is_charged = state->is_at_probe && budget->max_overhead > 0;
	state->charged = thread->history.now.stopped;
	state->is_at_probe = false;
	if (budget->is_owed_pause)
		budget->allowance -= MIN(stopped, budget->capacity);
	budget->is_owed_pause = false;
	if (!is_charged)
		return false;
	if (!budget->filled_at)
		begin(budget, thread->space->engine);
	stopped = STOP_WEIGHT * MAX(stopped, LEAST_STOP_COST);
	// No one stop, such as one that reads a large file's types, may empty the allowance. But a
	// wait for a full ring to be read will come again.
	if (thread->space->engine->packets - budget->packets_then < BACKLOG) {
		stopped = MIN(stopped, budget->capacity / 2);
		budget->stopped_at_probes += stopped;
	}
	budget->stops++;
	budget->stopped += stopped;
	state->stops++;
	spend(budget, stopped);
	return settle(budget, thread->space->engine, MAX(thread->resumed_at, budget->filled_at));
}

/// Without perf, a thread's waits for a processor are known only in sum.
static void charge_delays(struct budget *budget, struct thread *thread)
{
	struct thread_policy *state = &thread->policy;
	uint64_t delayed = state->stops && !thread->kernel.switches.page
				   ? procfs_times(thread->tracee.tid).delayed
				   : 0;
	if (delayed && state->delayed)
		spend(budget, (double)MIN(delayed - state->delayed, state->stops * LONGEST_WAKING));
	state->delayed = delayed;
	state->stops = 0;
}

void budget_chores(struct budget *budget, struct engine *engine)
{
	budget->functions_muted += muting_tell_of_call_limits(engine);
	if (budget->max_overhead <= 0)
		return;
	if (!budget->filled_at)
		begin(budget, engine);
	uint64_t all = 0, most = 0, now = now_ns();
	VEC_EACH(space, &engine->spaces) {
		VEC_EACH(thread, &(*space)->threads) {
			charge_delays(budget, *thread);
			all += (*thread)->policy.hits;
			most = MAX(most, (*thread)->policy.hits);
		}
	}
	// Stops are served one at a time, so each thread waits for all the others' too.
	if (all && engine->options.fast) {
		double processors = (double)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
		budget->share = MAX((double)most / (double)all, 1 / processors);
	}
	settle(budget, engine, now);

	double fill = budget->allowance / budget->capacity;
	if (now - budget->period_start >= (fill >= 0.95 ? 1 : 20) * SHORTEST_PERIOD)
		begin_period(budget, engine, now);
	// The hits of what has just been raised would seem few over a longer period.
	if (raising_chores(&budget->raising, engine, fill, now) && all)
		begin_period(budget, engine, now);
}
