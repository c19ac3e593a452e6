/// One -A or -R specification: `PATTERN[@MODULE][@ITEM,...]`.
#pragma once

#include "arch/convention.h"
#include "trace/condition.h"

struct spec_item {
	struct path path;
	char *place; ///< What follows a `%`, or NULL.
	struct path_fate fate;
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
					const struct convention *convention,
					struct value_spec *out);
void value_spec_deinit(struct value_spec *spec);

/// Whether it is `argN`, `fpargN` or `retval` alone, which is read where the convention puts it.
bool spec_item_is_plain(const struct spec_item *item, bool is_result);

/// The type and the place of such an item. The place is unknown if `target` lacks its register.
struct placement spec_item_place(const struct spec_item *item, const struct spec_target *target,
				 struct type *type);

/// `size` is for a format that gives none. With 0 it is the usual one.
struct type spec_format_type(const struct convention *convention, struct value_format format,
			     uint32_t size);

/// Where the `index`th argument of its class is, if all before it are of that class. A result has
/// index 0.
struct placement spec_place_by_index(const struct spec_target *target, const struct type *type,
				     unsigned index);
