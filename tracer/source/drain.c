#include "source/drain.h"

#include "source/fibers.h"
#include "source/lending.h"
#include "source/skim.h"

#include <math.h>

enum {
	/// Room is given back in steps, so that a thread need not wait for the whole ring.
	WORDS_PER_RELEASE = 4096,
	/// Passing this many hits on costs about as much as a few stops.
	RAW_PACKETS_WORTH_A_STOP = 4096,
};

/// The clock, as it stood after the heads of the rings were read.
struct reading {
	struct packet_clock clock;
	uint64_t time;
};

static struct reading read_clock(const struct space *space)
{
	struct cycle_clock *clock = &space->engine->clock;
	uint64_t cycles = cycle_clock_tick(clock);
	return (struct reading){ { clock->cycles + (uint64_t)space->clock_lead, clock->ns,
				   clock->scale },
				 cycle_clock_ns(clock, cycles) };
}

/// False if the packet is not one that the thread could have written.
static bool apply(struct thread *thread, const struct packet *packet)
{
	struct space *space = thread->space;
	unsigned kind = packet_kind(packet->header);
	uint32_t id = packet_id(packet->header);
	if (thread->is_damaged || (kind == PACKET_RAW) == thread->is_lent ||
	    (kind >= PACKET_IDLE && id >= space->probes.site_count))
		return false;
	space->engine->packets++;
	if (kind == PACKET_IDLE) {
		thread_count_hit(thread, site_by_id(&space->probes, id), false);
	} else if (kind == PACKET_RAW) {
		const struct site *site = site_by_id(&space->probes, id);
		fibers_record(&(struct sighting){ thread, site, packet->raw.sp,
						  packet->raw.return_address, packet,
						  .catch_up = drain_until },
			      packet->raw.fiber);
		if (++thread->raw_packets % RAW_PACKETS_WORTH_A_STOP == 0 &&
		    lending_is_possible(thread))
			thread_request_stop(thread, STOP_AT_HIT);
	} else if (history_take(space, &thread->history, packet)) {
		if (id)
			callees_find(&space->engine->callees, id)->heat.recent++;
		thread->policy.hits++;
	} else {
		return false;
	}
	return true;
}

/// Takes the next packet, unless it is later than `until`. `*time` is set whenever there is one,
/// and is else 0.
static bool take(struct thread *thread, const struct reading *reading, uint64_t until,
		 uint64_t *time)
{
	struct ring *ring = &thread->ring;
	struct history *history = &thread->history;
	struct packet packet;
	uint32_t words = packet_read(ring_next(ring), ring_unread(ring), &packet);
	*time = 0;
	if (words) {
		unsigned kind = packet_kind(packet.header);
		*time = kind == PACKET_COUNT || kind == PACKET_IDLE
				? 1
				: packet_time(&reading->clock, packet.header);
		// No true packet is later than the reading, so a damaged one cannot hold up the
		// rest.
		*time = *time > reading->time ? MIN(reading->time, until) : *time;
		if (*time > until)
			return false;
		history->now.time = MAX(history->now.time, *time);
	}
	if (words && apply(thread, &packet)) {
		if (ring_pass(ring, words) && history->out)
			writer_page_fault(history->out);
		return true;
	}
	*time = 0;
	ring_discard(ring);
	return false;
}

/// The quick path for take().
static void take_plain(struct thread *thread, const struct reading *reading, uint64_t until)
{
	struct ring *ring = &thread->ring;
	unsigned kind = packet_kind(*ring_next(ring));
	if (!thread->is_lent || thread->is_damaged || debug_settings.is_plain)
		return;
	if (kind == PACKET_COUNT)
		ring->tail += (uint32_t)history_take_counts(thread->space, ring_next(ring),
							    ring_familiar_stretch(ring)) *
			      HEAD_WORD;
	if (kind > PACKET_FULL || thread->space->engine->options.counts_hits)
		return;
	struct valued_packet valued[LONGEST_BATCH];
	struct packet_batch batch = { ring_next(ring), ring_familiar_stretch(ring), reading->clock,
				      MIN(until, reading->time), .valued = valued };
	size_t words = kind == PACKET_FULL
			       ? skim_refused_calls(thread->space, &thread->history, &batch)
			       : history_take_plain(thread->space, &thread->history, &batch);
	ring->tail += (uint32_t)words * HEAD_WORD;
}

