#include "output/diff/likeness.h"

#include "output/pairing.h"

#include <ctype.h>
#include <time.h>

static void pair_functions(struct likeness *likeness)
{
	SCOPED(summary) struct summary base, other;
	struct summary *summaries[] = { &base, &other };
	for (int side = 0; side < 2; side++) {
		size_t count = likeness->readers[side]->names.count;
		summary_init(summaries[side], likeness->readers[side], 0);
		for (size_t name = 0; name < count; name++)
			summaries[side]->functions[name].seen = true;
		likeness->names[side] = mem_zeroed(count, sizeof(uint32_t));
	}
	SCOPED(vec) name_pairs pairs = pair_names(&base, &other);
	uint32_t last = (uint32_t)pairs.count;
	VEC_EACH(pair, &pairs) {
		uint32_t number = pair->base != UNPAIRED && pair->other != UNPAIRED
					  ? likeness->shared++
					  : last--;
		if (pair->base != UNPAIRED)
			likeness->names[0][pair->base] = number;
		if (pair->other != UNPAIRED)
			likeness->names[1][pair->other] = number;
	}
}

void likeness_init(struct likeness *likeness, const struct reader *base, const struct reader *other,
		   bool no_args)
{
	*likeness = (struct likeness){ { base, other }, .no_args = no_args };
	pair_functions(likeness);
	for (int side = 0; side < 2; side++) {
		const struct reader *reader = likeness->readers[side];
		likeness->values[side] = (struct call_values){ reader, .hides_addresses = true };
		VEC_EACH(thread, &reader->threads) {
			if (!(*thread)->is_goroutine)
				map_put(&likeness->ids, (uint64_t)(*thread)->tid, 1);
			map_put(&likeness->ids, (uint64_t)(*thread)->pid, 1);
		}
		const char *date = reader_metadata(reader, "recorded on");
		struct tm parts = { 0 };
		if (date && strptime(date, "%Y-%m-%d", &parts))
			likeness->days[side] = (uint64_t)timegm(&parts);
	}
}

void likeness_deinit(struct likeness *likeness)
{
	for (int side = 0; side < 2; side++) {
		free(likeness->names[side]);
		call_values_deinit(&likeness->values[side]);
	}
	map_deinit(&likeness->ids);
	buffer_deinit(&likeness->text);
}

/// Whether the number may be a process id, an address that is kept as an integer, or the time of
/// either recording in any usual unit.
static bool is_incidental(const struct likeness *likeness, uint64_t number)
{
	const uint64_t day = 86400, lowest_address = UINT64_C(0x55) << 40,
		       end_of_addresses = UINT64_C(1) << 48;
	bool found = map_get(&likeness->ids, number) ||
		     (number >= lowest_address && number < end_of_addresses);
	for (; !found && number >= day; number /= 1000) {
		for (int side = 0; side < 2; side++)
			found |= likeness->days[side] &&
				 number + day - likeness->days[side] < 4 * day;
	}
	return found;
}

/// The C library's functions whose results differ from run to run.
static bool tells_of_the_run(const struct trace_function *function)
{
	static const char *const names[] = { "clock",	  "times",	 "getppid", "getpgrp",
					     "getpgid",	  "getsid",	 "setsid",  "fork",
					     "vfork",	  "wait",	 "wait4",   "waitpid",
					     "tcgetpgrp", "pthread_self" };
	for (size_t i = 0; i < COUNT(names) && function->library && function->symbol; i++) {
		if (*function->symbol == *names[i] && !strcmp(function->symbol, names[i]))
			return true;
	}
	return false;
}

uint64_t likeness_of_values(struct likeness *likeness, int side, const struct step *step)
{
	uint32_t function = step->frame->function;
	bool is_result = step->kind == STEP_LEAVE;
	struct values values = is_result ? step->result : step->arguments;
	if (likeness->no_args || !values.size)
		return 0;
	const char *text = (is_result ? call_values_result : call_values_arguments)(
		&likeness->values[side], function, step->thread->pid, values);
	bool hides_all =
		is_result && tells_of_the_run(&likeness->readers[side]->functions.items[function]);
	likeness->text.size = 0;
	while (text && *text) {
		size_t length = strcspn(text, "0123456789");
		buffer_append(&likeness->text, text, length);
		text += length;
		char *end;
		uint64_t number = strtoull(
			text, &end,
			starts_with(text, "0x") && isxdigit((unsigned char)text[2]) ? 16 : 10);
		if (number && (hides_all || is_incidental(likeness, number)))
			buffer_append_text(&likeness->text, "#");
		else
			buffer_append(&likeness->text, text, (size_t)(end - text));
		text = end;
	}
	return text ? hash_bytes(likeness->text.bytes, likeness->text.size) : 0;
}
