#include "resident/orphan.h"

// The kernel's numbers, which are the same on every target.
enum { SIGILL = 4, SIGTRAP = 5, SIGBUS = 7, SIGSEGV = 11, SI_KERNEL = 0x80 };
enum { SIG_SETMASK = 2, SIG_IGN = 1, SA_NODEFER = 0x40000000, SA_RESETHAND_BIT = 31 };
enum { AT_FDCWD = -100, O_RDWR_CLOEXEC = 02000002, MADV_DONTNEED = 4, ENOSYS = 38 };
enum { PROT_CODE = 5, PROT_WRITE = 2 };

struct signal_info {
	int number, error, code;
	uintptr_t address;
};

typedef uint64_t unaligned_mask __attribute__((aligned(4), may_alias));

extern const struct resident_header resident_start __attribute__((visibility("hidden")));

static intptr_t call(const struct orphan_state *state, enum orphan_call which, uintptr_t first,
		     uintptr_t second, uintptr_t third, uintptr_t fourth)
{
	bool has_offset = which == ORPHAN_PREAD || which == ORPHAN_PWRITE;
	bool is_padded = has_offset && resident_start.offset_argument > 3;
	uint64_t words[7];
	words[0] = (uint64_t)state->calls[which];
	words[1] = first;
	words[2] = second;
	words[3] = third;
	words[4] = is_padded ? 0 : fourth;
	words[5] = is_padded ? fourth : 0;
	words[6] = 0;
	return state->calls[which] < 0 ? -ENOSYS : resident_call(words);
}

static const struct orphan_entry *next_entry(const struct orphan_entry *entry)
{
	entry++;
	return entry->kind == ORPHAN_LINK ? resident_at(entry->address) : entry;
}

#define EACH_ENTRY(entry, state)                                                                   \
	for (const struct orphan_entry *entry = (state)->entries; (entry)->kind != ORPHAN_END;     \
	     (entry) = next_entry(entry))

static const struct orphan_trap *trap_for(const struct orphan_state *state,
					  const struct orphan_entry *entry)
{
	return &state->traps[orphan_trap_mode(state, entry)];
}

static bool is_trap(const struct orphan_trap *trap, const uint8_t *bytes)
{
	for (unsigned i = 0; i < trap->size; i++) {
		if (bytes[i] != trap->bytes[i])
			return false;
	}
	return true;
}

/// The entry for a trap at `address`, or NULL. None is ours if the program has its own there.
static const struct orphan_entry *find_trap(const struct orphan_state *state, uintptr_t address)
{
	EACH_ENTRY(entry, state) {
		if (entry->address == address &&
		    ((entry->kind == ORPHAN_BREAKPOINT &&
		      !is_trap(trap_for(state, entry), entry->bytes)) ||
		     entry->kind == ORPHAN_JUMP || orphan_starts_patch(entry) ||
		     (entry->kind == ORPHAN_COVERED && entry->value)))
			return entry;
	}
	return NULL;
}

static bool protect(const struct orphan_state *state, uintptr_t address, size_t size,
		    int protection)
{
	uintptr_t page = address & -(uintptr_t)state->page_size;
	return !call(state, ORPHAN_MPROTECT, page, address + size - page, (uintptr_t)protection, 0);
}

/// Whether a trap is at the entry's address. `fd` is the process's memory, or negative. One is
/// assumed where there is no way to look.
static bool finds_trap(const struct orphan_state *state, intptr_t fd,
		       const struct orphan_entry *entry)
{
	const struct orphan_trap *trap = trap_for(state, entry);
	uintptr_t address = (uintptr_t)entry->address;
	uint8_t live[sizeof(trap->bytes)];
	if (fd >= 0)
		return call(state, ORPHAN_PREAD, (uintptr_t)fd, (uintptr_t)live, trap->size,
			    address) > 0 &&
		       is_trap(trap, live);
	return !protect(state, address, trap->size, PROT_CODE) ||
	       is_trap(trap, resident_at(address));
}

/// Writes the entry's bytes from `from` up to `to`.
static bool write_code(const struct orphan_state *state, intptr_t fd,
		       const struct orphan_entry *entry, unsigned from, unsigned to)
{
	uintptr_t address = (uintptr_t)entry->address + from;
	const uint8_t *bytes = entry->bytes + from;
	unsigned size = to - from;
	if (from >= to || (fd >= 0 && call(state, ORPHAN_PWRITE, (uintptr_t)fd, (uintptr_t)bytes,
					   size, address) > 0))
		return true;
	if (!protect(state, address, size, PROT_CODE | PROT_WRITE))
		return false;
	// A trap goes in one store, so that no thread sees half of an instruction.
	if (!from && size == 2)
		*(volatile uint16_t *)resident_at(address) = (uint16_t)(bytes[0] | bytes[1] << 8);
	else if (!from && size == 4)
		*(volatile uint32_t *)resident_at(address) =
			bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
	for (unsigned i = 0; i < size && (from || size == 1); i++)
		((volatile uint8_t *)resident_at(address))[i] = bytes[i];
	protect(state, address, size, PROT_CODE);
	resident_flush(address + size - 1);
	resident_flush(address);
	return true;
}

