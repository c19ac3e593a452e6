#include "patch/patch.h"

#include "patch/arena.h"
#include "patch/permit.h"
#include "patch/spare.h"
#include "patch/stubs.h"
#include "patch/tail.h"

#include <inttypes.h>
#include <string.h>

enum { GRANULE = 32 };

struct patch *patch_covering(const struct probes *probes, uint64_t address)
{
	address = arch_bytes_at(probes->arch, address);
	uint64_t granule = address / GRANULE, marks = map_get(&probes->covered, granule);
	if (!(marks >> address % GRANULE & 1))
		return NULL;
	uint32_t starts = (uint32_t)(marks >> GRANULE) & ((UINT32_C(2) << address % GRANULE) - 1);
	while (!starts)
		starts = (uint32_t)(map_get(&probes->covered, --granule) >> GRANULE);
	uint64_t index = map_get(&probes->starts,
				 granule * GRANULE + GRANULE - 1 - (unsigned)__builtin_clz(starts));
	return &probes->patches.items[index - 1];
}

/// Marks the patch's bytes as held, or as free again.
static void toggle_covered(struct probes *probes, const struct patch *patch)
{
	uint64_t start = arch_bytes_at(probes->arch, patch->start), end = start + patch->size;
	for (uint64_t at = start, count; at < end; at += count) {
		count = MIN(end - at, GRANULE - at % GRANULE);
		uint64_t marks = map_get(&probes->covered, at / GRANULE) ^
				 (((UINT64_C(1) << count) - 1) | (uint64_t)(at == start) << GRANULE)
					 << at % GRANULE;
		if (marks)
			map_put(&probes->covered, at / GRANULE, marks);
		else
			map_remove(&probes->covered, at / GRANULE);
	}
}

int patch_index(const struct patch *patch, uint64_t address)
{
	for (int i = 0; i < patch->count; i++) {
		if (patch->start + patch->offsets[i] == address)
			return i;
	}
	return -1;
}

static uint64_t redirect_within(const struct patch *patch, uint64_t address, bool probed)
{
	int index = patch ? patch_index(patch, address) : -1;
	if (index < 0)
		return address;
	return patch->trampoline + (probed ? patch->after : patch->before)[index];
}

uint64_t patch_redirect(const struct probes *probes, uint64_t address, bool probed)
{
	return redirect_within(patch_covering(probes, address), address, probed);
}

static const struct arch_jumps *jumps_at(const struct probes *probes, uint64_t address)
{
	return module_jumps(probes_module_at(probes, address));
}

static bool is_far(const struct probes *probes, const struct patch *patch)
{
	return probes_module_at(probes, patch->start)->is_far;
}

static uint64_t bits(size_t first, size_t count)
{
	return ((UINT64_C(1) << count) - 1) << first;
}

bool patch_has_room_at(const struct probes *probes, uint64_t address)
{
	const struct patch *patch = patch_covering(probes, address);
	if (!patch || patch->disarmed)
		return false;
	uint64_t wanted = bits(address - patch->start, jumps_at(probes, address)->long_jump_size);
	// The jump's first byte does not trap, so no instruction may have started there.
	return (patch->spare & wanted) == wanted && patch_index(patch, address) < 0;
}

/// Where a trampoline can jump, with no register, to run the far patch or the detour that starts at
/// `address`. Else 0.
static uint64_t near_entrance(const struct probes *probes, const struct patch *patch,
			      uint64_t address)
{
	return patch && patch->start == address && is_far(probes, patch) ? patch->landing : 0;
}

/// A branch into the middle of a patch would trap, so it goes to the trampoline. A branch to the
/// start of one takes the jump there, which always leads to the newest trampoline.
static uint64_t branch_destination(const struct probes *probes, const struct patch *own,
				   const struct insn *insn)
{
	if (insn->kind != INSN_JUMP && insn->kind != INSN_BRANCH)
		return insn->target;
	bool inside = insn->target - own->start < own->size;
	const struct patch *patch = inside ? own : patch_covering(probes, insn->target);
	if (near_entrance(probes, patch, insn->target))
		return patch->landing;
	if (patch && patch->island && patch->start == insn->target)
		return insn->target;
	return redirect_within(patch, insn->target, false);
}

