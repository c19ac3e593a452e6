/// The inside of an image, shared by the files of this folder.
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "symbols/eh_frame.h"
#include "symbols/elf_file.h"
#include "symbols/go.h"
#include "symbols/usdt.h"

#include <elfutils/libdw.h>

/// The parts of a file that a warning can name as damaged.
enum damage {
	DAMAGE_SEGMENTS,
	DAMAGE_SECTIONS,
	DAMAGE_SYMTAB,
	DAMAGE_DYNAMIC,
	DAMAGE_EH_FRAME,
	DAMAGE_EXCEPTION_TABLE,
	DAMAGE_DWARF,
	DAMAGE_MINI_DEBUG_INFO,
	DAMAGE_GO_TABLES,
	DAMAGE_USDT,
	DAMAGE_COUNT,
};

/// What PT_DYNAMIC leads to. See dynamic.c.
struct dynamic {
	bool read, imports_read, relocations_indexed, needs_libraries;
	struct elf_symbols symbols;
	uint64_t gnu_hash, plt_got; ///< Their addresses, or 0.
	Elf_Data *relocations[3];   ///< DT_RELA, DT_REL and DT_JMPREL. Each may be NULL.
	struct map relocated;	    ///< From an address to the number of its relocation.
	VEC(struct import) imports;
};

struct fde_entry {
	struct range code;
	size_t offset; ///< In .eh_frame.
};

/// The sound FDEs. See unwind.c.
struct unwind_index {
	bool read;
	struct eh_bytes frames;
	VEC(struct fde_entry) entries; ///< By address.
	struct unwind_table table;
	int32_t *built_table;
};

/// Files beside the image's own, and DWARF. See debug_file.c.
struct debug_data {
	bool searched, dwarf_opened;
	struct elf_file *file; ///< NULL if none was found.
	enum symbol_source source;
	struct elf_file *mini;
	struct elf_file *shared_file; ///< The part that dwz moved out.
	Dwarf *dwarf, *shared_dwarf;
	struct map pinned; ///< See image_pin_dwarf().
};

/// One of the names of an address.
struct alias {
	uint64_t address, size;
	const char *name;  ///< "" if its source has no names.
	uint8_t source;	   ///< enum symbol_source
	uint8_t type;	   ///< STT_FUNC and so on.
	uint8_t binding;   ///< STB_GLOBAL and so on.
	uint8_t code_kind; ///< enum code_kind, where its own source says.
	uint8_t kind;	   ///< enum symbol_kind, where its own source says.
	bool old_version;  ///< Or in Go, the name of a wrapper for the other ABI.
	bool from_dwarf;   ///< Such a name lacks a clone's suffix, so symbol tables come first.
};

/// Negative if `a` is the name that people know better.
int alias_compare_names(const struct alias *a, const struct alias *b);

/// See symbol_table.c.
struct function_index {
	bool own_tables_read, complete;
	bool has_symtab, has_locals, has_local_glue;
	VEC(struct alias) aliases;
	VEC(struct symbol) symbols;
	struct symbol_table table;
};

struct unit_range {
	struct range code;
	Dwarf_Die unit;
};

/// What has been looked up in DWARF so far. See dwarf_index.c and dwarf_classes.c.
struct dwarf_index {
	bool units_indexed, classes_indexed, names_indexed, variables_indexed;
	VEC(struct unit_range) units; ///< By address.
	struct map walked_units;
	VEC(Dwarf_Die) dies;
	struct map subprograms; ///< From an entry address to 1 + an index in `dies`.
	struct map classes;	///< The same from the hash of a qualified name.
	struct map names; ///< The same from the hash of a subprogram's symbol, plus its address.
	struct map variables;	 ///< The same from the hash of each name of a variable.
	struct map called;	 ///< The keys of scanned units, and of the calls in them.
	struct map slot_keepers; ///< From a unit to 1 + dwarf_unit_keeps_slots().
	struct map traits;	 ///< From a class's DIE to its packed struct type_traits.
};

/// See pointees.c.
struct pointee_index {
	bool read;
	VEC(struct alias) all; ///< By address.
};

struct code_mark {
	uint64_t address;
	enum code_kind kind;
};

/// See mapping_symbols.c.
struct mark_index {
	const struct elf_file *read_from;
	VEC(struct code_mark) all; ///< By address.
};

/// See go_functions.c.
struct go_index {
	bool read, surveyed, has_start_lines;
	struct go_program program;
	uint64_t module; ///< The address of runtime.moduledata.
	uint8_t instruction_size, wrapper_id;
	struct cursor names, units, files, changes, functions;
	size_t count;
	const char *runtime_folder; ///< With the name of a file in it.
	struct map body_names;	    ///< The hashes of the names of functions that are no wrappers.
};

struct usdt_index {
	bool read;
	VEC(struct usdt_probe) all;
};

