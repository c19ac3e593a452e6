/// Cleaning up after a controller that was killed. Its orphan handler's table lists the patches and
/// mappings, and holds the program's own signal actions and masks. See resident/orphan.h. The
/// program can have written anything there, so nothing is changed on the table's word alone.
#include "control/session.h"

#include "target/procfs.h"
#include "target/unwind.h"

struct leftovers {
	struct space *space;
	struct maps maps;
	uint64_t image;
	struct orphan_state state;
	VEC(struct orphan_entry) entries;
	VEC(struct range) mappings;
	thread_list threads;
	bool is_stuck; ///< Something that needs the mappings cannot be removed.
};

static void leftovers_cleanup(struct leftovers *left)
{
	maps_deinit(&left->maps);
	VEC_FREE(&left->entries);
	VEC_FREE(&left->mappings);
	VEC_FREE(&left->threads);
}

static bool is_in_patch(const struct orphan_entry *entry)
{
	return orphan_starts_patch(entry) || entry->kind == ORPHAN_COVERED;
}

static bool is_ours(const struct leftovers *left, uint64_t address)
{
	VEC_EACH(range, &left->mappings) {
		if (range_has(*range, address))
			return true;
	}
	return false;
}

static void read_table(struct leftovers *left, uint64_t address)
{
	enum { MOST_ENTRIES = 1 << 24 };
	const struct memory *memory = &left->space->probes.memory;
	struct orphan_entry batch[128];
	for (size_t seen = 0, count = 1; seen < MOST_ENTRIES && count; seen += count) {
		count = memory_read_some(memory, address, batch, sizeof(batch)) / sizeof(*batch);
		address += count * sizeof(*batch);
		for (size_t i = 0; i < count; i++) {
			if (batch[i].kind == ORPHAN_END)
				return;
			if (batch[i].kind == ORPHAN_LINK) {
				address = batch[i].address;
				break;
			}
			const struct mapping *mapping = maps_find(&left->maps, batch[i].address);
			if (batch[i].kind != ORPHAN_MAPPING)
				VEC_PUSH(&left->entries, batch[i]);
			else if (mapping && batch[i].value <= mapping->range.end &&
				 (!*mapping->path || strstr(mapping->path, "memfd:ptr-trace")))
				VEC_PUSH(&left->mappings,
					 (struct range){ batch[i].address, batch[i].value });
		}
	}
}

static bool find(struct leftovers *left)
{
	const struct probes *probes = &left->space->probes;
	left->threads = space_parked_threads(left->space);
	struct thread_status status;
	if (!left->threads.count || !procfs_status(left->threads.items[0]->tracee.tid, &status) ||
	    !(status.caught & signal_bit(SIGTRAP)))
		return false;
	uint64_t state;
	left->image = resident_search(probes->arch, &probes->memory, true);
	if (!left->image || !resident_is_at(probes->arch, &probes->memory, left->image, &state) ||
	    !memory_read(&probes->memory, state, &left->state, sizeof(left->state)))
		return false;
	maps_read(&probes->memory, &left->maps);
	read_table(left, state + sizeof(left->state));
	return true;
}

static void sweep_entry(const struct leftovers *left, const struct orphan_entry *entry)
{
	const struct probes *probes = &left->space->probes;
	const struct mapping *mapping = maps_find(&left->maps, entry->address);
	struct machine_code trap = arch_trap(probes->arch, orphan_trap_mode(&left->state, entry));
	uint8_t live[sizeof(entry->bytes)];
	if (!mapping || !mapping->executable || !entry->size ||
	    !memory_read(&probes->memory, entry->address, live, trap.size))
		return;
	bool traps = !memcmp(live, trap.bytes, trap.size);
	if (entry->kind == ORPHAN_BREAKPOINT
		    ? traps
		    : is_ours(left, entry->address) && (entry->kind == ORPHAN_SWITCH ||
							(entry->kind == ORPHAN_JUMP && traps)))
		memory_write(&probes->memory, entry->address, entry->bytes, entry->size);
}

/// Does the work of a handler that has yet to meet its first trap, in the same order. From then on
/// a thread may block every signal, whenever we are killed.
static void sweep(const struct leftovers *left)
{
	if (left->state.swept)
		return;
	for (uint64_t rank = RANK_PLAIN; rank < RANK_COUNT; rank++) {
		for (size_t i = left->entries.count; i--;) {
			if (orphan_rank_of(&left->entries.items[i]) == rank)
				sweep_entry(left, &left->entries.items[i]);
		}
	}
}

