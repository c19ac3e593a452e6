/// The one owner of probe state. Others state what they want: an action at an address, or a level
/// for a function. This turns that into bytes in the target, and can turn them back.
#pragma once

#include "patch/probes.h"

/// Gives the site `action`, in place of any of its kind, and a probe. `address` must be the start
/// of an instruction in a module. Returns NULL if it can have no probe.
const struct site *site_add(struct probes *probes, uint64_t address, struct action action);

/// The same, but the site is left as it was unless its probe can be a jump.
bool site_add_as_jump(struct probes *probes, uint64_t address, struct action action);

/// The same with no probe yet, for sites_arm_new(). NULL if there are too many sites.
const struct site *site_gather(struct probes *probes, uint64_t address, struct action action);

/// Plants the breakpoints of sites that have actions but no probe, a page at a time.
void sites_arm_new(struct probes *probes, const uint32_t *ids, size_t count);

void site_remove(struct probes *probes, const struct site *site, uint32_t kinds);

/// Its actions have all that they need, so its hits no longer stop under --fast.
void site_set_prepared(struct probes *probes, const struct site *site);

/// Lets the planner turn its breakpoint into a jump, if that is due.
void site_promote(struct probes *probes, const struct site *site);

/// Whether its probe is in, and is no jump. Accepts NULL.
bool site_is_breakpoint(const struct probes *probes, const struct site *site);

/// States a wish. No probe changes before site_follow_levels() or sites_follow_levels().
void function_wish(struct inventory *inventory, struct function *function, enum wish_reason reason,
		   enum level level);

/// Makes one site, or all, do what their functions' levels say. Threads may be running.
void site_follow_levels(struct probes *probes, const struct site *site);
void sites_follow_levels(struct probes *probes);

/// Takes a breakpoint or a patch out until sites_restore_disarmed().
void site_disarm(struct probes *probes, const struct site *site);
void sites_restore_disarmed(struct probes *probes);

/// Plants again the breakpoints and patches in `page`, whose writes the journal knows to be lost.
void sites_put_back(struct probes *probes, struct range page);

/// Removes the site's probe for good, and records why against its functions.
void site_decline(struct probes *probes, const struct site *site, enum decline why);

/// Makes sure that a thread can get past the site, or declines it. Without an arena there is no
/// slot, and the thread is stepped through slot_in_slack() instead.
bool site_make_passable(struct probes *probes, const struct site *site);

/// Counts a hit, at which a frame did or did not return.
void site_count_hit(const struct site *site, bool has_returned);
void sites_reset_hits(struct probes *probes);

/// Restores all the program's code for good. No thread of it may be running.
void sites_undo(const struct probes *probes);

/// Forgets the sites in code that has been unmapped.
void sites_forget(struct probes *probes, struct range range);
