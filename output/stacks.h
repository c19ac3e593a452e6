/// `stack`: the threads of a survey, with those that are alike in groups, and their deadlocks.
#pragma once

#include "output/sink.h"
#include "trace/stack_survey.h"

struct stacks_options {
	bool is_json;
	bool no_merge; ///< Each thread stands alone.
};

void stacks_print(const struct stack_survey *survey, const struct stacks_options *options,
		  struct sink *sink);