/// Puts the entry's bytes in place of a trap: first those behind it, and in a patch the later
/// instructions before those.
static bool replace_trap(const struct orphan_state *state, intptr_t fd,
			 const struct orphan_entry *entry)
{
	if (entry->kind == ORPHAN_PATCH || entry->kind == ORPHAN_COVERED) {
		const struct orphan_entry *next = find_trap(state, entry->address + entry->size);
		if (next && next->kind == ORPHAN_COVERED && !replace_trap(state, fd, next))
			return false;
	}
	unsigned first = entry->kind == ORPHAN_SWITCH ? entry->size : trap_for(state, entry)->size;
	return write_code(state, fd, entry, first, entry->size) &&
	       write_code(state, fd, entry, 0, first);
}

static bool is_in_our_mappings(const struct orphan_state *state, uint64_t address)
{
	EACH_ENTRY(entry, state) {
		if (entry->kind == ORPHAN_MAPPING && address >= entry->address &&
		    address < entry->value)
			return true;
	}
	return false;
}

/// /proc is closed to a process that has changed its root or its user, and a policy may forbid code
/// that can be written. The last resort is to drop our copy of the page, which brings the file's
/// back.
static void restore(const struct orphan_state *state, intptr_t fd, const struct orphan_entry *entry)
{
	bool is_breakpoint = entry->kind == ORPHAN_BREAKPOINT;
	bool may_trap = is_breakpoint || entry->kind == ORPHAN_PATCH ||
			(entry->kind == ORPHAN_JUMP && entry->size);
	if (entry->kind != ORPHAN_SWITCH && !(may_trap && finds_trap(state, fd, entry)))
		return;
	if (!replace_trap(state, fd, entry) && is_breakpoint &&
	    !is_in_our_mappings(state, entry->address))
		call(state, ORPHAN_MADVISE,
		     (uintptr_t)entry->address & -(uintptr_t)state->page_size, state->page_size,
		     MADV_DONTNEED, 0);
}

/// The last breakpoint of that rank in the table before `end`, which may be NULL. Else NULL.
static const struct orphan_entry *last_of_rank(const struct orphan_state *state, uint64_t rank,
					       const struct orphan_entry *end)
{
	const struct orphan_entry *last = NULL;
	EACH_ENTRY(entry, state) {
		if (entry == end)
			break;
		if (orphan_rank_of(entry) == rank)
			last = entry;
	}
	return last;
}

/// Takes every trap out that a thread is bound to meet.
static void restore_all(const struct orphan_state *state)
{
	intptr_t fd = call(state, ORPHAN_OPENAT, (uintptr_t)AT_FDCWD,
			   (uintptr_t) "/proc/thread-self/mem", O_RDWR_CLOEXEC, 0);
	EACH_ENTRY(entry, state) {
		if (orphan_rank_of(entry) == RANK_PLAIN)
			restore(state, fd, entry);
	}
	for (uint64_t rank = RANK_PLAIN + 1; rank < RANK_COUNT; rank++) {
		for (const struct orphan_entry *hook = NULL;
		     (hook = last_of_rank(state, rank, hook));)
			restore(state, fd, hook);
	}
	if (fd >= 0)
		call(state, ORPHAN_CLOSE, (uintptr_t)fd, 0, 0, 0);
}

/// Returns once some thread has run restore_all(). A child that was forked meanwhile has a copy of
/// the lock but not its holder, so it takes the lock over.
static void sweep_once(struct orphan_state *state)
{
	if (__atomic_load_n(&state->swept, __ATOMIC_ACQUIRE))
		return;
	uint32_t pid = (uint32_t)call(state, ORPHAN_GETPID, 0, 0, 0, 0);
	if (__atomic_exchange_n(&state->sweeper, pid, __ATOMIC_ACQUIRE) != pid) {
		restore_all(state);
		__atomic_store_n(&state->swept, 1, __ATOMIC_RELEASE);
	}
	while (!__atomic_load_n(&state->swept, __ATOMIC_ACQUIRE))
		call(state, ORPHAN_SCHED_YIELD, 0, 0, 0, 0);
}

