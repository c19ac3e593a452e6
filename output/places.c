#include "output/places.h"

#include "output/function.h"

#include <inttypes.h>

struct sample_count {
	uint32_t owner, place; ///< The latter is an index in `places`.
	uint64_t count;
};

/// Samples, by the name or the node whose frame was innermost.
struct tally {
	VEC(struct sample_count) counts; ///< By owner, once the walk is over.
	struct map indexes;
};

struct known_place {
	uint64_t number; ///< As in a step.
	struct place *place;
};

struct sharing {
	const struct reader *reader;
	const struct place_finder *finder;
	struct tally by_name, by_node;
	VEC(struct known_place) places;
	struct map indexes;
	uint64_t samples;
};

static void sharing_cleanup(struct sharing *sharing)
{
	VEC_FREE(&sharing->by_name.counts);
	VEC_FREE(&sharing->by_node.counts);
	map_deinit(&sharing->by_name.indexes);
	map_deinit(&sharing->by_node.indexes);
	VEC_EACH(known, &sharing->places)
		free(known->place);
	VEC_FREE(&sharing->places);
	map_deinit(&sharing->indexes);
}

static void tally_add(struct tally *tally, uint32_t owner, uint32_t place)
{
	uint64_t key = (uint64_t)owner << 32 | place;
	if (!map_get(&tally->indexes, key)) {
		VEC_PUSH(&tally->counts, (struct sample_count){ owner, place, 0 });
		map_put(&tally->indexes, key, tally->counts.count);
	}
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each index is of an item.
	tally->counts.items[map_get(&tally->indexes, key) - 1].count++;
}

static void add_sample(struct sharing *sharing, const struct step *step)
{
	if (step->kind != STEP_SAMPLE || !step->frame)
		return;
	if (!map_get(&sharing->indexes, step->number)) {
		VEC_PUSH(&sharing->places, (struct known_place){ step->number, NULL });
		map_put(&sharing->indexes, step->number, sharing->places.count);
	}
	uint32_t place = (uint32_t)map_get(&sharing->indexes, step->number) - 1;
	tally_add(&sharing->by_name, sharing->reader->functions.items[step->frame->function].name,
		  place);
	tally_add(&sharing->by_node, (uint32_t)step->frame->data, place);
	sharing->samples++;
}

static int compare_counts(const void *first, const void *second)
{
	const struct sample_count *a = first, *b = second;
	return a->owner != b->owner ? COMPARE(a->owner, b->owner) : COMPARE(a->place, b->place);
}

static uint32_t module_of(const struct known_place *known)
{
	return known->number % (1 << SAMPLE_MODULE_BITS);
}

static const struct place *look_up(struct sharing *sharing, struct known_place *known)
{
	const struct reader *reader = sharing->reader;
	if (known->place)
		return known->place;
	known->place = NEW(struct place);
	if (module_of(known) && module_of(known) < reader->modules.count)
		sharing->finder->find(sharing->finder->context,
				      &reader->modules.items[module_of(known)],
				      known->number >> SAMPLE_MODULE_BITS, known->place);
	return known->place;
}

/// Steps through the shares of an owner's time. They add up to all of it.
struct shares {
	const struct sample_count *next, *end;
	uint64_t time, count; ///< What is left.
};

/// There are none if the owner has no samples.
static struct shares shares_of(const struct tally *tally, uint32_t owner, uint64_t time)
{
	const struct sample_count *first = VEC_FROM(&tally->counts, owner, owner);
	struct shares shares = { first, first, time, 0 };
	for (; first && shares.end <= &VEC_LAST(&tally->counts) && shares.end->owner == owner;
	     shares.end++)
		shares.count += shares.end->count;
	return shares;
}

/// NULL after the last.
static struct known_place *next_share(struct sharing *sharing, struct shares *shares,
				      uint64_t *time)
{
	if (shares->next == shares->end)
		return NULL;
	const struct sample_count *share = shares->next++;
	*time = shares->next == shares->end
			? shares->time
			: (uint64_t)((double)shares->time * (double)share->count /
				     (double)shares->count);
	shares->time -= *time;
	shares->count -= share->count;
	return &sharing->places.items[share->place];
}

static void summarize(struct sharing *sharing, struct summary *summary, struct walker *walker)
{
	for (const struct step *step; (step = walker_next(walker));) {
		summary_add(summary, step);
		add_sample(sharing, step);
	}
	VEC_SORT(&sharing->by_name.counts, compare_counts);
}

