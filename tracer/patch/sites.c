#include "patch/sites.h"

#include "calls/packet.h"
#include "patch/arena.h"
#include "patch/patch.h"
#include "patch/permit.h"
#include "patch/planner.h"
#include "patch/slot.h"

/// Every other file sees sites as constant.
static struct site *own(const struct site *site)
{
	return (struct site *)site;
}

/// The site at `address`, made now with no actions if there is none. NULL if there are too many.
static struct site *site_get(struct probes *probes, uint64_t address)
{
	struct site *site = own(site_at(probes, address));
	if (site || (!probes->free_sites.count && probes->site_count == PACKET_ID_LIMIT))
		return site;
	uint32_t id = probes->free_sites.count
			      ? probes->free_sites.items[--probes->free_sites.count]
			      : probes->site_count++;
	if (id / SITES_PER_BLOCK == probes->site_blocks.count)
		VEC_PUSH(&probes->site_blocks, mem_zeroed(SITES_PER_BLOCK, sizeof(struct site)));
	site = own(site_by_id(probes, id));
	*site = (struct site){ .address = address, .id = id };
	map_put(&probes->sites, address, id + 1);
	return site;
}

/// Gives the site a list, and works out which of it is in force. Returns whether any of that is
/// new.
static bool set_actions(struct site *site, const struct action *actions)
{
	struct site before = *site;
	site->actions = actions;
	site->kinds = site->counted = 0;
	for (const struct action *action = actions; action; action = action->next) {
		enum level level = action->function && action->kind != DO_EXPLORE
					   ? action->function->level
					   : LEVEL_RECORDED;
		site->kinds |= (uint32_t)(level != LEVEL_OFF) << action->kind;
		site->counted |= (uint32_t)(level == LEVEL_COUNTED) << action->kind;
	}
	uint32_t gained = site->kinds & ~before.kinds;
	site->unprepared =
		site->kinds && (site->unprepared ||
				(gained & (DOES_CALL_OR_EVENT | DOES(INTERPRET) | DOES(EXPLORE))));
	site->misses = gained ? 0 : site->misses;
	return actions != before.actions || site->kinds != before.kinds ||
	       site->counted != before.counted;
}

bool site_is_breakpoint(const struct probes *probes, const struct site *site)
{
	return site && site->armed && !patch_covering(probes, site->address);
}

static void unplant(struct probes *probes, struct site *site)
{
	if (site_is_breakpoint(probes, site))
		site->armed = !probes_restore(probes, site->address,
					      arch_trap(probes->arch, site->address).size);
}

void site_decline(struct probes *probes, const struct site *site, enum decline why)
{
	for (const struct action *action = site->actions; action; action = action->next) {
		if (DOES_CALL_OR_EVENT >> action->kind & 1)
			action->function->declined = why;
	}
	set_actions(own(site), NULL);
	own(site)->declined = true;
	unplant(probes, own(site));
}

static void decline_unplanted(struct probes *probes, struct site *site)
{
	bool movable =
		permit_moving(probes, site->address, arch_trap(probes->arch, site->address).size);
	site->armed = false;
	site_decline(probes, site, movable ? DECLINE_UNWRITABLE : DECLINE_RESTARTABLE);
}

static enum orphan_rank rank_of(const struct site *site)
{
	const struct action *hook = site ? site_action(site, DOES(HOOK)) : NULL;
	return hook ? hook->argument : RANK_PLAIN;
}

/// Tells the orphan handler of breakpoints that are about to be planted.
static void announce(struct probes *probes, const uint64_t *addresses, size_t count, size_t size)
{
	SCOPED(vec) VEC(struct orphan_entry) entries = { 0 };
	for (size_t i = 0; i < count && probes->orphans.state; i++) {
		const struct module *module = probes_module_at(probes, addresses[i]);
		size_t left = 0;
		const uint8_t *bytes = module ? image_bytes(module->objfile->image,
							    addresses[i] - module->bias, &left)
					      : NULL;
		uint64_t mode = size != probes->arch->trap_size;
		if (bytes && left >= size)
			VEC_PUSH(&entries,
				 orphan_entry(probes, ORPHAN_BREAKPOINT, addresses[i],
					      rank_of(site_at(probes, addresses[i] + mode)), bytes,
					      size));
	}
	orphans_note(probes, entries.items, entries.count);
}

static void arm(struct probes *probes, struct site *site)
{
	const struct arch *arch = probes->arch;
	uint64_t address = arch_bytes_at(arch, site->address);
	struct machine_code trap = arch_trap(arch, site->address);
	announce(probes, &address, 1, trap.size);
	journal_plant(&probes->journal, &address, 1, trap.bytes, trap.size);
	site->armed = address;
	if (!site->armed)
		decline_unplanted(probes, site);
}

