/// Turns the places of a call's values into capture plans, for any architecture.
#pragma once

#include "values/reading.h"

struct plan_options {
	const struct convention *convention;
	uint32_t string_size;
	uint64_t bias; ///< Of the function's file, for addresses that DWARF gives as constants.
};

/// How the values on each side of a call are read, by their index there.
struct readings {
	reading sides[2][SIGNATURE_MAX_PARAMETERS];
	uint32_t compared[2]; ///< As in struct capture_plan.
};

void readings_deinit(struct readings *readings);
#define readings_cleanup readings_deinit

/// On i386 a float or a double comes back in an x87 register, and is captured as it is there. This
/// must come before anything reads the result.
void plans_widen_result(struct signature *signature, const struct convention *convention,
			struct placement *result);

/// Notes in `signature` the bytes that `placement` lacks, and lays it out. Each plan is NULL if
/// there is nothing to capture, and is the caller's to free().
void plans_build(struct signature *signature, const struct call_placement *placement,
		 struct readings *readings, const struct plan_options *options,
		 struct capture_plan **entry, struct capture_plan **exit);
