#include "symbols/prototype.h"

#include "symbols/demangle.h"
#include "symbols/dwarf_location.h"
#include "symbols/dwarf_parameters.h"
#include "symbols/dwarf_types.h"

#include <ctype.h>
#include <dwarf.h>
#include <string.h>

enum { FIRST_LLVM_WITH_ABI_INT128 = 18, FIRST_LLVM_WITH_NOCALL = 15 };
enum { FIRST_RUST_WITH_NOCALL = 65, FIRST_SETTLED_RUST = 62 };

/// The compiler of a function, and the language of its source.
struct toolchain {
	int language;
	bool is_llvm;
	bool tracks_variables; ///< Else a location for the whole function holds after its prologue.
	unsigned long llvm_version, rust_release;
};

static unsigned long version_after(const char *producer, const char *words)
{
	const char *found = strstr(producer, words);
	return found ? strtoul(found + strlen(words), NULL, 10) : 0;
}

/// gcc records its options, and tracks variables when it optimises.
static bool gcc_tracks_variables(const char *producer)
{
	bool optimises = false;
	for (const char *at = producer; (at = strstr(at, " -O")); at++)
		optimises = at[3] != '0';
	return optimises && !strstr(producer, "-fno-var-tracking ");
}

static struct toolchain toolchain_of(Dwarf_Die *function)
{
	// Link-time optimisation makes units of its own, and dwz makes ones with no language.
	Dwarf_Die origin = die_first_origin(*function), unit;
	struct toolchain toolchain = { .language = -1 };
	if (dwarf_diecu(&origin, &unit, NULL, NULL))
		toolchain.language = dwarf_srclang(&unit);
	if (!dwarf_diecu(function, &unit, NULL, NULL))
		return toolchain;
	if (toolchain.language < 0)
		toolchain.language = dwarf_srclang(&unit);

	const char *producer = die_text(&unit, DW_AT_producer);
	if (producer && (strstr(producer, "clang") || strstr(producer, "LLVM"))) {
		toolchain.is_llvm = true;
		toolchain.llvm_version = version_after(producer, "clang version ");
		toolchain.rust_release = version_after(producer, "rustc version 1.");
	}
	toolchain.tracks_variables =
		toolchain.is_llvm || (producer && gcc_tracks_variables(producer));
	return toolchain;
}

static bool is_c(int language)
{
	enum { DW_LANG_C17_ = 0x2c };
	return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == DW_LANG_C17_ || language == DW_LANG_ObjC;
}

static bool is_cxx(int language)
{
	enum { DW_LANG_C_plus_plus_17_ = 0x2a, DW_LANG_C_plus_plus_20_ = 0x2b };
	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
	       language == DW_LANG_C_plus_plus_17_ || language == DW_LANG_C_plus_plus_20_;
}

static bool is_fortran(int language)
{
	enum { DW_LANG_Fortran18_ = 0x2d };
	return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
	       language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
	       language == DW_LANG_Fortran08 || language == DW_LANG_Fortran18_;
}

static enum dialect dialect_of(const struct toolchain *toolchain)
{
	if (toolchain->language == DW_LANG_Rust)
		return DIALECT_RUST;
	if (toolchain->llvm_version && toolchain->llvm_version < FIRST_LLVM_WITH_ABI_INT128)
		return DIALECT_OLD_LLVM;
	return DIALECT_C;
}

static bool describes_its_calls(Dwarf_Die *function)
{
	return die_flag(function, DW_AT_call_all_calls) ||
	       die_flag(function, DW_AT_GNU_all_call_sites);
}

/// rustc records no options.
static bool is_unoptimised(struct image *image, Dwarf_Die *function,
			   const struct toolchain *toolchain)
{
	return toolchain->language == DW_LANG_Rust ? dwarf_unit_keeps_slots(image, function)
	       : toolchain->is_llvm		   ? !describes_its_calls(function)
						   : !toolchain->tracks_variables;
}