/// Whether the entry's bytes are those of the code that is mapped there now.
static bool still_belongs(const struct leftovers *left, const struct orphan_entry *entry)
{
	const struct module *module = probes_module_at(&left->space->probes, entry->address);
	size_t size = 0;
	const uint8_t *bytes =
		module ? image_bytes(module->objfile->image, entry->address - module->bias, &size)
		       : NULL;
	return bytes && size >= entry->size && !memcmp(bytes, entry->bytes, entry->size);
}

/// Leaves only the entries for patches that are still to be taken out, and those for masks.
static void drop_settled_entries(struct leftovers *left)
{
	const struct probes *probes = &left->space->probes;
	size_t kept = 0;
	VEC_EACH(entry, &left->entries) {
		uint8_t live[sizeof(entry->bytes)];
		const struct mapping *mapping = maps_find(&left->maps, entry->address);
		bool differs = is_in_patch(entry) && mapping && mapping->executable &&
			       !is_ours(left, entry->address) &&
			       memory_read(&probes->memory, entry->address, live, entry->size) &&
			       memcmp(live, entry->bytes, entry->size) != 0;
		// The first trap comes before any library is unloaded.
		bool belongs = differs && (!left->state.swept || still_belongs(left, entry));
		// The program may have moved its code, with our jumps, onto huge pages.
		left->is_stuck |= differs && !belongs && !mapping->inode;
		if (belongs || entry->kind == ORPHAN_MASK)
			left->entries.items[kept++] = *entry;
	}
	left->entries.count = kept;
}

/// Where a jump of ours at `address` leads, if it lies in the program's code. Else 0.
static uint64_t jump_target(const void *context, uint64_t address)
{
	const struct leftovers *left = context;
	const struct probes *probes = &left->space->probes;
	uint8_t bytes[16] = { 0 };
	memory_read_some(&probes->memory, arch_bytes_at(probes->arch, address), bytes,
			 sizeof(bytes));
	uint64_t target = probes->arch->fast->long_jump_target(bytes, address);
	return is_ours(left, target) ? target : 0;
}

static bool starts_patch(const struct leftovers *left, uint64_t pc)
{
	VEC_EACH(entry, &left->entries) {
		if (orphan_starts_patch(entry) &&
		    entry->address == arch_bytes_at(left->space->probes.arch, pc))
			return true;
	}
	return false;
}

/// A jump that we put inside another instruction is about to vanish, so it is taken now.
static void take_jumps(const struct leftovers *left)
{
	const struct arch_far *far = left->space->probes.arch->far;
	VEC_EACH(thread, &left->threads) {
		struct tracee *tracee = &(*thread)->tracee;
		bool was_in_jump = far && far->leave_jump(&tracee->regs, jump_target, left);
		uint64_t pc = tracee_pc(tracee);
		uint64_t target =
			is_ours(left, pc) || starts_patch(left, pc) ? 0 : jump_target(left, pc);
		if (target)
			tracee_set_pc(tracee, target);
		if (was_in_jump || tracee->regs_changed)
			tracee_store_regs(tracee);
	}
}

static int last_first(const void *a, const void *b)
{
	return COMPARE(((const struct orphan_entry *)b)->address,
		       ((const struct orphan_entry *)a)->address);
}

/// For memory that takes a word at a time: a trap on each jump, the program's bytes behind a trap
/// on each instruction, and then those traps.
static void restore_behind_traps(const struct leftovers *left)
{
	const struct probes *probes = &left->space->probes;
	for (int step = 0; step < 3; step++) {
		VEC_EACH(entry, &left->entries) {
			struct machine_code trap = arch_trap(probes->arch, entry->value);
			uint8_t bytes[sizeof(entry->bytes)];
			memcpy(bytes, entry->bytes, sizeof(bytes));
			if (step < 2 && entry->value)
				memcpy(bytes, trap.bytes, trap.size);
			if (step ? is_in_patch(entry) : orphan_starts_patch(entry))
				memory_write(&probes->memory, entry->address, bytes,
					     step ? entry->size : trap.size);
		}
	}
}

