/// Which frames a hit in CPython's interpreter opens and closes.
#pragma once

#include "calls/python.h"
#include "calls/recorder.h"

/// Takes a STEP_INTERPRET.
void python_take_step(struct recorder *recorder, const struct probe_step *step, uint64_t sp);
