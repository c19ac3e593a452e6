/// Reads a trace file: its names and threads at once, its events on demand through
/// trace/read/walker.h. The file is untrusted. What is sound is used, and damage is named in a
/// warning.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vec.h"
#include "calls/event.h"
#include "trace/format/format.h"
#include "trace/pattern.h"
#include "trace/probe_cost.h"

#include <pthread.h>

struct trace_metadata {
	char *key, *value;
};

struct trace_module {
	char *path, *build_id;
	const char *name; ///< The end of `path`.
	bool is_program;
};

struct trace_function {
	uint32_t module;
	uint32_t name; ///< In `names`.
	uint64_t address, size;
	char *symbol;	     ///< Mangled, or NULL.
	VEC(char *) aliases; ///< Its other symbols.
	char *library;	     ///< For a library call, the file that defines it or ""; else NULL.
	char *file;	     ///< Its source, or NULL.
	uint32_t line;
	uint8_t kind;		     ///< enum function_kind
	bool has_cost[2];	     ///< Of its own, by `follows_entry`.
	struct function_style style; ///< As recorded. Views take `styles` from each step.
	uint8_t *signature;	     ///< NULL if it has none.
	size_t signature_size;

	// A *variant* stands for another's calls from one site, and shares its texts.
	uint32_t base, site; ///< Both are 0 for any other.
	uint32_t next_variant;
};

/// Where calls are made.
struct trace_site {
	char *text;	///< As in `a.c:28`. It may hold any byte.
	char *inlined;	///< The name of the inlined function that it lies in, or NULL.
	uint32_t outer; ///< The earlier site that calls that.
};

/// What has raised a signal.
struct trace_fault {
	uint64_t address;
	uint32_t site;
	bool is_known;
};

/// One row in a report: a function, or the library calls that all modules make of one.
struct trace_name {
	char *text;	   ///< Demangled, or sub_HEX. It may hold any byte.
	char *label;	   ///< The same, and after a space what tells it from any namesakes.
	uint32_t function; ///< The first that has it.
	uint8_t partial;   ///< enum partial: the worst of theirs.
	bool has_namesake;
};

struct thread_name {
	uint64_t since;
	char *text;
};

struct trace_thread {
	uint32_t id;  ///< Unique in the trace, which `tid` need not be.
	size_t index; ///< In `threads`, unless threads are being forgotten.
	int pid, tid, parent_tid;
	const char *name; ///< Its last.
	VEC(struct thread_name) names;
	char *command_line; ///< The last of its process, if it has told of that; or NULL.
	uint64_t start_time, end_time;
	bool ended;
	bool is_goroutine;    ///< `tid` and `parent_tid` are goroutine ids.
	uint64_t event_count; ///< Known once it has ended.
	VEC(struct chunk) chunks;
};

struct trace_damage {
	uint64_t offset;
	char *message;
};

struct reader_options {
	/// The symbol of a function that the trace has none for, or NULL. May itself be NULL.
	const char *(*find_symbol)(void *context, const struct trace_module *module,
				   uint64_t address);
	void *context;
	/// With none, symbols are shown as they are.
	char *(*demangle)(const char *symbol, enum demangle_style style);
	enum demangle_style style;
	bool hides_sites, names_sites; ///< With the latter, a function has a name for each.
	bool follow;		       ///< The file may still grow, so a missing end is not damage.
	struct warner warner;
};

/// The fields are for reading only. reader_refresh() may move the items of any vector.
struct reader {
	char *path;
	uint64_t size;
	uint64_t start_time, end_time;
	uint64_t horizon; ///< No event still to come is older. UINT64_MAX when none will come.
	bool complete;	  ///< The recording was closed properly.
	VEC(struct trace_metadata) metadata;
	VEC(struct trace_module) modules;     ///< By id. 0 stands for any whose record is lost.
	VEC(struct trace_function) functions; ///< The same.
	VEC(struct trace_site) sites;	      ///< By id. 0 is none.
	VEC(struct trace_fault) faults;	      ///< By id, less one.
	VEC(struct trace_name) names;
	VEC(struct probe_cost) costs; ///< By kind of stretch.
	bool has_costs, has_partial, has_inlined_sites;
	VEC(struct trace_thread *) threads; ///< In order of their start.
	VEC(struct trace_damage) damage;    ///< As found so far.

