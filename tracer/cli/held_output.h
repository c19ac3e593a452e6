/// Keeps a launched program off the terminal while that is `top`'s. It reads nothing there, and
/// what it would have printed there is shown afterwards.
#pragma once

#include "base/error.h"

/// A zeroed one holds nothing.
struct held_output {
	char *path;
	int saved[3];
};

/// Between these two, a child that is forked gets the other descriptors.
MUST_USE struct error *held_output_begin(struct held_output *held);
void held_output_forked(struct held_output *held);

/// Prints it, or says where it goes if the program runs on.
void held_output_end(struct held_output *held, bool has_ended);
