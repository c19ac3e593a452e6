/// The files of a recording, and which of their functions the user has chosen.
#pragma once

#include "probe/selection.h"
#include "probe/unit.h"

struct catalog {
	const struct selection *selection;
	struct filter filter;
	struct pattern_set *only, *only_in_module, *except;
	struct warner warner;
	const struct arch *arch;
	struct decoder *decoder;
	VEC(struct unit *) units;
};

/// Fails on a bad pattern. `selection` must outlive the catalog.
MUST_USE struct error *catalog_init(struct catalog *catalog, const struct selection *selection,
				    struct warner warner);
void catalog_deinit(struct catalog *catalog);
#define catalog_cleanup catalog_deinit

struct unit_source {
	int fd;		  ///< Stays the caller's.
	const char *path; ///< As the target sees it.
	const char *root; ///< The target's "/", or NULL.
	bool is_program;
};

/// The unit for a file, read and judged on first use. The catalog owns it.
MUST_USE struct error *catalog_open(struct catalog *catalog, const struct unit_source *source,
				    struct unit **out);

/// The function that starts at `address`, where something is known to call. If it is new, it is
/// judged like the rest. NULL if that cannot be a function's start.
struct function *catalog_called(struct catalog *catalog, struct unit *unit, uint64_t address);

/// Whether a function that is not yet found could change what the filter shows.
bool catalog_awaits_unnamed(const struct catalog *catalog);

/// The name that the user sees. The caller frees it.
char *catalog_shown_name(const struct catalog *catalog, const struct function *function);

/// Calls `visit` for each function and import that could be traced, selected or not.
void catalog_each_candidate(const struct unit *unit,
			    void (*visit)(void *context, struct function *function), void *context);

/// Warns of each pattern and --lib that has matched nothing.
void catalog_warn_unmatched(struct catalog *catalog);
