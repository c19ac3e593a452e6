#include "source/host.h"

#include "source/capturing.h"
#include "source/gauges.h"
#include "source/lending.h"

#include <string.h>

enum { MOST_COROUTINES = 1 << 18 };

struct host {
	struct recorder recorder;
	struct space *space;
	struct history *history;
	const struct sighting *sighting; ///< NULL unless this is for a hit.
	uint64_t packet[(sizeof(struct full_packet) + CAPTURED_MAX_SIZE) / 8 + 2];
};

static struct host *host_of(struct recorder *recorder)
{
	return (struct host *)recorder;
}

static void begin(struct host *host, struct space *space, struct history *history,
		  const struct sighting *sighting);

static void end(struct host *host)
{
	ASSERT(!host->recorder.gave_up);
	host->history->stack = host->recorder.stack;
	history_end_counts(host->space, host->history);
}

static uint64_t *place(struct recorder *recorder)
{
	return host_of(recorder)->packet;
}

static void publish(struct recorder *recorder, uint64_t *start, uint32_t words)
{
	struct host *host = host_of(recorder);
	struct packet packet;
	bool is_read = packet_read(start, words, &packet) == words;
	ASSERT(is_read);
	// A raw hit is in the past, so no gauge says how things stood then.
	struct thread *stopped =
		host->sighting && !host->sighting->raw ? host->sighting->thread : NULL;
	gauges_at_return(host->space, stopped, host->history, &packet);
	bool is_taken = history_take(host->space, host->history, &packet);
	ASSERT(is_taken);
	gauges_at_entry(host->space, stopped, host->history, &packet);
}

static enum return_kind return_kind(struct recorder *recorder, const struct probe_step *step,
				    uint64_t address)
{
	const struct host *host = host_of(recorder);
	const struct sighting *sighting = host->sighting;
	if (sighting->raw)
		return sighting->raw->raw.return_kinds[step->kind != STEP_FUNCTION] %
		       (RETURN_FOREIGN + 1);
	return sighting->watch_return(sighting->thread, sighting->site,
				      callees_find(&host->space->engine->callees, step->callee),
				      address);
}

/// Copies what the helper has captured by plan `number`.
static size_t find_captured(struct values rest, uint32_t number, uint8_t *out)
{
	struct raw_values values;
	while (rest.size >= sizeof(values)) {
		memcpy(&values, rest.bytes, sizeof(values));
		if (values.size > MIN(rest.size - sizeof(values), CAPTURED_MAX_SIZE))
			break;
		if (values.plan == number) {
			memcpy(out, rest.bytes + sizeof(values), values.size);
			return values.size;
		}
		rest = (struct values){ rest.bytes + sizeof(values) + values.size,
					rest.size - sizeof(values) - values.size };
	}
	return 0;
}

static size_t capture(struct recorder *recorder, const struct step_details *details,
		      uint32_t number, uint8_t *out)
{
	const struct sighting *sighting = host_of(recorder)->sighting;
	if (sighting->raw)
		return find_captured(sighting->raw->values, number, out);
	const struct capture_plan *plan = details_plan(details, number);
	return plan ? capturing_run(sighting->thread, recorder, plan, out) : 0;
}

static struct range own_stack(struct recorder *recorder)
{
	struct host *host = host_of(recorder);
	return history_own_stack(host->space, host->history);
}

static uint64_t general(struct recorder *recorder, unsigned number)
{
	const struct tracee *tracee = &host_of(recorder)->sighting->thread->tracee;
	return tracee->arch->general(&tracee->regs, number);
}

static uint64_t peek(struct recorder *recorder, uint64_t address, size_t size)
{
	return memory_read_word(&host_of(recorder)->space->probes.memory, address, size);
}

static const struct known_code *find_code(struct recorder *recorder, uint64_t table,
					  uint64_t address, uint64_t frame)
{
	return codes_find(host_of(recorder)->space, address, frame);
}

static void forget_code(struct recorder *recorder, uint64_t table, uint64_t address)
{
	codes_forget(host_of(recorder)->space, address);
}

static bool grow(struct recorder *recorder)
{
	struct call_stack *stack = &recorder->stack;
	struct history *history = host_of(recorder)->history;
	if (stack->capacity == TRACE_MAX_DEPTH) {
		history->lost++;
		return false;
	}
	stack->capacity = MIN(2 * stack->capacity + 8, TRACE_MAX_DEPTH);
	history->stack.frames = stack->frames =
		mem_resize(stack->frames, stack->capacity + 1, sizeof(struct frame));
	return true;
}