/// Whether the symbol is that of a part which a compiler has made of the function, such as
/// `f.isra.0` or a coroutine's `f.resume`. Other suffixes only make a name unique.
static bool is_made_of(Dwarf_Die *function, const char *symbol)
{
	static const char *const harmless[] = { ".llvm.",   ".lto_priv.",  ".localalias",
						".__uniq.", ".constprop.", ".specialized",
						".resolver" };
	static const char *const changed[] = { ".isra", ".part", ".argelim", ".argprom" };
	const char *own = die_symbol(function);
	size_t length = own ? strlen(own) : 0;
	for (size_t i = 0; i < COUNT(changed); i++) {
		if (strstr(symbol, changed[i]))
			return true;
	}
	// Rust's older symbols have dots within them.
	const char *dot = own && !strncmp(symbol, own, length) ? symbol + length : symbol;
	for (; (dot = strchr(dot, '.')); dot++) {
		bool is_harmless = isdigit((unsigned char)dot[1]);
		for (size_t i = 0; i < COUNT(harmless); i++)
			is_harmless |= !strncmp(dot, harmless[i], strlen(harmless[i]));
		if (!is_harmless)
			return !strstr(symbol, "17h") || !strncmp(symbol, own ? own : "", length);
	}
	return false;
}

static enum conformance conformance_of(const struct image *image, Dwarf_Die *function,
				       const struct symbol *symbol,
				       const struct toolchain *toolchain)
{
	uint64_t convention = DW_CC_normal;
	die_number(function, DW_AT_calling_convention, &convention);
	int language = toolchain->language;
	// DWARF does not say which of Fortran's arguments are passed by their address.
	if (convention == DW_CC_normal && is_fortran(language) &&
	    !is_made_of(function, symbol->name ? symbol->name : ""))
		return CONFORMS_IN_RESULT;
	if (convention != DW_CC_normal ||
	    (!is_c(language) && !is_cxx(language) && language != DW_LANG_Rust))
		return CONFORMS_NOT;

	const char *name = symbol->name ? symbol->name : "";
	if (is_made_of(function, name))
		return CONFORMS_NOT;
	if (strstr(name, ".constprop") || strstr(name, ".specialized"))
		return CONFORMS_IN_RESULT;

	// On i386, optimisers pass the arguments of local functions in registers, and leave no
	// mark.
	bool is_optimised =
		toolchain->is_llvm ? describes_its_calls(function) : toolchain->tracks_variables;
	if (image->header.machine == EM_386 && symbol->is_local && is_optimised)
		return CONFORMS_IN_RESULT;

	// LLVM changes local functions in place. gcc renames them, which only a symbol table shows.
	if (toolchain->is_llvm)
		return symbol->is_local ? CONFORMS_IF_CONSISTENT : CONFORMS;
	if ((!symbol->name || symbol->source == SOURCE_DWARF) &&
	    dwarf_hasattr(function, DW_AT_abstract_origin) &&
	    !dwarf_hasattr(function, DW_AT_object_pointer))
		return CONFORMS_NOT;
	return CONFORMS_IF_CONSISTENT;
}

struct describer {
	Dwarf_Die *function;
	uint64_t entry;
	struct toolchain toolchain;
	struct type_importer importer;
	struct described_function *out;
};

static bool has_computed_piece(const struct placement *placement)
{
	for (size_t i = 0; i < placement->count; i++)
		if (placement->pieces[i].kind == PIECE_CONSTANT ||
		    placement->pieces[i].kind == PIECE_ADDRESS)
			return true;
	return false;
}

/// LLVM also loses the locations of aggregates that are used, and beyond x86-64 of scalars that
/// are not one word. But a global function is sure to get those that are copied to the stack, and
/// any other unless its own unit calls it.
static bool is_always_passed(const struct describer *describer, const struct type *type,
			     bool is_reference)
{
	if (!describer->toolchain.is_llvm || describer->out->is_unoptimised)
		return true;
	const struct image_header *header = &describer->importer.image->header;
	bool is_fragile = header->machine != EM_X86_64 && type->size != header->word_size;
	if (describer->out->conformance != CONFORMS || (type->kind < TYPE_COMPLEX && !is_fragile))
		return false;
	return (type->size > 2U * describer->importer.signature->word_size && !type->by_reference &&
		!is_reference && describer->toolchain.language != DW_LANG_Rust) ||
	       !image_unit_may_call(describer->importer.image, describer->function);
}