/// The guarded signals that this thread believes to be blocked along with `mask`.
static uint64_t hidden_signals(const struct orphan_state *state, uint64_t mask)
{
	uint64_t tid = (uint64_t)call(state, ORPHAN_GETTID, 0, 0, 0, 0);
	EACH_ENTRY(entry, state) {
		if (entry->kind == ORPHAN_MASK && entry->value == tid && entry->address == mask)
			return orphan_hidden_signals(entry);
	}
	return 0;
}

/// Whether the controller had dealt with this trap and moved the pc, but died before it could
/// discard the signal. Only x86 has such traps, where the last byte of one is 0xcc or 3.
static bool was_handled(const struct orphan_state *state, uintptr_t pc)
{
	const volatile uint8_t *last = resident_at(pc - 1);
	return !(pc & (state->page_size - 1)) || find_trap(state, pc) ||
	       is_in_our_mappings(state, pc) || (*last != state->traps[0].bytes[0] && *last != 3);
}

/// Where a thread goes on from a signal that a probe has raised, or 0 if it is the program's own.
static uintptr_t find_way_on(const struct orphan_state *state, const struct signal_info *info,
			     uintptr_t pc)
{
	bool is_sigtrap = info->number == SIGTRAP;
	uintptr_t address = pc;
	if (is_sigtrap && state->trap_advance) {
		if (info->code != SI_KERNEL)
			return 0;
		// Where two probes are adjacent, the controller names the one that fired.
		address = info->address ? info->address : pc - state->trap_advance;
	}
	const struct orphan_entry *trap = find_trap(state, address);
	bool is_inside_jump = trap && trap->kind == ORPHAN_COVERED &&
			      (info->number == SIGILL || info->code == SI_KERNEL);
	if (trap && (is_sigtrap || is_inside_jump))
		return trap->kind == ORPHAN_BREAKPOINT
			       ? address
			       : (uintptr_t)(trap->value & ~(uint64_t)state->mode_bit);
	if (is_sigtrap)
		return state->trap_advance && was_handled(state, pc) ? pc : 0;
	EACH_ENTRY(entry, state) {
		if (entry->kind == ORPHAN_READ && pc >= entry->address && pc < entry->value)
			return (uintptr_t)entry->value;
	}
	return 0;
}

static void set_default_action(const struct orphan_state *state, int signal)
{
	static const struct signal_action none;
	call(state, ORPHAN_SIGACTION, (uintptr_t)signal, (uintptr_t)&none, 0, sizeof(none.mask));
}

/// Does what the program's own action would have done.
static void forward(struct orphan_state *state, struct signal_info *info, void *context,
		    uint64_t mask)
{
	static const uint8_t guarded[] = GUARDED_SIGNAL_LIST;
	int signal = info->number, index = 0;
	while (index < GUARDED_SIGNALS - 1 && guarded[index] != signal)
		index++;
	struct signal_action *action = &state->actions.guarded[index];
	uint64_t bit = 1u << (signal - 1);
	bool is_fault = info->code > 0, is_blocked = mask & bit;
	if (action->handler == SIG_IGN && !is_fault)
		return;
	if (action->handler <= SIG_IGN || is_blocked) {
		// It comes again once we return, and then kills or stays pending.
		if (is_fault || !is_blocked)
			set_default_action(state, signal);
		call(state, ORPHAN_TGSIGQUEUEINFO,
		     (uintptr_t)call(state, ORPHAN_GETPID, 0, 0, 0, 0),
		     (uintptr_t)call(state, ORPHAN_GETTID, 0, 0, 0, 0), (uintptr_t)signal,
		     (uintptr_t)info);
		return;
	}
	void (*handler)(int, void *, void *) = resident_at(action->handler);
	if (action->flags >> SA_RESETHAND_BIT & 1)
		action->handler = 0;
	mask |= action->mask | (action->flags & SA_NODEFER ? 0 : bit);
	call(state, ORPHAN_SIGPROCMASK, SIG_SETMASK, (uintptr_t)&mask, 0, sizeof(mask));
	handler(signal, info, context);
}

/// Runs with every signal blocked.
void resident_handler(int signal, void *info, void *context)
{
	struct orphan_state *state = resident_at(resident_start.state);
	const struct signal_info *cause = info;
	uintptr_t *pc = (void *)((char *)context + resident_start.context_pc);
	unaligned_mask *mask = (void *)((char *)context + resident_start.context_mask);
	// With a trap left in place, a thread could not be given its own mask again.
	sweep_once(state);
	*mask |= hidden_signals(state, *mask);
	uintptr_t way_on = cause->code > 0 ? find_way_on(state, cause, *pc) : 0;
	if (way_on)
		*pc = way_on;
	else
		forward(state, info, context, *mask);
}
