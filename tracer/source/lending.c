#include "source/lending.h"

#include "source/fast.h"

#include <string.h>

/// Whether a frame from the target may be the one at `index`.
static bool is_sound(const struct engine *engine, const struct frame *frame, uint32_t index)
{
	return !index || (callees_find(&engine->callees, frame->callee) &&
			  frame->segment - 1 < index && frame->return_kind <= RETURN_FOREIGN);
}

static void copy_back(struct thread *thread)
{
	struct call_stack *stack = &thread->history.stack;
	volatile struct ring_header *header = ring_header(&thread->ring);
	uint32_t depth = header->head % HEAD_WORD, shown = 0;
	thread->is_damaged |= depth > ring_capacity(thread->ring.size);
	if (thread->is_damaged)
		return;
	SCOPED(heap)
	struct frame *frames = mem_copy(ring_frames(&thread->ring), (depth + 1) * sizeof(*frames));
	for (uint32_t i = 0; i <= depth; i++) {
		thread->is_damaged |= !is_sound(thread->space->engine, &frames[i], i);
		shown += i && frames[i].is_shown;
		// Its end then brings the filter's whole state, even if a quick path has opened it.
		frames[i].is_marked = !!frames[i].is_marked;
	}
	thread->is_damaged |= shown != thread->history.depth || frames->sp != stack->frames->sp;
	if (thread->is_damaged) {
		history_lose_events(&thread->history, 1);
		return;
	}
	free(stack->frames);
	*stack = (struct call_stack){ TAKE(frames), depth, depth, header->is_signalled };
}

void lending_take_back(struct thread *thread)
{
	if (!thread->is_lent)
		return;
	thread->is_lent = false;
	copy_back(thread);
	// The stack as it was at the last stop is the best that is known. Frames that have gone
	// since are found out by the next hit above them.
	if (thread->is_damaged)
		history_restart(&thread->history);
	if (thread->switch_wish)
		history_switch(&thread->history, thread->switch_wish == SWITCH_ON);
}

bool lending_is_possible(const struct thread *thread)
{
	return thread->ring.shared && !thread->space->has_coroutines &&
	       !thread->space->shelf.count && !thread->retries.count &&
	       thread->history.stack.depth <= ring_capacity(thread->ring.size) / 2;
}

/// Returns false if the bounds of the thread's own stack are not known.
static bool copy_out(struct thread *thread)
{
	struct call_stack *stack = &thread->history.stack;
	struct range own = history_own_stack(thread->space, &thread->history);
	for (struct frame *frame = stack->frames + 1; frame <= stack_top(stack); frame++) {
		if (frame->segment == 1 && range_has(own, frame->sp - 1))
			frame->floor = own.start;
	}
	memcpy(ring_frames(&thread->ring), stack->frames,
	       (stack->depth + 1) * sizeof(struct frame));
	return own.end;
}

void lending_hand_over(struct thread *thread)
{
	if (!thread->ring.shared || thread->is_lent)
		return;
	// One that is in the helper goes on with what it has read already.
	if (fast_is_in_helper(thread)) {
		thread->is_lent = thread->records_itself;
		return;
	}
	if (thread->cache_seen != thread->space->probes.cache.address)
		fast_repair_thread(thread);
	bool lends = lending_is_possible(thread) && copy_out(thread);
	if (lends != thread->records_itself)
		DEBUG(SOURCE, 1, "thread %d %s", thread->tracee.tid,
		      lends ? "records its own calls" : "passes its hits on");
	thread->is_lent = thread->records_itself = lends;
	thread->is_damaged = false;
	thread->switch_wish = SWITCH_NONE;
	thread->raw_packets = 0;

	ASSERT(thread->ring.tail == thread->ring.head);
	volatile struct ring_header *header = ring_header(&thread->ring);
	header->head = thread->ring.head + (lends ? thread->history.stack.depth : 0);
	header->tail = thread->ring.tail;
	// A call that stopped was seen by us, and its packet is not to be waited for.
	header->entering = UINT32_MAX;
	header->is_raw = !lends;
	header->stop_request = STOP_NOT_WANTED;
	header->is_signalled = thread->history.stack.is_signalled;
	header->reports_idle = thread->space->engine->options.counts_hits;
}

void lending_end(struct space *space)
{
	if (space->has_coroutines)
		return;
	space->has_coroutines = true;
	VEC_EACH(thread, &space->threads)
		thread_request_stop(*thread, STOP_AT_HIT);
}

const struct frame *lending_frames(const struct thread *thread, size_t *count)
{
	*count = thread->history.stack.depth;
	if (!thread->is_lent)
		return thread->history.stack.frames + 1;
	// A frame stays as it is for as long as it is open.
	uint32_t depth =
		__atomic_load_n(&ring_header(&thread->ring)->head, __ATOMIC_ACQUIRE) % HEAD_WORD;
	*count = MIN(depth, ring_capacity(thread->ring.size));
	return ring_frames(&thread->ring) + 1;
}

bool lending_awaits(const struct thread *thread, uint64_t address)
{
	size_t count;
	const struct frame *frames = lending_frames(thread, &count);
	return frames_await(frames, count, address);
}
