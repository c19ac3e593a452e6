#include "output/dump/stretches.h"

void stretches_deinit(struct stretches *stretches)
{
	VEC_FREE(&stretches->list);
	VEC_FREE(&stretches->latest);
}

static bool share_window(const struct stretches *stretches, uint64_t a, uint64_t b)
{
	return stretches->window && a / stretches->window == b / stretches->window;
}

static void merge_or_append(struct stretches *stretches, struct stretch stretch)
{
	while (stretches->latest.count <= stretch.node)
		VEC_PUSH(&stretches->latest, 0);
	size_t *latest = &stretches->latest.items[stretch.node];
	if (*latest &&
	    share_window(stretches, stretches->list.items[*latest - 1].start, stretch.start)) {
		stretches->list.items[*latest - 1].length += stretch.length;
		return;
	}
	VEC_PUSH(&stretches->list, stretch);
	*latest = stretches->list.count;
}

/// The list is written over itself, and never ahead of where it is read.
static void widen_window(struct stretches *stretches, uint64_t span)
{
	size_t count = stretches->list.count;
	stretches->window = stretches->window ? 2 * stretches->window : span / count + 1;
	stretches->list.count = stretches->latest.count = 0;
	for (size_t i = 0; i < count; i++)
		merge_or_append(stretches, stretches->list.items[i]);
}

void stretches_add(struct stretches *stretches, struct stretch stretch)
{
	merge_or_append(stretches, stretch);
	if (stretches->list.count <= stretches->most)
		return;
	uint64_t span = stretch.start - MIN(stretches->list.items[0].start, stretch.start);
	while (stretches->list.count > stretches->most / 4 * 3 && stretches->window <= span / 2)
		widen_window(stretches, span);
	stretches->most = MAX(stretches->most, stretches->list.count / 3 * 4);
}

void stretches_finish(struct stretches *stretches)
{
	struct stretch *list = stretches->list.items;
	uint64_t last_start = 0;
	for (size_t i = 0; stretches->window && i < stretches->list.count; i++) {
		uint64_t start = list[i].start;
		if (i && share_window(stretches, last_start, start))
			list[i].start = list[i - 1].start + list[i - 1].length;
		else if (i)
			list[i].start = MAX(start, list[i - 1].start);
		last_start = start;
	}
}