static void emit_trampoline(const struct probes *probes, struct patch *patch,
			    const struct insn *insns, const uint32_t *arguments,
			    const struct arena *arena, struct code *code)
{
	const struct arch *arch = probes->arch;
	patch->trampoline = arena->next | (patch->start & arch->mode_bit);
	spare_start_trampoline(probes, code, patch->trampoline);
	for (size_t i = 0; i < patch->count; i++) {
		const struct site *site = site_at(probes, insns[i].address);
		patch->before[i] = (uint16_t)code->size;
		code_stand_for(code, insns[i].address, false);
		size_t skip =
			site && site_can_be_skipped(site) ? arch->emit_skip(code, &insns[i]) : 0;
		if (site)
			stub_emit(probes, site, arguments[i], &insns[i], arena, code);
		if (skip)
			arch->end_skip(code, skip);
		patch->after[i] = (uint16_t)code->size;
		code_stand_for(code, insns[i].address, true);
		probes->arch->emit_moved(code, &insns[i],
					 branch_destination(probes, patch, &insns[i]));
	}
	code->failed |= !tail_emit(probes, code, &insns[patch->count - 1]);
}

/// Writes a new trampoline, and on success points `patch` at it.
static bool make_trampoline(struct probes *probes, struct patch *patch)
{
	if (!patch->count)
		return true; // Trap filler, which nothing runs into.
	struct insn insns[PATCH_MAX_INSNS];
	const struct site *sites[PATCH_MAX_INSNS];
	size_t data = 0;
	bool has_branch = false;
	uint8_t bytes[PATCH_MAX_SIZE];
	if (probes_read(probes, patch->start, bytes, patch->size) != patch->size ||
	    !permit_is_as_analysed(probes, patch->start, bytes, patch->size))
		return false;
	for (size_t i = 0; i < patch->count; i++) {
		size_t at = patch->offsets[i],
		       end = i + 1 < patch->count ? patch->offsets[i + 1] : patch->size;
		if (!probes->arch->decode(probes->decoder, bytes + at, end - at, patch->start + at,
					  &insns[i]) ||
		    insns[i].size != end - at)
			return false;
		if (i && insns[i - 1].next_guard)
			probes->arch->apply_guard(&insns[i], insns[i - 1].next_guard);
		sites[i] = site_at(probes, insns[i].address);
		data += stub_data_size(sites[i]);
		has_branch |= insns[i].target - patch->start < patch->size;
	}
	struct arena *arena = arena_near(probes, probes_module_at(probes, patch->start), data);
	if (!arena)
		return false;
	uint32_t arguments[PATCH_MAX_INSNS];
	for (size_t i = 0; i < patch->count; i++)
		arguments[i] =
			stub_has_steps(sites[i]) ? stub_place_steps(probes, arena, sites[i]) : 0;
	// A first pass finds where each instruction goes, for the branches between them.
	struct patch changed = *patch;
	struct code code;
	for (int pass = !has_branch; pass < 2; pass++)
		emit_trampoline(probes, &changed, insns, arguments, arena, &code);
	if (!arena_commit(probes, arena, &code))
		return false;
	*patch = changed;
	return true;
}

static uint64_t landing_of(const struct probes *probes, uint64_t island)
{
	return island + (uint64_t)probes_module_at(probes, island)->jump_area_distance;
}

uint64_t patch_far_landing(const void *context, uint64_t address)
{
	const struct probes *probes = context;
	const struct module *module = probes_module_at(probes, address);
	uint64_t landing = module && module->is_far ? landing_of(probes, address) : 0;
	return landing && map_get(&probes->islands, landing) ? landing : 0;
}

