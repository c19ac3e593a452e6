#include "output/diff/align.h"

enum {
	MOST_CALLS = 4096, ///< That are looked at on each side.
	NEAR = 16,	   ///< A match is sought where one side skips fewer, or both skip as many.
	SURE_RUN = 8,	   ///< So many matches in a row are no chance.
};

struct calls {
	const struct window_event *items[MOST_CALLS];
	size_t count;
	bool is_whole; ///< Their frame has no more.
};

static void list_calls(const struct window *window, size_t most, struct calls *out)
{
	const struct window_event *event = window_at(window, window->position);
	out->count = 0;
	out->is_whole = false;
	for (; event && event->is_entry; event = window_at(window, event->end)) {
		if (out->count == most)
			return;
		out->items[out->count++] = event;
		if (!event->end)
			return;
	}
	out->is_whole = event || window->has_all;
}

/// A call that goes on beyond its window is known only by its start.
static bool are_alike(const struct window_event *a, const struct window_event *b)
{
	return a->own == b->own && (!a->end || !b->end || a->hash == b->hash);
}

/// How many calls match from there on. Lists that end together make that sure.
static size_t run_at(const struct calls lists[2], size_t i, size_t j)
{
	size_t run = 0;
	for (; run < SURE_RUN && i + run < lists[0].count && j + run < lists[1].count; run++) {
		if (!are_alike(lists[0].items[i + run], lists[1].items[j + run]))
			return run;
	}
	bool have_ended = lists[0].is_whole && lists[1].is_whole && i + run == lists[0].count &&
			  j + run == lists[1].count;
	return have_ended ? SURE_RUN : run;
}

/// The nearest sure match, or else the best of the near ones. Nothing is skipped if there is none.
static struct alignment find_match(const struct calls lists[2])
{
	struct alignment best = { 0 };
	ptrdiff_t best_score = 0;
	for (size_t far = 1; far <= MAX(lists[0].count, lists[1].count); far++) {
		for (size_t near = 0; near <= far;
		     near = near + 1 < NEAR || near == far ? near + 1 : far) {
			for (int side = 0; side < (near == far ? 1 : 2); side++) {
				size_t i = side ? near : far, j = side ? far : near;
				size_t run = i < lists[0].count && j < lists[1].count
						     ? run_at(lists, i, j)
						     : 0;
				ptrdiff_t score = (ptrdiff_t)(run * NEAR) - (ptrdiff_t)(i + j);
				if (run == SURE_RUN || score > best_score) {
					best = (struct alignment){ { i, j } };
					best_score = score;
				}
				if (run == SURE_RUN)
					return best;
			}
		}
	}
	return best;
}

static const struct window_event *next_call(const struct window *window,
					    const struct window_event *call)
{
	const struct window_event *next = call->end ? window_at(window, call->end) : NULL;
	return next && next->is_entry ? next : NULL;
}

/// Beyond the lists, as far as the window goes: where one side's next calls all are on the other.
static struct alignment find_far_match(const struct window windows[2], const struct calls lists[2])
{
	struct alignment best = { 0 };
	for (int side = 0; side < 2 && !best.alone[0]; side++) {
		const struct calls *wanted = &lists[!side];
		if (lists[side].count < MOST_CALLS || wanted->count < SURE_RUN)
			continue;
		size_t skipped = 0;
		for (const struct window_event *start = lists[side].items[0];
		     start && !best.alone[side];
		     start = next_call(&windows[side], start), skipped++) {
			size_t run = 0;
			for (const struct window_event *call = start;
			     run < SURE_RUN && call && are_alike(call, wanted->items[run]); run++)
				call = next_call(&windows[side], call);
			best.alone[side] = run == SURE_RUN ? skipped : 0;
		}
	}
	return best;
}

/// The nearest two calls of one function, among so many of each list. Else all of those.
static struct alignment find_namesakes(const struct calls lists[2], struct alignment within,
				       bool *found)
{
	struct alignment best = within;
	*found = false;
	for (size_t i = 0; i < within.alone[0]; i++) {
		for (size_t j = 0; j < within.alone[1] && (i < NEAR || j < NEAR) &&
				   (!*found || i + j < best.alone[0] + best.alone[1]);
		     j++) {
			if (lists[0].items[i]->name == lists[1].items[j]->name) {
				best = (struct alignment){ { i, j } };
				*found = true;
			}
		}
	}
	return best;
}

/// How often its last call's function has come before, as in a loop that may yet end.
static size_t repeats_in(const struct calls *list)
{
	size_t count = 0;
	for (size_t i = 0; i < list->count; i++)
		count += list->items[i]->name == list->items[list->count - 1]->name;
	return count;
}

/// With nothing alike in sight, a side is kept if it may still find its partner beyond the other's
/// list.
static struct alignment guess(const struct calls lists[2], uint32_t shared_names)
{
	bool drops[2];
	for (int side = 0; side < 2; side++)
		drops[side] = lists[!side].is_whole || lists[side].items[0]->name >= shared_names;
	if (drops[0] || drops[1])
		return (struct alignment){
			{ drops[0] ? (lists[1].is_whole ? lists[0].count : 1) : 0,
			  drops[1] ? (lists[0].is_whole ? lists[1].count : 1) : 0 }
		};
	int side = lists[0].is_whole != lists[1].is_whole
			   ? lists[0].is_whole
			   : repeats_in(&lists[1]) > repeats_in(&lists[0]);
	struct alignment alignment = { 0 };
	alignment.alone[side] = (lists[side].count + 1) / 2;
	return alignment;
}

struct alignment align_calls(const struct window windows[2])
{
	struct calls lists[2];
	for (int side = 0; side < 2; side++)
		list_calls(&windows[side], SURE_RUN + 1, &lists[side]);
	if (!lists[0].count || !lists[1].count)
		return (struct alignment){ { lists[0].count, lists[1].count } };
	const struct window_event *base = lists[0].items[0], *other = lists[1].items[0];
	bool are_namesakes = base->name == other->name, found;
	if (are_alike(base, other) || (are_namesakes && run_at(lists, 1, 1) == SURE_RUN))
		return (struct alignment){ 0 };

	for (int side = 0; side < 2; side++)
		list_calls(&windows[side], MOST_CALLS, &lists[side]);
	struct alignment match = find_match(lists);
	if (match.alone[0] || match.alone[1])
		return find_namesakes(lists, match, &found);
	match = find_far_match(windows, lists);
	if (match.alone[0] || match.alone[1])
		return match;
	match = find_namesakes(lists, (struct alignment){ { lists[0].count, lists[1].count } },
			       &found);
	return found ? match : guess(lists, windows->likeness->shared);
}
