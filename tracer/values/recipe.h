/// Decides which values of a function are captured, and how. This is the recorder's way in:
///
/// 1. value_rules_new() once, from the command line.
/// 2. recipe_for() when a function is first traced. Store `signature` in the trace with
///    signature_encode().
/// 3. capture_run() with `entry` at each call and with `exit` at each return. Its bytes are the
///    event's `struct values`; values_each_pointer() lists the addresses worth naming.
#pragma once

#include "symbols/usdt.h"
#include "trace/pattern.h"
#include "values/interpreted.h"
#include "values/reading.h"

enum { DEFAULT_STRING_SIZE = 96, MAX_STRING_SIZE = 4000 };

struct value_options {
	bool automatic;		      ///< -a
	const char *const *arguments; ///< -A specifications, ending in NULL. May be NULL.
	const char *const *results;   ///< -R
	enum match_style match;
	uint32_t string_size; ///< --string-size, or 0 for the default.
	bool deref;
	/// How many at the end of `arguments` and of `results` are meant for any program, so that a
	/// regex or a glob among them need not match.
	size_t optional[2];
};

struct value_rules;

/// A bad specification gives an error that points at the place. The options are copied.
MUST_USE struct error *value_rules_new(const struct value_options *options,
				       const struct convention *convention,
				       struct value_rules **out);

/// The same error, before the target is known: only if the options suit no machine.
MUST_USE struct error *value_options_check(const struct value_options *options);

void value_rules_free(struct value_rules *rules);
DEFINE_SCOPED(value_rules, value_rules_free)

/// Whether any function could have values.
bool value_rules_are_active(const struct value_rules *rules);

/// Shows the rules a function that may be traced, as filter_learn() does. Call it for all in sight
/// before recipe_for(), so that a pattern is not blamed for a function that never ran.
void value_rules_learn(struct value_rules *rules, const struct function_name *name);

/// Whether -A or -R names the function.
bool value_rules_match(struct value_rules *rules, const struct function_name *name);

/// Whether any item needs the program's types or variables.
bool value_rules_have_paths(const struct value_rules *rules);

/// Whether such an item is for this function, and has yet to serve any.
bool value_rules_are_in_doubt(struct value_rules *rules, const struct function_name *name);

/// Names an item that recipe_for() has tried and that has served no function, and says why.
MUST_USE struct error *value_rules_check(const struct value_rules *rules);

/// Warns of those, of each pattern that has matched nothing, and of each `-A f` that found no
/// types.
void value_rules_warn(const struct value_rules *rules, absence_explainer explain, void *context,
		      const struct warner *warner);

struct recipe_subject {
	struct function_name name;
	bool is_library_call; ///< `name.symbol` is an import's name.

	/// The function's code. For a library call, give the callee's if it is known, else NULL.
	struct image *image;
	const struct symbol *symbol;
	uint64_t bias; ///< Where `image` is loaded. Few plans depend on it.
	const struct interpreted_function
		*interpreted; ///< In place of those, if an interpreter runs it.

	struct condition_test *const *tests; ///< Those whose values the filter needs.
	size_t test_count;
	const struct loaded_file *files; ///< The process's, with the program first.
	size_t file_count;

	const struct convention *convention; ///< The process's, if it is not that of the rules.
};

struct recipe {
	struct signature *signature;
	struct capture_plan *entry, *exit; ///< Each is NULL if there is nothing to capture.
};

/// NULL if the function has no values to show. The caller owns the result.
struct recipe *recipe_for(struct value_rules *rules, const struct recipe_subject *subject);

/// The same for a probe, with or without -a. `entry` is run at the probe's address.
struct recipe *recipe_for_usdt(struct value_rules *rules, const struct recipe_subject *subject,
			       const struct usdt_probe *probe);

void recipe_free(struct recipe *recipe);
DEFINE_SCOPED(recipe, recipe_free)