struct image {
	struct elf_file *file;
	struct image_header header;
	const struct machine *machine; ///< NULL if it is not known.
	const char *root;	       ///< "" for our own.
	VEC(const char *) with_syms;   ///< Ends in NULL.
	struct warner warner;
	struct downloads *downloads;
	unsigned damaged, reported; ///< A bit for each enum damage.

	VEC(struct image_segment) segments;
	VEC(struct range) code, plts;				    ///< By address.
	GElf_Phdr dynamic_segment, eh_frame_segment, exidx_segment; ///< Zero if there is none.
	VEC(char *) texts;

	struct dynamic dynamic;
	struct unwind_index unwind, debug_frames;
	struct mark_index marks;
	struct debug_data debug;
	struct function_index functions;
	struct dwarf_index dwarf_index;
	struct pointee_index pointees;
	struct go_index go;
	struct usdt_index usdt;
};

/// Takes over `text`, which then lives as long as the image.
const char *image_keep(struct image *image, char *text);

/// `name` without a version suffix. It lives as long as `name` and the image do.
const char *image_plain_name(struct image *image, const char *name);

/// The file's bytes from `address` to the end of its segment. There may be none.
struct cursor image_cursor(const struct image *image, uint64_t address);

/// The lowest address above `after` whose writable word holds `target`, or 0.
uint64_t image_next_pointer_to(struct image *image, uint64_t target, uint64_t after);

/// The stretch of executable code that holds `address`, or NULL.
const struct range *image_code_at(const struct image *image, uint64_t address);

/// A function's address, without the bits that pick its instruction set.
uint64_t image_code_address(const struct image *image, uint64_t value);

/// Notes damage. image_report_damage() names all that is new in one warning.
void image_note_damage(struct image *image, enum damage damage);
void image_report_damage(struct image *image);

const struct elf_symbols *image_dynamic_symbols(struct image *image);

const struct unwind_index *image_unwind_index(struct image *image);
bool image_read_fde(const struct image *image, const struct fde_entry *entry, struct fde *out);

/// These find the FDE for `address`: in .eh_frame, or in the .debug_frame of the file or of a debug
/// file that has been read already.
bool image_find_fde(struct image *image, uint64_t address, struct fde *out);
bool image_find_debug_fde(struct image *image, uint64_t address, struct fde *out);

/// The LSDA that .ARM.exidx gives for `address`, or 0. `*function` is where its offsets start.
uint64_t exidx_exception_table(const struct image *image, uint64_t address, uint64_t *function);

bool exidx_is_signal_frame(const struct image *image, uint64_t address);

/// Adds a nameless alias for each entry of .ARM.exidx that is sure to start a function.
void exidx_add_functions(struct image *image);

/// For `$a`, `$t`, `$x` or `$d`. A suffix may follow: `.N`, or on RISC-V the names of extensions.
enum code_kind mapping_symbol_kind(const char *name);

/// The unstripped copy or separate debug file, or NULL. Looks for it on the first call.
struct elf_file *image_debug_file(struct image *image);

/// The file in .gnu_debugdata, or NULL.
struct elf_file *image_mini_debug_info(struct image *image);

/// The DWARF of the file, or else of its debug file. NULL if there is none.
Dwarf *image_dwarf(struct image *image);

/// For DWARF in a file that libdw has just opened and mapped by itself: makes it a private copy.
void image_pin_dwarf(struct image *image, Dwarf *dwarf);

void debug_data_deinit(struct debug_data *debug);

/// Finds up to `most` of the calls that its own unit makes of `function`, and counts them.
size_t image_find_calls(struct image *image, Dwarf_Die *function, uint64_t *return_addresses,
			size_t most);

/// The subprogram that `symbol` names. Where the linker has folded several functions into one, that
/// need not be the one that DWARF has at its address.
bool image_find_named_subprogram(struct image *image, const struct symbol *symbol, Dwarf_Die *out);

/// The subprogram that is entered at `address`.
bool image_find_subprogram(struct image *image, uint64_t address, Dwarf_Die *out);

/// The function that holds `address`, and in it the scope of a `level` of code_place_name().
bool image_scope_at(struct image *image, uint64_t address, size_t level, Dwarf_Die *function,
		    Dwarf_Die *out);

/// What the line table says of the instruction at `address`.
bool image_line_at(struct image *image, uint64_t address, struct source_line *out);

/// The line that two of an entry's attributes give.
bool die_source_line(Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute,
		     struct source_line *out);

/// False only if DWARF lists the calls in the unit of `function`, and none goes straight to it.
bool image_unit_may_call(struct image *image, Dwarf_Die *function);

void dwarf_index_deinit(struct dwarf_index *index);

/// Adds an alias for each subprogram of the units that hold one of the sorted `wanted` addresses,
/// or of all units if that is NULL.
void image_add_dwarf_functions(struct image *image, enum symbol_source source,
			       const uint64_t *wanted, size_t wanted_count);
