/// One -A or -R specification, in uftrace's syntax: `PATTERN[@ITEM,...]`.
#pragma once

#include "arch/convention.h"

struct spec_item {
	char name[16];	///< "arg1", "fparg2" or "retval".
	unsigned index; ///< Among the arguments of its class, from 1. 0 for the result.
	struct type type;
	struct placement placement;
};

/// How the function that a specification is read for passes its values.
struct spec_target {
	const struct convention *convention;
	enum dialect dialect;
	unsigned go_release;
};

struct value_spec {
	char *pattern;
	bool is_result;
	VEC(struct spec_item) items; ///< With none, the function's own types are meant.
};

/// `out` must be zeroed, and needs value_spec_deinit() even after a failure.
MUST_USE struct error *value_spec_parse(const char *text, bool is_result,
					const struct spec_target *target, struct value_spec *out);
void value_spec_deinit(struct value_spec *spec);
