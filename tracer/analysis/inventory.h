/// The files of a recording, and which of their functions the user has chosen.
#pragma once

#include "analysis/aliases.h"
#include "analysis/selection.h"
#include "base/interned.h"

struct arch_decoder {
	const struct arch *arch;
	struct decoder *decoder;
};

struct inventory {
	struct interned interned; ///< Lists of actions, and what they refer to.
	uint64_t level_changes;	  ///< Counts the changes of any function's level.
	const struct selection *selection;
	struct filter filter;
	struct pattern_set *only, *only_in_module, *except;
	struct pattern_set *named;  ///< The -P patterns other than ".".
	struct value_rules *values; ///< NULL if no values are wanted.
	struct warner warner;
	struct warner notices;	     ///< For what -q leaves out.
	struct downloads *downloads; ///< As in struct image_options.
	VEC(struct arch_decoder) decoders;
	VEC(struct objfile *) objfiles;
};

/// Fails on a bad pattern. `selection` must outlive the inventory.
MUST_USE struct error *inventory_init(struct inventory *inventory,
				      const struct selection *selection, struct warner warner);
void inventory_deinit(struct inventory *inventory);
#define inventory_cleanup inventory_deinit

/// The inventory owns it. NULL if capstone was built without `arch`.
struct decoder *inventory_decoder(struct inventory *inventory, const struct arch *arch);

struct objfile_source {
	int fd;		   ///< Stays the caller's.
	const char *path;  ///< As the target sees it.
	const char *root;  ///< The target's "/", or NULL.
	bool was_executed; ///< By the kernel.
};

/// The object file for a file, read and judged on first use. The inventory owns it.
MUST_USE struct error *inventory_open(struct inventory *inventory,
				      const struct objfile_source *source, struct objfile **out);

/// The function that starts at `address`, where something is known to call. If it is new, it is
/// judged like the rest. NULL if that cannot be a function's start.
struct function *inventory_called(struct inventory *inventory, struct objfile *objfile,
				  uint64_t address);

/// The function of an interpreter that has this `description`, which this takes over. If it is new,
/// it is judged like the rest.
struct function *inventory_add_interpreted(struct inventory *inventory, struct objfile *interpreter,
					   struct interpreted_function *description);

/// Whether more functions will be found as an interpreter runs them.
bool inventory_has_interpreter(const struct inventory *inventory);

/// Whether a function that is not yet found could change what the filter shows.
bool inventory_awaits_unnamed(const struct inventory *inventory);

/// The name that the user sees. The caller frees it.
char *inventory_shown_name(const struct inventory *inventory, const struct function *function);

/// A function as patterns see it.
struct naming {
	struct function_name name;
	alias_list aliases;
};

struct naming inventory_naming(const struct inventory *inventory, const struct function *function);
void naming_cleanup(struct naming *naming);

/// Calls `visit` for each function and import that could be traced, selected or not.
void inventory_each_candidate(const struct objfile *objfile,
			      void (*visit)(void *context, struct function *function),
			      void *context);

/// Warns of each pattern and --lib that has matched nothing.
void inventory_warn_unmatched(struct inventory *inventory);

/// After a recording with no calls, names the functions asked for whose callers have inlined them.
void inventory_warn_uncalled(struct inventory *inventory);

/// Whether the file's functions are chosen, but for those that an option leaves out.
bool inventory_takes_all(const struct inventory *inventory, const struct objfile *objfile);
