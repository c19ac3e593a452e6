/// The function that the user has opened in `top`. It is recorded with its values, and so are the
/// functions that it calls and that call it directly, until another is opened. The budget still
/// holds, and mutes these last.
#pragma once

#include "source/engine.h"

struct raised_function {
	struct function *function;
	uint8_t level; ///< What --summary wished for it before.
};

/// A zeroed one has nothing open.
struct attention {
	VEC(struct raised_function) raised;
};

/// `id` is the function's in the trace, or 0 for none.
void attention_turn_to(struct attention *attention, struct engine *engine, uint32_t id);
