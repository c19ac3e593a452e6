#include "engine/sprint.h"

#include "engine/capturing.h"
#include "engine/goroutines.h"
#include "probe/sites.h"

/// The ring was written on another processor, so each line of it is a miss.
enum { PREFETCH_DISTANCE = 512 };

struct sprint {
	struct matcher_stretch stretch;
	struct writer_run run;
	struct ring ring;
	struct cycle_clock clock;
	uint64_t now, until, call_push;
};

ALWAYS_INLINE bool points_to_news(const struct thread *thread, const struct gather *gather,
				  const uint8_t *words)
{
	const struct pointees *pointees = &thread->space->pointees;
	for (unsigned left = gather->pointers; left; left &= left - 1) {
		uint64_t pointer = load_64(words + 8 * (size_t)__builtin_ctz(left));
		if (UNLIKELY(pointees_is_new(pointees, thread->tracee.pid, pointer)))
			return true;
	}
	return false;
}

ALWAYS_INLINE struct values values_in(struct sprint *sprint, struct thread *thread,
				      const struct site *site, const struct function *function,
				      bool is_result, const struct record *record)
{
	const struct recording *recording = function->recording;
	if (!recording || !record->captured.bytes)
		return (struct values){ 0 };
	if (record->has_registers && record->is_entry != is_result) {
		const struct gather *gather =
			is_result ? &recording->result : &recording->arguments;
		if (LIKELY(gather->count &&
			   !points_to_news(thread, gather, record->captured.bytes)))
			return gather_run(gather, record->captured.bytes,
					  writer_run_place(&sprint->run));
	}
	// With no address taken, `record` can stay in registers.
	struct record copy = *record;
	return capturing_recorded(thread, site, function, is_result, &copy);
}

ALWAYS_INLINE bool take_call(struct sprint *sprint, struct thread *thread, const struct site *site,
			     const struct record *record, uint64_t time)
{
	const struct function *function = site->import;
	uint64_t sp = record->sp, return_address = record->return_address;
	if (record->is_entry) {
		if (LIKELY(site->roles == ROLE_ENTRY))
			function = site->function;
		else if (site->roles != ROLE_LIBRARY_JUMP)
			return false;
		if (UNLIKELY(record->unwatched))
			return false;
		sp += sprint->call_push;
	} else if (site->roles == ROLE_LIBRARY_CALL && site->return_kind == RETURN_PROBED) {
		return_address = site->address + site->call_size;
	} else {
		return false;
	}
	if (UNLIKELY(site->unprepared))
		return false;
	if (UNLIKELY(!matcher_stretch_enter(&sprint->stretch, &function->callee, sp,
					    return_address)))
		return matcher_stretch_hide(&sprint->stretch, &function->callee, sp,
					    return_address);
	struct values values = values_in(sprint, thread, site, function, false, record);
	writer_run_enter(&sprint->run, function->callee.id, time, values);
	return true;
}

/// `*again` is set if the frame was a tail call, so that the record ends the next one too.
ALWAYS_INLINE bool take_return(struct sprint *sprint, struct thread *thread,
			       const struct site *site, const struct record *record, uint64_t time,
			       bool *again)
{
	if (UNLIKELY(!matcher_stretch_awaits(&sprint->stretch, site->address, record->sp)))
		return matcher_stretch_ignores(&sprint->stretch, record->sp);
	if (UNLIKELY(!sprint->stretch.top->shown))
		return matcher_stretch_return(&sprint->stretch, again);
	if (UNLIKELY(!writer_run_can_leave(&sprint->run)))
		return false;
	const struct function *function =
		function_of(matcher_stretch_return(&sprint->stretch, again));
	struct values values = values_in(sprint, thread, site, function, true, record);
	writer_run_leave(&sprint->run, time, values);
	return true;
}

/// With `kind` a constant, the place of the next record does not wait for the load of this one.
ALWAYS_INLINE bool take_record(struct sprint *sprint, struct thread *thread,
			       const struct probes *probes, unsigned kind)
{
	struct record record;
	uint32_t size = ring_peek(&sprint->ring, kind, &record);
	uint64_t time =
		cycle_clock_ns(&sprint->clock, record_cycles(&record, sprint->clock.cycles));
	size_t room = record.has_registers ? GATHER_ROOM : record.captured.size;
	bool again = false;
	if (UNLIKELY(!size || record.site >= probes->site_count || time < sprint->now ||
		     time > sprint->until || !writer_run_has_room(&sprint->run, room)))
		return false;
	const struct site *site = site_by_id(probes, record.site);
	if (UNLIKELY(!record.is_entry && site->roles == ROLE_RETURN
			     ? !take_return(sprint, thread, site, &record, time, &again)
			     : !take_call(sprint, thread, site, &record, time)))
		return false;
	sprint->now = time;
	if (LIKELY(!again))
		sprint->ring.tail += size;
	return true;
}

ALWAYS_INLINE bool take_next(struct sprint *sprint, struct thread *thread,
			     const struct probes *probes, bool has_values)
{
	unsigned kind = ring_next_kind(&sprint->ring);
	if (has_values && kind == (RECORD_ENTRY | RECORD_REGISTERS))
		return take_record(sprint, thread, probes, RECORD_ENTRY | RECORD_REGISTERS);
	if (has_values && kind == (RECORD_PLAIN | RECORD_REGISTERS))
		return take_record(sprint, thread, probes, RECORD_PLAIN | RECORD_REGISTERS);
	if (kind == RECORD_PLAIN)
		return take_record(sprint, thread, probes, RECORD_PLAIN);
	if (kind == RECORD_ENTRY)
		return take_record(sprint, thread, probes, RECORD_ENTRY);
	return has_values && kind == RECORD_LONG &&
	       take_record(sprint, thread, probes, RECORD_LONG);
}

ALWAYS_INLINE uint32_t run(struct thread *thread, const struct cycle_clock *clock, uint64_t until,
			   bool has_values)
{
	struct writer_run *home = writer_run_of(thread->out);
	const struct probes *probes = &thread->space->probes;
	// Stores of encoded bytes may alias anything but this copy.
	struct sprint sprint = { matcher_stretch_begin(&thread->matcher, LONGEST_RUN),
				 *home,
				 thread->ring,
				 *clock,
				 thread->now.time,
				 MIN(until, home->deadline),
				 thread->tracee.arch->call_push };
	// No record writes more than one event.
	uint32_t left = home->left;
	for (; left && sprint.ring.tail != sprint.ring.head; left--) {
		const uint8_t *ahead =
			ring_bytes_at(&sprint.ring, sprint.ring.tail) + PREFETCH_DISTANCE;
		__builtin_prefetch(ahead);
		if (has_values)
			__builtin_prefetch(ahead + 64);
		if (!take_next(&sprint, thread, probes, has_values))
			break;
	}
	uint32_t count = home->left - left;
	thread->shown |= sprint.run.left != home->left;
	thread->ring.tail = sprint.ring.tail;
	thread->now.time = sprint.now;
	*home = sprint.run;
	matcher_stretch_end(&thread->matcher, &sprint.stretch);
	return count;
}

uint32_t sprint_through_ring(struct thread *thread, const struct cycle_clock *clock, uint64_t until)
{
	if (!matcher_can_stretch(&thread->matcher, LONGEST_RUN) ||
	    !writer_run_takes(writer_run_of(thread->out), thread->now, 0))
		return 0;
	struct space *space = thread->space;
	if (!space->engine->recordings.all.count)
		return run(thread, clock, until, false);
	pointees_update(&space->pointees, &space->probes);
	return run(thread, clock, until, true);
}