static void release_if_due(struct ring *ring, uint32_t *released)
{
	if ((ring->tail - *released) / HEAD_WORD < WORDS_PER_RELEASE)
		return;
	ring_release(ring);
	*released = ring->tail;
}

/// Returns the share of the ring that is unread.
static double begin(struct thread *thread)
{
	thread->draining = true;
	history_advance(thread->space, &thread->history, 0);
	return thread->ring.shared ? ring_begin(&thread->ring) : 0;
}

static void end(struct thread *thread, bool has_read)
{
	struct ring *ring = &thread->ring;
	thread->draining = false;
	history_end_counts(thread->space, &thread->history);
	if (has_read || ring->lost_words)
		ring_release(ring);
	if (!ring->lost_words)
		return;
	history_lose_events(&thread->history, ring->lost_words);
	ring->lost_words = 0;
	// Until its stack is back, nothing that it records can be placed.
	thread->is_damaged = thread->is_lent;
	thread_request_stop(thread, STOP_AT_HIT);
}

static void drain_one(struct thread *thread, uint64_t until)
{
	const struct reading reading = read_clock(thread->space);
	uint32_t released = thread->ring.tail;
	uint64_t time = 0;
	do {
		uint64_t wait = kernel_record_waits(thread, time), limit = MIN(wait, until);
		do {
			take_plain(thread, &reading, limit);
			release_if_due(&thread->ring, &released);
		} while (take(thread, &reading, limit, &time));
	} while (time && time <= until);
}

/// A ring that is being merged with others.
struct source {
	struct thread *thread;
	uint64_t next_time;
	uint32_t released;
};

/// A fiber's packets may lie in several rings, so these are taken in the order of time.
static double drain_merged(struct space *space, uint64_t until)
{
	// What came before a packet of this age was published before any head is read below.
	until = MIN(until, read_clock(space).time);
	SCOPED(vec) VEC(struct source) sources = { 0 };
	double fullest = 0;
	VEC_EACH(thread, &space->threads) {
		double fill = begin(*thread);
		if (fill > 0)
			VEC_PUSH(&sources, (struct source){ *thread, 0, (*thread)->ring.tail });
		fullest = MAX(fullest, fill);
	}
	const struct reading reading = read_clock(space);
	while (sources.count) {
		struct source *first = sources.items;
		uint64_t limit = until;
		for (struct source *other = first + 1; other <= &VEC_LAST(&sources); other++) {
			limit = MIN(limit, MAX(first->next_time, other->next_time));
			first = other->next_time < first->next_time ? other : first;
		}
		uint64_t wait = kernel_record_waits(first->thread, first->next_time);
		limit = MIN(limit, wait);
		while (take(first->thread, &reading, limit, &first->next_time))
			release_if_due(&first->thread->ring, &first->released);
		history_end_counts(space, &first->thread->history);
		if (!first->next_time || first->next_time > until) {
			ring_release(&first->thread->ring);
			*first = sources.items[--sources.count];
		}
	}
	VEC_EACH(thread, &space->threads)
		end(*thread, false);
	return fullest;
}

static double drain_thread(struct thread *thread, uint64_t until)
{
	double fill = begin(thread);
	if (fill > 0)
		drain_one(thread, until);
	end(thread, fill > 0);
	return fill;
}

void drain_until(struct thread *thread, uint64_t until)
{
	if (!thread->space->probes.fast || thread->draining)
		return;
	if (thread->space->runtimes.has_fibers)
		drain_merged(thread->space, until);
	else
		drain_thread(thread, until);
}

double drain_space(struct space *space)
{
	if (space->probes.fast && space->runtimes.has_fibers)
		return drain_merged(space, UINT64_MAX);
	double fullest = 0;
	VEC_EACH(thread, &space->threads) {
		if (space->probes.fast && !(*thread)->draining)
			fullest = fmax(fullest, drain_thread(*thread, UINT64_MAX));
	}
	return fullest;
}

double drain_all(struct engine *engine)
{
	double fullest = 0;
	VEC_EACH(space, &engine->spaces)
		fullest = fmax(fullest, drain_space(*space));
	return fullest;
}

bool drain_waits(struct engine *engine)
{
	bool any = false;
	VEC_EACH(space, &engine->spaces) {
		VEC_EACH(thread, &(*space)->threads) {
			if (!kernel_has_waits(*thread))
				continue;
			uint64_t time = now_ns();
			drain_until(*thread, UINT64_MAX);
			kernel_record_waits_ended_by(*thread, time);
			any = true;
		}
	}
	return any;
}