/// A far jump lands on two instructions, which cannot be changed while threads run. So they lead to
/// a gate, which puts the global pointer back and has room for any jump.
static bool make_gate(struct probes *probes, struct patch *patch)
{
	const struct arch *arch = probes->arch;
	struct arena *arena = arena_near(probes, probes_module_at(probes, patch->start), 0);
	if (!arena)
		return false;
	struct code gate, landing;
	code_init(&gate, arena->next);
	code_stand_for(&gate, patch->start, false);
	code_init(&landing, patch->landing);
	if (patch->island) {
		arch->far->emit_global_pointer(&gate, probes->global_pointer);
		arch->far->emit_landing(&landing, gate.address);
	}
	patch->landing = code_here(&gate);
	arch->emit_jump(&gate, 0);
	return !landing.failed && arena_commit(probes, arena, &gate) &&
	       probes_place(probes, landing.address, landing.bytes, landing.size);
}

/// A thread that comes by meanwhile traps, rather than seeing half of each jump.
static bool replace_jump(struct probes *probes, const struct code *jump, uint64_t target)
{
	struct orphan_entry entry =
		orphan_entry(probes, ORPHAN_JUMP, jump->address, target, jump->bytes,
			     jump->size <= sizeof(entry.bytes) ? jump->size : 0);
	orphans_note(probes, &entry, 1);
	struct machine_code trap = arch_trap(probes->arch, jump->address);
	size_t first = trap.size;
	struct batch *batch = &probes->journal.batch;
	batch->stage = STAGE_TRAPS;
	bool written = probes_write(probes, jump->address, trap.bytes, first);
	batch->stage = STAGE_REST;
	written = written && probes_place(probes, jump->address + first, jump->bytes + first,
					  jump->size - first);
	batch->stage = STAGE_JUMP;
	written = written && probes_place(probes, jump->address, jump->bytes, first);
	batch->stage = STAGE_NEW;
	return written;
}

/// Points the jump at the end of the patch's island at its trampoline.
static bool write_landing(struct probes *probes, const struct patch *patch, bool in_use)
{
	const struct arch *arch = probes->arch;
	struct code code;
	code_init(&code, patch->landing);
	code_stand_for(&code, is_far(probes, patch) ? patch->start : 0, false);
	arch->emit_jump(&code, patch->trampoline);
	if (code.failed || !in_use)
		return !code.failed && probes_place(probes, code.address, code.bytes, code.size);
	return replace_jump(probes, &code, patch->trampoline);
}

static void fill_with_traps(struct machine_code trap, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += trap.size)
		memcpy(bytes + i, trap.bytes, trap.size);
}

/// Writes the program's bytes, but with a trap at the start of each instruction.
static bool write_trapped(struct probes *probes, const struct patch *patch)
{
	uint8_t bytes[PATCH_MAX_SIZE];
	if (probes_read(probes, patch->start, bytes, patch->size) != patch->size)
		return false;
	struct machine_code trap = arch_trap(probes->arch, patch->start);
	for (size_t i = 0; i < patch->count; i++)
		fill_with_traps(trap, bytes + patch->offsets[i], trap.size);
	return probes_write(probes, patch->start, bytes, patch->replaced);
}

static size_t jump_size(const struct probes *probes, const struct patch *patch)
{
	const struct arch_jumps *jumps = jumps_at(probes, patch->start);
	return !patch->island		       ? 0
	       : patch->island == patch->start ? jumps->long_jump_size
					       : jumps->short_jump_size;
}

static void write_long_jump(const struct probes *probes, uint64_t island, uint8_t *bytes)
{
	const struct module *module = probes_module_at(probes, island);
	module_jumps(module)->write_long_jump(bytes, island, module->jump_area_distance);
}

