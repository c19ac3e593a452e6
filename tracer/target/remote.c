#include "target/remote.h"

#include "target/maps.h"
#include "target/seccomp.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/// A kernel that is about to restart the thread's call, and finds the pc still on it, goes on with
/// that call rather than ours.
static bool is_being_restarted(const struct tracee *tracee, uint64_t address)
{
	return tracee->arch->restarts_early && address == tracee_pc(tracee);
}

static uint64_t search_for_syscall(const struct remote *remote, struct range range)
{
	const struct arch *arch = remote->tracee->arch;
	uint8_t bytes[4096];
	for (uint64_t at = range.start; at < range.end; at += sizeof(bytes)) {
		size_t size = memory_read_some(remote->memory, at, bytes, sizeof(bytes));
		for (uint64_t mode = 0; mode <= arch->mode_bit; mode++) {
			struct machine_code call = arch_syscall_insn(arch, mode);
			size_t step = mode ? call.size : arch->insn_alignment;
			for (size_t i = 0; i + call.size <= size; i += step) {
				if (bytes[i] == call.bytes[0] &&
				    !memcmp(bytes + i, call.bytes, call.size) &&
				    !is_being_restarted(remote->tracee, at + i + mode))
					return at + i + mode;
			}
		}
	}
	return 0;
}

static bool has_syscall_at(const struct remote *remote, uint64_t address)
{
	const struct arch *arch = remote->tracee->arch;
	struct machine_code call = arch_syscall_insn(arch, address);
	uint8_t bytes[8];
	return memory_read(remote->memory, arch_bytes_at(arch, address), bytes, call.size) &&
	       !memcmp(bytes, call.bytes, call.size);
}

uint64_t remote_syscall_address(struct remote *remote)
{
	const struct arch *arch = remote->tracee->arch;
	uint64_t known = remote->syscall_address;
	uint8_t byte;
	if (known && !is_being_restarted(remote->tracee, known) &&
	    (has_syscall_at(remote, known) ||
	     !memory_read(remote->memory, arch_bytes_at(arch, known), &byte, 1)))
		return known;

	SCOPED(maps) struct maps maps;
	maps_read(remote->memory, &maps);
	const struct mapping *vdso = maps_find_named(&maps, "[vdso]");
	remote->syscall_address = vdso ? search_for_syscall(remote, vdso->range) : 0;
	VEC_EACH(mapping, &maps.mappings) {
		if (!remote->syscall_address && mapping->executable && mapping->inode)
			remote->syscall_address = search_for_syscall(remote, mapping->range);
	}
	return remote->syscall_address;
}

enum confinement { UNCONFINED, SUSPENDED, CONFINED };

static enum confinement get_past_seccomp(const struct tracee *tracee)
{
	return seccomp_is_harmless(tracee)	      ? UNCONFINED
	       : tracee_suspend_seccomp(tracee, true) ? SUSPENDED
						      : CONFINED;
}

/// Any signal that comes first is blocked, which puts it back in its queue.
static bool advance_to_syscall(struct tracee *tracee)
{
	struct stop stop;
	for (int signal = 0; tracee_advance(tracee, RESUME_TO_SYSCALL, signal, &stop);) {
		if (stop.kind == STOP_SYSCALL)
			return true;
		siginfo_t info;
		signal = stop.kind == STOP_SIGNAL ? stop.signal : 0;
		if (signal && tracee_inspect(tracee->tid, &info) == STOP_SIGNAL &&
		    signal_is_fault(&info))
			return false;
		if (signal)
			tracee_set_mask(tracee->tid, UINT64_MAX);
	}
	return false;
}

/// Runs the call that the registers hold, as far as the stop at its exit.
static int64_t run_call(struct tracee *tracee)
{
	for (int stops = 0; stops < 2; stops++) {
		if (!advance_to_syscall(tracee))
			return tracee->overtaken ? -ESRCH : -EFAULT;
	}
	return tracee_load_regs(tracee) ? tracee->arch->read_syscall(&tracee->regs).result : -ESRCH;
}

