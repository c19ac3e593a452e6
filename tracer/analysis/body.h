/// What decoding a function shows. Code is reached by following branches from where it is known
/// to run, so that data among the functions is never taken for instructions.
#pragma once

#include "analysis/objfile.h"

enum finding_kind {
	FOUND_CALL,	     ///< A call of `target`, which no table lists as a function.
	FOUND_LISTED_CALL,   ///< Any other direct one, in a function of unknown size.
	FOUND_JUMP_OUT,	     ///< A direct branch out of the function, to `target`.
	FOUND_LIBRARY_CALL,  ///< A call through the GOT slot `target`.
	FOUND_LIBRARY_JUMP,  ///< A jump through it.
	FOUND_INDIRECT_CALL, ///< Any other that is computed.
	FOUND_INDIRECT_JUMP,
	FOUND_RETURN,
	FOUND_THUNK,	      ///< One that stands for a return or for a computed jump.
	FOUND_RETURN_ADDRESS, ///< After a call of `target`: a function, a GOT slot, or 0 if it is
			      ///< computed.
	FOUND_SIGNAL_CALL, ///< It may load the number of rt_sigaction or rt_sigprocmask.
};

struct finding {
	uint64_t address, target;
	enum finding_kind kind;
	bool is_expected; ///< For FOUND_RETURN_ADDRESS: some process has had a probe put there.
};

struct body {
	VEC(struct finding) findings;
	bool catches; ///< It has an exception table.
	bool makes_syscalls;
	bool has_switch; ///< Some of its code is reached only by a computed jump.
};

/// Decodes `function` on first use, which also sets its `never_returns` and its callee's traits,
/// and marks the flow of its object file.
const struct body *body_of(struct function *function);

/// Accepts NULL.
void body_free(struct body *body);

/// Decodes whatever holds `address`, which must be known to be code, and returns it.
struct function *body_decode_around(struct objfile *objfile, uint64_t address);

/// The import whose GOT slot `insn` calls or jumps through, directly or by a stub, or NULL.
struct function *body_import_used_by(struct objfile *objfile, const struct insn *insn);

/// Whether the bytes at `address` read as a run of ordinary instructions.
bool body_looks_like_code(struct objfile *objfile, uint64_t address);
