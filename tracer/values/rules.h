/// The inside of struct value_rules, which rules.c makes and recipe.c applies.
#pragma once

#include "values/recipe.h"
#include "values/spec.h"

struct rule {
	struct value_spec spec;
	struct pattern_set *pattern;
	bool is_optional;
	bool lacked_types, found_types;
};

struct value_rules {
	const struct convention *convention;
	bool automatic, follows_pointers;
	uint32_t string_size;
	VEC(struct rule) rules;
};
