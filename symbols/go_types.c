/// The type descriptors that Go's runtime keeps for reflection and for its collector. The layouts
/// are those of Type, StructType and ITab in its package internal/abi.
#include "symbols/go_private.h"

#include <string.h>

enum { KIND_MASK = 31, KIND_INTERFACE = 20, KIND_STRUCT = 25, KIND_LAST = 26 };
enum { HAS_EXTRA_STAR = 2, MAX_NAME = 1024, MAX_FIELDS = 512 };

struct descriptor {
	uint32_t hash;
	uint8_t flags, kind;
	uint64_t name; ///< Its offset among the types.
	uint64_t rest; ///< The address of what only its kind has.
};

/// False unless the bytes could be a descriptor.
static bool read_descriptor(const struct image *image, uint64_t address, struct descriptor *out)
{
	size_t word = image->header.word_size;
	struct cursor cursor = image_cursor(image, address);
	uint64_t size = cursor_unsigned(&cursor, word);
	uint64_t pointer_bytes = cursor_unsigned(&cursor, word);
	out->hash = (uint32_t)cursor_unsigned(&cursor, 4);
	out->flags = (uint8_t)cursor_unsigned(&cursor, 1);
	uint64_t alignment = cursor_unsigned(&cursor, 1);
	uint64_t field_alignment = cursor_unsigned(&cursor, 1);
	out->kind = cursor_unsigned(&cursor, 1) & KIND_MASK;
	cursor_bytes(&cursor, 2 * word); // Its function for equality, and its map of pointers.
	out->name = cursor_unsigned(&cursor, 4);
	out->rest = address + 4 * word + 16;
	return !cursor.failed && !(address % word) && pointer_bytes <= size && alignment &&
	       alignment <= 8 && !(alignment & (alignment - 1)) && field_alignment == alignment &&
	       out->kind && out->kind <= KIND_LAST;
}

/// A name is a byte of flags, a length and text with no end mark.
static struct cursor name_at(const struct image *image, uint64_t address)
{
	struct cursor cursor = image_cursor(image, address + 1);
	uint64_t length = cursor_uleb(&cursor);
	const uint8_t *text = length <= MAX_NAME ? cursor_bytes(&cursor, length) : NULL;
	return cursor_over(text, text ? (size_t)length : 0);
}

static bool name_is(struct cursor name, const char *text)
{
	return cursor_left(&name) == strlen(text) && !memcmp(name.at, text, strlen(text));
}

static struct cursor type_name(const struct image *image, uint64_t types,
			       const struct descriptor *type)
{
	// A type shares its name with the type of its pointers.
	struct cursor name = name_at(image, types + type->name);
	if (type->flags & HAS_EXTRA_STAR)
		cursor_bytes(&name, 1);
	return name;
}

/// No table lists the types that have names, so every word is tried.
static bool find_struct(struct image *image, const char *name, struct descriptor *out)
{
	uint64_t types = go_types_start(image);
	struct cursor all = image_cursor(image, types);
	size_t word = image->header.word_size, kind_at = 2 * word + 7;
	for (size_t at = 0; at + kind_at < cursor_left(&all); at += word)
		if ((all.at[at + kind_at] & KIND_MASK) == KIND_STRUCT &&
		    read_descriptor(image, types + at, out) &&
		    name_is(type_name(image, types, out), name))
			return true;
	return false;
}

static bool find_field(struct image *image, const struct descriptor *type, const char *name,
		       uint32_t *out)
{
	// The path of its package comes first, then a slice of names, types and offsets.
	uint64_t word = image->header.word_size;
	uint64_t field = image_pointer_at(image, type->rest + word);
	uint64_t count = MIN(image_pointer_at(image, type->rest + 2 * word), MAX_FIELDS);
	for (; count--; field += 3 * word) {
		if (!name_is(name_at(image, image_pointer_at(image, field)), name))
			continue;
		// Go 1.18 keeps a flag in the lowest bit.
		*out = (uint32_t)image_pointer_at(image, field + 2 * word) >>
		       (image->go.program.release == 18);
		return true;
	}
	return false;
}

bool image_go_offsets(struct image *image, struct go_offsets *out)
{
	struct descriptor g;
	return image_go(image) && image->go.program.has_tables &&
	       find_struct(image, "runtime.g", &g) &&
	       find_field(image, &g, "stack", &out->g_stack) &&
	       find_field(image, &g, "goid", &out->g_goid) &&
	       find_field(image, &g, "sched", &out->g_sched);
}

/// A method table starts with its interface, its type, and that type's hash.
static bool read_method_table(struct image *image, uint64_t address, struct descriptor *out)
{
	uint64_t word = image->header.word_size;
	struct cursor hash = image_cursor(image, address + 2 * word);
	return read_descriptor(image, image_pointer_at(image, address), out) &&
	       out->kind == KIND_INTERFACE &&
	       read_descriptor(image, image_pointer_at(image, address + word), out) &&
	       cursor_unsigned(&hash, 4) == out->hash;
}

const char *go_type_name_at(struct image *image, uint64_t address)
{
	if (!image_go(image) || !image->go.program.has_tables)
		return NULL;
	uint64_t types = go_types_start(image);
	struct cursor all = image_cursor(image, types);
	struct descriptor type;
	if (!read_method_table(image, address, &type) &&
	    (address - types >= cursor_left(&all) || !read_descriptor(image, address, &type)))
		return NULL;
	struct cursor name = type_name(image, types, &type);
	if (!cursor_left(&name))
		return NULL;
	return image_keep(image, text_copy_n((const char *)name.at, cursor_left(&name)));
}
