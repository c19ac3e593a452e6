/// The patterns of one option, such as every -F, matched against function names.
#pragma once

#include "base/error.h"
#include "trace/function_name.h"

enum match_style { MATCH_REGEX, MATCH_GLOB };

struct pattern_set;

/// As a MODULE, it stands for library calls.
#define LIBRARY_CALLS_MODULE "plt"

/// Before any pattern of a set but the first: what it matches is taken out of the set again.
#define PATTERN_TAKES_BACK "!"

/// Where the first of an option's items ends: at a `;` that is in no quotes or brackets, or at the
/// end of `text`.
const char *pattern_list_item_end(const char *text);

/// `texts` are PATTERN[@MODULE] and end in NULL; NULL itself is an empty list. `option` names
/// them in messages, as in "-F".
MUST_USE struct error *pattern_set_new(const char *option, const char *const *texts,
				       enum match_style style, struct pattern_set **out);
void pattern_set_free(struct pattern_set *set);
DEFINE_SCOPED(pattern_set, pattern_set_free)

bool pattern_set_is_empty(const struct pattern_set *set);

/// Shows the set a function before it is matched. A pattern that equals a name stops being a
/// regex, and the names nearest to each pattern are kept for pattern_set_warn().
void pattern_set_learn(struct pattern_set *set, const struct function_name *name);

bool pattern_set_match(struct pattern_set *set, const struct function_name *name);

/// Whether all are names, and none a regex or a glob, as far as it has learnt.
bool pattern_set_is_exact(const struct pattern_set *set);

/// Whether some pattern's @MODULE names this file.
bool pattern_set_names_module(const struct pattern_set *set, const char *module);

/// Whether some pattern could match a name of the form sub_HEX.
bool pattern_set_may_match_unnamed(const struct pattern_set *set);

/// Says why there is no function called `name` to trace, or returns NULL. The caller frees that.
typedef char *(*absence_explainer)(void *context, const char *name);

/// Warns of each pattern that has matched nothing, with the reason or else the nearest names.
/// `explain` may be NULL.
void pattern_set_warn(const struct pattern_set *set, absence_explainer explain, void *context,
		      const struct warner *warner);

/// After a recording with no calls: warns of each pattern that is a function's whole name, where
/// `explain` knows a reason.
void pattern_set_warn_uncalled(const struct pattern_set *set, absence_explainer explain,
			       void *context, const struct warner *warner);
