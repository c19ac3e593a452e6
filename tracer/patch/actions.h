/// A site is an address with a list of actions: what is done when a thread comes there. Anyone may
/// read these. Only patch/sites.c changes them.
#pragma once

#include "analysis/inventory.h"
#include "base/debug.h"
#include "calls/recorder.h"

/// A list holds each kind once, in this order.
enum action_kind {
	// The recorder's steps.
	DO_RETURN = STEP_RETURN,
	DO_LAND = STEP_LAND,
	DO_ENTER = STEP_FUNCTION,
	DO_EVENT = STEP_EVENT,
	DO_LIBRARY_JUMP = STEP_LIBRARY_JUMP,
	DO_LIBRARY_CALL = STEP_LIBRARY_CALL,
	DO_EXIT = STEP_EXIT,
	DO_FIBER_END = STEP_FIBER_END,
	DO_INTERPRET = STEP_INTERPRET, ///< `function` stands for all that the interpreter runs.

	// These watch a value, and stop when it is a new one.
	DO_INDIRECT, ///< A computed branch, which may lead to unknown code.
	DO_SETJMP,   ///< Its return address is a landing place.
	DO_CALLBACK, ///< `argument` points at a function.
	DO_UNWINDER, ///< `argument` is a landing pad.
	DO_IOCTL,    ///< `argument` is a request, which may be to userfaultfd.

	DO_EXPLORE, ///< `function` is to be decoded when it runs, though not shown.
	DO_LOADER,  ///< Libraries have come or gone.
	DO_HOOK,    ///< The controller acts here, as `hook` says.
	DO_GAUGE,   ///< `function` has gauges, and starts or returns here.
};

// Sets of kinds.
#define DOES(kind) (UINT32_C(1) << DO_##kind)
#define DOES_STEP (DOES(INDIRECT) - 1)
#define DOES_WATCH (DOES(EXPLORE) - DOES(INDIRECT))
#define DOES_LIBRARY (DOES(LIBRARY_JUMP) | DOES(LIBRARY_CALL))
#define DOES_CALL (DOES(ENTER) | DOES_LIBRARY)
#define DOES_CALL_OR_EVENT (DOES_CALL | DOES(EVENT)) ///< These have a `function` that is shown.
#define DOES_STOP (DOES(LOADER) | DOES(HOOK) | DOES(GAUGE)) ///< Under either engine.

/// What the program is about to do at a DO_HOOK.
enum hook_kind {
	HOOK_NONE,
	HOOK_SIGACTION, ///< These three are on the instruction that makes the system call.
	HOOK_SIGPROCMASK,
	HOOK_THREAD_MASK, ///< An rt_sigprocmask whose old mask a new thread will set, unseen.
	HOOK_FUTEX,	  ///< On a system call that a lock makes when it is contended.
	HOOK_FUTEX_DONE,  ///< Just after one.
	HOOK_PROGRAM_EXIT,
	HOOK_WORLD_STOP, ///< A sanitizer suspends every thread.
	HOOK_PTRACE,	 ///< From here on, they have two arguments.
	HOOK_PRCTL,
	HOOK_THREAD_NAME, ///< pthread_setname_np
};

/// Lists never change, and all sites with the same actions share one, in any process.
struct action {
	const struct action *next;
	struct function *function;
	const struct step_details *details; ///< Interned, or NULL.
	uint16_t operand; ///< For DO_LAND, DO_LIBRARY_CALL and DO_EXIT: see enum probe_step_kind.
	uint8_t kind;	  ///< enum action_kind
	uint8_t hook;	  ///< enum hook_kind
	uint8_t argument; ///< The index of the one that is watched or hooked, or a runtime's own
			  ///< number.
	bool is_on_fiber; ///< A register names one whenever the site is hit.
	uint8_t unused[2];
};

struct site {
	uint64_t address;
	uint64_t slot; ///< Where a thread goes on from its breakpoint; 0 until one is needed.
	const struct action *actions;
	uint32_t id;
	uint32_t kinds;	  ///< Those of its actions, less any whose function is off.
	uint32_t counted; ///< Those among them whose function is only counted.
	uint32_t hits;	  ///< That the controller has heard of, since the budget's last look.
	uint8_t misses;	  ///< Hits in a row that closed no frame, as far as is known.
	uint8_t size;	  ///< Of its instruction, once that has been moved.
	bool conditional; ///< Its instruction may do nothing.
	bool armed;
	bool declined;	 ///< It cannot have a probe.
	bool unprepared; ///< It has gained an action that needs a stop before its next event.
	bool planned; ///< The planner has run for this site. If it is still a trap, no jump fits.
};

static inline bool site_has(const struct site *site, uint32_t kinds)
{
	return site->kinds & kinds;
}

/// The first of its actions that is in force and of one of `kinds`, or NULL.
static inline const struct action *site_action(const struct site *site, uint32_t kinds)
{
	const struct action *action = site_has(site, kinds) ? site->actions : NULL;
	while (action && !((kinds & site->kinds) >> action->kind & 1))
		action = action->next;
	return action;
}

/// Whether it has nothing to report when its instruction does nothing.
static inline bool site_can_be_skipped(const struct site *site)
{
	return site->conditional && !site_has(site, DOES(ENTER) | DOES(RETURN) | DOES(LAND));
}

static inline bool hook_is_signal_call(enum hook_kind kind)
{
	return kind == HOOK_SIGACTION || kind == HOOK_SIGPROCMASK || kind == HOOK_THREAD_MASK;
}

bool site_is_on_fiber(const struct site *site);

/// Whether the filter names one of its functions.
bool site_is_marked(const struct site *site);

/// The step for a call of `function`, but for its kind and operand.
struct probe_step function_step(const struct function *function,
				const struct step_details *details);

/// Fills in the steps for the site's actions of `kinds`, at most STEP_KINDS. Returns how many.
size_t site_steps(const struct arch *arch, const struct site *site, uint32_t kinds,
		  struct probe_step *out);

/// `list` without the actions of `kinds`, and with `added` unless that is NULL.
const struct action *actions_change(struct inventory *inventory, const struct action *list,
				    uint32_t kinds, const struct action *added);
