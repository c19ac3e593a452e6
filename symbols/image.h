/// An ELF file: its code, functions, imports and unwind tables. All addresses are the file's own;
/// nothing here knows a process. Tables are read when first asked for, and live as long as the
/// image. Damaged input gives a warning and whatever part is sound.
///
/// On ARM, an address of code that is asked about may have bit 0 set for Thumb. One that is
/// returned has, as a function pointer would, except in `struct symbol`.
#pragma once

#include "base/error.h"

struct downloads;
struct image;

struct image_options {
	const char *root;	      ///< Where the target's "/" is, for debug files. May be NULL.
	const char *const *with_syms; ///< Files or folders of unstripped copies, ending in NULL.
	struct warner warner;
	struct downloads *downloads; ///< With none, a look-up waits for debuginfod.
};

/// Opens the ELF file behind `fd`, which stays the caller's. `path` is its name as the target
/// sees it. The options are copied. The caller owns `*out`, which is set only on success.
MUST_USE struct error *image_open_fd(int fd, const char *path, const struct image_options *options,
				     struct image **out);
MUST_USE struct error *image_open(const char *path, const struct image_options *options,
				  struct image **out);
void image_close(struct image *image);
DEFINE_SCOPED(image, image_close)

/// Starts the downloads that the functions' names would need, or with `for_dwarf` their types and
/// lines. Those are of use to an image that is opened later; this one is good only for closing.
void image_seek_debug_files(struct image *image, bool for_dwarf);

/// The path of the file with this build id among `with_syms`, or NULL. The caller frees it.
char *image_find_unstripped(const char *const *with_syms, const char *build_id);

struct image_segment {
	uint64_t address, offset, file_size, memory_size;
	bool executable, writable;
};

struct image_header {
	const char *path;
	const char *build_id;	 ///< Lower-case hex, or "".
	const char *interpreter; ///< NULL if there is none.
	uint16_t machine;	 ///< EM_X86_64 and so on.
	uint8_t word_size;
	bool big_endian;
	bool soft_float; ///< Floating-point arguments travel in general registers.
	uint64_t entry;
	const struct image_segment *segments; ///< The loadable ones, by address.
	size_t segment_count;
};

const struct image_header *image_header(const struct image *image);

/// The file's bytes from `address` to the end of its segment, or NULL.
const uint8_t *image_bytes(const struct image *image, uint64_t address, size_t *size);

/// The pointer stored at `address`, with a relative relocation applied. 0 if it is not known.
uint64_t image_pointer_at(struct image *image, uint64_t address);

/// Calls `visit` for each pointer that a relative relocation gives, and that the file need not hold
/// in place. Far quicker than the first image_pointer_at().
void image_each_addend(struct image *image,
		       void (*visit)(void *context, uint64_t address, uint64_t target),
		       void *context);

/// Whether the loader changes the byte at `address`.
bool image_is_relocated(struct image *image, uint64_t address);

enum symbol_source {
	SOURCE_DWARF,
	SOURCE_SYMTAB,
	SOURCE_DYNSYM,
	SOURCE_DEBUG_FILE,
	SOURCE_DEBUGINFOD,
	SOURCE_MINI_DEBUG_INFO,
	SOURCE_WITH_SYMS,
	SOURCE_EH_FRAME,
	SOURCE_ENTRY_CODE, ///< Not given by this folder: `main`, read from the start-up code.
	SOURCE_CALL,	   ///< Not given by this folder: found when something called it.
	SOURCE_EXIDX,
	SOURCE_PCLNTAB,
};

const char *symbol_source_name(enum symbol_source source);

enum symbol_kind {
	SYMBOL_FUNCTION, ///< Entered by a call or a tail call.
	SYMBOL_GLUE,	 ///< A start-up, profiling or thunk function that is not worth a line.
	SYMBOL_FRAGMENT, ///< Code that is not entered by a call: `.cold` parts, `_start`, PLTs,
			 ///< signal trampolines.
	SYMBOL_LABEL,	 ///< An untyped name outside every function. It may be code or data.
};

struct symbol {
	uint64_t address;
	uint64_t size;	  ///< 0 if unknown.
	const char *name; ///< As in the file, mangled and without a version. NULL if it has none.
	uint8_t source;	  ///< enum symbol_source
	uint8_t kind;	  ///< enum symbol_kind
	uint8_t mode;	  ///< 1 for Thumb code, else 0. Known for all but labels and fragments.
	bool is_local;	  ///< No symbol table gives it a global or weak name.
};

