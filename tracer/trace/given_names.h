/// --names: what the user calls functions that have no symbols.
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct given_name {
	uint64_t address;
	char *module; ///< A part of a file's name, or NULL for the program.
	char *name;
	bool is_used;
};

/// A zeroed one is empty.
typedef VEC(struct given_name) given_names;

/// Adds the lines of `text`, each `sub_HEX[@MODULE] NAME`. `source` names it in errors.
MUST_USE struct error *given_names_add(given_names *names, const char *source, const char *text);
void given_names_deinit(given_names *names);

/// NULL if the function has none. `names` may be NULL.
const char *given_name_at(const given_names *names, const char *module, bool is_program,
			  uint64_t address);

/// Warns if there are names, and given_name_at() has given none of them.
void given_names_warn(const given_names *names, const struct warner *warner);
