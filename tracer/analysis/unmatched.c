/// The inventory's warnings about options that have chosen nothing.
#include "analysis/inventory.h"

#include "symbols/inlines.h"
#include "values/recipe.h"

#include <string.h>

struct inliners {
	struct buffer text;
	struct map seen;
	enum demangle_style style;
};

enum { MOST_INLINERS_LISTED = 5 };

static void add_inliner(void *context, const char *symbol)
{
	struct inliners *inliners = context;
	SCOPED(heap) char *name = demangle(symbol, inliners->style);
	uint64_t key = hash_bytes(name, strlen(name));
	if (!map_get(&inliners->seen, key) && inliners->seen.count < MOST_INLINERS_LISTED)
		buffer_printf(&inliners->text, "%s%s",
			      inliners->seen.count ? ", " : "it was inlined into ", name);
	map_put(&inliners->seen, key, 1);
}

/// Looks in the traced files that have a copy of the function of its own, or in those that do not.
static char *list_inliners(const struct inventory *inventory, const char *name, bool has_copy)
{
	struct inliners inliners = { .style = inventory->selection->demangle };
	VEC_EACH(objfile, &inventory->objfiles) {
		if ((*objfile)->traced && (image_lookup((*objfile)->image, name) != 0) == has_copy)
			image_each_inliner((*objfile)->image, name, add_inliner, &inliners);
	}
	if (inliners.seen.count > MOST_INLINERS_LISTED)
		buffer_printf(&inliners.text, " and %zu more",
			      inliners.seen.count - MOST_INLINERS_LISTED);
	map_deinit(&inliners.seen);
	return inliners.text.size ? buffer_take_text(&inliners.text) : NULL;
}

static char *explain_absence(void *context, const char *name)
{
	const struct inventory *inventory = context;
	VEC_EACH(objfile, &inventory->objfiles) {
		if (!(*objfile)->traced && image_lookup((*objfile)->image, name))
			return text_format("it is in %s, so add --lib %s", (*objfile)->name,
					   (*objfile)->name);
	}
	return list_inliners(inventory, name, false);
}

static char *explain_no_calls(void *context, const char *name)
{
	return list_inliners(context, name, true);
}

void inventory_warn_uncalled(struct inventory *inventory)
{
	const struct warner *warner = &inventory->warner;
	pattern_set_warn_uncalled(inventory->only, explain_no_calls, inventory, warner);
	pattern_set_warn_uncalled(inventory->filter.show, explain_no_calls, inventory, warner);
	VEC_EACH(rule, &inventory->filter.rules)
		pattern_set_warn_uncalled(rule->pattern, explain_no_calls, inventory, warner);
}

void inventory_warn_unmatched(struct inventory *inventory)
{
	for (const char *const *part = inventory->selection->libraries; part && *part; part++) {
		bool found = false;
		VEC_EACH(objfile, &inventory->objfiles)
			found |= strstr((*objfile)->name, *part) != NULL;
		if (!found)
			warner_say(&inventory->warner, "--lib %s matches no loaded library", *part);
	}
	given_names_warn(inventory->selection->names, &inventory->warner);
	pattern_set_warn(inventory->only, explain_absence, inventory, &inventory->warner);
	pattern_set_warn(inventory->only_in_module, explain_absence, inventory, &inventory->warner);
	pattern_set_warn(inventory->except, explain_absence, inventory, &inventory->warner);
	filter_warn(&inventory->filter, explain_absence, inventory, &inventory->warner);
	if (inventory->values)
		value_rules_warn(inventory->values, explain_absence, inventory, &inventory->warner);
}
