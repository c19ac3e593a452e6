#include "control/finisher.h"

#include "target/seccomp.h"
#include "target/shadow_stack.h"

#include <errno.h>

struct bare_call {
	struct regs returned;
	struct unfinished_call plan;
};

static uint64_t plan_address(const struct arch *arch, const struct regs *returned)
{
	return align_down(resume_frame_address(arch, returned) - sizeof(struct unfinished_call),
			  16);
}

static size_t make_plan(const struct cut_call *cut, struct plan_request request, uint64_t deadline,
			struct unfinished_call *plan)
{
	request.time_left = deadline - MIN(deadline, now_ns());
	size_t used = cut_call_plan(cut, &request, plan);
	plan->first_argument = cut->call.arguments[0];
	plan->deadline = deadline;
	plan->done_before = cut->done;
	return used;
}

static struct syscall call_of(const struct finish_step *step)
{
	struct syscall call = { .number = (long)step->call[0] };
	memcpy(call.arguments, step->call + 1, sizeof(call.arguments));
	return call;
}

static bool is_allowed(const struct tracee *tracee, const struct unfinished_call *plan)
{
	const struct arch *arch = tracee->arch;
	struct syscall calls[FINISH_MOST_STEPS + 2] = { 0 };
	enum seccomp_verdict verdicts[COUNT(calls)];
	size_t count = 0;
	for (; count < plan->step_count; count++)
		calls[count] = call_of(&plan->steps[count]);
	if (arch->resident->frame_is_movable) {
		calls[count++].number = arch->syscall_number(SYSCALL_SIGPROCMASK);
		calls[count++].number = arch->syscall_number(SYSCALL_SIGRETURN);
	}
	seccomp_judge(tracee, calls, count, verdicts);
	while (count && verdicts[count - 1] == SECCOMP_ALLOWS)
		count--;
	return !count;
}

/// The finisher's way back ignores a shadow stack. A goroutine has little stack to spare, though Go
/// makes its timed waits on a larger one.
static bool suits_finisher(const struct thread *thread, const struct cut_call *cut)
{
	VEC_EACH(objfile, &thread->space->engine->inventory.objfiles) {
		if (cut->done && image_go((*objfile)->image))
			return false;
	}
	return !shadow_stack_is_on(&thread->tracee);
}

bool finisher_enter(struct thread *thread, const struct cut_call *cut, const struct regs *returned,
		    uint64_t deadline)
{
	struct tracee *tracee = &thread->tracee;
	struct probes *probes = &thread->space->probes;
	const struct arch *arch = tracee->arch;
	struct unfinished_call plan;
	uint64_t address = plan_address(arch, returned), mask;
	make_plan(cut, (struct plan_request){ .address = address }, deadline, &plan);
	plan.frame = resume_frame_address(arch, returned);
	plan.result_slot = plan.frame + arch->resident->frame_result;
	uint64_t image = suits_finisher(thread, cut) && is_allowed(tracee, &plan)
				 ? resident_finisher(&probes->finisher, &probes->remote)
				 : 0;
	if (!image || !tracee_get_mask(tracee->tid, &mask))
		return false;
	uint8_t frame[RESUME_FRAME_MAX_SIZE];
	struct thread_port port = tracee_port(tracee);
	arch->resident->save_frame(returned, &port, mask, frame);
	if (!memory_write(&probes->memory, plan.frame, frame, arch->resident->frame_size) ||
	    !memory_write(&probes->memory, address, &plan, sizeof(plan)))
		return false;

	tracee->regs = *returned;
	// The kernel must not take the thread to be in a call still.
	arch->prepare_syscall(&tracee->regs, &cut->call);
	arch->set_sp(&tracee->regs, address);
	tracee_set_pc(tracee, image + resident_header(arch).finish);
	return tracee_store_regs(tracee);
}

bool finisher_enter_bare(struct finishing *finishing, struct thread *thread,
			 const struct cut_call *cut, const struct regs *returned, uint64_t deadline)
{
	struct tracee *tracee = &thread->tracee;
	const struct arch *arch = tracee->arch;
	SCOPED(heap) struct bare_call *bare = NEW(struct bare_call);
	bare->returned = *returned;
	// Only the scratch space is written, so it goes right below the red zone.
	uint64_t scratch =
		align_down(arch->sp(returned) - arch->red_zone - FINISH_SCRATCH_SIZE, 16);
	struct plan_request request = { scratch - offsetof(struct unfinished_call, scratch),
					.is_bare = true };
	size_t used = make_plan(cut, request, deadline, &bare->plan);
	struct syscall call = call_of(bare->plan.steps);
	// There, only the kernel will know the first argument, and it will know this call's.
	if (call.number != cut->call.number ||
	    (arch->restarts_early && call.arguments[0] != cut->call.arguments[0]) ||
	    (used && !memory_write(cut->memory, scratch, bare->plan.scratch, used)))
		return false;

	tracee->regs = *returned;
	arch->prepare_syscall(&tracee->regs, &call);
	uint64_t pc = arch->pc(returned);
	tracee_set_pc(tracee, pc - arch_syscall_insn(arch, pc).size);
	finishing->bare = TAKE(bare);
	tracee->has_bare_call = true;
	return tracee_store_regs(tracee);
}

