#include "source/skim.h"

#include "source/engine.h"

/// Whether the call is in the ring only in case its condition comes to hold.
static bool is_on_trial(const struct packet *packet)
{
	const struct full_packet *full = &packet->full;
	return packet_kind(full->header) == PACKET_FULL && full->type == FULL_OPEN &&
	       full->how == OPEN_CALL && full->has_effect && !full->effect.actions &&
	       full->effect.open_actions == ACTION_FILTER && !full->effect.levels_before;
}

/// Reads on to the return that matches an entry just before `at`. Returns the place after it, or
/// NULL if anything but plain calls comes first. Adds the packets to `*events`.
static const uint64_t *find_return(const uint64_t *at, const uint64_t *end, struct packet *out,
				   size_t *events)
{
	for (size_t depth = 0; at < end; ++*events) {
		uint32_t words = packet_read(at, (uint32_t)(end - at), out);
		unsigned kind = packet_kind(out->header);
		at += words;
		if (words && kind == PACKET_FULL && out->full.type == FULL_CLOSE && !depth)
			return out->full.how == CLOSE_RETURN ? at : NULL;
		depth += 2 * (size_t)(kind & PACKET_CALL) - 1;
		if (!words || kind >= PACKET_FULL || depth == SIZE_MAX)
			break;
	}
	return NULL;
}

static bool is_refused(const struct function *function, const struct call_facts *facts)
{
	EACH_RULE(rule, callees_rules(function)) {
		if (rule->is_late && rule_judge(rule, facts) != VERDICT_NO)
			return false;
	}
	return true;
}

size_t skim_refused_calls(struct space *space, struct history *history,
			  const struct packet_batch *batch)
{
	enum { MOST_WORDS_AT_ONCE = 4096 };
	const uint64_t *start = batch->words, *end = start + batch->count;
	if (!history->out || history->in_syscall || history->is_dropping)
		return 0;
	while (start < end && start - batch->words < MOST_WORDS_AT_ONCE) {
		struct packet entry, exit;
		size_t events = 2;
		uint32_t words = packet_read(start, (uint32_t)(end - start), &entry);
		const struct function *function =
			callees_find(&space->engine->callees, packet_id(entry.header));
		const uint64_t *next = words && function && is_on_trial(&entry)
					       ? find_return(start + words, end, &exit, &events)
					       : NULL;
		if (!next)
			break;
		uint64_t time = packet_time(&batch->clock, exit.header);
		// The probes' cost has not been taken from this duration.
		const struct call_facts facts = { entry.values, exit.values,
						  time - packet_time(&batch->clock, entry.header),
						  .has_ended = true, .may_be_shorter = true };
		if (time > batch->until || !is_refused(function, &facts))
			break;
		writer_skip(history->out, events);
		start = next;
	}
	return (size_t)(start - batch->words);
}
