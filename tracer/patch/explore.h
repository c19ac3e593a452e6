/// Finds further sites as the program runs: return sites, landing places, exits, calls through the
/// GOT, and functions that no table lists.
#pragma once

#include "patch/probes.h"

/// Does what a site's new actions need before their first event.
void explore_prepare(struct probes *probes, const struct site *site);

/// How a call of `function` that returns to `address` will be seen to end. Plants nothing.
enum return_kind explore_return_kind(struct probes *probes, const struct function *function,
				     uint64_t address);

/// The same, and plants the probes that it takes. `action` is the DO_RETURN for `address`.
enum return_kind explore_watch_return(struct probes *probes, struct function *function,
				      uint64_t address, struct action action);

/// The same for a call that has yet to be made, and may never be. So the probe is planted only if
/// it can be a jump. `caller` holds `address`, in a module with this bias.
bool explore_expect_return(struct probes *probes, const struct function *caller, uint64_t bias,
			   uint64_t address, struct action action);

/// Plants a probe where an exception or longjmp will arrive.
void explore_landing(struct probes *probes, uint64_t address);

/// Something is about to call `address`.
void explore_call(struct probes *probes, uint64_t address);

/// Code is known to run at `address`. If `climb`, we have not seen its caller, and learn that when
/// it returns.
void explore_code(struct probes *probes, uint64_t address, bool climb);

/// Under --fast, makes a thread stop at `address` if `function` has gauges.
void explore_stop_for_gauges(struct probes *probes, struct function *function, uint64_t address);