static struct parameter_location locate(const struct describer *describer, Dwarf_Die *die,
					const struct type *type, bool is_reference)
{
	uint32_t size = is_reference ? describer->importer.signature->word_size : type->size;
	struct entry_location found =
		dwarf_entry_location(describer->function, describer->entry, die, size);
	struct placement *place = &found.placement;
	if (is_reference) {
		place->is_known &= !place->is_indirect && place->count == 1;
		place->is_indirect = true;
	} else if (type->by_reference && !place->is_indirect) {
		place->is_known = false; // Some compilers give the pointer's place as the object's.
	}

	const struct toolchain *toolchain = &describer->toolchain;
	// gcc gives what it does not track, such as a pair of registers, its place in the body.
	bool is_tracked = toolchain->is_llvm || (toolchain->tracks_variables &&
						 size <= describer->importer.signature->word_size &&
						 (is_reference || type->kind < TYPE_COMPLEX));
	place->is_known &= is_tracked || found.is_from_list || place->pieces[0].kind == PIECE_STACK;
	// LLVM gives the constant of one member as that of the whole.
	if (toolchain->is_llvm && type->kind >= TYPE_COMPLEX &&
	    dwarf_hasattr(die, DW_AT_const_value))
		found = (struct entry_location){ 0 };
	// What it has found to be constant gets a location only once the function has made it.
	if (toolchain->is_llvm && describer->out->conformance != CONFORMS)
		found.located_bytes &= found.bytes_at_entry;
	// gcc passes every argument of a function that it has not cloned, even one that it knows.
	bool is_firm = toolchain->is_llvm || !has_computed_piece(place);
	if (found.located_bytes != UINT64_MAX && is_always_passed(describer, type, is_reference))
		found.located_bytes = UINT64_MAX;
	struct frame_slot slot = dwarf_frame_slot(describer->function, die);
	slot.is_known &= slot.is_indirect || !type->by_reference || type->is_passing_doubtful ||
			 is_reference;
	return (struct parameter_location){ *place, is_firm, found.located_bytes, slot };
}

/// That of `owner`, or with `is_reference` what that refers to.
static struct source_type listed_type(const struct describer *describer, Dwarf_Die *owner,
				      bool is_reference)
{
	Dwarf_Die reference;
	return source_type_of(&describer->importer,
			      is_reference && die_type(owner, &reference, NULL) ? &reference
										: owner);
}

static void describe_parameter(struct describer *describer, Dwarf_Die *die)
{
	struct prototype *prototype = &describer->out->prototype;
	struct signature *signature = prototype->signature;
	size_t position = signature->parameters.count;
	uint32_t index = import_referenced_text(&describer->importer, die);
	bool is_reference = index;
	if (is_reference)
		prototype->references |= UINT32_C(1) << position;
	else
		index = import_type_of(&describer->importer, die);

	// Callers of a function with no prototype pass a float as a double.
	const struct type *type = signature_type(signature, index);
	bool is_widened = type->kind == TYPE_FLOAT && type->size == 4 &&
			  is_c(describer->toolchain.language) &&
			  !die_flag(describer->function, DW_AT_prototyped);
	if (is_widened)
		index = signature_scalar(signature, TYPE_FLOAT, 8);

	const char *name = die_text(die, DW_AT_name);
	VEC_PUSH(&signature->parameters,
		 (struct parameter){ text_copy(name ? name : ""), .type = index });
	describer->out->types.parameters[position] = listed_type(describer, die, is_reference);
	describer->out->locations[position] =
		locate(describer, die, signature_type(signature, index), is_reference);
	describer->out->locations[position].slot.is_known &= !is_widened;
}

static void describe_result(struct describer *describer)
{
	struct prototype *prototype = &describer->out->prototype;
	struct signature *signature = prototype->signature;
	Dwarf_Die *function = describer->function, type;
	// A reference that cannot be followed still means that there is a result.
	signature->has_result =
		die_type(function, &type, NULL) || (dwarf_hasattr_integrate(function, DW_AT_type) &&
						    !die_reference(function, DW_AT_type, &type));
	if (!signature->has_result)
		return;
	uint32_t index = import_referenced_text(&describer->importer, function);
	prototype->result_is_reference = index;
	describer->out->types.results[0] = listed_type(describer, function, index);
	describer->out->types.result_count = 1;
	if (!index)
		index = die_points_to_char(function)
				? signature_scalar(signature, TYPE_STRING, signature->word_size)
				: import_type_of(&describer->importer, function);
	signature->result.type = index;
}

