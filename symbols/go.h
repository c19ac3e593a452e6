/// What a Go program's own tables say, which stripping leaves in place. Addresses are the file's.
/// image_symbols(), image_lookup(), image_source_line() and image_step_frame() use them too.
#pragma once

#include "symbols/image.h"

/// Where the fields of runtime.g lie.
struct go_offsets {
	uint32_t g_stack; ///< Two words: its lowest address, then the one past its highest.
	uint32_t g_goid;
	uint32_t g_sched; ///< Starts with the sp and pc of a goroutine that is switched out.
};

struct go_program {
	const char *version; ///< Such as "go1.19.8".
	unsigned release;    ///< The 19 of that.

	/// False if the tables are damaged, or older than Go 1.18. What follows is then zero.
	bool has_tables;
	struct range text; ///< Holds all Go code.

	/// The DWARF number of the register that holds the running g in every function that is
	/// neither assembly nor an ABI wrapper. 0 on i386, which keeps it in thread-local storage.
	uint8_t g_register;
};

/// NULL unless the file holds a Go runtime. Quick enough to ask of every library.
const struct go_program *image_go(struct image *image);

/// From the runtime's own type descriptors. False if they cannot be found.
bool image_go_offsets(struct image *image, struct go_offsets *out);

struct go_function {
	struct range code;
	const char *name;
	uint32_t arguments_size; ///< The stack that a caller sets aside for arguments and results.
	bool is_runtime;     ///< Or one of its support packages, or exported under another's name.
	bool is_assembly;    ///< It may keep neither Go's register convention nor its g register.
	bool is_wrapper;     ///< Made by the compiler: for a method, `go`, `defer` or another ABI.
	bool is_abi_wrapper; ///< Between Go and assembly. It is SYMBOL_GLUE.
	bool switches_stack; ///< As `morestack` and `systemstack` do. It is SYMBOL_GLUE.
	bool is_outermost;   ///< As `goexit` is. It is SYMBOL_FRAGMENT.
};

/// False unless `address` lies in Go code. C that is linked in is not.
bool image_go_function(struct image *image, uint64_t address, struct go_function *out);

/// How far the stack pointer at `address` is below its value at the function's first instruction.
bool image_go_frame_size(struct image *image, uint64_t address, uint64_t *out);
