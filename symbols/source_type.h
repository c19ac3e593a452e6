/// A program's own types and variables, for following a path through them one step at a time.
#pragma once

#include "base/buffer.h"
#include "trace/signature.h"

struct image;

/// Valid while its image is. With no image it is void, or not known.
struct source_type {
	struct image *image;
	void *entry[4];	   ///< DWARF's.
	uint8_t dimension; ///< How many of an array's have been indexed.
	bool is_rust, is_go;
};

/// 0 if it is not known.
uint64_t source_type_size(const struct source_type *type);

/// For messages.
const char *source_type_name(const struct source_type *type);

/// Adds it to `signature`, and returns its index or 0. Nothing within an `element` is followed.
uint32_t source_type_import(const struct source_type *type, bool is_element,
			    struct signature *signature);

/// A pointer, a reference, or a smart pointer.
struct source_pointer {
	uint64_t offset;  ///< Of the address, in the object.
	uint64_t skipped; ///< From that address to `target`.
	struct source_type target;
	bool is_reference; ///< It stands for its target.
	bool is_to_class;
};

bool source_type_pointer(const struct source_type *type, struct source_pointer *out);

struct source_member {
	uint64_t bit_offset;
	uint32_t bit_size; ///< 0 unless it is a bit-field.
	/// If not 0, the member is somewhere in `type`, a virtual base. At `bit_offset` lies a
	/// pointer, and this many bytes before what that points at lies the distance from there to
	/// the base.
	uint64_t virtual_offset;
	struct source_type type;
};

/// It may lie in a base class, an anonymous member or an embedded struct.
bool source_type_member(const struct source_type *type, const char *name,
			struct source_member *out);

/// Appends the names of its members or variants, each with a NUL.
void source_type_list_members(const struct source_type *type, struct buffer *out);

/// An array, a vector, a slice or a string.
struct source_list {
	bool is_array;	///< The elements lie in the object itself.
	uint64_t count; ///< Of an array. 0 if it is flexible.
	uint32_t pointer_offset, length_offset;
	bool is_span;		    ///< It has the address of its end in place of a length.
	struct source_type element; ///< Not known for a string.
};

bool source_type_list(const struct source_type *type, struct source_list *out);

enum { SOURCE_MOST_TAGS = 8 };

/// One variant of a Rust enum, or the value of an optional.
struct source_variant {
	uint64_t offset;
	struct source_type type;
	uint64_t tag_offset, tags[SOURCE_MOST_TAGS];
	uint8_t tag_size, tag_count;
	bool is_negated; ///< It is there if the tag is none of `tags`, rather than the first.
};

/// With no `name`, finds what an `Option` or a `std::optional` holds.
bool source_type_variant(const struct source_type *type, const char *name,
			 struct source_variant *out);

struct source_variable {
	struct source_type type;
	uint64_t address; ///< 0 if this file only declares it, or has optimised it away.
	const char *symbol;
	bool is_thread_local, is_ambiguous;
};

/// Finds the global or static variable that `name` would mean in the function at `address`, which
/// may be 0.
bool image_find_variable(struct image *image, uint64_t address, const char *name,
			 struct source_variable *out);
