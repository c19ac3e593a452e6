#include "control/looking.h"

#include "control/session.h"
#include "patch/modules.h"
#include "runtime/locks.h"
#include "target/procfs.h"
#include "unwind/backtrace.h"
#include "unwind/description.h"
#include "unwind/leaf.h"

#include <linux/futex.h>
#include <string.h>

enum {
	/// Frames further out than this are read later, since they seldom change.
	MOST_COPIED = 128 << 10,
	RED_ZONE = 128,
	MOST_FRAMES = 4096,
	MOST_FIBERS = 20000,
	MOST_FIBER_FRAMES = 200000,
	MOST_RETRIES = 6,
	LOCK_SIZE = 32,
};

struct sighted_thread {
	struct stack_thread thread;
	int own_id;			  ///< In its own pid namespace.
	struct syscall call;		  ///< Its number is -1 if it is in none.
	VEC(struct machine_frame) frames; ///< At first a thread has only the innermost.
	interpreted_stack interpreted;
};

/// One address space, as it was.
struct glance {
	struct journal *journal;
	struct probes probes;
	struct runtimes runtimes;
	struct maps maps;
	struct backtracer *backtracer; ///< It holds the copies.
	VEC(struct sighted_thread) threads;
};

static struct stack_process *process_of(struct looking *looking, int pid)
{
	struct stack_process *process = map_get_pointer(&looking->processes, (uint64_t)pid);
	if (!process) {
		process = NEW(struct stack_process);
		process->pid = pid;
		map_put_pointer(&looking->processes, (uint64_t)pid, process);
	}
	return process;
}

/// NULL if the thread's memory cannot be read.
static struct glance *glance_new(struct session *session, const struct arch *arch, int tid)
{
	SCOPED(heap) struct glance *glance = NEW(struct glance);
	struct memory memory;
	SCOPED(error) struct error *error = journal_open(&glance->journal);
	if (error || memory_open(&memory, tid))
		return NULL;
	probes_init(&glance->probes, &session->engine.inventory, glance->journal, arch, memory);
	modules_scan(&glance->probes);
	VEC_EACH(module, &glance->probes.modules)
		runtimes_recognise(&glance->runtimes, &glance->probes, module);
	glance->backtracer = backtracer_new(&glance->probes);
	maps_read(&glance->probes.memory, &glance->maps);
	VEC_PUSH(&session->looking.glances, glance);
	return TAKE(glance);
}

static void copy_stack(struct glance *glance, struct sighted_thread *sighted, uint64_t sp)
{
	runtimes_find_frames(&glance->runtimes, &glance->probes.memory, (int)sighted->thread.id, sp,
			     0, &sighted->interpreted);
	VEC_EACH(frame, &sighted->interpreted)
		backtracer_copy(
			glance->backtracer,
			(struct range){ frame->slots, frame->slots + INTERPRETED_MOST_PARAMETERS *
									     sizeof(uint64_t) });
	const struct mapping *stack = maps_find(&glance->maps, sp);
	if (stack)
		backtracer_copy(glance->backtracer,
				(struct range){ MAX(sp - RED_ZONE, stack->range.start),
						MIN(sp + MOST_COPIED, stack->range.end) });
}

/// A thread that has not stopped shows only its stack pointer and its pc.
static bool read_sleeper(const struct arch *arch, int tid, struct syscall *call,
			 struct machine_frame *frame)
{
	*frame = (struct machine_frame){ .known = UINT32_C(1) << arch->sp_number,
					 .interrupted = true };
	return procfs_sleep(tid, call, &frame->general[arch->sp_number], &frame->pc);
}

struct sleeper_search {
	struct session *session;
	const struct arch *arch;
	int pid;
	struct glance *glance;
};

static bool suffers_from_stop(const struct arch *arch, const struct syscall *call)
{
	enum syscall_name name = arch->syscall_name(call->number);
	return name >= SYSCALL_FIRST_REPEATABLE &&
	       (name != SYSCALL_EPOLL_WAIT || (int)call->arguments[3] >= 0);
}

