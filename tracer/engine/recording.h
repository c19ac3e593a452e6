/// What the trace holds of a function besides its name: its types, its source line, and the plans
/// that capture its values. Worked out when it first runs.
#pragma once

#include "engine/gather.h"
#include "probe/probes.h"
#include "trace/writer.h"

struct recipe;

struct placed_plan {
	uint64_t site;
	const struct capture_plan *plan;
};

/// Plans with the same bytes have the same address. Each is NULL if there is nothing to capture.
struct recording {
	struct gather arguments, result; ///< Those of `entry` and `exit`.
	struct signature *signature;
	const struct capture_plan *entry, *exit;
	const struct capture_plan *at_call; ///< `entry`, for a probe on the call itself.
	VEC(struct placed_plan) placed;	    ///< Stands in for an `entry` that may hold addresses.
};

struct recordings {
	VEC(struct recording *) all;
	struct map plans; ///< By a hash of their bytes.
};

/// Sets `function->recording` if it has values, and tells the trace. It must have its id.
void recordings_describe(struct recordings *recordings, const struct probes *probes,
			 struct writer *writer, struct function *function);

/// The same for a `recipe` that was made elsewhere, which it takes.
void recordings_adopt(struct recordings *recordings, struct writer *writer,
		      struct function *function, struct recipe *recipe);

/// The plan for the arguments of `function`, which has a recording, when it is entered at `site`.
const struct capture_plan *recordings_entry_plan(struct recordings *recordings,
						 const struct probes *probes,
						 const struct function *function,
						 const struct site *site);
