#include "patch/arena.h"

#include "helper/layout.h"
#include "patch/gaps.h"
#include "patch/mappings.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define LARGEST_ARENA (32 * MIB)
#define SMALLEST_ARENA (MIB / 16)
#define JUMP_AREA_MARGIN 16 ///< For a landing at its very end.

static struct range jump_area_range(const struct module *module, int64_t distance)
{
	return (struct range){ align_down(module->code.start + (uint64_t)distance, page_size()),
			       align_up(module->code.end + (uint64_t)distance + JUMP_AREA_MARGIN,
					page_size()) };
}

/// The addresses within reach of everything that `module`'s moved code refers to or comes from.
static struct range window(const struct probes *probes, const struct module *module)
{
	struct range all = module_extent(module);
	uint64_t reach = module->is_far ? probes->arch->far->reach : probes->arch->reach;
	if (all.end - all.start > reach / 2 || probes->arch->reaches_all_data)
		all = module->code;
	struct range jump_area = jump_area_range(module, module->jump_area_distance);
	if (probes->arch->jumps_anywhere && module->jump_area_distance && !module->is_far)
		all = jump_area;
	all = (struct range){ MIN(all.start, jump_area.start), MAX(all.end, jump_area.end) };
	return (struct range){ MAX(all.end, reach) - reach, all.start + reach };
}

/// Takes the top of a gap, to stay clear of a heap that grows into it from below.
static uint64_t find_room(const gap_list *gaps, const struct module *module, struct range allowed,
			  uint64_t size)
{
	uint64_t best = 0, best_distance = UINT64_MAX;
	VEC_EACH(gap, gaps) {
		uint64_t end = align_down(MIN(gap->end, allowed.end), page_size());
		if (end < MAX(gap->start, allowed.start) + size)
			continue;
		uint64_t distance = MAX(end, module->code.start) - MIN(end, module->code.start);
		if (distance < best_distance) {
			best_distance = distance;
			best = end - size;
		}
	}
	return best;
}

struct helper_header helper_header(const struct probes *probes)
{
	struct helper_header header;
	memcpy(&header, probes->arch->fast->helper, sizeof(header));
	return header;
}

/// Tells the orphan handler how to turn off the helper at `start`, and to get a thread through it.
static void announce_helper(struct probes *probes, uint64_t start)
{
	const struct arch *arch = probes->arch;
	struct helper_header header = helper_header(probes);
	const struct orphan_entry entries[] = {
		orphan_entry(probes, ORPHAN_SWITCH, start + header.off_switch, 0,
			     arch->fast->helper + header.off_insn, arch->trap_size),
		orphan_entry(probes, ORPHAN_BREAKPOINT, start + header.trap, 0, arch->nop_insn,
			     arch->trap_size),
		orphan_entry(probes, ORPHAN_READ, start + header.copy, start + header.copy_return,
			     NULL, 0),
	};
	orphans_note(probes, entries, COUNT(entries));
}

static bool place_helper(struct probes *probes, struct arena *arena)
{
	const struct arch *arch = probes->arch;
	size_t size = (size_t)(arch->fast->helper_end - arch->fast->helper);
	uint64_t start = arena->range.start, trap = start + helper_header(probes).trap;
	arena->helper_end = start + size;
	arena->next = align_up(arena->helper_end, 64);
	announce_helper(probes, start);
	// Undoing the journal takes the trap out, so a thread left in the helper needs no tracer.
	return journal_place(&probes->journal, start, arch->fast->helper, size) &&
	       (!probes->directory ||
		journal_place(&probes->journal, start + HELPER_DIRECTORY, &probes->directory,
			      sizeof(probes->directory))) &&
	       journal_place(&probes->journal, trap, arch->nop_insn, arch->trap_size) &&
	       journal_write(&probes->journal, trap, arch->trap_insn, arch->trap_size);
}

/// Where reach is short, room must be left for what the neighbours need.
static uint64_t largest_arena(const struct probes *probes)
{
	uint64_t size = LARGEST_ARENA;
	while (size > probes->arch->reach / 8 && size > SMALLEST_ARENA)
		size /= 2;
	return size;
}