/// Unoptimised, clang leaves out a class that is passed by its address and never used.
static bool lacks_parameters(const struct describer *describer)
{
	const struct signature *signature = describer->importer.signature;
	const struct function_name name = { .symbol = die_symbol(describer->function),
					    .demangle = demangle };
	size_t listed = signature->parameters.count -
			MIN(signature->parameters.count,
			    (size_t)dwarf_hasattr(describer->function, DW_AT_object_pointer));
	return !signature->variadic && function_parameter_count(&name) > listed;
}

static void describe_doubts(const struct describer *describer, const struct symbol *symbol)
{
	const struct toolchain *toolchain = &describer->toolchain;
	struct described_function *out = describer->out;
	if (toolchain->language == DW_LANG_Rust) {
		// A callback is `extern "C"` under a mangled name, and #[no_mangle] keeps Rust's
		// convention.
		const char *name = die_text(describer->function, DW_AT_name);
		out->has_hidden_parameters = name && name[0] == '{';
		out->may_be_c = !out->has_hidden_parameters &&
				(!describer->importer.has_rust_only ||
				 !die_text(describer->function, DW_AT_linkage_name));

		out->prototype.is_early_rust = toolchain->rust_release < FIRST_SETTLED_RUST;
	} else if (toolchain->is_llvm && is_cxx(toolchain->language) &&
		   lacks_parameters(describer)) {
		out->has_hidden_parameters = true;
		struct signature *signature = out->prototype.signature;
		if (signature->parameters.count)
			signature->variadic = VARIADIC_UNKNOWN;
		else
			VEC_PUSH(&signature->parameters,
				 (struct parameter){ .name = text_copy("") });
	}
	// clang passes over bit-fields that have no name.
	out->may_have_unseen = !toolchain->is_llvm || toolchain->rust_release;
	out->prototype.keeps_result_address =
		toolchain->is_llvm && (symbol->is_local || toolchain->rust_release);
	bool marks_changes = toolchain->llvm_version >= FIRST_LLVM_WITH_NOCALL ||
			     toolchain->rust_release >= FIRST_RUST_WITH_NOCALL;
	// After link-time optimisation, other units may call it.
	struct image *image = describer->importer.image;
	out->is_seen_by_callers =
		!out->is_unoptimised &&
		((symbol->is_local && die_flag(describer->function, DW_AT_external)) ||
		 image_unit_may_call(image, describer->function));
	out->result_needs_reader =
		out->is_seen_by_callers && toolchain->is_llvm && !marks_changes && symbol->is_local;
	if (out->result_needs_reader)
		out->call_count =
			image_find_calls(image, describer->function, out->return_addresses,
					 COUNT(out->return_addresses));
}

bool image_describe_function(struct image *image, const struct symbol *symbol,
			     struct described_function *out)
{
	Dwarf_Die function;
	bool found =
		!image->header.big_endian && image_find_named_subprogram(image, symbol, &function);
	image_report_damage(image);
	if (!found)
		return false;
	struct toolchain toolchain = toolchain_of(&function);
	if (toolchain.language == DW_LANG_Mips_Assembler)
		return false;
	if (toolchain.language == DW_LANG_Go)
		return describe_go_function(image, &function, symbol->address, out);

	struct signature *signature = signature_new(image->header.word_size);
	*out = (struct described_function){
		.prototype = { signature, .dialect = dialect_of(&toolchain),
			       .is_llvm = toolchain.is_llvm },
		.conformance = conformance_of(image, &function, symbol, &toolchain),
		.is_unoptimised = is_unoptimised(image, &function, &toolchain),
		.code = { symbol->address, symbol->address + symbol->size },
	};
	struct describer describer = { &function,
				       symbol->address,
				       toolchain,
				       { image, signature,
					 .is_rust = toolchain.language == DW_LANG_Rust },
				       out };
	struct parameter_list parameters = die_source_parameters(&function);
	for (size_t i = 0; i < parameters.count; i++)
		describe_parameter(&describer, &parameters.dies[i]);
	out->prototype.is_cut = parameters.is_cut && !parameters.is_variadic;
	if (parameters.is_variadic || parameters.is_cut)
		signature->variadic = VARIADIC_UNKNOWN;
	describe_result(&describer);

	describe_doubts(&describer, symbol);
	map_deinit(&describer.importer.imported);
	return true;
}