/// Makes the target's bytes do what the site's actions say. `has_changed` says that a trampoline
/// would now be out of date.
static void settle(struct probes *probes, struct site *site, bool has_changed)
{
	ASSERT(!site->declined || !site->kinds);
	struct patch *patch = patch_covering(probes, site->address);
	if (patch && has_changed) {
		site->armed = true;
		patch_refresh(probes, patch);
	} else if (!patch && !site->kinds) {
		unplant(probes, site);
	} else if (!patch && !site->armed) {
		arm(probes, site);
	}
}

/// Learns what a site in the middle of a function must know of its instruction. False if no probe
/// is safe there.
static bool inspect(const struct probes *probes, struct site *site, struct action *action)
{
	struct insn insn;
	if (slot_is_in_atomic_sequence(probes, site->address))
		return false;
	if (!probes->arch->is_skipped || !probes_decode(probes, site->address, &insn))
		return true;
	action->operand = action->kind == DO_EXIT ? insn.pops : action->operand;
	site->conditional = insn.conditional;
	// A trap in an IT block may be skipped, and the rest of a longer instruction would then
	// run.
	return !insn.guard || insn.size == arch_trap(probes->arch, site->address).size ||
	       patch_covering(probes, site->address);
}

static bool add_action(struct probes *probes, struct site *site, const struct action *action)
{
	return set_actions(
		site, actions_change(probes->inventory, site->actions, 1u << action->kind, action));
}

const struct site *site_gather(struct probes *probes, uint64_t address, struct action action)
{
	struct site *site = site_get(probes, address);
	if (site && !site->declined)
		add_action(probes, site, &action);
	return site;
}

const struct site *site_add(struct probes *probes, uint64_t address, struct action action)
{
	const struct patch *patch = patch_covering(probes, address);
	struct site *site =
		patch && patch_index(patch, address) < 0 ? NULL : site_get(probes, address);
	if (!site || site->declined)
		return NULL;
	bool is_safe = !probes->arch->link_register ||
		       (site_has(site, 1u << action.kind) && action.kind != DO_EXIT) ||
		       inspect(probes, site, &action);
	bool has_changed = add_action(probes, site, &action);
	if (is_safe)
		settle(probes, site, has_changed);
	else
		site_decline(probes, site, DECLINE_UNMOVABLE);
	return site->armed ? site : NULL;
}

bool site_add_as_jump(struct probes *probes, uint64_t address, struct action action)
{
	struct site *site = patch_covering(probes, address) ? NULL : site_get(probes, address);
	if (!site || site->actions || site->declined || site->planned ||
	    (probes->arch->link_register && !inspect(probes, site, &action)))
		return false;
	// The planner looks only at armed sites, and its patch needs no breakpoint to be there
	// first.
	add_action(probes, site, &action);
	site->armed = true;
	planner_promote(probes, site);
	const struct patch *patch = patch_covering(probes, address);
	site->armed = site->planned = patch;
	if (!patch)
		set_actions(site, NULL);
	return patch && !patch->disarmed;
}

void site_remove(struct probes *probes, const struct site *site, uint32_t kinds)
{
	if (set_actions(own(site), actions_change(probes->inventory, site->actions, kinds, NULL)))
		settle(probes, own(site), true);
}

void site_set_prepared(struct probes *probes, const struct site *site)
{
	own(site)->unprepared = false;
	settle(probes, own(site), true);
}

void site_promote(struct probes *probes, const struct site *site)
{
	own(site)->planned = planner_promote(probes, site);
}

void function_wish(struct inventory *inventory, struct function *function, enum wish_reason reason,
		   enum level level)
{
	uint8_t before = function->level;
	function->wishes[reason] = (uint8_t)level;
	function->level = LEVEL_RECORDED;
	for (size_t i = 0; i < WISH_REASONS; i++)
		function->level = MAX(function->level, function->wishes[i]);
	inventory->level_changes += function->level != before;
}

void site_follow_levels(struct probes *probes, const struct site *site)
{
	if (probes->level_changes != probes->inventory->level_changes &&
	    set_actions(own(site), site->actions))
		settle(probes, own(site), true);
}

void sites_follow_levels(struct probes *probes)
{
	if (probes->level_changes == probes->inventory->level_changes)
		return;
	bool opens = batch_open(&probes->journal.batch, false);
	for (uint32_t id = 0; id < probes->site_count; id++) {
		site_follow_levels(probes, site_by_id(probes, id));
		// A return address may have lost its last caller.
		own(site_by_id(probes, id))->misses = 0;
	}
	if (opens)
		batch_close(&probes->journal.batch, &probes->memory);
	probes->level_changes = probes->inventory->level_changes;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void arm_in_mode(struct probes *probes, const uint32_t *ids, size_t count, unsigned mode)
{
	struct machine_code trap = arch_trap(probes->arch, mode);
	SCOPED(vec) VEC(uint64_t) addresses = { 0 }, later = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct site *site = own(site_by_id(probes, ids[i]));
		if ((site->address & probes->arch->mode_bit) != mode)
			continue;
		if (!site->armed && site->kinds)
			VEC_PUSH(&addresses, site->address - mode);
		else if (!site->armed && site->actions)
			VEC_PUSH(&later, site->address - mode);
		site->armed |= !!site->kinds;
	}
	// The table can grow only while a thread is stopped, and their turn may come when none is.
	announce(probes, later.items, later.count, trap.size);
	VEC_SORT(&addresses, compare_addresses);
	SCOPED(heap)
	uint64_t *planted = mem_copy(addresses.items, addresses.count * sizeof(uint64_t));
	announce(probes, planted, addresses.count, trap.size);
	journal_plant(&probes->journal, planted, addresses.count, trap.bytes, trap.size);
	for (size_t i = 0; i < addresses.count; i++) {
		if (!planted[i])
			decline_unplanted(probes, own(site_at(probes, addresses.items[i] + mode)));
	}
}

