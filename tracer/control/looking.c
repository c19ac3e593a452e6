#include "control/looking.h"

#include "control/session.h"
#include "patch/modules.h"
#include "runtime/locks.h"
#include "target/procfs.h"
#include "unwind/backtrace.h"
#include "unwind/description.h"

#include <string.h>

enum {
	/// Frames further out than this are read later, since they seldom change.
	MOST_COPIED = 128 << 10,
	RED_ZONE = 128,
	MOST_FRAMES = 4096,
	MOST_FIBERS = 20000,
	MOST_FIBER_FRAMES = 200000,
	LOCK_SIZE = 32,
};

struct sighted_thread {
	struct stack_thread thread;
	int own_id;			  ///< In its own pid namespace.
	struct syscall call;		  ///< Its number is -1 if it is in none.
	VEC(struct machine_frame) frames; ///< At first a thread has only the innermost.
};

/// One address space, as it was.
struct glance {
	struct journal *journal;
	struct probes probes;
	struct backtracer *backtracer; ///< It holds the copies.
	VEC(struct sighted_thread) threads;
};

static struct stack_process *process_of(struct glance *glance, int pid)
{
	VEC_EACH(other, &glance->threads) {
		if (other->thread.process->pid == pid)
			return other->thread.process;
	}
	struct stack_process *process = NEW(struct stack_process);
	*process = (struct stack_process){ pid, .command_line = NULL };
	return process;
}

/// A thread that cannot stop shows only its stack pointer and its pc.
static bool read_sleeper(const struct arch *arch, int tid, struct syscall *call,
			 struct machine_frame *frame)
{
	*frame = (struct machine_frame){ .known = UINT32_C(1) << arch->sp_number,
					 .interrupted = true };
	return procfs_sleep(tid, call, &frame->general[arch->sp_number], &frame->pc);
}

static void copy_thread(struct glance *glance, const struct maps *maps, struct thread *thread)
{
	const struct tracee *tracee = &thread->tracee;
	const struct arch *arch = tracee->arch;
	struct sighted_thread sighted = { .thread = { process_of(glance, tracee->pid),
						      .id = (uint64_t)tracee->tid },
					  .call.number = -1 };
	struct machine_frame frame;
	if (task_of(thread)->parked) {
		struct regs regs = finisher_program_regs(thread);
		frame = backtrace_first_frame(arch, &regs);
		sighted.call = wait_current_call(task_of(thread));
	}
	if (task_of(thread)->parked || read_sleeper(arch, tracee->tid, &sighted.call, &frame)) {
		uint64_t sp = frame.general[arch->sp_number];
		const struct mapping *stack = maps_find(maps, sp);
		if (stack)
			backtracer_copy(glance->backtracer,
					(struct range){ MAX(sp - RED_ZONE, stack->range.start),
							MIN(sp + MOST_COPIED, stack->range.end) });
		VEC_PUSH(&sighted.frames, frame);
	}
	uint64_t word = sighted.call.arguments[0];
	if (kernel_is_futex(arch, sighted.call.number))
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
	struct runtimes runtimes = { 0 };
	SCOPED(vec) VEC(struct regs) regs = { 0 };
	VEC_EACH(thread, &space->threads) {
		if (task_of(*thread)->parked)
			VEC_PUSH(&regs, finisher_program_regs(*thread));
	}
	VEC_EACH(module, &glance->probes.modules)
		runtimes_recognise(&runtimes, &glance->probes, module);
	runtimes_find_fibers(&runtimes, &glance->probes,
			     &(struct fiber_search){ regs.items, regs.count, copy_fiber, glance,
						     MOST_FIBERS, MOST_FIBER_FRAMES });
}

void looking_copy_stacks(struct session *session, struct space *space)
{
	SCOPED(heap) struct glance *glance = NEW(struct glance);
	struct memory memory;
	SCOPED(error) struct error *error = journal_open(&glance->journal);
	if (error || memory_open(&memory, space->threads.items[0]->tracee.tid)) {
		session_say(session, REPORT_WARNING, "cannot read the memory of process %d",
			    space->threads.items[0]->tracee.pid);
		return;
	}
	probes_init(&glance->probes, &session->engine.inventory, glance->journal,
		    space->probes.arch, memory);
	modules_scan(&glance->probes);
	glance->backtracer = backtracer_new(&glance->probes);
	SCOPED(maps) struct maps maps;
	maps_read(&glance->probes.memory, &maps);
	VEC_EACH(thread, &space->threads)
		copy_thread(glance, &maps, *thread);
	copy_fibers(glance, space);
	VEC_PUSH(&session->looking.glances, TAKE(glance));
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
	thread->call = kernel_syscall_name(arch, sighted->call.number);
	if (!kernel_is_futex(arch, sighted->call.number))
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
	thread->awaited_has_ended = meaning.thread && !awaited &&
				    sighted->own_id == (int)thread->id &&
				    !procfs_is_alive(meaning.thread, &status);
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

static void describe(struct glance *glance, struct sighted_thread *sighted)
{
	struct machine_frame frame =
		sighted->frames.count ? VEC_LAST(&sighted->frames) : (struct machine_frame){ 0 };
	while (frame.pc && !sighted->thread.is_goroutine && sighted->frames.count < MOST_FRAMES &&
	       backtracer_step(glance->backtracer, &frame))
		VEC_PUSH(&sighted->frames, frame);
	sighted->thread.is_cut =
		!sighted->thread.is_goroutine && sighted->frames.count == MOST_FRAMES;
	description_of_frames(&glance->probes, glance->backtracer, sighted->frames.items,
			      sighted->frames.count, &sighted->thread);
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
	session->config->on_stacks(session->config->stacks_context, &survey);
}
