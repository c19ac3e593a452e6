/// Gives the trace a function for each address in uftrace's records, as they turn up.
#pragma once

#include "trace/import/uftrace/specs.h"
#include "trace/import/uftrace/tasks.h"
#include "trace/write/writer.h"

struct recorded_function {
	uint32_t id;
	/// The same, or 0 if its calls need a closer look: it forks, or has no place in a packet.
	uint32_t quick_id;
	bool forks;
	bool returns_twice; ///< As setjmp does.
	bool leaves;	    ///< It ends the thread or the program, as exit and exec do.

	// For its values:
	const struct saved_module *module; ///< May be NULL, as may `symbol`.
	const struct saved_symbol *symbol;
	struct signature *signature; ///< NULL until a record has values.
	value_specs specs[2];	     ///< By enum value_side.
};

/// Whose address it is, and when.
struct whereabouts {
	struct uftrace_session *session; ///< NULL for any.
	int pid;
	uint64_t time;
};

/// Set the first five, and zero the rest.
struct recorded_functions {
	struct writer *writer;
	const struct header *header;
	const struct spec_chooser *chooser;
	const struct recorded_tasks *tasks;
	struct saved_modules *modules;

	struct map by_place;
	struct map told; ///< The mappings and data symbols that the trace has, by a hash.
	bool has_named_lost_session;
	uint64_t homeless, first_homeless; ///< Addresses that lie in no module.
};

/// Names the addresses that had no module as damage.
void recorded_functions_deinit(struct recorded_functions *functions);

/// Tells the trace which program a process runs.
void recorded_functions_map_program(struct recorded_functions *functions, struct whereabouts where);

/// Never NULL: an address with no symbol becomes sub_HEX.
struct recorded_function *recorded_function_at(struct recorded_functions *functions,
					       struct whereabouts where, uint64_t address);

/// Whether some module lies there, or will after an exec or a dlopen.
bool recorded_address_is_known(struct recorded_functions *functions, struct whereabouts where,
			       uint64_t address);

/// Sets its `specs` and `signature`, the first time.
void recorded_function_prepare_values(struct recorded_functions *functions,
				      struct recorded_function *function);

/// Tells the trace of the symbol that a value points into, if there is one.
void recorded_functions_name_pointer(struct recorded_functions *functions, struct whereabouts where,
				     uint64_t address);

/// Stores a signature in the trace.
void recorded_signature_write(struct writer *writer, uint32_t function,
			      const struct signature *signature);
