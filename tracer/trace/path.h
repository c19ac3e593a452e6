/// Paths, such as `r->uri.data[:r->uri.len]`, as -A, -R, `if:` and --by write them. This is their
/// one parser. It knows no types: values/reading.h follows a path through a program's, and
/// trace/lookup.h finds it among what was recorded.
#pragma once

#include "base/error.h"
#include "base/vec.h"

enum {
	PATH_MOST_STEPS = 16,	      ///< With those of its indexes, and its parentheses.
	EXPRESSION_MOST_BYTES = 1024, ///< For a path, or a condition.
};

enum path_root {
	ROOT_NAME,	///< A parameter, or else a global variable.
	ROOT_PARAMETER, ///< `$name`
	ROOT_GLOBAL,	///< `::name`
	ROOT_ARGUMENT,
	ROOT_FLOAT_ARGUMENT,
	ROOT_RESULT,
	// These stand alone, and are no values of the program's.
	ROOT_TIME,
	ROOT_LINE,
	ROOT_THREAD,
	ROOT_CALLER,
};

enum path_step_kind { PATH_MEMBER, PATH_FOLLOW, PATH_INDEX, PATH_SLICE, PATH_OFFSET };

struct path_step {
	enum path_step_kind kind;
	char *name;	    ///< Of a member.
	int64_t number;	    ///< An index, a count of elements, or an offset in bytes.
	struct path *inner; ///< Gives the index or the count in place of `number`. May be NULL.
	size_t known;	    ///< How much of the path's text names what this step starts from.
};

/// What follows a `/`. Both are 0 if there is none.
struct value_format {
	char letter;
	uint8_t bits;
};

struct path {
	char *text;  ///< As typed, with its format, but with no blanks.
	char *label; ///< The same with no format.
	enum path_root root;
	char *name;	 ///< Of the root, with no `$` or `::` before it.
	unsigned number; ///< For argN and fpargN, from 1.
	VEC(struct path_step) steps;
	struct value_format format;
};

/// A place in an option's value. Errors count their columns from `text`.
struct reading_place {
	const char *text, *at;
};

/// Reads one path and its format, and moves past them. `out` must be zeroed, and needs
/// path_deinit() even after a failure.
MUST_USE struct error *path_parse(struct reading_place *place, struct path *out);
void path_deinit(struct path *path);
#define path_cleanup path_deinit

/// Whether two texts of paths mean the same, as `r->id` and `$r.id` do.
bool path_texts_agree(const char *a, const char *b);

/// Whether it needs the function's result.
bool path_uses_result(const struct path *path);

/// Moves past blanks, and then past `word` if that is next.
bool place_accept(struct reading_place *place, const char *word);

/// Says what was expected there.
MUST_USE struct error *place_fail(const struct reading_place *place, const char *expected);

/// The first of `signs` in `text` that is in no quotes or brackets, or else the end of `text`.
const char *expression_find(const char *text, const char *signs);

/// The `@` after which an option's items come, or NULL. One before it sets off a module.
const char *expression_last_at(const char *text);