/// Enough to double what lies within `allowed`, and for a fair part of a traced module's code.
static uint64_t next_arena_size(const struct probes *probes, const struct module *module,
				struct range allowed, uint64_t owner)
{
	uint64_t mapped = 0, size = FIRST_ARENA_SIZE;
	VEC_EACH(arena, &probes->arenas) {
		if (arena->owner == owner && range_has(allowed, arena->range.start))
			mapped += arena->range.end - arena->range.start;
	}
	uint64_t code = module->objfile->traced ? module->code.end - module->code.start : 0;
	while (size < MAX(mapped, code / 2))
		size *= 2;
	return MIN(size, largest_arena(probes));
}

static struct arena *map_arena_in_gaps(struct probes *probes, const struct module *module,
				       struct range allowed, uint64_t largest, bool into_heap)
{
	SCOPED(vec) gap_list gaps;
	gaps_read(probes, into_heap, &gaps);
	for (uint64_t size = largest; size >= SMALLEST_ARENA; size /= 2) {
		uint64_t start = find_room(&gaps, module, allowed, size);
		if (!start || !probes_map(probes, start, size, PROT_READ | PROT_EXEC))
			continue;
		struct arena arena = { .range = { start, start + size }, .next = start };
		if (probes->fast && !place_helper(probes, &arena))
			return NULL;
		VEC_PUSH(&probes->arenas, arena);
		DEBUG(PATCH, 1, "%" PRIu64 " KiB of trampolines at %#" PRIx64 ", for %s",
		      size >> 10, start, module->objfile->name);
		return &VEC_LAST(&probes->arenas);
	}
	return NULL;
}

/// What all of a module's arenas are unlikely to exceed.
static uint64_t arenas_room(const struct probes *probes, const struct module *module)
{
	return MIN(4 * (module->code.end - module->code.start), probes->arch->reach / 4);
}

static struct arena *map_arena(struct probes *probes, const struct module *module,
			       struct range allowed, uint64_t size)
{
	// A program that is not position-independent has little room below it.
	uint64_t room = arenas_room(probes, module);
	if (module->objfile->is_program && room > module->code.start / 2)
		gaps_raise_heap(probes, module_extent(module).end + room);
	struct arena *arena = map_arena_in_gaps(probes, module, allowed, size, false);
	return arena ? arena : map_arena_in_gaps(probes, module, allowed, size, true);
}

static struct arena *find_arena(struct probes *probes, struct range allowed, size_t size,
				uint64_t owner)
{
	VEC_EACH(arena, &probes->arenas) {
		if (arena->owner == owner && arena->next >= allowed.start &&
		    arena->next + size <= MIN(allowed.end, arena->range.end))
			return arena;
	}
	return NULL;
}

static struct arena *arena_within(struct probes *probes, const struct module *module,
				  struct range allowed, size_t data)
{
	uint64_t owner = module->is_transient && module->objfile->traced ? module->code.start : 0;
	size_t size = CODE_MAX_SIZE + data;
	struct arena *arena = find_arena(probes, allowed, size, owner);
	// Another thread may take the place between our look and our call.
	for (int tries = 0; tries < 3 && !arena && !probes->cannot_map && size < SMALLEST_ARENA / 2;
	     tries++)
		arena = map_arena(probes, module, allowed,
				  next_arena_size(probes, module, allowed, owner));
	if (arena)
		arena->owner = owner;
	return arena ? arena : find_arena(probes, allowed, size, 0);
}

struct arena *arena_near(struct probes *probes, const struct module *module, size_t data)
{
	return arena_within(probes, module, window(probes, module), data);
}

struct arena *arena_for_slot(struct probes *probes, const struct module *module)
{
	struct module *own = probes_module_at(probes, module->code.start);
	struct arena *arena = own->crowded ? NULL : arena_near(probes, module, 0);
	if (!arena && probes->arch->jumps_anywhere) {
		own->crowded = true;
		arena = arena_within(probes, module, (struct range){ 0, UINT64_MAX }, 0);
	}
	if (arena || probes->cannot_map || !probes->remote.tracee ||
	    probes->remote.tracee->overtaken)
		return arena;
	probes->cannot_map = true;
	warner_say(&probes->inventory->warner, "process %d: %s, so probes in %s are %s",
		   probes->remote.tracee->pid, probes_explain_no_memory(probes),
		   module->objfile->name,
		   probes->arch->can_step ? "stepped over, which is slower" : "taken out");
	return NULL;
}