static bool borrow(const struct remote *remote)
{
	const struct tracee *tracee = remote->tracee;
	struct borrowed_thread *own = remote->borrowed;
	if (!tracee_get_mask(tracee->tid, &own->mask))
		return false;
	own->regs = tracee->regs;
	own->dispatch.mode = 0;
	own->lifeline.stub.size = own->lifeline.frame.size = 0;
	__atomic_store_n(&own->tid, tracee->tid, __ATOMIC_SEQ_CST);
	return true;
}

/// Returns whether the call is one that goes on as restart_syscall. `goes_on` is the same, from
/// before the thread was borrowed.
static bool reenter_call(struct remote *remote, bool goes_on)
{
	struct tracee *tracee = remote->tracee;
	const struct arch *arch = tracee->arch;
	// It may be on its way into a call for the first time, and others bring stops of their own.
	enum syscall_name name = arch->syscall_name(arch->read_syscall(&tracee->regs).number);
	bool may_wait = name == SYSCALL_OTHER || name >= SYSCALL_FIRST_WAIT;
	if (!arch->restarts_early || tracee->overtaken || !may_wait || tracee->has_bare_call ||
	    !has_syscall_at(remote, tracee_pc(tracee)))
		return false;
	struct thread_status status;
	uint64_t mask;
	bool has_signal = tracee_get_mask(tracee->tid, &mask) &&
			  procfs_status(tracee->tid, &status) && status.pending & ~mask;
	// A transfer that has found room meanwhile would end with a short count, as only a signal
	// may make it.
	if ((name > SYSCALL_READ && !has_signal) || !borrow(remote))
		return false;
	// Nothing would unblock them if we were killed, so signals are blocked only if they must
	// be.
	if (has_signal)
		tracee_set_mask(tracee->tid, UINT64_MAX);
	bool entered = advance_to_syscall(tracee);
	struct thread_port port = tracee_port(tracee);
	if (entered && goes_on && arch->enter_restart_syscall)
		arch->enter_restart_syscall(&port);
	if (!tracee->overtaken)
		tracee_set_mask(tracee->tid, remote->borrowed->mask);
	remote->borrowed->tid = 0;
	tracee_interrupt(tracee->tid);
	bool left = entered && advance_to_syscall(tracee) && tracee_load_regs(tracee);
	int64_t result = left ? arch->read_syscall(&tracee->regs).result : 0;
	if (name >= SYSCALL_FIRST_REPEATABLE && result == -EINTR) {
		arch->set_syscall_result(&tracee->regs, RESTART_UNLESS_HANDLED);
		tracee->regs_changed = true;
	}
	tracee_settle(tracee, 0);
	return result == RESTART_FROM_BLOCK;
}

void remote_reenter_call(struct remote *remote)
{
	reenter_call(remote, false);
}

/// The kernel aborts a restartable sequence when a stopped thread goes on in it. One that goes off
/// to make our call first would come back to it unguarded, so it is aborted here.
static void abort_restartable_sequence(const struct remote *remote)
{
	enum { SEQUENCE_POINTER_AT = 8 };
	struct {
		uint32_t version, flags;
		uint64_t start, size, abort;
	} sequence;
	uint64_t area = tracee_rseq_area(remote->tracee->tid);
	uint64_t address =
		area ? memory_read_word(remote->memory, area + SEQUENCE_POINTER_AT, 8) : 0;
	if (address && memory_read(remote->memory, address, &sequence, sizeof(sequence)) &&
	    tracee_pc(remote->tracee) - sequence.start < sequence.size)
		tracee_set_pc(remote->tracee, sequence.abort);
}

