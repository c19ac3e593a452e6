/// The values of a function that an interpreter runs. Each is an object in a slot of its frame.
#pragma once

#include "base/base.h"

/// The rest are shown as `...`, which leaves room for the values that conditions compare.
enum { INTERPRETED_MOST_PARAMETERS = 24 };

struct interpreted_function {
	char *name, *file;
	uint32_t line;
	uint32_t parameter_count; ///< There may be more than have names here.
	char *parameters[INTERPRETED_MOST_PARAMETERS];
	uint32_t cells; ///< A bit for each whose slot holds a cell, which holds the value.
};

void interpreted_function_free(struct interpreted_function *function);
DEFINE_SCOPED(interpreted_function, interpreted_function_free)
