/// Recognises CPython in a file, and finds the handlers of the opcodes that start and end calls. It
/// needs only exported symbols.
#pragma once

#include "analysis/objfile.h"
#include "calls/python.h"

struct python_probe {
	uint64_t address;
	enum python_role role;
};

/// Where the thread states are. 0 for what a version lacks.
struct python_threads {
	uint32_t first_interpreter, next_interpreter, first_thread;
	uint32_t current_frame; ///< Of a thread state. In 3.11 and 3.12, by way of a _PyCFrame.
	uint32_t cframe, cframe_previous;
	uint32_t native_id;
};

struct python_version {
	struct python_shape shape;
	struct python_threads threads;
	uint8_t code_arguments, code_first_line, code_first_traced;
	uint8_t first_unused, last_unused;	 ///< Opcodes that share one handler.
	uint8_t opcodes[PYTHON_COMPILED + 1][3]; ///< By role. 0 ends a list.
};

struct python_build {
	char name[32];	      ///< Such as "CPython 3.11".
	const char *obstacle; ///< Why its functions cannot be traced, or NULL.

	// Unless there is an obstacle. Addresses are the file's.
	const struct python_version *version;
	struct python_threads threads;
	uint64_t evaluator, handlers, runtime, code_freer;
};

/// False if the file is no Python interpreter.
bool python_recognise(struct image *image, struct python_build *out);

typedef VEC(struct python_probe) python_probe_list;

/// Decodes the interpreter, and lists the places that need probes. The caller frees the vector.
python_probe_list python_find_probes(struct objfile *objfile);

/// Those of them that are on handlers of opcodes.
python_probe_list python_find_handlers(struct objfile *objfile);

/// Whether Python would load the file as a module.
bool python_is_extension(struct image *image);

/// Whether it is a `python` command that has the interpreter in a library.
bool python_is_launcher(struct image *image);
