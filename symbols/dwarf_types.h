/// DWARF's types, and their translation into a signature's.
#pragma once

#include "base/map.h"
#include "symbols/dwarf_walk.h"
#include "symbols/source_type.h"
#include "trace/placement.h"

/// The type of `die`, less typedefs and qualifiers. False for void. `is_const` may be NULL.
bool die_type(Dwarf_Die *die, Dwarf_Die *out, bool *is_const);

/// Replaces a class's declaration with its definition from another unit. False if there is none.
bool die_complete(struct image *image, Dwarf_Die *type);

bool die_is_class(Dwarf_Die *type);

/// Whether `die` is a base class or a member that takes up room in each object.
bool die_is_field(Dwarf_Die *die);

/// Where a field starts in its class. False for a virtual base.
bool die_bit_offset(Dwarf_Die *field, uint64_t *out);

/// The name of the namespace or class around `die`, or "".
const char *die_scope_name(Dwarf_Die *die);

/// What passing a type by value depends on, besides its size and its first members.
struct type_traits {
	bool is_known;
	bool by_reference; ///< Not trivial for the purposes of calls, in the Itanium C++ ABI's
			   ///< words.
	uint16_t alignment;
	bool is_doubtful; ///< DWARF lacks something that `by_reference` depends on.
};

struct type_traits die_traits(struct image *image, Dwarf_Die *type);

/// The offset of the first field called `name`, however deeply it is wrapped.
bool die_find_field(Dwarf_Die *class, const char *name, uint32_t *out);

/// Whether `type` is a string class. If so, describes it in `*out`.
bool die_is_text(struct image *image, Dwarf_Die *type, bool is_rust, struct type *out);

struct type_importer {
	struct image *image;
	struct signature *signature;
	bool is_rust, is_go;
	bool is_in_container;
	unsigned depth;

	bool has_rust_only;  ///< Some type is not one that Rust shares with C.
	struct map imported; ///< From a DIE's address to 1 + its type's index.
};

/// Adds the type of `owner` to the signature and returns its index, or 0 if it is not known.
uint32_t import_type_of(struct type_importer *importer, Dwarf_Die *owner);

/// The same for `type` itself, which has no typedef or qualifier around it.
uint32_t import_type(struct type_importer *importer, Dwarf_Die *type);

struct source_type source_type_of(const struct type_importer *importer, Dwarf_Die *owner);

/// 0 for a flexible array member.
uint64_t die_dimension_length(Dwarf_Die *range);

/// Whether it is one of Go's strings or slices.
bool die_is_go_list(Dwarf_Die *type);

/// False for the variant that has every other tag.
bool die_variant_tag(Dwarf_Die *variant, uint64_t *out);

/// Whether `die` is a list, a smart pointer or an optional. Sets `*out` to all but its element,
/// which has the type of `*element`. An optional is TYPE_VARIANTS.
bool die_container(const struct type_importer *importer, Dwarf_Die *die, struct type *out,
		   Dwarf_Die *element);

/// Add a list, a smart pointer or an optional, and an enum with fields. They return 0 for any other
/// type. `type` has what is known of `die` as a struct.
uint32_t import_container(struct type_importer *importer, Dwarf_Die *die);
uint32_t import_variants(struct type_importer *importer, Dwarf_Die *die, struct type type);

/// If `owner` is a reference to a string class or a container, adds that class and returns its
/// index. Else 0.
uint32_t import_referenced_text(struct type_importer *importer, Dwarf_Die *owner);

/// Whether the type of `owner` is a pointer to plain char.
bool die_points_to_char(Dwarf_Die *owner);

struct described_function;

/// The part of image_describe_function() for Go.
bool describe_go_function(struct image *image, Dwarf_Die *die, uint64_t entry,
			  struct described_function *out);