bool arena_commit(struct probes *probes, struct arena *arena, const struct code *code)
{
	if (code->failed || !probes_place(probes, code->address, code->bytes, code->size))
		return false;
	orphans_note_code(probes, code);
	for (size_t i = 0; i < code->point_count; i++)
		VEC_PUSH(&arena->points, code->points[i]);
	arena->next = align_up(code_here(code), 16);
	return true;
}

uint64_t arena_place(struct probes *probes, struct arena *arena, const void *bytes, size_t size)
{
	uint64_t address = arena->next;
	arena->next = align_up(address + size, 16);
	ASSERT(arena->next <= arena->range.end);
	return journal_place(&probes->journal, address, bytes, size) ? address : 0;
}

uint64_t arena_place_details(struct probes *probes, struct arena *arena,
			     const struct step_details *details)
{
	uint64_t copy = details ? map_get(&arena->details, (uintptr_t)details) : 0;
	if (details && !copy && (copy = arena_place(probes, arena, details, details->size)))
		map_put(&arena->details, (uintptr_t)details, copy);
	return copy;
}

void arena_forget(struct probes *probes, const struct module *module)
{
	for (size_t i = probes->arenas.count; i--;) {
		struct arena *arena = &probes->arenas.items[i];
		if (arena->owner != module->code.start)
			continue;
		probes_unmap(probes, arena->range.start);
		VEC_FREE(&arena->points);
		map_deinit(&arena->details);
		*arena = probes->arenas.items[--probes->arenas.count];
	}
}

uint64_t arena_helper_entry(const struct probes *probes, const struct arena *arena, bool portable)
{
	struct helper_header header = helper_header(probes);
	return arena->range.start + (portable ? header.portable : header.entry);
}

uint64_t arena_helper_trap(const struct probes *probes, const struct arena *arena)
{
	return arena->helper_end ? arena->range.start + helper_header(probes).trap : 0;
}

const struct arena *arena_at(const struct probes *probes, uint64_t address)
{
	VEC_EACH(arena, &probes->arenas) {
		if (range_has(arena->range, address))
			return arena;
	}
	return NULL;
}

const struct code_point *arena_point_at(const struct arena *arena, uint64_t address)
{
	const struct code_point *point = VEC_FROM(&arena->points, at, address);
	return point && point->at == address ? point : NULL;
}

/// The largest distance on offer from `base` that puts the module's jump area in `gap`, or 0.
static int64_t fit_jump_area(const struct module *module, int64_t base, struct range gap)
{
	const struct arch_jumps *jumps = module_jumps(module);
	int64_t distance = base, step = jumps->distance_step, reach = jumps->distance_reach;
	if (step) {
		int64_t most = MIN((int64_t)(gap.end - module->code.end - JUMP_AREA_MARGIN), reach);
		distance = most - ((most - base) % step + step) % step;
		while (distance >= -reach && jumps->allows_distance &&
		       !jumps->allows_distance(distance))
			distance -= step;
	}
	struct range range = jump_area_range(module, distance);
	bool fits = gap.start <= range.start && range.start < range.end && range.end <= gap.end;
	return fits && (!step || distance >= -reach) ? distance : 0;
}

/// The shortest, where there is a choice.
static int64_t find_jump_area(const gap_list *gaps, const struct module *module, int64_t base)
{
	int64_t best = 0;
	VEC_EACH(gap, gaps) {
		int64_t distance = fit_jump_area(module, base, *gap);
		if (distance && (!best || llabs(distance) < llabs(best)))
			best = distance;
	}
	return best;
}

