#include "trace/read/labels.h"

#include <string.h>

enum { MOST_TEMPLATE_ARGUMENTS = 16 };

struct namesake {
	struct trace_name *name;
	struct function_name subject;
	char *key; ///< What it is being sorted by.
};

/// A facet, or for FACET_TEMPLATE so many of its arguments.
struct choice {
	enum facet facet;
	size_t arguments;
};

static int compare_keys(const void *a, const void *b)
{
	return strcmp(((const struct namesake *)a)->key, ((const struct namesake *)b)->key);
}

/// How many from the first on have the same key.
static size_t run_length(const struct namesake *group, size_t count)
{
	size_t length = 1;
	while (length < count && !compare_keys(group, group + length))
		length++;
	return length;
}

/// Returns how many parts that makes of the group, or 0 if the choice is not one that all have.
static size_t sort_by(struct namesake *group, size_t count, struct choice choice)
{
	for (struct namesake *member = group; member < group + count; member++) {
		free(member->key);
		member->key = function_facet(&member->subject, choice.facet);
		if (!member->key)
			return 0;
		if (choice.arguments)
			template_facet_cut(member->key, choice.arguments);
	}
	qsort(group, count, sizeof(*group), compare_keys);
	size_t parts = 0;
	for (size_t i = 0; i < count; i += run_length(group + i, count - i))
		parts++;
	return parts;
}

/// The first facet that tells all apart, or else the first that tells any. FACET_COUNT for none.
static struct choice choose(struct namesake *group, size_t count)
{
	struct choice best = { FACET_COUNT, 0 };
	size_t best_parts = 0;
	for (enum facet facet = 0; facet < FACET_COUNT && best_parts < count; facet++) {
		// A number is a last resort.
		if (best_parts && facet >= FACET_LINE)
			break;
		size_t parts = sort_by(group, count, (struct choice){ facet, 0 });
		if (parts == count || (parts > 1 && !best_parts)) {
			best.facet = facet;
			best_parts = parts;
		}
	}
	for (size_t arguments = 1;
	     best.facet == FACET_TEMPLATE && arguments <= MOST_TEMPLATE_ARGUMENTS; arguments++) {
		if (sort_by(group, count, (struct choice){ best.facet, arguments }) == best_parts)
			return (struct choice){ best.facet, arguments };
	}
	return best;
}

static void tell_apart(struct namesake *group, size_t count)
{
	struct choice choice = count > 1 ? choose(group, count) : (struct choice){ FACET_COUNT, 0 };
	if (choice.facet == FACET_COUNT)
		return;
	sort_by(group, count, choice);
	for (struct namesake *member = group; member < group + count; member++) {
		SCOPED(heap) char *before = member->name->label;
		member->name->label = text_format("%s %s", before, member->key);
	}
	for (size_t i = 0, length; i < count; i += length) {
		length = run_length(group + i, count - i);
		tell_apart(group + i, length);
	}
}

void labels_assign(struct reader *reader)
{
	SCOPED(vec) VEC(struct namesake) all = { 0 };
	VEC_EACH(name, &reader->names) {
		if (name->has_namesake)
			VEC_PUSH(&all, (struct namesake){
					       name, reader_pattern_name(reader, name->function),
					       text_copy(name->text) });
	}
	VEC_SORT(&all, compare_keys);
	for (size_t i = 0, length; i < all.count; i += length) {
		length = run_length(all.items + i, all.count - i);
		tell_apart(all.items + i, length);
	}
	VEC_EACH(member, &all)
		free(member->key);
	VEC_EACH(name, &reader->names) {
		const struct trace_function *function = &reader->functions.items[name->function];
		if (!function->base)
			continue;
		free(name->label);
		name->label = text_format(
			"%s /* from %s */",
			reader->names.items[reader->functions.items[function->base].name].label,
			reader->sites.items[function->site].text);
	}
}
