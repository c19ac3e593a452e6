#include "probe/arena.h"

#include "helper/layout.h"
#include "target/procfs.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (UINT64_C(1) << 20)
#define ARENA_SIZE (32 * MIB)
#define SMALLEST_ARENA MIB
#define LOWEST_ADDRESS MIB

static uint64_t page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

static struct range shadow_range(const struct module *module, int64_t distance)
{
	return (struct range){ align_down(module->code.start + (uint64_t)distance, page_size()),
			       align_up(module->code.end + (uint64_t)distance + 16, page_size()) };
}

/// The addresses within reach of everything that `module`'s moved code refers to or comes from.
static struct range window(const struct probes *probes, const struct module *module)
{
	const struct image_header *header = image_header(module->unit->image);
	const struct image_segment *last = &header->segments[header->segment_count - 1];
	struct range all = { module->bias + header->segments[0].address,
			     module->bias + last->address + last->memory_size };
	uint64_t reach = probes->arch->reach;
	if (all.end - all.start > reach / 2)
		all = module->code;
	struct range shadow = shadow_range(module, module->shadow_distance);
	all = (struct range){ MIN(all.start, shadow.start), MAX(all.end, shadow.end) };
	return (struct range){ MAX(all.end, reach + LOWEST_ADDRESS) - reach, all.start + reach };
}

/// The free addresses before mapping number `index`, less what the stack may grow into.
static struct range gap_before(const struct probes *probes, const struct maps *maps, size_t index)
{
	const struct mapping *next = &maps->mappings.items[index];
	struct range gap = { index ? next[-1].range.end : LOWEST_ADDRESS, next->range.start };
	const struct mapping *stack = maps_find_named(maps, "[stack]");
	if (stack && gap.end >= stack->range.start) {
		uint64_t room = procfs_stack_limit(probes->memory.tid) + 16 * MIB;
		gap.end = stack->range.end - MIN(room, stack->range.end);
	}
	return gap;
}

/// Takes the top of a gap, to stay clear of a heap that grows into it from below.
static uint64_t find_room(const struct probes *probes, const struct maps *maps,
			  const struct module *module, uint64_t size)
{
	struct range allowed = window(probes, module);
	uint64_t best = 0, best_distance = UINT64_MAX;
	for (size_t i = 0; i < maps->mappings.count; i++) {
		struct range gap = gap_before(probes, maps, i);
		uint64_t end = align_down(MIN(gap.end, allowed.end), page_size());
		if (end < MAX(gap.start, allowed.start) + size)
			continue;
		uint64_t distance = MAX(end, module->code.start) - MIN(end, module->code.start);
		if (distance < best_distance) {
			best_distance = distance;
			best = end - size;
		}
	}
	return best;
}

static struct helper_header helper_header(const struct probes *probes)
{
	struct helper_header header;
	memcpy(&header, probes->arch->fast->helper, sizeof(header));
	return header;
}

static bool place_helper(struct probes *probes, struct arena *arena)
{
	const struct arch *arch = probes->arch;
	size_t size = (size_t)(arch->fast->helper_end - arch->fast->helper);
	uint64_t start = arena->range.start, trap = start + helper_header(probes).trap;
	arena->helper_end = start + size;
	arena->next = align_up(arena->helper_end, 64);
	// Undoing the journal takes the trap out, so a thread left in the helper needs no tracer.
	return journal_place(&probes->journal, start, arch->fast->helper, size) &&
	       (!probes->directory ||
		journal_place(&probes->journal, start + HELPER_DIRECTORY, &probes->directory,
			      sizeof(probes->directory))) &&
	       journal_place(&probes->journal, trap, arch->nop_insn, arch->trap_size) &&
	       journal_write(&probes->journal, trap, arch->trap_insn, arch->trap_size);
}