void sites_arm_new(struct probes *probes, const uint32_t *ids, size_t count)
{
	for (enum orphan_rank rank = RANK_COUNT - 1; rank && probes->orphans.state; rank--) {
		for (size_t i = 0; i < count; i++) {
			if (rank_of(site_by_id(probes, ids[i])) == rank)
				settle(probes, own(site_by_id(probes, ids[i])), false);
		}
	}
	for (unsigned mode = 0; mode <= probes->arch->mode_bit; mode++)
		arm_in_mode(probes, ids, count, mode);
}

/// The bytes that the site's probe needs. A patch may have an island anywhere in its page.
static struct range probe_range(const struct probes *probes, const struct site *site)
{
	uint64_t start = arch_bytes_at(probes->arch, site->address);
	uint64_t page = align_down(start, JOURNAL_PAGE_SIZE);
	return patch_covering(probes, site->address)
		       ? (struct range){ page, page + JOURNAL_PAGE_SIZE }
		       : (struct range){ start,
					 start + arch_trap(probes->arch, site->address).size };
}

void sites_undo(const struct probes *probes)
{
	SCOPED(vec) VEC(struct range) last = { 0 };
	for (enum orphan_rank rank = RANK_ACTION; rank < RANK_COUNT && probes->orphans.state;
	     rank++) {
		for (uint32_t id = probes->site_count; id--;) {
			if (rank_of(site_by_id(probes, id)) == rank)
				VEC_PUSH(&last, probe_range(probes, site_by_id(probes, id)));
		}
	}
	journal_undo_in_order(&probes->journal, last.items, last.count);
}

void site_disarm(struct probes *probes, const struct site *site)
{
	struct patch *patch = patch_covering(probes, site->address);
	if (patch ? !patch_disarm(probes, patch) : !site->armed)
		return;
	unplant(probes, own(site));
	VEC_PUSH(&probes->disarmed, site->id);
}

void sites_restore_disarmed(struct probes *probes)
{
	VEC_EACH(id, &probes->disarmed) {
		struct patch *patch = patch_covering(probes, site_by_id(probes, *id)->address);
		if (patch)
			patch_restore(probes, patch);
	}
	sites_arm_new(probes, probes->disarmed.items, probes->disarmed.count);
	probes->disarmed.count = 0;
}

void sites_put_back(struct probes *probes, struct range page)
{
	patches_put_back(probes, page);
	for (uint64_t address = page.start; address < page.end; address++) {
		struct site *site = own(site_at(probes, address));
		if (!site_is_breakpoint(probes, site) ||
		    journal_is_replaced(&probes->journal, arch_bytes_at(probes->arch, address),
					arch_trap(probes->arch, address).size))
			continue;
		site->armed = false;
		if (site->kinds)
			arm(probes, site);
	}
}

bool site_make_passable(struct probes *probes, const struct site *site)
{
	if (site->size || site->declined || patch_covering(probes, site->address))
		return !site->declined;
	struct arena *arena = arena_for_slot(probes, probes_module_at(probes, site->address));
	struct insn insn = { 0 };
	struct code code;
	enum decline why = arena ? slot_generate(probes, site->address, arena->next, &insn, &code)
				 : slot_in_slack(probes, site->address, &insn, &code);
	if (!why && arena && !arena_commit(probes, arena, &code))
		why = DECLINE_NO_ROOM;
	if (why) {
		site_decline(probes, site, why);
		return false;
	}
	own(site)->size = insn.size;
	own(site)->slot = arena ? code.address : 0;
	return true;
}

void site_count_hit(const struct site *site, bool has_returned)
{
	own(site)->hits++;
	own(site)->misses = has_returned ? 0 : (uint8_t)(site->misses + 1);
}

void sites_reset_hits(struct probes *probes)
{
	for (uint32_t id = 0; id < probes->site_count; id++)
		own(site_by_id(probes, id))->hits = 0;
}

void sites_forget(struct probes *probes, struct range range)
{
	for (uint32_t id = 0; id < probes->site_count; id++) {
		struct site *site = own(site_by_id(probes, id));
		if (!range_has(range, site->address))
			continue;
		map_remove(&probes->sites, site->address);
		*site = (struct site){ .id = id };
		VEC_PUSH(&probes->free_sites, id);
	}
}
