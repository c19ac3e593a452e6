#include "control/lock_waits.h"

#include "control/session.h"
#include "patch/sites.h"
#include "runtime/locks.h"
#include "source/lock_event.h"
#include "source/trap.h"
#include "symbols/inlines.h"
#include "unwind/backtrace.h"

#include <linux/futex.h>
#include <string.h>

enum { MOST_FRAMES = 16 };

/// The function that a call instruction leads to, if that is one of the program's own. Its frame is
/// missing if it has made a tail call.
static char *name_of_callee(const struct probes *probes, const struct module *module,
			    uint64_t address)
{
	struct insn call;
	const struct function *callee =
		probes_call_before(probes, address, &call) && call.kind == INSN_CALL
			? objfile_function_at(module->objfile, call.target - module->bias)
			: NULL;
	if (!callee || callee->kind != SYMBOL_FUNCTION || !callee->name)
		return NULL;
	SCOPED(heap) char *name = inventory_shown_name(probes->inventory, callee);
	return locks_is_wrapper(name) ? NULL : TAKE(name);
}

/// The innermost function at a return address that is no lock's wrapper, or "".
static char *find_name(const struct probes *probes, const struct module *module, uint64_t address)
{
	struct code_place place;
	char *callee = name_of_callee(probes, module, address);
	if (callee)
		return callee;
	image_place_at(module->objfile->image, arch_before(probes->arch, address) - module->bias,
		       &place);
	for (size_t level = place.count + 1; level--;) {
		SCOPED(heap)
		char *name = code_place_name(&place, level, probes->inventory->selection->demangle);
		if (name && !locks_is_wrapper(name))
			return TAKE(name);
	}
	return text_copy("");
}

/// The function that has asked the C library for the lock, or NULL.
static const char *user_of_lock(struct session *session, const struct probes *probes,
				const struct unwound_stack *stack)
{
	// On i386 the innermost frame may be the vDSO's.
	const struct module *library = NULL;
	VEC_EACH(frame, &stack->frames) {
		const struct module *module = probes_module_at(probes, frame->pc);
		library = library ? library : module;
		if (!module || frame->interrupted ||
		    (module == library && !module->objfile->is_program))
			continue;
		const uint64_t place[] = { (uintptr_t)module->objfile, frame->pc - module->bias };
		uint64_t key = hash_bytes(place, sizeof(place));
		if (!map_get(&session->lock_waits.names, key))
			map_put_pointer(&session->lock_waits.names, key,
					find_name(probes, module, frame->pc));
		const char *name = map_get_pointer(&session->lock_waits.names, key);
		if (*name)
			return name;
	}
	return NULL;
}

static struct unwound_stack unwind(const struct thread *thread)
{
	struct unwound_stack stack;
	SCOPED(backtracer) struct backtracer *backtracer = backtracer_new(&thread->space->probes);
	backtracer_walk(backtracer, &thread->tracee.regs, MOST_FRAMES, &stack);
	return stack;
}

/// Only its own process can wait on a private futex.
static void note_release(struct session *session, struct task *holder, const struct syscall *call)
{
	struct unwound_stack stack = { 0 };
	uint64_t now = holder->thread.history.now.time;
	MAP_EACH(slot, &session->tasks) {
		struct task *task = map_slot_pointer(slot);
		struct lock_wait *wait = &task->lock_wait;
		if (wait->word != call->arguments[0] ||
		    (task->thread.space != holder->thread.space &&
		     call->arguments[1] & FUTEX_PRIVATE_FLAG))
			continue;
		uint64_t held = now - MIN(now, wait->since);
		wait->since = now;
		if (held < wait->longest_hold)
			continue;
		if (!stack.frames.count)
			stack = unwind(&holder->thread);
		wait->longest_hold = held;
		wait->holder = user_of_lock(session, &holder->thread.space->probes, &stack);
	}
	VEC_FREE(&stack.frames);
}

/// The C library knows its threads by their ids in its own pid namespace, so there this can only
/// fail.
static bool is_thread(void *session, int id)
{
	return id > 0 && session_task(session, id);
}

