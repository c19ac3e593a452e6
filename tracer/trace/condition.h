/// What follows `if:`, as in `retval<0&&arg1~"conf$"`: its parser, and its translation into the
/// tests of calls/testing.h for one function.
#pragma once

#include "base/buffer.h"
#include "calls/testing.h"
#include "trace/path.h"
#include "trace/pattern.h"

struct signature;

enum { CONDITION_MOST_TESTS = 16 };

enum operand_kind { OPERAND_INTEGER, OPERAND_FLOAT, OPERAND_NAME, OPERAND_TEXT };

/// How a path has fared with the functions that it was tried on. A zeroed one has met none.
struct path_fate {
	bool has_served;
	char *problem; ///< The first reason why it could not. May be NULL.
};

/// Takes over `error`, which is NULL for a success.
void path_fate_note(struct path_fate *fate, struct error *error);

/// The reason why it has served no function, or NULL.
static inline const char *path_fate_problem(const struct path_fate *fate)
{
	return fate->has_served ? NULL : fate->problem;
}

/// One comparison.
struct condition_test {
	struct path path;
	struct path_fate fate;
	enum comparison comparison;
	enum operand_kind kind;
	bool is_negative;
	uint64_t number; ///< In two's complement.
	double real;	 ///< For either kind of number.
	char *text;	 ///< The operand, of `length` bytes if it is a text. NULL for a path alone.
	size_t length;
	bool is_character; ///< It is one byte in single quotes, and may stand for a number.
	struct automaton *automaton;
	unsigned if_true, if_false; ///< The index of a later test, TEST_HOLDS or TEST_FAILS.
};

/// A zeroed one is no condition.
struct condition {
	VEC(struct condition_test) tests;
	bool is_late; ///< It tests a result or the time.
	bool tests_time;
};

/// Reads a condition and moves past it. `out` must be zeroed, and needs condition_deinit() even
/// after a failure.
MUST_USE struct error *condition_parse(struct reading_place *place, enum match_style style,
				       struct condition *out);
void condition_deinit(struct condition *condition);

/// Appends the tests for calls with this signature, which may be NULL. One whose value they do not
/// have fails, and its fate says why. `functions` is their pattern, for such messages.
void condition_compile(struct condition *condition, const char *functions,
		       const struct signature *signature, struct buffer *out);
