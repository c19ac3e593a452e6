/// What uftrace has saved of each program and library: its symbols in NAME.sym, and in NAME.dbg
/// the lines and values of its functions. Addresses count from where the file was mapped.
#pragma once

#include "base/map.h"
#include "trace/import/uftrace/folder.h"

struct saved_symbol {
	uint64_t address, size;
	const char *name;
	bool is_stub; ///< A PLT entry.
	bool is_global;
};

/// Any text may be NULL.
struct saved_function {
	uint64_t address;
	const char *name; ///< As uftrace's patterns saw it.
	const char *file;
	uint32_t line;
	const char *specs[2]; ///< By enum value_side: `arg1/s,arg2`.
};

struct saved_module {
	char *path, *build_id;
	uint32_t id; ///< In the trace. 0 until it is needed there.

	// From saved_module_load():
	bool is_loaded, has_symbols, is_absence_named;
	bool is_unstripped; ///< It lists local functions, so any that was called should be there.
	uint64_t size;	    ///< Up to the end of its last symbol.
	VEC(struct saved_symbol) symbols;
	struct map globals; ///< By a hash of the name. Filled when first needed.
	VEC(struct saved_function) functions;
	VEC(const char *) enums; ///< As in `enum color {RED,GREEN=5}`.
	struct buffer symbol_text, debug_text;
};

/// Set the first two, and zero the rest.
struct saved_modules {
	const struct folder *folder;
	bool has_debug_files; ///< So one that is missing is damage.
	struct map by_hash;
};

void saved_modules_deinit(struct saved_modules *modules);

/// Adds it if it is new. `build_id` may be "".
struct saved_module *saved_module_named(struct saved_modules *modules, const char *path,
					const char *build_id);

/// Reads its files, the first time. Some libraries have none, so that is no damage yet.
void saved_module_load(const struct saved_modules *modules, struct saved_module *module);

/// Whether other files can call a function of that name in it. It must be loaded.
bool saved_module_defines(struct saved_module *module, const char *name);

/// NULL if there is none.
const struct saved_symbol *saved_symbol_at(const struct saved_module *module, uint64_t address);
const struct saved_function *saved_function_at(const struct saved_module *module, uint64_t address);