static void copy_sleeper(void *context, int tid)
{
	struct sleeper_search *search = context;
	struct looking *looking = &search->session->looking;
	struct sighted_thread sighted = { .thread.id = (uint64_t)tid };
	struct machine_frame frame, after;
	if (!read_sleeper(search->arch, tid, &sighted.call, &frame) ||
	    !suffers_from_stop(search->arch, &sighted.call))
		return;
	search->glance =
		search->glance ? search->glance : glance_new(search->session, search->arch, tid);
	uint64_t turns = procfs_times(tid).turns, sp = frame.general[search->arch->sp_number];
	if (search->glance)
		copy_stack(search->glance, &sighted, sp);
	// One that has run meanwhile is stopped after all.
	if (!search->glance || !read_sleeper(search->arch, tid, &sighted.call, &after) ||
	    after.pc != frame.pc || after.general[search->arch->sp_number] != sp ||
	    procfs_times(tid).turns != turns)
		return;
	sighted.thread.process = process_of(looking, search->pid);
	VEC_PUSH(&sighted.frames, frame);
	VEC_PUSH(&search->glance->threads, sighted);
	map_put(&looking->sleepers, (uint64_t)tid, 1);
}

void looking_copy_sleepers(struct session *session, int pid)
{
	struct sleeper_search search = { session, procfs_arch(procfs_live_thread(pid), NULL),
					 .pid = pid };
	map_deinit(&session->looking.sleepers);
	session->looking.retries = 0;
	if (search.arch)
		procfs_each_thread(pid, copy_sleeper, &search);
}

static void copy_thread(struct looking *looking, struct glance *glance, struct thread *thread)
{
	const struct tracee *tracee = &thread->tracee;
	const struct arch *arch = tracee->arch;
	struct sighted_thread sighted = { .thread = { process_of(looking, tracee->pid),
						      .id = (uint64_t)tracee->tid },
					  .call.number = -1 };
	struct machine_frame frame;
	if (task_of(thread)->parked) {
		struct regs regs = finisher_program_regs(thread);
		frame = backtrace_first_frame(arch, &regs);
		sighted.call = wait_current_call(task_of(thread));
	}
	if (task_of(thread)->parked || read_sleeper(arch, tracee->tid, &sighted.call, &frame)) {
		copy_stack(glance, &sighted, frame.general[arch->sp_number]);
		VEC_PUSH(&sighted.frames, frame);
	}
	uint64_t word = sighted.call.arguments[0];
	if (kernel_may_be_futex(arch, sighted.call.number))
		backtracer_copy(glance->backtracer,
				(struct range){ word - LOCK_SIZE, word + LOCK_SIZE });
	VEC_PUSH(&glance->threads, sighted);
}

static void copy_fiber(void *context, uint64_t id, const struct unwound_stack *stack, uint64_t top)
{
	struct glance *glance = context;
	unsigned sp = glance->probes.arch->sp_number;
	struct sighted_thread sighted = { .thread = { glance->threads.items->thread.process, id,
						      .is_goroutine = true },
					  .call.number = -1 };
	uint64_t lowest = top;
	VEC_EACH(unwound, &stack->frames) {
		lowest = MIN(lowest, top + unwound->sp);
		struct machine_frame frame = { unwound->pc, .known = UINT32_C(1) << sp,
					       .interrupted = unwound->interrupted };
		frame.general[sp] = top + unwound->sp;
		VEC_PUSH(&sighted.frames, frame);
	}
	backtracer_copy(glance->backtracer, (struct range){ lowest, top });
	VEC_PUSH(&glance->threads, sighted);
}

static void copy_fibers(struct glance *glance, const struct space *space)
{
	SCOPED(vec) VEC(struct regs) regs = { 0 };
	VEC_EACH(thread, &space->threads) {
		if (task_of(*thread)->parked)
			VEC_PUSH(&regs, finisher_program_regs(*thread));
	}
	runtimes_find_fibers(&glance->runtimes, &glance->probes,
			     &(struct fiber_search){ regs.items, regs.count, copy_fiber, glance,
						     MOST_FIBERS, MOST_FIBER_FRAMES });
}