static bool write_staged(struct probes *probes, enum batch_stage stage, uint64_t address,
			 const uint8_t *bytes, size_t size)
{
	probes->journal.batch.stage = stage;
	bool written = probes_write(probes, address, bytes, size);
	probes->journal.batch.stage = STAGE_NEW;
	return written;
}

/// A far jump's second instruction can be reached by itself, so its end must be written first.
static bool write_far_end(struct probes *probes, enum batch_stage stage, uint64_t island,
			  const uint8_t *jump)
{
	const struct module *module = probes_module_at(probes, island);
	size_t size = probes->arch->trap_size, at = module_jumps(module)->long_jump_size - size;
	return !module->is_far || write_staged(probes, stage, island + at, jump + at, size);
}

static bool overwrite(struct probes *probes, const struct patch *patch);

/// Puts a long jump in another patch's spare bytes.
static bool write_island(struct probes *probes, uint64_t island)
{
	uint8_t jump[16];
	write_long_jump(probes, island, jump);
	size_t size = jumps_at(probes, island)->long_jump_size;
	struct patch *host = patch_covering(probes, island);
	if (host->disarmed && (host->disarmed = !overwrite(probes, host)))
		return false;
	host->spare &= ~bits(island - host->start, size);
	host->hosts = true;
	return write_far_end(probes, STAGE_ISLAND_END, island, jump) &&
	       write_staged(probes, STAGE_ISLAND, island, jump, size);
}

/// Tells the orphan handler of each instruction that is about to trap.
static void announce(struct probes *probes, const struct patch *patch)
{
	uint8_t bytes[PATCH_MAX_SIZE];
	struct orphan_entry entries[PATCH_MAX_SIZE];
	if (!probes->orphans.state ||
	    probes_read(probes, patch->start, bytes, patch->size) != patch->size)
		return;
	size_t count = 0;
	for (size_t at = 0, end; at < patch->replaced; at = end, count++) {
		end = count + 1 < patch->count ? patch->offsets[count + 1]
					       : MIN(patch->replaced, at + INSN_MAX_SIZE);
		entries[count] = orphan_entry(
			probes,
			at || !patch->count ? ORPHAN_COVERED
			: patch->island	    ? ORPHAN_PATCH
					    : ORPHAN_PADDING,
			patch->start + at,
			count < patch->count ? patch->trampoline + patch->before[count] : 0,
			bytes + at, end - at);
	}
	orphans_note(probes, entries, count);
}

/// Replaces the run's bytes in three steps, between which running threads see only whole
/// instructions: a trap on each instruction, then the rest, then the jump's first byte.
static bool overwrite(struct probes *probes, const struct patch *patch)
{
	const struct arch *arch = probes->arch;
	uint8_t bytes[PATCH_MAX_SIZE], jump[16];
	struct machine_code trap = arch_trap(arch, patch->start);
	size_t first = trap.size, size = jump_size(probes, patch);
	if (patch->island == patch->start)
		write_long_jump(probes, patch->island, jump);
	else if (patch->island)
		jumps_at(probes, patch->start)
			->write_short_jump(jump, patch->start, patch->island, false);
	// The island may have vanished with its page while this patch was disarmed.
	if (patch->island && patch->island != patch->start && !write_island(probes, patch->island))
		return false;
	announce(probes, patch);
	fill_with_traps(trap, bytes, patch->size);
	if (probes->alone) {
		memcpy(bytes, jump, size);
		return probes_write(probes, patch->start, bytes, patch->replaced);
	}
	if (size)
		memcpy(bytes + first, jump + first, size - first);
	if (!write_trapped(probes, patch) ||
	    (patch->island == patch->start &&
	     !write_far_end(probes, STAGE_FAR_END, patch->island, jump)) ||
	    !write_staged(probes, STAGE_REST, patch->start, bytes, patch->replaced))
		return false;
	// The whole jump is written again, in case its page is discarded at this moment.
	return !size || write_staged(probes, STAGE_JUMP, patch->start, jump, size);
}

