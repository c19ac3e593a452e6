/// One ELF file as the tracer sees it: its functions, imports and what is known of its code.
/// Addresses are the file's. Every process that maps the file shares the object file.
#pragma once

#include "analysis/stamp.h"
#include "arch/arch.h"
#include "base/map.h"
#include "base/vec.h"
#include "calls/step.h"
#include "symbols/image.h"

/// Why a function that was chosen is not traced.
enum decline {
	DECLINE_NONE,
	DECLINE_UNWRITABLE,
	DECLINE_RESTARTABLE,
	DECLINE_UNDECODABLE,
	DECLINE_UNMOVABLE,
	DECLINE_NO_ROOM,
	DECLINE_SHADOW_STACK,
	DECLINE_TOO_MANY_SITES,
	DECLINE_GO_ASSEMBLY,
	DECLINE_GO_VERSION,
	DECLINE_WRITABLE_CODE,
	DECLINE_ADDRESS_TAKEN,
	DECLINE_UNKNOWN_STUB,
	DECLINE_SEMAPHORE,
	DECLINE_COUNT,
};

const char *decline_reason(enum decline decline);

/// How much of a function's calls is seen. Each reason has a wish, and the lowest level holds.
enum level { LEVEL_RECORDED, LEVEL_COUNTED, LEVEL_OFF };
enum wish_reason { WISH_CALL_LIMIT, WISH_BUDGET, WISH_SUMMARY, WISH_REASONS };

/// What `top` has asked for.
enum attention_kind { ATTENTION_NONE, ATTENTION_NEIGHBOUR, ATTENTION_OPENED };

/// What has been seen of a function's calls.
struct heat {
	uint64_t calls;
	uint64_t time; ///< The sum of their ends, less that of their starts, on the wall clock.
	uint64_t time_at_look; ///< The sum of their durations, when that was last judged.
	uint32_t counted;      ///< Calls that the trace has yet to be given.
	uint32_t recent; ///< Its packets that threads have written, since the budget's last look.
	uint32_t open;
	bool dispatched; ///< Its first call was through a pointer.
	bool was_off;	 ///< It may have had calls that were not seen.
	bool is_sampled; ///< Since the budget's last look at it.
	uint8_t partial; ///< enum partial, as the trace has it.
	uint8_t mutings;
	uint8_t attention; ///< enum attention_kind
};

struct function {
	uint32_t id;			     ///< In the trace; 0 until it first runs.
	uint32_t marks;			     ///< enum filter_mark
	uint8_t traits;			     ///< enum step_flag, but for STEP_COUNTS
	uint8_t wishes[WISH_REASONS], level; ///< enum level. Only patch/sites.c writes these.
	uint64_t address;		     ///< With its mode bit. For an import, its GOT slot.
	uint64_t size;			     ///< 0 if unknown.
	const char *name;		     ///< Mangled, or NULL.
	struct objfile *objfile;
	struct body *body; ///< NULL until it has been decoded.
	struct recording
		*recording; ///< Once it has run with values or rules. See source/callees.c.
	const void *event;  ///< If it stands for one: its runtime's description.
	struct interpreted_function
		*interpreted; ///< If an interpreter runs it. Its address is then made up.
	struct heat heat;
	uint64_t stub;	  ///< An import's PLT stub, or 0.
	uint8_t source;	  ///< enum symbol_source
	uint8_t kind;	  ///< enum symbol_kind
	uint8_t gauges;	  ///< A bit for each enum gauge that read= asks for.
	uint8_t declined; ///< enum decline
	bool is_import, never_returns;
	bool is_on_fiber; ///< It runs on stacks that move, and from thread to thread.
	bool selected;	  ///< The user wants its calls.
};

/// DWARF does not say which instruction set a function is in. Its first caller does.
static inline bool function_lacks_mode(const struct function *function)
{
	return function->kind == SYMBOL_LABEL && function->source == SOURCE_DWARF;
}

/// What decoding has shown of each byte of code, as bits.
enum flow_mark {
	FLOW_START = 1,	 ///< An instruction starts here.
	FLOW_TARGET = 2, ///< A direct branch leads here.
	FLOW_ENTRY = 4,	 ///< A call, a return or a computed jump leads here.
	FLOW_DEAD = 8,	 ///< The instruction before never runs on to here.
	FLOW_ATOMIC =
		16, ///< It comes after a load-exclusive, up to and with its store, or is bound.
	FLOW_RETURN = 32, ///< A call returns here.
};

enum { LONGEST_ATOMIC_SEQUENCE = 32 }; ///< Instructions.

struct edge {
	uint64_t from;
	size_t next; ///< Another edge to the same place, plus one.
};

struct ifunc_choice {
	uint64_t address;
	const char *name;
};

struct objfile {
	struct image *image;
	const struct arch *arch;
	struct text_view text;
	const char *name;
	struct file_stamp stamp;
	struct range code; ///< From its first executable byte to its last.
	uint32_t trace_id;
	uint32_t row_id; ///< Of the function that stands for all of it, or 0.