/// Whether the thread may have been stopped half-way through a change to an interpreter's list of
/// frames, which it would soon finish.
static bool is_changing_frames(const struct glance *glance, struct thread *thread)
{
	const struct tracee *tracee = &thread->tracee;
	if (!glance->runtimes.interpreter || !task_of(thread)->parked || tracee->group_stopped ||
	    wait_current_call(task_of(thread)).number >= 0)
		return false;
	SCOPED(vec) interpreted_stack frames = { 0 };
	return !runtimes_find_frames(&glance->runtimes, &glance->probes.memory, tracee->tid,
				     tracee->arch->sp(&tracee->regs), tracee_pc(tracee), &frames);
}

bool looking_copy_stacks(struct session *session, struct space *space)
{
	const struct tracee *first = &space->threads.items[0]->tracee;
	struct glance *glance = glance_new(session, space->probes.arch, first->tid);
	if (!glance) {
		session_say(session, REPORT_WARNING, "cannot read the memory of process %d",
			    first->pid);
		return true;
	}
	SCOPED(vec) thread_list changing = { 0 };
	VEC_EACH(thread, &space->threads) {
		if (is_changing_frames(glance, *thread))
			VEC_PUSH(&changing, *thread);
	}
	if (changing.count && session->looking.retries++ < MOST_RETRIES) {
		space_let_run_briefly(space, &changing);
		return false;
	}
	VEC_EACH(thread, &space->threads)
		copy_thread(&session->looking, glance, *thread);
	copy_fibers(glance, space);
	return true;
}

/// A lock may be held by a thread of another process that was looked at.
static int find_thread(const struct looking *looking, int own_id)
{
	VEC_EACH(glance, &looking->glances) {
		VEC_EACH(sighted, &(*glance)->threads) {
			if (own_id && sighted->own_id == own_id)
				return (int)sighted->thread.id;
		}
	}
	return 0;
}

static bool is_thread(void *context, int own_id)
{
	return find_thread(context, own_id);
}

static void read_wait(struct looking *looking, struct glance *glance,
		      struct sighted_thread *sighted)
{
	struct stack_thread *thread = &sighted->thread;
	const struct arch *arch = glance->probes.arch;
	// The kernel has forgotten which wait an earlier stop has interrupted.
	thread->call = arch->syscall_name(sighted->call.number) == SYSCALL_RESTART
			       ? NULL
			       : kernel_syscall_name(arch, sighted->call.number);
	if (!kernel_may_be_futex(arch, sighted->call.number))
		return;
	const char *callers[FUTEX_CALLERS + 1] = { 0 };
	for (size_t i = 0; i < MIN(thread->frames.count, FUTEX_CALLERS); i++)
		callers[i] = thread->frames.items[i].function;
	struct futex_meaning meaning = locks_read_futex_call(
		&(struct futex_evidence){ backtracer_read, glance->backtracer,
					  sighted->call.arguments, callers, is_thread, looking });
	if (meaning.use == FUTEX_OTHER)
		return;
	if (meaning.use == FUTEX_AWAITS_LOCK)
		thread->lock = description_of_address(&glance->probes, meaning.lock);
	int awaited = find_thread(looking, meaning.thread);
	struct thread_status status;
	thread->awaited = awaited ? awaited : meaning.thread;
	bool is_alive = procfs_is_alive(thread->awaited, &status);
	// Ids that were not found may be another namespace's.
	if (!meaning.thread || (!awaited && sighted->own_id != (int)thread->id))
		return;
	thread->awaited_has_ended = !awaited && !is_alive;
	thread->is_inherited = is_alive && status.pid != thread->process->pid &&
			       sighted->call.arguments[1] & FUTEX_PRIVATE_FLAG;
}