enum search_depth {
	SEARCH_FILE,	   ///< The file's own symbol tables and .eh_frame. Quick.
	SEARCH_EVERYWHERE, ///< DWARF, debug files, debuginfod, MiniDebugInfo and `with_syms` too.
};

struct symbol_table {
	const struct symbol *symbols; ///< One for each address in executable code, by address.
	size_t count;
	bool stripped; ///< No source that was read names the file's local functions.
};

/// The first call's `depth` holds for later ones.
const struct symbol_table *image_symbols(struct image *image, enum search_depth depth);

/// The one that starts at `address`, or NULL. A first call is as with SEARCH_FILE.
const struct symbol *image_symbol_at(struct image *image, uint64_t address);

/// Puts up to `most` of the names that the function at `address` has in `out`, and counts them.
size_t image_names_at(struct image *image, uint64_t address, const char **out, size_t most);

/// Calls `visit` for each name of an IFUNC, with the code of its resolver.
void image_each_ifunc(struct image *image,
		      void (*visit)(void *context, const char *name, struct range resolver),
		      void *context);

/// The address of the function called `name`, by any of its aliases, or 0. An IFUNC's resolver
/// does not count. Reads only the file's own symbol tables, unless more has been read already.
uint64_t image_lookup(struct image *image, const char *name);

/// The same among exported functions alone. Quick enough to ask of every library.
uint64_t image_lookup_export(struct image *image, const char *name);

/// Whether the file is a program that needs no library, and so has the C library within it.
bool image_is_static(struct image *image);

/// Whether it names a loader and is no library.
bool image_needs_loader(struct image *image);

/// A GOT slot that the loader fills with the address of a function, or of an untyped symbol.
struct import {
	uint64_t slot;
	const char *name;
	bool glue;	    ///< `mcount`, `__libc_start_main` and the like.
	bool never_returns; ///< `exit`, `longjmp`, `__cxa_throw` and the like.
	bool has_stub;	    ///< Its relocation is the PLT's.
};

/// Sorted by slot.
const struct import *image_imports(struct image *image, size_t *count);

/// The name of library number `index` that the file needs, or NULL past the last.
const char *image_needed(struct image *image, size_t index);

/// The file's own list of folders in which to find them, or NULL.
const char *image_run_path(struct image *image);

/// The sections that hold PLT stubs. There are none without section headers.
const struct range *image_plt_ranges(struct image *image, size_t *count);

/// DT_PLTGOT, or 0. Position-independent stubs on i386 find their slots from it, in %ebx.
uint64_t image_plt_got(struct image *image);

enum code_kind { CODE_UNMARKED, CODE_PLAIN, CODE_THUMB, CODE_DATA };

/// What the assembler's mapping symbols say lies at `address`. Stripped files and x86 have none.
/// Unless it is unmarked or `extent` is NULL, `*extent` is set to the stretch that is alike.
enum code_kind image_code_kind(struct image *image, uint64_t address, struct range *extent);

/// Where an exception lands that passes the call which returns to `return_address`, or 0. It has
/// the Thumb bit of `return_address`.
uint64_t image_landing_pad(struct image *image, uint64_t return_address);

/// Whether the function that holds `address` has an exception table.
bool image_has_exception_table(struct image *image, uint64_t address);

/// Whether the unwind tables mark `address` as part of a signal-return trampoline.
bool image_is_signal_frame(struct image *image, uint64_t address);

/// The search table of .eh_frame_hdr, built here if the file has none.
struct unwind_table {
	uint64_t base;
	const void *entries; ///< Sorted pairs of int32_t, relative to `base`: code, then its FDE.
	size_t count;
};

/// False if the file has no unwind information.
bool image_unwind_table(struct image *image, struct unwind_table *out);

/// A variable or function that a pointer may point into. In Go, also a type.
struct pointee {
	const char *name; ///< Mangled.
	uint64_t address, size;
};

/// Finds the one that holds `address`. It uses debug files only if they have been read already.
bool image_pointee_at(struct image *image, uint64_t address, struct pointee *out);

/// The address of the one that is called `name`, or 0 if there is none or more than one.
uint64_t image_lookup_variable(struct image *image, const char *name);

/// The bytes of the variable with this symbol. Empty if there is none, or more than one.
struct range image_find_data_symbol(struct image *image, const char *name, bool must_be_exported);

struct source_line {
	const char *file; ///< As DWARF has it, which may be relative to the folder of the build.
	uint32_t line;
};

/// Where the function that starts at `address` is defined, or else the line of the code there.
bool image_source_line(struct image *image, uint64_t address, struct source_line *out);
