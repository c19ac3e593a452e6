/// Finds further sites as the program runs: return sites, landing places, exits, calls through the
/// GOT, and functions that no table lists.
#pragma once

#include "probe/probes.h"

/// Does what a site's new roles need before their first event.
void explore_prepare(struct probes *probes, struct site *site);

/// How a call of `function` that returns to `address` will be seen to end. Plants nothing.
enum return_kind explore_return_kind(struct probes *probes, const struct function *function,
				     uint64_t address);

/// The same, and plants the probes that it takes. `entry` is where the function starts.
enum return_kind explore_watch_return(struct probes *probes, struct function *function,
				      uint64_t entry, uint64_t address);

/// Plants a probe where an exception or longjmp will arrive.
void explore_landing(struct probes *probes, uint64_t address);

/// Something is about to call `address`.
void explore_call(struct probes *probes, uint64_t address);

/// Code is known to run at `address`. If `climb`, we have not seen its caller, and learn that when
/// it returns.
void explore_code(struct probes *probes, uint64_t address, bool climb);

/// The call instruction that returns to `address`.
bool explore_call_before(const struct probes *probes, uint64_t address, struct insn *out);