uint64_t places_summarize_lines(struct summary *summary, struct walker *walker,
				const struct place_finder *finder)
{
	SCOPED(sharing) struct sharing sharing = { summary->reader, .finder = finder };
	summarize(&sharing, summary, walker);
	for (uint32_t name = 0; name < summary->reader->names.count; name++) {
		uint64_t time = summary->functions[name].self;
		struct shares shares = shares_of(&sharing.by_name, name, time);
		if (!shares.count && summary->functions[name].seen)
			summary_group(summary, name, "")->totals.self = time;
		for (struct known_place *known; (known = next_share(&sharing, &shares, &time));) {
			const struct place *place = look_up(&sharing, known);
			SCOPED(heap)
			char *line = place->file ? text_format("%s:%" PRIu32,
							       path_name(place->file), place->line)
						 : NULL;
			summary_group(summary, name, line ? line : "")->totals.self += time;
		}
	}
	return sharing.samples;
}

/// Puts the names of the inlined functions around a sample of `name`'s in `out`, and counts them.
/// One that was taken in a hidden callee has none.
static size_t inlined_names(struct sharing *sharing, struct reader *reader, uint32_t name,
			    struct known_place *known, uint32_t out[PLACE_MOST_INLINED])
{
	const struct place *place = look_up(sharing, known);
	const struct trace_function *function = function_named(reader, name);
	if (function->module != module_of(known) || function->address != place->entry)
		return 0;
	for (size_t i = 0; i < place->count; i++)
		out[i] = reader_add_inlined(reader, module_of(known), place->inlined[i]);
	return place->count;
}

uint64_t places_summarize_inlined(struct summary *summary, struct reader *reader,
				  struct walker *walker, const struct place_finder *finder)
{
	SCOPED(sharing) struct sharing sharing = { reader, .finder = finder };
	summarize(&sharing, summary, walker);
	for (uint32_t name = 0, end = (uint32_t)reader->names.count; name < end; name++) {
		uint64_t time = summary->functions[name].self;
		struct shares shares = shares_of(&sharing.by_name, name, time);
		for (struct known_place *known; (known = next_share(&sharing, &shares, &time));) {
			uint32_t names[PLACE_MOST_INLINED];
			size_t count = inlined_names(&sharing, reader, name, known, names);
			summary_follow_names(summary);
			summary->functions[name].self -= count ? time : 0;
			for (size_t i = 0, first; i < count; i++) {
				for (first = 0; names[first] != names[i];)
					first++;
				struct function_totals *inlined = &summary->functions[names[i]];
				inlined->seen = true;
				inlined->total += first == i ? time : 0;
				inlined->self += i + 1 == count ? time : 0;
			}
		}
	}
	return sharing.samples;
}

uint64_t places_collect_inlined(struct call_tree *tree, struct reader *reader,
				struct walker *walker, const struct place_finder *finder)
{
	SCOPED(sharing) struct sharing sharing = { reader, .finder = finder };
	for (const struct step *step; (step = walker_next(walker));) {
		call_tree_add(tree, reader, step);
		add_sample(&sharing, step);
	}
	VEC_SORT(&sharing.by_name.counts, compare_counts);
	VEC_SORT(&sharing.by_node.counts, compare_counts);
	for (uint32_t node = 1, end = (uint32_t)tree->nodes.count; node < end; node++) {
		const struct call_node own = tree->nodes.items[node];
		uint64_t time;
		// A path with no samples of its own is taken to be like the function's others.
		struct shares shares = shares_of(&sharing.by_node, node, own.self);
		shares = shares.count ? shares : shares_of(&sharing.by_name, own.name, own.self);
		uint32_t depth = 0;
		for (uint32_t above = node; above && shares.count;
		     above = tree->nodes.items[above].parent)
			depth++;
		for (struct known_place *known; (known = next_share(&sharing, &shares, &time));) {
			uint32_t names[PLACE_MOST_INLINED], inner = node;
			size_t count =
				time ? inlined_names(&sharing, reader, own.name, known, names) : 0;
			for (size_t i = 0; i < MIN(count, tree->max_depth - depth); i++) {
				inner = call_tree_child(tree, inner, names[i]);
				tree->nodes.items[inner].total += time;
			}
			tree->nodes.items[node].self -= time;
			tree->nodes.items[inner].self += time;
		}
	}
	return sharing.samples;
}