	bool is_program;
	bool traced;	   ///< Its functions are candidates for probes.
	bool by_default;   ///< Without being named in a -P PATTERN@MODULE.
	bool calls_traced; ///< Its imports are candidates.
	bool sparse;	   ///< Its tables leave functions out, which must be found as they run.
	bool must_explore; ///< Even its unselected functions must be decoded when they run.
	bool makes_signal_calls; ///< It is or holds a C library or a runtime. See signal_calls.h.
	bool functions_loaded;
	bool was_discarded; ///< Some process has lost probes in it with their pages.

	VEC(struct function) functions; ///< From its tables, by address.
	VEC(struct function) imports;	///< By slot.
	struct map discovered;		///< Address to function, for those in no table.
	struct map fragments;		///< The same, for code that is no function's start.

	// If it is an interpreter whose functions are traced.
	struct python_build *python;
	struct map interpreted; ///< The functions that it has run, by a hash of their descriptions.
	struct function *all_interpreted; ///< Its level is that of the probes which they share.

	uint8_t *flow;	     ///< One byte for each of `code`; NULL until something is decoded.
	struct map edges_to; ///< Address to an index in `edges`, plus one.
	VEC(struct edge) edges;
	struct map guards; ///< Address to guard, for the instructions in IT blocks.

	VEC(struct range) pinned; ///< See rseq.h. By address, once `pinned_found`.
	bool pinned_found;

	VEC(struct ifunc_choice) ifunc_choices; ///< See aliases.c. By address, once `ifuncs_read`.
	bool ifuncs_read;
};

/// Takes ownership of `image`.
struct objfile *objfile_new(struct image *image, const struct arch *arch, struct decoder *decoder);
void objfile_free(struct objfile *objfile);

/// Reads the tables, once. The lookups below do so themselves.
void objfile_load_functions(struct objfile *objfile);
void objfile_load_imports(struct objfile *objfile);

bool objfile_has_code_at(const struct objfile *objfile, uint64_t address);
bool objfile_has_plt_at(struct objfile *objfile, uint64_t address);

/// Whether the bytes that follow a call, or padding after one, are data or another instruction set.
bool objfile_has_data_at(const struct objfile *objfile, uint64_t address);

/// Puts an instruction, which may have been decoded elsewhere, in the IT block that it has at
/// `address` in the file.
static inline void objfile_apply_guard(const struct objfile *objfile, uint64_t address,
				       struct insn *insn)
{
	if (objfile->guards.count)
		objfile->arch->apply_guard(insn, (uint8_t)map_get(&objfile->guards, address));
}

static inline bool objfile_decode(const struct objfile *objfile, uint64_t address, struct insn *out)
{
	if (!text_decode(objfile->arch, &objfile->text, address, out))
		return false;
	objfile_apply_guard(objfile, address, out);
	return true;
}

/// Where the probe goes for a function or stub that starts at `address`: after its landing mark,
/// and after a signing of the return address that depends on the pc.
uint64_t objfile_entry_site(const struct objfile *objfile, uint64_t address);

/// Where the probe goes for a function that the program defines, or that a library exports. Or 0.
uint64_t objfile_probe_address(struct objfile *objfile, const char *name);

/// The address that a user sees, with no mode bit.
static inline uint64_t function_start(const struct function *function)
{
	return arch_bytes_at(function->objfile->arch, function->address);
}

/// Where the function is defined. False if that is not known.
bool function_source_line(const struct function *function, struct source_line *out);

/// The function, fragment or label that starts at `address`, or NULL.
struct function *objfile_function_at(struct objfile *objfile, uint64_t address);

/// The last entry of `functions` that starts at or before `address`, or NULL.
struct function *objfile_function_before(struct objfile *objfile, uint64_t address);

/// The entry of `functions` whose known extent holds `address`, or NULL.
struct function *objfile_function_around(struct objfile *objfile, uint64_t address);

/// The last function up to `address` that no table lists, or NULL.
struct function *objfile_discovered_before(struct objfile *objfile, uint64_t address);

struct function *objfile_import_at(struct objfile *objfile, uint64_t slot);

/// The import that a direct call to `address` would reach through the PLT, or NULL.
struct function *objfile_import_behind(struct objfile *objfile, uint64_t address);

/// Records that `address` is a function's start. NULL if it was known, or cannot be one.
struct function *objfile_discover(struct objfile *objfile, uint64_t address,
				  enum symbol_source source);

/// A stand-in function for code that is known to run at `address`.
struct function *objfile_fragment(struct objfile *objfile, uint64_t address);

static inline unsigned objfile_flow(const struct objfile *objfile, uint64_t address)
{
	return objfile->flow && range_has(objfile->code, address)
		       ? objfile->flow[address - objfile->code.start]
		       : 0;
}

void objfile_mark_flow(struct objfile *objfile, uint64_t address, unsigned marks);
void objfile_add_edge(struct objfile *objfile, uint64_t from, uint64_t to);

/// The known branches to `address`: start with `edge` NULL.
const struct edge *objfile_next_edge(const struct objfile *objfile, uint64_t address,
				     const struct edge *edge);