static bool map_jump_area_in_gaps(struct probes *probes, struct module *module, bool into_heap)
{
	const struct arch_jumps *jumps = module_jumps(module);
	SCOPED(vec) gap_list gaps;
	gaps_read(probes, into_heap, &gaps);
	for (size_t i = 0; i < jumps->distance_count && !module->jump_area_distance; i++) {
		int64_t distance = find_jump_area(&gaps, module, jumps->distances[i]);
		struct range range = jump_area_range(module, distance);
		if (distance &&
		    probes_map(probes, range.start, range.end - range.start, PROT_READ | PROT_EXEC))
			module->jump_area_distance = distance;
	}
	if (module->jump_area_distance && !arena_near(probes, module, 0)) {
		probes_unmap(probes, module->code.start + (uint64_t)module->jump_area_distance);
		module->jump_area_distance = 0;
	}
	return module->jump_area_distance;
}

/// The nearest that a jump area can lie above the program, and room for its arenas after that.
static uint64_t end_of_room_above(const struct probes *probes, const struct module *module)
{
	const struct arch_jumps *jumps = module_jumps(module);
	uint64_t end = module_extent(module).end, jump_area = UINT64_MAX;
	if (jumps->distance_step)
		jump_area = end + jump_area_range(module, 0).end - jump_area_range(module, 0).start;
	for (size_t i = 0; i < jumps->distance_count && !jumps->distance_step; i++) {
		if (jumps->distances[i] > 0)
			jump_area =
				MIN(jump_area, jump_area_range(module, jumps->distances[i]).end);
	}
	return jump_area == UINT64_MAX ? 0 : MAX(jump_area, end) + arenas_room(probes, module);
}

static bool map_jump_area(struct probes *probes, struct module *module)
{
	if (map_jump_area_in_gaps(probes, module, false))
		return true;
	if (probes->headroom.refused)
		return false;
	bool raised = module->objfile->is_program &&
		      gaps_raise_heap(probes, end_of_room_above(probes, module));
	return (raised && map_jump_area_in_gaps(probes, module, false)) ||
	       map_jump_area_in_gaps(probes, module, true);
}

bool arena_jump_area_is_due(const struct module *module, uint32_t hits)
{
	enum { HITS_WORTH_A_JUMP_AREA = 8 };
	return module->jump_area_tried || module->objfile->traced ||
	       module->objfile->calls_traced || hits >= HITS_WORTH_A_JUMP_AREA;
}

bool arena_map_jump_area(struct probes *probes, struct module *module)
{
	if (module->jump_area_tried || probes->cannot_map)
		return module->jump_area_distance;
	module->jump_area_tried = true;
	if (!map_jump_area(probes, module) && probes->arch->far) {
		module->is_far = true;
		module->is_far = map_jump_area(probes, module);
	}
	// A library that is not traced has few probes.
	bool matters = module->objfile->traced || !probes->arch->jumps_anywhere;
	if (matters && !module->jump_area_distance && probes->remote.tracee &&
	    !probes->remote.tracee->overtaken)
		warner_say(&probes->inventory->warner,
			   "process %d: %s, so %s keeps its breakpoints",
			   probes->remote.tracee->pid,
			   probes->headroom.refused ? probes_explain_no_memory(probes)
						    : "cannot map memory for jumps",
			   module->objfile->name);
	return module->jump_area_distance;
}

void arena_reserve(struct probes *probes)
{
	VEC_EACH(module, &probes->modules) {
		if (probes->fast && module->armed)
			arena_map_jump_area(probes, module);
		struct range allowed = window(probes, module);
		uint64_t spare = 0, size = largest_arena(probes);
		VEC_EACH(arena, &probes->arenas) {
			if (!arena->owner && range_has(allowed, arena->next))
				spare += arena->range.end - arena->next;
		}
		if (spare < MIN(arenas_room(probes, module), size / 2) && !probes->cannot_map)
			map_arena(probes, module, allowed, size);
	}
}

struct range arena_slack(const struct module *module)
{
	// A gap is left, in case the last function runs on into what it takes for padding.
	uint64_t end = align_up(module->code.end, page_size());
	return (struct range){
		MIN(align_up(module->code.end + 1, module->objfile->arch->insn_alignment), end), end
	};
}