static struct arena *map_arena(struct probes *probes, const struct module *module)
{
	SCOPED(maps) struct maps maps;
	maps_read(&probes->memory, &maps);
	for (uint64_t size = ARENA_SIZE; size >= SMALLEST_ARENA; size /= 4) {
		uint64_t start = find_room(probes, &maps, module, size);
		if (!start || !probes_map(probes, start, size, PROT_READ | PROT_EXEC))
			continue;
		struct arena arena = { .range = { start, start + size }, .next = start };
		if (probes->fast && !place_helper(probes, &arena))
			return NULL;
		VEC_PUSH(&probes->arenas, arena);
		return &VEC_LAST(&probes->arenas);
	}
	return NULL;
}

struct arena *arena_near(struct probes *probes, const struct module *module)
{
	struct range allowed = window(probes, module);
	VEC_EACH(arena, &probes->arenas) {
		if (arena->next >= allowed.start &&
		    arena->next + CODE_MAX_SIZE <= MIN(allowed.end, arena->range.end))
			return arena;
	}
	if (probes->cannot_map)
		return NULL;
	// Another thread may take the place between our look and our call.
	struct arena *arena = NULL;
	for (int tries = 0; tries < 3 && !arena; tries++)
		arena = map_arena(probes, module);
	if (arena || !probes->remote.tracee || probes->remote.tracee->overtaken)
		return arena;
	probes->cannot_map = true;
	struct thread_status status;
	bool confined = procfs_status(probes->memory.tid, &status) && status.seccomp_mode;
	warner_say(&probes->inventory->warner,
		   "process %d: %s, so probes in %s are stepped over, which is slower",
		   probes->remote.tracee->pid,
		   confined ? "its seccomp filter may forbid mmap" : "cannot map memory",
		   module->unit->name);
	return NULL;
}

bool arena_commit(struct probes *probes, struct arena *arena, const struct code *code)
{
	if (code->failed ||
	    !journal_place(&probes->journal, code->address, code->bytes, code->size))
		return false;
	for (size_t i = 0; i < code->point_count; i++)
		VEC_PUSH(&arena->points, code->points[i]);
	arena->next = align_up(code_here(code), 16);
	return true;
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

static int compare_point(const void *key, const void *point)
{
	return COMPARE(*(const uint64_t *)key, ((const struct code_point *)point)->at);
}

const struct code_point *arena_point_at(const struct arena *arena, uint64_t address)
{
	if (!arena->points.count)
		return NULL;
	return bsearch(&address, arena->points.items, arena->points.count,
		       sizeof(struct code_point), compare_point);
}

static bool is_free(const struct probes *probes, const struct maps *maps, struct range wanted)
{
	for (size_t i = 0; i < maps->mappings.count && wanted.start < wanted.end; i++) {
		if (maps->mappings.items[i].range.start < wanted.end)
			continue;
		struct range gap = gap_before(probes, maps, i);
		return gap.start <= wanted.start && wanted.end <= gap.end;
	}
	return false;
}

bool arena_map_shadow(struct probes *probes, struct module *module)
{
	if (module->shadow_tried || probes->cannot_map)
		return module->shadow_distance;
	module->shadow_tried = true;
	const struct arch_fast *fast = probes->arch->fast;
	SCOPED(maps) struct maps maps;
	maps_read(&probes->memory, &maps);
	for (size_t i = 0; i < fast->distance_count && !module->shadow_distance; i++) {
		struct range range = shadow_range(module, fast->distances[i]);
		if (is_free(probes, &maps, range) &&
		    probes_map(probes, range.start, range.end - range.start, PROT_READ | PROT_EXEC))
			module->shadow_distance = fast->distances[i];
	}
	if (!module->shadow_distance && probes->remote.tracee && !probes->remote.tracee->overtaken)
		warner_say(&probes->inventory->warner,
			   "process %d: cannot map memory for jumps, so %s keeps its breakpoints",
			   probes->remote.tracee->pid, module->unit->name);
	return module->shadow_distance;
}

struct range arena_slack(const struct module *module)
{
	// A gap is left, in case the last function runs on into what it takes for padding.
	uint64_t end = align_up(module->code.end, page_size());
	return (struct range){ MIN(module->code.end + 1, end), end };
}
