/// The functions that have run: their ids in the trace, their types, and the plans and rules that
/// the recorder needs for them.
#pragma once

#include "patch/probes.h"
#include "trace/write/writer.h"

/// One for a recording. Set `writer`, and zero the rest.
struct callees {
	struct writer *writer;
	VEC(struct function *) functions; ///< By id. NULL for the kernel's events.
	struct map plans;		  ///< From a plan with no number to the same with one.
	struct map sites;		  ///< See source/call_sites.c.
};

/// NULL unless `id`, which may have come from the target, is a function's.
static inline struct function *callees_find(const struct callees *callees, uint32_t id)
{
	return id < callees->functions.count ? callees->functions.items[id] : NULL;
}

/// The trace's id for `objfile`.
uint32_t callees_module_id(struct callees *callees, struct objfile *objfile);

/// Takes note of the newest id.
void callees_set(struct callees *callees, uint32_t id, struct function *function);

/// Gives `function` its id, once, and tells the trace of it. False if no packet can name it.
bool callees_introduce(struct callees *callees, const struct probes *probes,
		       struct function *function);

/// The id of a function that stands for all the unnamed insides of a library.
uint32_t callees_library_row(struct callees *callees, struct objfile *objfile);

/// Tells the trace that some of an introduced function's calls have no frames.
void callees_mark_partial(struct callees *callees, struct function *function);

// The function must have been introduced. Each of these may return NULL.

const struct signature *callees_signature(const struct function *function);
const struct call_rules *callees_rules(const struct function *function);
const struct capture_plan *callees_result_plan(const struct function *function);

/// For the call or the event that `action` makes at `site`.
const struct step_details *callees_call_details(struct callees *callees,
						const struct probes *probes,
						const struct site *site,
						const struct action *action);

/// For a call that an interpreter makes.
const struct step_details *callees_entry_details(const struct probes *probes,
						 const struct function *function);

/// For a frame that is running already, or is resumed.
const struct step_details *callees_frame_details(const struct function *function);

/// The details of a return address, with `plan` among them unless there are too many.
const struct step_details *callees_add_result(const struct probes *probes,
					      const struct step_details *details,
					      const struct capture_plan *plan);

/// Under `values_on_demand`, gives a function that has been introduced its values, if `probes` has
/// its file. Its sites must then be prepared again.
void callees_want_values(struct callees *callees, const struct probes *probes,
			 struct function *function);