/// The same steps, backwards. A batch has no stages for that, so it is left out.
static bool uncover(struct probes *probes, const struct patch *patch)
{
	struct machine_code trap = arch_trap(probes->arch, patch->start);
	struct batch *batch = &probes->journal.batch;
	batch_flush(batch, &probes->memory);
	struct batch open = *batch;
	*batch = (struct batch){ 0 };
	bool written = probes_write(probes, patch->start, trap.bytes, trap.size) &&
		       write_trapped(probes, patch) &&
		       probes_restore(probes, patch->start, patch->size);
	*batch = open;
	probes->islands_left += patch->island && patch->island != patch->start;
	DEBUG(PATCH, 2, "took the patch at %#" PRIx64 " out", patch->start);
	return written;
}

static void register_patch(struct probes *probes, const struct patch *patch)
{
	VEC_PUSH(&probes->patches, *patch);
	toggle_covered(probes, patch);
	map_put(&probes->starts, arch_bytes_at(probes->arch, patch->start), probes->patches.count);
	if (patch->island)
		map_put(&probes->islands, landing_of(probes, patch->island), patch->start);
	if (patch->island && patch->island != patch->start)
		map_put(&probes->islands, patch->island, patch->start);
}

static void regenerate(struct probes *probes, struct patch *patch)
{
	if (make_trampoline(probes, patch) && patch->landing)
		write_landing(probes, patch, true);
}

/// Points the moved branches that lead into the middle of `patch` at its present trampoline.
static void refresh_branches_into(struct probes *probes, const struct patch *patch)
{
	const struct module *module = probes_module_at(probes, patch->start);
	for (size_t i = !!patch->landing; i < patch->count; i++) {
		uint64_t target = patch->start + patch->offsets[i] - module->bias;
		const struct edge *edge = NULL;
		while ((edge = objfile_next_edge(module->objfile, target, edge))) {
			struct patch *source = patch_covering(probes, edge->from + module->bias);
			if (source && source != patch)
				regenerate(probes, source);
		}
	}
}

static struct patch patch_of(const struct probes *probes, const struct run *run, uint64_t island)
{
	struct patch patch = {
		.start = run->start, .island = island, .size = run->size, .count = run->count
	};
	patch.replaced = run_replaced(probes->arch, run);
	patch.spare = bits(jump_size(probes, &patch), patch.replaced - jump_size(probes, &patch));
	memcpy(patch.offsets, run->offsets, sizeof(patch.offsets));
	patch.landing = island ? landing_of(probes, island) : 0;
	return patch;
}

bool patch_install(struct probes *probes, const struct run *run, uint64_t island)
{
	struct patch patch = patch_of(probes, run, island);
	if ((island && is_far(probes, &patch) && !make_gate(probes, &patch)) ||
	    !make_trampoline(probes, &patch) || (island && !write_landing(probes, &patch, false)))
		return false;
	uint8_t jump[16];
	if (island && island != run->start &&
	    !jumps_at(probes, island)->write_short_jump(jump, run->start, island, false))
		return false;

	// From here on it is known, even if a write fails half-way and leaves only traps.
	register_patch(probes, &patch);
	bool written = overwrite(probes, &patch);
	VEC_LAST(&probes->patches).disarmed = !written;
	DEBUG(PATCH, 2, "%u bytes at %#" PRIx64 " moved to %#" PRIx64, patch.size, patch.start,
	      patch.trampoline);
	refresh_branches_into(probes, &VEC_LAST(&probes->patches));
	return written;
}

void patch_install_detour(struct probes *probes, const struct run *run)
{
	struct patch patch = patch_of(probes, run, 0);
	patch.disarmed = true;
	if (make_gate(probes, &patch) && make_trampoline(probes, &patch) &&
	    write_landing(probes, &patch, false))
		register_patch(probes, &patch);
}