/// Sets the registers of a borrowed thread for `call`, and lends it `data`.
static bool set_up_call(struct remote *remote, struct syscall *call, unsigned pointers,
			const void *data, size_t size, struct loan *loan)
{
	struct tracee *tracee = remote->tracee;
	struct lifeline *lifeline = &remote->borrowed->lifeline;
	const struct arch *arch = tracee->arch;
	uint64_t top = arch->sp(&tracee->regs) - arch->red_zone, pc = remote->syscall_address;
	// A launched program dies with us.
	if (!tracee->launched)
		lifeline_find_room(&remote->room, arch, remote->memory);
	if (lifeline_lay(lifeline, tracee, remote->memory, remote->room.range,
			 remote->borrowed->mask)) {
		top = range_has(remote->room.range, lifeline->frame.address)
			      ? top
			      : lifeline->frame.address;
		pc = lifeline->stub.address;
		arch->set_sp(&tracee->regs, lifeline->frame.address);
	}
	if (size && !loan_take(loan, remote->memory, align_down(top - size, 16), data, size))
		return false;
	for (size_t i = 0; i < COUNT(call->arguments); i++)
		call->arguments[i] += pointers >> i & 1 ? loan->address : 0;
	arch->prepare_syscall(&tracee->regs, call);
	tracee_set_pc(tracee, pc);
	// The mask is changed only while the thread is on the lifeline, which puts it back.
	return tracee_store_regs(tracee) && tracee_set_mask(tracee->tid, UINT64_MAX);
}

int64_t remote_call_with(struct remote *remote, enum syscall_name name, const uint64_t arguments[6],
			 unsigned pointers, void *data, size_t size)
{
	enum { LARGEST_SET = 1 << 16 };
	struct tracee *tracee = remote->tracee;
	struct borrowed_thread *own = remote->borrowed;
	if (!tracee || tracee->overtaken || !remote_syscall_address(remote))
		return -ESRCH;
	// A sleep then goes on as restart_syscall, and keeps its end.
	bool goes_on = reenter_call(remote, false);
	enum confinement confinement = get_past_seccomp(tracee);
	if (confinement == CONFINED)
		return tracee->overtaken ? -ESRCH : -ENOSYS;

	abort_restartable_sequence(remote);
	if (tracee->overtaken || !borrow(remote))
		return -ESRCH;
	tracee_suspend_dispatch(tracee->tid, &own->dispatch);
	uint8_t vectors[LARGEST_SET];
	struct thread_port port = tracee_port(tracee);
	unsigned set = tracee->arch->lost_in_syscall ? tracee->arch->lost_in_syscall(&port) : 0;
	size_t vectors_size = set ? tracee_read_set(tracee, set, vectors, sizeof(vectors)) : 0;
	struct syscall call = { .number = tracee->arch->syscall_number(name) };
	memcpy(call.arguments, arguments, sizeof(call.arguments));
	struct loan loan = { 0 };
	int64_t result = set_up_call(remote, &call, pointers, data, size, &loan) ? run_call(tracee)
										 : -EFAULT;

	// Only on the way out of an interrupt does the kernel restart the thread's own call.
	bool alive = tracee_settle(tracee, 0);
	tracee->regs = own->regs;
	if (loan.size)
		memory_read(remote->memory, loan.address, data, size);
	loan_return(&loan, remote->memory);
	if (alive) {
		if (vectors_size)
			tracee_write_set(tracee, set, vectors, vectors_size);
		tracee_resume_dispatch(tracee->tid, &own->dispatch);
		tracee_set_mask(tracee->tid, own->mask);
		tracee_store_regs(tracee);
		if (confinement == SUSPENDED)
			tracee_suspend_seccomp(tracee, false);
	}
	lifeline_lift(&own->lifeline, remote->memory);
	own->tid = 0;
	reenter_call(remote, goes_on);
	return alive ? result : -ESRCH;
}

uint64_t remote_map(struct remote *remote, uint64_t address, uint64_t size, int protection)
{
	uint64_t flags =
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
	int64_t got = REMOTE_CALL(remote, SYSCALL_MMAP, address, size, (uint64_t)protection, flags,
				  UINT64_MAX, 0);
	if (remote_failed(got))
		return 0;
	// Before Linux 4.17 the address is only a hint.
	if (address && (uint64_t)got != address) {
		REMOTE_CALL(remote, SYSCALL_MUNMAP, (uint64_t)got, size);
		return 0;
	}
	return (uint64_t)got;
}

int remote_open_memory(struct remote *remote, struct memory *out)
{
	int code = memory_open(out, remote->tracee->tid);
	if (code != EACCES || REMOTE_CALL(remote, SYSCALL_PRCTL, PR_SET_DUMPABLE, 1))
		return code;
	code = memory_open(out, remote->tracee->tid);
	REMOTE_CALL(remote, SYSCALL_PRCTL, PR_SET_DUMPABLE, 0);
	return code;
}