static size_t read_memory(void *memory, void *to, uint64_t from, size_t size)
{
	return memory_read_some(memory, from, to, size);
}

static void begin_wait(struct session *session, struct task *task, const struct syscall *call,
		       const struct insn *insn)
{
	struct probes *probes = &task->thread.space->probes;
	struct unwound_stack stack = unwind(&task->thread);
	const char *callers[FUTEX_CALLERS + 1] = { 0 };
	for (size_t i = 0; i < MIN(stack.frames.count, FUTEX_CALLERS); i++) {
		uint64_t pc = stack.frames.items[i].pc;
		const struct module *module = probes_module_at(probes, pc);
		const struct function *function =
			module ? objfile_function_around(module->objfile, pc - module->bias) : NULL;
		callers[i] = function && function->name ? function->name : "";
	}
	struct futex_meaning meaning = locks_read_futex_call(&(struct futex_evidence){
		read_memory, &probes->memory, call->arguments, callers, is_thread, session });
	if (meaning.use == FUTEX_AWAITS_LOCK) {
		session->lock_waits.count++;
		task->lock_wait = (struct lock_wait){ call->arguments[0],
						      .since = task->thread.history.now.time };
		site_add(probes, insn_end(insn),
			 (struct action){ .kind = DO_HOOK, .hook = HOOK_FUTEX_DONE });
		lock_event_begin(&task->thread, meaning.lock,
				 user_of_lock(session, probes, &stack));
	}
	VEC_FREE(&stack.frames);
}

void lock_waits_at_hook(struct session *session, struct task *task, const struct trap_result *trap)
{
	const struct tracee *tracee = &task->thread.tracee;
	const struct arch *arch = tracee->arch;
	if (task->lock_wait.word)
		lock_event_end(&task->thread, task->lock_wait.holder);
	task->lock_wait.word = 0;
	struct insn insn;
	if (trap->hook == HOOK_FUTEX_DONE || task->thread.space->phase != SPACE_TRACED ||
	    !probes_decode(&task->thread.space->probes, trap->address, &insn))
		return;
	struct syscall call = arch_syscall_ahead(arch, &tracee->regs);
	// glibc's Thumb code passes the number in ip, to a function that makes the call.
	enum { ARM_IP = 12 };
	bool is_futex = kernel_may_be_futex(
		arch,
		insn.kind == INSN_CALL ? (long)arch->general(&tracee->regs, ARM_IP) : call.number);
	// On i386 one instruction makes all the calls that have six arguments.
	if (!is_futex && (insn.kind == INSN_CALL || arch->word_size == 8))
		site_remove(&task->thread.space->probes, trap->site, DOES(HOOK));
	if (!is_futex)
		return;
	if (locks_wakes(call.arguments))
		note_release(session, task, &call);
	else
		begin_wait(session, task, &call, &insn);
}

bool lock_waits_defers(struct session *session, struct task *task, const struct stop *stop)
{
	struct lock_wait *wait = &task->lock_wait;
	if (!wait->word || wait->holder || wait->was_deferred || stop->kind != STOP_SIGNAL)
		return false;
	wait->was_deferred = true;
	stops_collect_all(&session->queue);
	stops_put(&session->queue, *stop);
	return true;
}

void lock_waits_at_attach(struct session *session, struct task *task)
{
	const struct probes *probes = &task->thread.space->probes;
	struct syscall call = wait_current_call(task);
	if (!session->config->selection.locks || !kernel_may_be_futex(probes->arch, call.number))
		return;
	struct unwound_stack stack = unwind(&task->thread);
	uint64_t end = stack.frames.count > 1 ? stack.frames.items[1].pc : 0;
	VEC_FREE(&stack.frames);
	for (uint64_t size = 1; end && size <= INSN_MAX_SIZE; size++) {
		const struct site *site = site_at(probes, end - size);
		const struct action *hook = site ? site_action(site, DOES(HOOK)) : NULL;
		struct insn insn;
		if (hook && hook->hook == HOOK_FUTEX &&
		    probes_decode(probes, site->address, &insn) && insn_end(&insn) == end)
			begin_wait(session, task, &call, &insn);
	}
}
