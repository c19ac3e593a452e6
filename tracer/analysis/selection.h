/// The options that choose which functions get probes.
#pragma once

#include "symbols/demangle.h"
#include "trace/filter.h"
#include "trace/given_names.h"

/// Lists end in NULL, and NULL itself is an empty list.
struct selection {
	const char *const *libraries; ///< --lib
	const char *const *only;      ///< -P
	const char *const *except;    ///< -U
	const char *const *with_syms; ///< --with-syms
	const char *const *probes;    ///< -E: PROVIDER:NAME patterns.
	const given_names *names;     ///< --names. May be NULL.
	bool locks;		      ///< --locks
	bool python, no_python;
	bool no_libcall;
	bool nest_libcall;
	enum demangle_style demangle; ///< The form of the names that patterns see.
	struct filter_options filter; ///< Its `match` serves -P and -U too.

	bool auto_args;			   ///< -a
	const char *const *argument_specs; ///< -A, as given.
	const char *const *return_specs;   ///< -R
	size_t script_specs[2]; ///< How many at the end of each of those a script has asked for.
	bool values_on_demand;	///< As -a, for the functions that are opened in `top`.
	bool deref;
	bool call_sites;      ///< --callsite
	bool source_lines;    ///< --srcline
	uint32_t string_size; ///< --string-size
};
