/// What a language's runtime, or a kind of probe that programs declare, adds to tracing. Each is a
/// struct runtime, and nothing above this folder knows which there are.
///
/// A runtime may plant sites of its own, name events, and have fibers: stacks of calls that move in
/// memory and from thread to thread, as goroutines do. Or it may be an interpreter, which runs
/// functions that no file lists, in frames that are not on the stack.
#pragma once

#include "calls/python.h"
#include "helper/layout.h"
#include "patch/probes.h"
#include "symbols/go.h"
#include "target/unwind.h"
#include "values/interpreted.h"

/// The events that -E has chosen, for a whole recording.
struct runtime_events {
	struct pattern_set *patterns;
	struct map functions; ///< From the runtime's own description to the function that stands
			      ///< for it.
	bool has_locks; ///< Some module's locks are watched.
};

/// A counter of the program's that we have raised, so that it prepares a probe's arguments.
struct semaphore {
	uint64_t address;
	uint64_t module; ///< Where the code of the module that holds it starts.
	const struct objfile *objfile;
};

/// What the runtimes know of one address space. Set `events`, and zero the rest.
struct runtimes {
	struct runtime_events *events;
	bool has_fibers;
	struct fiber_layout fibers;
	int own_signal; ///< One that a runtime sends itself, which is not worth showing. Or 0.
	struct objfile *interpreter;	    ///< NULL if there is none.
	const struct runtime *interpreting; ///< The runtime that knows it.
	const char *obstacle; ///< Why its functions cannot be traced after all, or NULL.

	// Each runtime's own.
	struct {
		uint64_t bias, code_type;
		struct python_layout layout;
	} python;
	uint64_t go_text;
	struct go_offsets go_offsets;
	VEC(struct semaphore) semaphores;
};

/// For the fibers that are there at an attach. Their stack pointers count from their stacks' tops.
struct fiber_search {
	const struct regs *threads; ///< Those of each thread, all of which are stopped.
	size_t thread_count;
	void (*found)(void *context, uint64_t id, const struct unwound_stack *stack, uint64_t top);
	void *context;
	size_t most_fibers, most_frames; ///< The process is stopped meanwhile.
};

/// One of an interpreter's frames.
struct interpreted_frame {
	uint64_t address, code;
	uint64_t anchor;	       ///< See sp_is_anchor().
	uint64_t slots;		       ///< Where its parameters are.
	uint64_t globals, instruction; ///< Each may be 0.
};

typedef VEC(struct interpreted_frame) interpreted_stack; ///< Innermost first.

struct code_description {
	struct interpreted_function *function;
	uint16_t start; ///< As `operand` in struct known_code.
	uint32_t line;	///< That the frame is on.
};

/// A thread at the first hit of an interpreter's probe.
struct interpreter_stop {
	struct runtimes *runtimes;
	struct probes *probes;
	const struct regs *regs;
	int tid;
	uint64_t code_table; ///< The helper's, or 0.
};

/// Any of these may be NULL.
struct runtime {
	/// Learns what finding stacks needs from a module, and plants nothing. Returns whether
	/// there was any.
	bool (*recognise)(struct runtimes *runtimes, const struct probes *probes,
			  const struct module *module);
	/// A module has just been armed.
	void (*arm)(struct runtimes *runtimes, struct probes *probes, const struct module *module);
	/// Modules may have gone, and others are about to be armed.
	void (*forget)(struct runtimes *runtimes, struct probes *probes);
	void (*find_fibers)(const struct runtimes *runtimes, struct probes *probes,
			    const struct fiber_search *search);

	// An interpreter has all of these.
	/// The details for its action. NULL if it has met an obstacle.
	const struct step_details *(*prepare)(const struct interpreter_stop *stop,
					      const struct action *action);
	/// Adds the running frames of a thread that is not running itself. With its `pc`, they are
	/// just those that probes would have open by now. Else that is 0. False if their
	/// list may be half changed, which it is not at a probe.
	bool (*find_frames)(const struct runtimes *runtimes, const struct memory *memory, int tid,
			    uint64_t sp, uint64_t pc, interpreted_stack *out);
	/// On success the caller owns `out->function`.
	bool (*describe)(const struct runtimes *runtimes, const struct memory *memory,
			 const struct interpreted_frame *frame, struct code_description *out);
};

extern const struct runtime go_runtime, python_runtime, usdt_runtime, locks_runtime;

// Each of these calls every runtime.
void runtimes_recognise(struct runtimes *runtimes, const struct probes *probes,
			const struct module *module);
void runtimes_arm(struct runtimes *runtimes, struct probes *probes, const struct module *module);
void runtimes_forget(struct runtimes *runtimes, struct probes *probes);
void runtimes_find_fibers(const struct runtimes *runtimes, struct probes *probes,
			  const struct fiber_search *search);

// These call the interpreter, if there is one.
const struct step_details *runtimes_prepare(const struct interpreter_stop *stop,
					    const struct action *action);
bool runtimes_find_frames(const struct runtimes *runtimes, const struct memory *memory, int tid,
			  uint64_t sp, uint64_t pc, interpreted_stack *out);
bool runtimes_describe(const struct runtimes *runtimes, const struct memory *memory,
		       const struct interpreted_frame *frame, struct code_description *out);

void runtimes_fork(struct runtimes *runtimes, const struct runtimes *parent);
void runtimes_deinit(struct runtimes *runtimes);