static void identify(struct stack_survey *survey, struct sighted_thread *sighted)
{
	struct stack_process *process = sighted->thread.process;
	int tid = (int)sighted->thread.id;
	struct thread_status status;
	if (sighted->thread.is_goroutine)
		return;
	sighted->own_id = procfs_status(tid, &status) ? status.own_tid : tid;
	procfs_name(tid, sighted->thread.name);
	if (!process->command_line) {
		process->command_line = procfs_command_line(tid);
		VEC_PUSH(&survey->processes, process);
	}
}

/// /proc shows neither the instruction set of a thread that has not stopped, nor its link register,
/// which a leaf has not saved.
static void complete_sleeper(struct glance *glance, struct machine_frame *frame)
{
	const struct arch *arch = glance->probes.arch;
	if (!arch->link_register || frame->known >> arch->link_number & 1)
		return;
	struct machine_code call = arch_syscall_insn(arch, arch->mode_bit);
	uint8_t before[INSN_MAX_SIZE] = { 0 };
	backtracer_read(glance->backtracer, before, frame->pc - call.size, call.size);
	if (!memcmp(before, call.bytes, call.size))
		frame->pc |= arch->mode_bit;
	struct machine_frame caller = *frame;
	if (backtracer_step(glance->backtracer, &caller))
		return;
	uint64_t link = leaf_return_address(&glance->probes, glance->backtracer, frame);
	if (link)
		frame_set_register(frame, arch->link_number, link);
}

static void describe(struct glance *glance, struct sighted_thread *sighted)
{
	if (sighted->frames.count && !sighted->thread.is_goroutine)
		complete_sleeper(glance, sighted->frames.items);
	struct machine_frame frame =
		sighted->frames.count ? VEC_LAST(&sighted->frames) : (struct machine_frame){ 0 };
	while (frame.pc && !sighted->thread.is_goroutine && sighted->frames.count < MOST_FRAMES &&
	       backtracer_step(glance->backtracer, &frame))
		VEC_PUSH(&sighted->frames, frame);
	sighted->thread.is_cut =
		!sighted->thread.is_goroutine && sighted->frames.count == MOST_FRAMES;
	SCOPED(vec)
	struct inner_frames inner = { .interpreter = glance->runtimes.interpreter,
				      .layout = &glance->runtimes.python.layout };
	VEC_EACH(each, &sighted->interpreted) {
		struct code_description code;
		if (runtimes_describe(&glance->runtimes, &glance->probes.memory, each, &code))
			VEC_PUSH(&inner.frames, (struct inner_frame){ each->anchor, each->slots,
								      code.function, code.line });
	}
	description_of_frames(&glance->probes, glance->backtracer, sighted->frames.items,
			      sighted->frames.count, &inner, &sighted->thread);
}

static int compare_threads(const void *first, const void *second)
{
	const struct stack_thread *a = first, *b = second;
	int order = COMPARE(a->process->pid, b->process->pid);
	order = order ? order : COMPARE(a->is_goroutine, b->is_goroutine);
	order = order ? order
		      : COMPARE(a->id != (uint64_t)a->process->pid || a->is_goroutine,
				b->id != (uint64_t)b->process->pid || b->is_goroutine);
	return order ? order : COMPARE(a->id, b->id);
}

void looking_report(struct session *session)
{
	struct looking *looking = &session->looking;
	struct stack_survey survey = { 0 };
	VEC_EACH(glance, &looking->glances) {
		VEC_EACH(sighted, &(*glance)->threads)
			identify(&survey, sighted);
	}
	VEC_EACH(glance, &looking->glances) {
		VEC_EACH(sighted, &(*glance)->threads) {
			describe(*glance, sighted);
			read_wait(looking, *glance, sighted);
			VEC_PUSH(&survey.threads, sighted->thread);
		}
	}
	VEC_SORT(&survey.threads, compare_threads);
	session->config->on_stacks(session->config->stacks_context, &survey);
}
