/// Copies what a Python object says of itself. It reads only, and calls nothing of Python's.
#include "calls/python.h"

enum { DIGIT_BITS = 30, INT_DIGITS = 24, STR_STATE = 32, NAME_PIECE = 16 };
enum { STR_WIDTH_SHIFT = 2, STR_IS_COMPACT = 1 << 5, STR_IS_ASCII = 1 << 6 };

/// Where an object's text goes.
struct object_text {
	const struct capture_source *source;
	uint8_t *bytes;
	size_t room;
};

static uint64_t object_field(const struct capture_source *source, uint64_t address, size_t size)
{
	uint64_t value = 0;
	source->read(source->context, &value, address, size);
	return value;
}

static unsigned copy_object_bytes(const struct object_text *text, uint64_t address, uint64_t size)
{
	size_t taken = (size_t)MIN(size, text->room);
	if (text->source->read(text->source->context, text->bytes, address, taken) != taken)
		return CAPTURED_TEXT_UNREADABLE;
	return (unsigned)taken | (taken < size ? CAPTURED_TEXT_CUT : 0);
}

/// Surrogates are encoded like any other character.
static unsigned copy_as_utf8(const struct object_text *text, uint64_t address, uint64_t length,
			     unsigned width)
{
	size_t size = 0;
	for (; length; length--, address += width) {
		uint32_t code = (uint32_t)object_field(text->source, address, width);
		unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
		if (size + more >= text->room)
			return (unsigned)size | CAPTURED_TEXT_CUT;
		text->bytes[size++] = (uint8_t)((more ? 0xff80 >> more : 0) | code >> 6 * more);
		while (more--)
			text->bytes[size++] = 0x80 | (code >> 6 * more & 0x3f);
	}
	return (unsigned)size;
}

static unsigned copy_str(const struct object_text *text, uint64_t object, uint64_t length)
{
	const struct python_shape *shape = &text->source->python->shape;
	unsigned state = (unsigned)object_field(text->source, object + STR_STATE, 1);
	unsigned width = state >> STR_WIDTH_SHIFT & 7;
	uint64_t data =
		!(state & STR_IS_COMPACT)
			? object_field(text->source, object + shape->compact_size, 8)
			: object + (state & STR_IS_ASCII ? shape->ascii_size : shape->compact_size);
	if (!data || width - 1 >= sizeof(uint32_t))
		return CAPTURED_TEXT_UNREADABLE;
	return state & STR_IS_ASCII ? copy_object_bytes(text, data, length)
				    : copy_as_utf8(text, data, length, width);
}

static unsigned copy_type_name(const struct object_text *text, uint64_t type)
{
	uint64_t name = object_field(text->source, type + PYTHON_TYPE_NAME, 8);
	for (size_t size = 0, end = 0; size < text->room; size++) {
		if (size == end)
			end += text->source->read(
				text->source->context, text->bytes + size, name + size,
				(size_t)MIN(NAME_PIECE - (name + size) % NAME_PIECE,
					    text->room - size));
		if (size == end || !text->bytes[size])
			return size == end ? CAPTURED_TEXT_UNREADABLE : (unsigned)size;
	}
	return (unsigned)text->room | CAPTURED_TEXT_CUT;
}

/// `head` holds its sign and the count of its digits.
static unsigned copy_int(const struct object_text *text, uint64_t object, uint64_t head,
			 uint8_t *value)
{
	bool is_tagged = text->source->python->shape.minor > 11;
	bool is_negative = is_tagged ? (head & 3) == 2 : (int64_t)head < 0;
	uint64_t count = is_tagged ? head >> 3 : is_negative ? -head : head, number = 0;
	uint64_t left = count;
	for (; left && !(number >> (63 - DIGIT_BITS)); left--)
		number = number << DIGIT_BITS |
			 object_field(text->source, object + INT_DIGITS + 4 * (left - 1), 4);
	number = left ? 1 : number;
	store_64(value, is_negative ? -number : number);
	if (!left)
		return 0;
	value[CAPTURED_OBJECT_KIND] = OBJECT_LARGE_INT;
	return copy_object_bytes(text, object + INT_DIGITS, 4 * count);
}

/// It has one frame, since stack is scarce.
__attribute__((noinline, flatten)) unsigned
python_capture(const struct capture_source *source, uint8_t *value, uint8_t *text, size_t room)
{
	const struct object_text out = { source, text, room };
	const uint64_t *known = source->python->objects;
	uint64_t object = load_64(value) & ~(uint64_t)PYTHON_TAG_BITS;
	uint64_t type = object ? object_field(source, object + PYTHON_TYPE, 8) : 0;
	unsigned index = PYTHON_BOOL;
	while (index < PYTHON_OBJECTS && known[index] != type)
		index++;
	store_64(value, 0);
	value[CAPTURED_OBJECT_KIND] =
		(uint8_t)(!type				 ? OBJECT_UNKNOWN
			  : object == known[PYTHON_NONE] ? OBJECT_NONE
							 : OBJECT_NONE + index);
	if (value[CAPTURED_OBJECT_KIND] <= OBJECT_NONE)
		return 0;
	if (index == PYTHON_OBJECTS)
		return copy_type_name(&out, type);
	uint64_t head = object_field(source, object + PYTHON_CONTENTS, 8);
	if (index <= PYTHON_INT)
		return copy_int(&out, object, head, value);
	store_64(value, head);
	return index == PYTHON_STR	    ? copy_str(&out, object, head)
	       : index == PYTHON_BYTES_TYPE ? copy_object_bytes(&out, object + PYTHON_BYTES, head)
	       : index == PYTHON_COMPLEX ? copy_object_bytes(&out, object + PYTHON_CONTENTS + 8, 8)
					 : 0;
}

_Static_assert(OBJECT_NONE + PYTHON_OBJECTS == OBJECT_OTHER, "the two lists must be in one order");
