/// The file `info`, which says how uftrace recorded: 40 bytes, then lines of KEY:VALUE.
///
///   0          8         12     14           15                16         24
///   "Ftrace!"  version   40     byte order   1: 32-bit, 2: 64  features   which lines follow
#pragma once

#include "trace/import/uftrace/folder.h"

#define UFTRACE_MAGIC "Ftrace!"

struct writer;

struct setting {
	const char *key, *value;
};

struct header {
	uint8_t word_size;
	bool has_switches;	///< There is a `perf-cpuN.dat` for each processor.
	bool has_debug_files;	///< There is a NAME.dbg for each NAME.sym.
	bool is_unfiltered;	///< The command line surely has no option that leaves calls out.
	bool may_pause;		///< It may have switched tracing off or on.
	uint64_t elapsed;	///< How long the recording took, or 0 if that is not known.
	uint64_t shortest_wait; ///< -t, which uftrace applies to waits only as it shows them.
	struct lines lines;	///< Owns the values.
	VEC(struct setting) settings;
};

/// Fails only for a kind of recording that we cannot read. It must be released even then.
MUST_USE struct error *header_read(const struct folder *folder, const char *path,
				   struct header *out);
void header_deinit(struct header *header);

/// The last value of `key`, or "". `osinfo:kernel=Linux` has the key `osinfo:kernel`.
const char *header_value(const struct header *header, const char *key);

/// Whether the program is known to have exited, rather than been killed.
bool header_says_exited(const struct header *header);

/// Writes what `info` is to print.
void header_write_facts(const struct header *header, struct writer *writer);
