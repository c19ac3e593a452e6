#include "runtime/runtime.h"

static const struct runtime *const all[] = { &go_runtime, &python_runtime, &usdt_runtime,
					     &locks_runtime };

void runtimes_recognise(struct runtimes *runtimes, const struct probes *probes,
			const struct module *module)
{
	for (size_t i = 0; i < COUNT(all); i++) {
		if (all[i]->recognise)
			all[i]->recognise(runtimes, probes, module);
	}
}

void runtimes_arm(struct runtimes *runtimes, struct probes *probes, const struct module *module)
{
	for (size_t i = 0; i < COUNT(all); i++) {
		if (all[i]->arm)
			all[i]->arm(runtimes, probes, module);
	}
}

void runtimes_forget(struct runtimes *runtimes, struct probes *probes)
{
	for (size_t i = 0; i < COUNT(all); i++) {
		if (all[i]->forget)
			all[i]->forget(runtimes, probes);
	}
}

void runtimes_find_fibers(const struct runtimes *runtimes, struct probes *probes,
			  const struct fiber_search *search)
{
	for (size_t i = 0; i < COUNT(all); i++) {
		if (all[i]->find_fibers)
			all[i]->find_fibers(runtimes, probes, search);
	}
}

const struct step_details *runtimes_prepare(const struct interpreter_stop *stop,
					    const struct action *action)
{
	return stop->runtimes->interpreter ? stop->runtimes->interpreting->prepare(stop, action)
					   : NULL;
}

bool runtimes_find_frames(const struct runtimes *runtimes, const struct memory *memory, int tid,
			  uint64_t sp, uint64_t pc, interpreted_stack *out)
{
	return !runtimes->interpreter ||
	       runtimes->interpreting->find_frames(runtimes, memory, tid, sp, pc, out);
}

bool runtimes_describe(const struct runtimes *runtimes, const struct memory *memory,
		       const struct interpreted_frame *frame, struct code_description *out)
{
	return runtimes->interpreter &&
	       runtimes->interpreting->describe(runtimes, memory, frame, out);
}

void runtimes_fork(struct runtimes *runtimes, const struct runtimes *parent)
{
	*runtimes = *parent;
	VEC_UNSHARE(&runtimes->semaphores);
}

void runtimes_deinit(struct runtimes *runtimes)
{
	VEC_FREE(&runtimes->semaphores);
}
