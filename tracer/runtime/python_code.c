/// Reads a code object's name, parameters and lines out of the process.
#include "base/cursor.h"
#include "runtime/python.h"

#include <string.h>

/// Of a code object, in every version.
enum {
	CODE_FLAGS = 48,
	CODE_SLOT_NAMES = 96,
	CODE_SLOT_KINDS = 104,
	CODE_FILE = 112,
	CODE_QUALIFIED_NAME = 128,
	CODE_LINES = 136,
};

enum { HAS_VARARGS = 0x4, HAS_KEYWORDS = 0x8, CAN_YIELD = 0x20 | 0x80 | 0x200, IS_CELL = 0x40 };

struct reader {
	const struct python_layout *layout;
	const struct memory *memory;
};

static uint64_t field(const struct reader *reader, uint64_t address, size_t size)
{
	return memory_read_word(reader->memory, address, size);
}

static size_t read_target(void *memory, void *to, uint64_t from, size_t size)
{
	return memory_read_some(memory, from, to, size);
}

/// NULL unless the pointer at `address` is to a str. The caller frees it.
static char *str_at(const struct reader *reader, uint64_t address)
{
	enum { LONGEST = 1024 };
	const struct capture_source source = { .read = read_target,
					       .context = (void *)reader->memory,
					       .python = reader->layout };
	uint8_t value[CAPTURED_OBJECT_SIZE], text[LONGEST];
	store_64(value, field(reader, address, 8));
	unsigned header = python_capture(&source, value, text, sizeof(text));
	return value[CAPTURED_OBJECT_KIND] == OBJECT_STR && !(header & CAPTURED_TEXT_UNREADABLE)
		       ? text_copy_n((const char *)text, header & CAPTURED_TEXT_LENGTH)
		       : NULL;
}

/// `__name__` among a frame's globals, or NULL. The caller frees it.
static char *module_name(const struct reader *reader, uint64_t globals)
{
	enum { DICT_KEYS = 32, DICT_SPLIT_VALUES = 40, MOST_ENTRIES = 64 };
	enum { KEYS_INDEX_BITS = 9, KEYS_HAVE_NO_HASHES = 10, KEYS_COUNT = 24, KEYS_INDEX = 32 };
	uint64_t keys = field(reader, globals + DICT_KEYS, 8);
	uint64_t hash_size = field(reader, keys + KEYS_HAVE_NO_HASHES, 1) ? 0 : 8;
	uint64_t key = keys + KEYS_INDEX + hash_size +
		       (UINT64_C(1) << field(reader, keys + KEYS_INDEX_BITS, 1) % 64);
	uint64_t left = field(reader, keys + KEYS_COUNT, 8);
	if (field(reader, globals + DICT_SPLIT_VALUES, 8))
		return NULL;
	for (left = MIN(left, MOST_ENTRIES); left; left--, key += hash_size + 16) {
		SCOPED(heap) char *name = str_at(reader, key);
		if (name && !strcmp(name, "__name__"))
			return str_at(reader, key + 8);
	}
	return NULL;
}

/// The lowest bit is the sign. Each byte has six bits, and one that says that more follow.
static int32_t read_line_step(struct cursor *in)
{
	uint32_t number = 0;
	for (unsigned shift = 0, byte = 0x40; byte & 0x40 && shift < 30; shift += 6) {
		byte = (unsigned)cursor_unsigned(in, 1);
		number |= (byte & 0x3f) << shift;
	}
	return number & 1 ? -(int32_t)(number >> 1) : (int32_t)(number >> 1);
}

/// Each entry of the table starts with the only one of its bytes that has the top bit: then come
/// four bits of form, and three for how many instructions it covers, less one.
static uint32_t line_of(const struct reader *reader, uint64_t table, uint32_t line, uint64_t unit)
{
	enum { SAME_LINE = 10, NO_COLUMNS = 13, NOWHERE = 15, LARGEST = 1 << 22 };
	size_t size = (size_t)MIN(field(reader, table + PYTHON_CONTENTS, 8), LARGEST);
	SCOPED(heap) uint8_t *bytes = mem_alloc(size + 1);
	struct cursor in = cursor_over(
		bytes, memory_read_some(reader->memory, table + PYTHON_BYTES, bytes, size));
	for (uint64_t covered = 0; covered <= unit && cursor_left(&in);) {
		unsigned first = (unsigned)cursor_unsigned(&in, 1), form = first >> 3 & 15;
		if (!(first & 0x80))
			continue;
		covered += (first & 7) + 1;
		if (form > SAME_LINE && form < NOWHERE)
			line += form < NO_COLUMNS ? form - SAME_LINE
						  : (uint32_t)read_line_step(&in);
	}
	return line;
}

static void read_parameters(const struct reader *reader, const struct python_version *version,
			    uint64_t code, struct interpreted_function *function)
{
	enum { KEYWORD_ONLY = 8 }; // From the count of the others.
	uint64_t flags = field(reader, code + CODE_FLAGS, 4);
	uint64_t names = field(reader, code + CODE_SLOT_NAMES, 8) + version->shape.tuple_items;
	uint64_t kinds = field(reader, code + CODE_SLOT_KINDS, 8) + PYTHON_BYTES;
	function->parameter_count =
		(uint32_t)(field(reader, code + version->code_arguments, 4) +
			   field(reader, code + version->code_arguments + KEYWORD_ONLY, 4)) +
		!!(flags & HAS_VARARGS) + !!(flags & HAS_KEYWORDS);
	for (uint64_t i = 0; i < MIN(function->parameter_count, INTERPRETED_MOST_PARAMETERS); i++) {
		char *name = str_at(reader, names + 8 * i);
		function->parameters[i] = name ? name : text_copy("");
		function->cells |= (uint32_t) !!(field(reader, kinds + i, 1) & IS_CELL) << i;
	}
}

bool python_describe(const struct runtimes *runtimes, const struct memory *memory,
		     const struct interpreted_frame *frame, struct code_description *out)
{
	const struct python_version *version = runtimes->interpreter->python->version;
	const struct reader reader = { &runtimes->python.layout, memory };
	uint64_t code = frame->code, units = code + version->shape.code_units;
	if (field(&reader, code + PYTHON_TYPE, 8) != runtimes->python.code_type)
		return false;
	SCOPED(interpreted_function)
	struct interpreted_function *function = NEW(struct interpreted_function);
	SCOPED(heap) char *name = str_at(&reader, code + CODE_QUALIFIED_NAME);
	SCOPED(heap)
	char *module = module_name(
		&reader,
		frame->globals ? frame->globals
			       : field(&reader, frame->address + version->shape.frame_globals, 8));
	function->file = str_at(&reader, code + CODE_FILE);
	if (!name || !function->file)
		return false;
	// multiprocessing runs the main script again under the second name.
	bool is_main = !module || !strcmp(module, "__main__") || !strcmp(module, "__mp_main__");
	function->name = is_main ? TAKE(name) : text_format("%s.%s", module, name);
	function->line = (uint32_t)field(&reader, code + version->code_first_line, 4);
	read_parameters(&reader, version, code, function);
	*out = (struct code_description){ .line = function->line };
	if (field(&reader, code + CODE_FLAGS, 4) & CAN_YIELD)
		out->start = (uint16_t)(version->shape.code_units +
					2 * field(&reader, code + version->code_first_traced, 4));
	if (frame->instruction >= units)
		out->line = line_of(&reader, field(&reader, code + CODE_LINES, 8), function->line,
				    (frame->instruction - units) / 2);
	out->function = TAKE(function);
	return true;
}