bool patch_is_trapping_jump(const struct probes *probes, uint64_t from, uint64_t to)
{
	uint8_t bytes[16] = { 0 };
	memory_read_some(&probes->memory, from, bytes, sizeof(bytes));
	return probes->arch->fast->long_jump_target(bytes, from) == to;
}

void patch_link(struct probes *probes, uint64_t from, uint64_t to)
{
	uint64_t entrance = near_entrance(probes, patch_covering(probes, to), to);
	if (!entrance)
		return;
	struct code jump;
	code_init(&jump, from);
	probes->arch->emit_jump(&jump, entrance);
	if (!jump.failed)
		replace_jump(probes, &jump, entrance);
}

static bool has_actions(const struct probes *probes, const struct patch *patch)
{
	for (size_t i = 0; i < patch->count; i++) {
		const struct site *site = site_at(probes, patch->start + patch->offsets[i]);
		if (site && site->kinds)
			return true;
	}
	return false;
}

/// Whether it was made to take a branch to the middle of another patch, which would else trap.
static bool branches_into_patch(const struct probes *probes, const struct patch *patch)
{
	for (size_t i = 0; i < patch->count; i++) {
		struct insn insn;
		if (probes_decode(probes, patch->start + patch->offsets[i], &insn) &&
		    branch_destination(probes, patch, &insn) != insn.target)
			return true;
	}
	return false;
}

/// A far jump stays too, since a thread may be half-way through it.
static bool must_stay(const struct probes *probes, const struct patch *patch)
{
	return patch->hosts ||
	       (is_far(probes, patch) ? patch->island : branches_into_patch(probes, patch));
}

bool patch_disarm(struct probes *probes, struct patch *patch)
{
	if (patch->disarmed || must_stay(probes, patch))
		return false;
	patch->disarmed = uncover(probes, patch);
	return patch->disarmed;
}

void patch_restore(struct probes *probes, struct patch *patch)
{
	bool needed = has_actions(probes, patch) || must_stay(probes, patch);
	if (needed && patch->disarmed)
		patch->disarmed = !overwrite(probes, patch);
	else if (!needed && !patch->disarmed)
		patch->disarmed = uncover(probes, patch);
}

void patch_refresh(struct probes *probes, struct patch *patch)
{
	regenerate(probes, patch);
	refresh_branches_into(probes, patch);
	patch_restore(probes, patch);
}

void patches_put_back(struct probes *probes, struct range page)
{
	// A host was made before the patches whose islands it holds, so it comes first here too.
	VEC_EACH(patch, &probes->patches) {
		uint64_t start = arch_bytes_at(probes->arch, patch->start);
		if (!range_has(page, start) ||
		    journal_is_replaced(&probes->journal, start, patch->replaced))
			continue;
		patch->disarmed = true;
		patch_restore(probes, patch);
	}
}

void patches_release_hosts(struct probes *probes)
{
	SCOPED(map) struct map in_use = { 0 };
	VEC_EACH(patch, &probes->patches) {
		if (!patch->disarmed && patch->island && patch->island != patch->start)
			map_put(&in_use, patch_covering(probes, patch->island)->start, 1);
	}
	VEC_EACH(patch, &probes->patches) {
		if (!patch->hosts || map_get(&in_use, patch->start))
			continue;
		patch->hosts = false;
		if (!patch->disarmed)
			patch_restore(probes, patch);
	}
}

void patches_forget(struct probes *probes, struct range range)
{
	size_t count = probes->patches.count;
	probes->patches.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct patch *patch = &probes->patches.items[i];
		uint64_t start = arch_bytes_at(probes->arch, patch->start);
		if (!range_has(range, patch->start)) {
			probes->patches.items[probes->patches.count++] = *patch;
			map_put(&probes->starts, start, probes->patches.count);
			continue;
		}
		toggle_covered(probes, patch);
		map_remove(&probes->starts, start);
		map_remove(&probes->islands, patch->island);
		map_remove(&probes->islands, patch->island ? landing_of(probes, patch->island) : 0);
	}
}