/// Gives the thread the registers in `returned`, with the result of the call so far. `step` is the
/// one whose result the thread holds, or NULL.
static void give_result(struct thread *thread, struct unfinished_call *plan,
			const struct finish_step *step, const struct regs *returned,
			struct taken_call *out)
{
	struct tracee *tracee = &thread->tracee;
	const struct memory *memory = &thread->space->probes.memory;
	int64_t result = step ? tracee->arch->read_syscall(&tracee->regs).result : -EINTR;
	bool was_cut = result == -EINTR || syscall_was_interrupted(result);
	*out = (struct taken_call){ plan->first_argument, plan->deadline, plan->done_before,
				    !was_cut && result <= 0 };
	if (!was_cut && step->tally && result > 0) {
		uint32_t tally =
			(uint32_t)(memory_read_word(memory, step->tally, 4) + (uint64_t)result);
		memory_write(memory, step->tally, &tally, sizeof(tally));
	}
	if (!was_cut)
		was_cut = unfinished_take(plan, step, &result);
	if (was_cut)
		result = plan->done ? (int64_t)plan->done : -EINTR;
	else if (!step->expected)
		out->is_over = true;
	tracee->regs = *returned;
	tracee->arch->set_syscall_result(&tracee->regs, result);
	tracee_store_regs(tracee);
}

/// Where in the finisher a thread can be taken out: where it has nothing in hand but a result.
struct resting_place {
	struct unfinished_call plan;
	const struct finish_step *step; ///< The one whose result the thread holds, or NULL.
	struct regs returned;
};

static bool find_resting_place(const struct thread *thread, struct resting_place *out)
{
	const struct tracee *tracee = &thread->tracee;
	const struct arch *arch = tracee->arch;
	const struct memory *memory = &thread->space->probes.memory;
	uint64_t pc = tracee_pc(tracee), image = align_down(pc, page_size()), offset = pc - image;
	if (!resident_has_image(arch))
		return false;
	struct resident_header header = resident_header(arch);
	bool is_in_call =
		offset == header.call_made || offset + arch->syscall_size == header.call_made;
	if ((!is_in_call && offset != header.finish) || !resident_is_finisher(arch, memory, image))
		return false;
	uint64_t address = arch->sp(&tracee->regs), index = 0;
	if (is_in_call) {
		uint64_t step = memory_read_word(memory, address, arch->word_size);
		index = memory_read_word(memory, step + offsetof(struct finish_step, index), 8) %
			FINISH_MOST_STEPS;
		address = step - index * sizeof(struct finish_step) -
			  offsetof(struct unfinished_call, steps);
	}
	uint8_t frame[RESUME_FRAME_MAX_SIZE];
	if (!memory_read(memory, address, &out->plan, sizeof(out->plan)) ||
	    !memory_read(memory, out->plan.frame, frame, arch->resident->frame_size))
		return false;
	out->step = offset == header.call_made ? &out->plan.steps[index] : NULL;
	out->returned = tracee->regs;
	arch->resident->load_frame(frame, out->plan.frame, &out->returned);
	return true;
}

bool finisher_take_out(struct finishing *finishing, struct thread *thread, bool at_exit,
		       struct taken_call *out)
{
	struct bare_call *bare = finishing->bare;
	struct resting_place place;
	if (bare)
		give_result(thread, &bare->plan, at_exit ? bare->plan.steps : NULL, &bare->returned,
			    out);
	else if (!at_exit && find_resting_place(thread, &place))
		give_result(thread, &place.plan, place.step, &place.returned, out);
	else
		return false;
	finishing_deinit(finishing);
	thread->tracee.has_bare_call = false;
	return true;
}

bool finisher_holds(const struct thread *thread)
{
	struct resting_place place;
	return find_resting_place(thread, &place);
}

struct regs finisher_program_regs(const struct thread *thread)
{
	struct resting_place place;
	return find_resting_place(thread, &place) ? place.returned : thread->tracee.regs;
}

void finisher_keep_if_used(const struct thread *thread)
{
	struct finisher_page *page = &thread->space->probes.finisher;
	page->stays |= align_down(tracee_pc(&thread->tracee), page_size()) == page->address;
}

void finishing_deinit(struct finishing *finishing)
{
	free(TAKE(finishing->bare));
}