/// A trap would kill a thread that has blocked its signal, so each page gets all its bytes in one
/// write. A patch that lies in two has a trap on its jump from before the later page to the
/// earlier.
static void restore_by_pages(struct leftovers *left)
{
	const struct probes *probes = &left->space->probes;
	struct batch batch = { 0 };
	batch_open(&batch, true);
	VEC_SORT(&left->entries, last_first);
	bool crosses = false;
	VEC_EACH(entry, &left->entries) {
		if (!is_in_patch(entry))
			continue;
		size_t offset = entry->address % BATCH_PAGE_SIZE;
		size_t first = MIN(entry->size, BATCH_PAGE_SIZE - offset);
		struct machine_code trap = arch_trap(probes->arch, entry->value);
		crosses |= first < entry->size || (!offset && !orphan_starts_patch(entry));
		if (crosses && orphan_starts_patch(entry))
			memory_write(&probes->memory, entry->address, trap.bytes, trap.size);
		crosses &= !orphan_starts_patch(entry);
		if (first < entry->size)
			batch_write(&batch, &probes->memory, entry->address + first,
				    entry->bytes + first, entry->size - first, false);
		batch_write(&batch, &probes->memory, entry->address, entry->bytes, first, false);
	}
	batch_close(&batch, &probes->memory);
}

static bool is_inside(const struct leftovers *left, const struct unwound_stack *stack)
{
	VEC_EACH(frame, &stack->frames) {
		if (is_ours(left, frame->pc) || is_ours(left, frame->sp))
			return true;
	}
	return false;
}

/// Lets the threads that are in our code run a little, and returns whether there are any. One that
/// is in a handler may have been interrupted there.
static bool let_out(struct leftovers *left, bool is_urgent)
{
	size_t count = left->threads.count;
	SCOPED(heap) struct unwound_stack *stacks = mem_zeroed(count, sizeof(*stacks));
	space_unwind(left->space, left->threads.items, count, stacks);
	SCOPED(vec) thread_list inside = { 0 };
	for (size_t i = 0; i < count; i++) {
		struct tracee *tracee = &left->threads.items[i]->tracee;
		if (is_inside(left, &stacks[i]) || is_ours(left, tracee_pc(tracee)))
			VEC_PUSH(&inside, left->threads.items[i]);
		VEC_FREE(&stacks[i].frames);
	}
	if (inside.count && !is_urgent)
		space_let_run_briefly(left->space, &inside);
	return inside.count;
}

static void restore_thread(const struct leftovers *left, struct tracee *tracee)
{
	const struct arch_fast *fast = tracee->arch->fast;
	if (fast->block_register && is_ours(left, fast->block_register(&tracee->regs))) {
		fast->set_block_register(&tracee->regs, 0);
		tracee_store_regs(tracee);
	}
	struct thread_status status;
	uint64_t mask;
	if (!left->entries.count || !procfs_status(tracee->tid, &status) ||
	    !tracee_get_mask(tracee->tid, &mask))
		return;
	VEC_EACH(entry, &left->entries) {
		if (entry->kind == ORPHAN_MASK && entry->value == (uint64_t)status.own_tid &&
		    entry->address == mask)
			tracee_set_mask(tracee->tid, mask | orphan_hidden_signals(entry));
	}
}

static void remove_the_rest(struct leftovers *left)
{
	struct probes *probes = &left->space->probes;
	uint64_t handler = left->image + resident_header(probes->arch).handler;
	SCOPED(map) struct map seen = { 0 };
	VEC_EACH(thread, &left->threads)
		restore_thread(left, &(*thread)->tracee);
	VEC_EACH(thread, &left->threads) {
		struct tracee *tracee = &(*thread)->tracee;
		probes_use_thread(probes, tracee);
		if (!map_get(&seen, (uint64_t)tracee->pid) &&
		    !guard_put_back(&probes->remote, &left->state.actions, handler))
			return;
		map_put(&seen, (uint64_t)tracee->pid, 1);
	}
	// With the image gone, nobody can find a table that lists what has been unmapped.
	REMOTE_CALL(&probes->remote, SYSCALL_MUNMAP, left->image, page_size());
	VEC_EACH(range, &left->mappings) {
		if (range->start != left->image)
			REMOTE_CALL(&probes->remote, SYSCALL_MUNMAP, range->start,
				    range->end - range->start);
	}
}

bool leftovers_remove(struct space *space, bool is_urgent)
{
	SCOPED(leftovers) struct leftovers left = { .space = space };
	if (!find(&left))
		return true;
	// One that has not stopped could be anywhere.
	if (left.threads.count < space->threads.count)
		return false;
	probes_use_thread(&space->probes, &left.threads.items[0]->tracee);
	space_update_modules(space, false);
	// In steps between which the code is sound, should we be killed too.
	sweep(&left);
	drop_settled_entries(&left);
	take_jumps(&left);
	if (space->probes.memory.fd >= 0)
		restore_by_pages(&left);
	else
		restore_behind_traps(&left);
	if (let_out(&left, is_urgent))
		return is_urgent;
	if (!left.is_stuck)
		remove_the_rest(&left);
	return true;
}