	int fd;
	struct reader_options options;
	uint64_t scanned;      ///< Where the next chunk starts.
	uint64_t last_chunk;   ///< Where the one before does.
	uint64_t second_trace; ///< Where another trace has been found to start, or 0.
	ZSTD_DCtx *unpacker;
	struct buffer chunk;
	struct map damage_by_offset, threads_by_id, names_by_hash, names_by_text, processes;
	pthread_mutex_t damage_lock;
	size_t missing_ids, usual_costs; ///< Counted, so that a forged file can claim little.
};

/// `fd` stays the caller's, and must outlive the reader. `path` names the file in messages.
MUST_USE struct error *reader_open(int fd, const char *path, const struct reader_options *options,
				   struct reader **out);
void reader_close(struct reader *reader);
DEFINE_SCOPED(reader, reader_close)

/// Takes in some of the chunks added to a followed file, and returns whether there were any.
bool reader_refresh(struct reader *reader);

/// Takes in the rest of a followed file, which will grow no more.
void reader_stop_following(struct reader *reader);

/// Looks at what follows the end of a followed trace. Fails if that is another trace.
MUST_USE struct error *reader_check_end(struct reader *reader);

/// The first value recorded for `key`, or NULL.
const char *reader_metadata(const struct reader *reader, const char *key);

/// Cuts each command line, the recording's own too, to its first word.
void reader_forget_arguments(struct reader *reader);

/// The traced program's name.
const char *reader_program(const struct reader *reader);

/// `FILE:LINE`, not yet escaped, or NULL if none was recorded. The caller frees it.
char *source_text(const struct trace_function *function);

static inline const char *reader_function_name(const struct reader *reader, uint32_t function)
{
	return reader->names.items[reader->functions.items[function].name].text;
}

/// Adds a function that has no frames of its own, unless there is one already, and returns its
/// name. No walker may be in use.
uint32_t reader_add_inlined(struct reader *reader, uint32_t module, const char *symbol);

/// Valid until the next reader_refresh().
struct function_name reader_pattern_name(const struct reader *reader, uint32_t id);

/// The module of the program that `thread` was running at `time`, or 0.
uint32_t reader_program_at(const struct reader *reader, const struct trace_thread *thread,
			   uint64_t time);

const char *reader_thread_name_at(const struct trace_thread *thread, uint64_t time);

/// Where function `id` lay in process `pid` at `time`.
uint64_t reader_function_address(const struct reader *reader, uint32_t id, int pid, uint64_t time);

/// The shown name of the symbol that holds `address` in process `pid`, or NULL.
const char *reader_symbol_at(const struct reader *reader, int pid, uint64_t address,
			     uint64_t *offset);

struct thread_totals {
	uint64_t calls, lost;
};

/// Checks the thread's chunks and adds up the sound ones, without decoding their events.
struct thread_totals reader_thread_totals(struct reader *reader, const struct trace_thread *thread);

/// For the walker: a chunk's payload, which lies in `room`. False if it is damaged. Several threads
/// may call this and reader_note_damage() at once.
bool reader_load_into(struct reader *reader, const struct chunk *chunk, struct buffer *room,
		      struct cursor *payload);
void reader_note_damage(struct reader *reader, uint64_t offset, const char *format, ...)
	PRINTF(3, 4);

/// The same in the reader's own room, until the next load.
static inline bool reader_load(struct reader *reader, const struct chunk *chunk,
			       struct cursor *payload)
{
	return reader_load_into(reader, chunk, &reader->chunk, payload);
}

/// Frees a thread that has ended, so that following a trace for ever takes bounded memory.
void reader_forget_thread(struct reader *reader, struct trace_thread *thread);