static void suspend(struct recorder *recorder, const struct frame *frames, size_t count)
{
	struct host *host = host_of(recorder);
	struct shelf *shelf = &host->space->shelf;
	if (shelf->count == MOST_COROUTINES) {
		host->history->lost += MOST_COROUTINES;
		shelf_deinit(shelf);
	}
	shelf_add(shelf, frames, count);
	lending_end(host->space);
}

static void add(struct host *host, const struct frame *frame, enum opening opening,
		bool starts_segment)
{
	const struct function *function =
		callees_find(&host->space->engine->callees, frame->callee);
	struct probe_step step = function_step(function, callees_frame_details(function));
	recorder_add(&host->recorder,
		     &(struct entry){ &step, frame->sp, frame->return_address, frame->return_kind },
		     opening, starts_segment);
}

/// Has the other threads give up the coroutine near `sp`, which they may have left unseen.
static void claim(const struct host *host, uint64_t sp)
{
	lending_end(host->space);
	VEC_EACH(slot, &host->space->threads) {
		struct thread *thread = *slot;
		if (thread == host->sighting->thread || thread->draining || thread->is_lent)
			continue;
		host->sighting->catch_up(thread, host->history->now.time);
		struct host other;
		begin(&other, host->space, &thread->history, NULL);
		if (thread->history.now.time <= host->history->now.time)
			recorder_release(&other.recorder, sp);
		end(&other);
		history_update_interest(host->space, &thread->history);
	}
}

static bool resume(struct recorder *recorder, uint64_t sp, uint64_t address, bool may_ask)
{
	struct host *host = host_of(recorder);
	struct shelf *shelf = &host->space->shelf;
	struct coroutine *found = shelf_find(shelf, sp);
	if (!found && may_ask && !range_has(own_stack(recorder), sp)) {
		claim(host, sp);
		found = shelf_find(shelf, sp);
	}
	const struct frame *innermost = found ? &found->frames[found->count - 1] : NULL;
	if (!found || (address && (innermost->sp != sp || innermost->return_address != address)))
		return false;
	shelf_take(shelf, found);
	for (size_t i = 0; i < found->count; i++)
		add(host, &found->frames[i], OPEN_RESUMED, !i);
	free(found);
	return true;
}

static void forget(struct recorder *recorder, uint64_t sp)
{
	shelf_forget(&host_of(recorder)->space->shelf, sp);
}

static void begin(struct host *host, struct space *space, struct history *history,
		  const struct sighting *sighting)
{
	static const struct recorder_extras extras = { grow, suspend, resume, forget };
	static const struct recorder_host calls = { place,     publish,	    NULL,    return_kind,
						    capture,   own_stack,   general, peek,
						    find_code, forget_code, &extras };
	host->recorder =
		(struct recorder){ history->stack, &calls,
				   .filter_depth = space->engine->inventory.filter.depth,
				   .max_stack = space->engine->inventory.filter.max_stack };
	host->space = space;
	host->history = history;
	host->sighting = sighting;
}

bool host_record(struct history *history, const struct sighting *sighting)
{
	struct space *space = sighting->thread->space;
	const struct site *site = sighting->site;
	ASSERT(!sighting->thread->is_lent);
	// The site may have gained actions since its stub was made.
	struct probe_step steps[STEP_KINDS];
	uint32_t kinds = sighting->raw ? sighting->raw->raw.steps : DOES_STEP;
	struct hit hit = { site->address, sighting->sp, sighting->return_address, steps,
			   (uint32_t)site_steps(space->probes.arch, site, kinds, steps) };
	struct host host;
	begin(&host, space, history, sighting);
	recorder_hit(&host.recorder, &hit);
	end(&host);
	return host.recorder.has_returned;
}

void host_add_running(struct space *space, struct history *history, const struct frame *frame)
{
	struct host host;
	begin(&host, space, history, NULL);
	add(&host, frame, OPEN_RUNNING, false);
	end(&host);
}

void host_close_all(struct space *space, struct history *history, bool as_unwound)
{
	struct host host;
	history_lose_events(history, history->lost);
	history->lost = 0;
	begin(&host, space, history, NULL);
	if (as_unwound)
		recorder_land(&host.recorder, UINT64_MAX - 1);
	recorder_finish(&host.recorder);
	end(&host);
	ASSERT(!history->depth);
}
