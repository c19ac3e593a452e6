#include "analysis/python.h"

#include "analysis/body.h"
#include "base/cursor.h"

#include <stdio.h>
#include <string.h>

enum { OPCODES = 256, WORD = 8 };

/// Of a type object.
enum { TYPE_BASIC_SIZE = 32, TYPE_ITEM_SIZE = 40, TYPE_DEALLOC = 48 };

/// From each version's headers and its `dis` module. The opcodes are RESUME, RETURN_VALUE,
/// RETURN_CONST and YIELD_VALUE with their quick and instrumented forms; PUSH_EXC_INFO,
/// END_ASYNC_FOR and CLEANUP_THROW; and ENTER_EXECUTOR.
static const struct python_version versions[] = {
	// clang-format off
	{ .shape = { .minor = 11, .frame_code = 32, .frame_globals = 8, .frame_previous = 48,
		     .frame_slots = 72, .frame_origin = 68, .from_c = 1,
		     .code_slot_count = 76, .code_units = 184,
		     .ascii_size = 48, .compact_size = 72, .tuple_items = 24 },
	  .threads = { .first_interpreter = 40, .first_thread = 16, .current_frame = 8,
		       .cframe = 56, .cframe_previous = 16, .native_id = 160 },
	  .code_arguments = 56, .code_first_line = 72, .code_first_traced = 168,
	  .first_unused = 181, .last_unused = 254,
	  .opcodes = { [PYTHON_ENTER] = { 151, 150 }, [PYTHON_RETURN] = { 83 },
		       [PYTHON_YIELD] = { 86 }, [PYTHON_CATCH] = { 35, 54 } } },
	{ .shape = { .minor = 12, .frame_globals = 24, .frame_previous = 8,
		     .frame_slots = 72, .frame_origin = 70, .from_c = 3,
		     .code_slot_count = 72, .code_units = 192,
		     .ascii_size = 40, .compact_size = 56, .tuple_items = 24,
		     .return_const = 121, .extended_arg = 144 },
	  .threads = { .first_interpreter = 40, .first_thread = 72, .cframe = 56,
		       .native_id = 144 },
	  .code_arguments = 52, .code_first_line = 68, .code_first_traced = 176,
	  .first_unused = 177, .last_unused = 236,
	  .opcodes = { [PYTHON_ENTER] = { 151, 240 }, [PYTHON_RETURN] = { 83, 242 },
		       [PYTHON_RETURN_CONST] = { 121, 247 }, [PYTHON_YIELD] = { 150, 243 },
		       [PYTHON_CATCH] = { 35, 54, 55 } } },
	{ .shape = { .minor = 13, .frame_globals = 24, .frame_previous = 8,
		     .frame_slots = 72, .frame_origin = 70, .from_c = 3,
		     .code_slot_count = 72, .code_units = 200,
		     .ascii_size = 40, .compact_size = 56, .tuple_items = 24,
		     .return_const = 103, .extended_arg = 71 },
	  .threads = { .first_interpreter = 40, .next_interpreter = 64, .first_thread = 72,
		       .current_frame = 184, .native_id = 200 },
	  .code_arguments = 52, .code_first_line = 68, .code_first_traced = 184,
	  .first_unused = 223, .last_unused = 235,
	  .opcodes = { [PYTHON_ENTER] = { 149, 207, 236 }, [PYTHON_RETURN] = { 36, 239 },
		       [PYTHON_RETURN_CONST] = { 103, 240 }, [PYTHON_YIELD] = { 118, 241 },
		       [PYTHON_CATCH] = { 33, 10, 8 }, [PYTHON_COMPILED] = { 70 } } },
	{ .shape = { .minor = 14, .frame_globals = 24, .frame_previous = 8,
		     .frame_slots = 80, .frame_origin = 74, .from_c = 3,
		     .code_slot_count = 72, .code_units = 208,
		     .ascii_size = 40, .compact_size = 56, .tuple_items = 32 },
	  .threads = { .first_interpreter = 40, .next_interpreter = 64, .first_thread = 72,
		       .current_frame = 208, .native_id = 224 },
	  .code_arguments = 52, .code_first_line = 68, .code_first_traced = 192,
	  .first_unused = 212, .last_unused = 233,
	  .opcodes = { [PYTHON_ENTER] = { 128, 196, 245 }, [PYTHON_RETURN] = { 35, 246 },
		       [PYTHON_YIELD] = { 120, 247 }, [PYTHON_CATCH] = { 32, 68, 7 },
		       [PYTHON_COMPILED] = { 255 } } },
	// clang-format on
};

static uint64_t variable(struct image *image, const char *name)
{
	return image_find_data_symbol(image, name, true).start;
}

static uint64_t number_at(const struct image *image, uint64_t address, size_t size)
{
	size_t left = 0;
	const uint8_t *bytes = image_bytes(image, address, &left);
	struct cursor cursor = cursor_over(bytes, bytes ? left : 0);
	return cursor_unsigned(&cursor, size);
}

/// The types say how large their objects are, which a build for debugging would change.
static bool has_usual_objects(struct image *image, const struct python_shape *shape)
{
	const struct {
		const char *type;
		uint64_t field, value;
	} sizes[] = {
		{ "PyCode_Type", TYPE_BASIC_SIZE, shape->code_units },
		{ "PyTuple_Type", TYPE_BASIC_SIZE, shape->tuple_items },
		{ "PyBytes_Type", TYPE_BASIC_SIZE, PYTHON_BYTES + 1 },
		{ "PyUnicode_Type", TYPE_BASIC_SIZE, shape->compact_size + WORD },
		{ "PyLong_Type", TYPE_ITEM_SIZE, sizeof(uint32_t) },
	};
	for (size_t i = 0; i < COUNT(sizes); i++) {
		if (number_at(image, variable(image, sizes[i].type) + sizes[i].field, WORD) !=
		    sizes[i].value)
			return false;
	}
	return true;
}

static uint64_t handler_of(struct image *image, uint64_t table, unsigned opcode)
{
	return image_pointer_at(image, table + (uint64_t)opcode * WORD);
}

/// Rare handlers may have been moved out of the function.
static bool is_handler_table(struct image *image, const struct python_version *version,
			     struct range evaluator, uint64_t table)
{
	uint64_t unused = handler_of(image, table, version->first_unused);
	unsigned inside = 0;
	for (unsigned opcode = 0; opcode < OPCODES; opcode++) {
		uint64_t handler = handler_of(image, table, opcode);
		if (!handler ||
		    (opcode >= version->first_unused - 1u && opcode <= version->last_unused + 1u &&
		     (handler == unused) !=
			     (opcode >= version->first_unused && opcode <= version->last_unused)))
			return false;
		inside += range_has(evaluator, handler);
	}
	return inside > OPCODES / 4;
}

/// The run of opcodes that are unused shows where the table starts, and that it has this version's
/// numbers.
static uint64_t find_handler_table(struct image *image, const struct python_version *version,
				   struct range evaluator)
{
	const struct image_header *header = image_header(image);
	uint64_t stride = (uint64_t)(version->last_unused - version->first_unused) * WORD;
	for (const struct image_segment *segment = header->segments;
	     segment < header->segments + header->segment_count; segment++) {
		for (uint64_t at = align_up(segment->address, WORD);
		     at < segment->address + segment->file_size; at += stride) {
			uint64_t pointer = image_pointer_at(image, at), start = at;
			if (!pointer || image_pointer_at(image, at + WORD) != pointer)
				continue;
			while (at - start < stride &&
			       image_pointer_at(image, start - WORD) == pointer)
				start -= WORD;
			uint64_t table = start - (uint64_t)version->first_unused * WORD;
			if (is_handler_table(image, version, evaluator, table))
				return table;
		}
	}
	return 0;
}

/// From 3.13 on, `_PyRuntime` starts with the offsets, and the version's numbers say where those
/// are.
static bool read_published_offsets(struct image *image, struct python_build *build)
{
	uint32_t *const fields[] = { &build->threads.first_interpreter,
				     &build->threads.next_interpreter, &build->threads.first_thread,
				     &build->threads.current_frame, &build->threads.native_id };
	for (size_t i = 0; i < COUNT(fields); i++)
		*fields[i] = (uint32_t)number_at(image, build->runtime + *fields[i], WORD);
	return number_at(image, build->runtime, WORD) == load_64("xdebugpy");
}

static const char *find_obstacle(struct image *image, struct python_build *build)
{
	enum { FIRST_TO_PUBLISH = 13 };
	const struct python_version *version = build->version;
	if (!version)
		return "only CPython 3.11 to 3.14 are known";
	if (image_header(image)->word_size != WORD)
		return "it is a 32-bit build";
	if (image_lookup_export(image, "_Py_DecRefShared"))
		return "it is a free-threaded build";
	build->threads = version->threads;
	build->runtime = variable(image, "_PyRuntime");
	build->code_freer = image_pointer_at(image, variable(image, "PyCode_Type") + TYPE_DEALLOC);
	if (!build->runtime || !build->code_freer || !has_usual_objects(image, &version->shape) ||
	    (version->shape.minor >= FIRST_TO_PUBLISH && !read_published_offsets(image, build)))
		return "its objects have another layout";
	struct pointee code;
	if (image_pointee_at(image, build->evaluator, &code))
		build->handlers = find_handler_table(
			image, version, (struct range){ code.address, code.address + code.size });
	return build->handlers ? NULL : "it dispatches opcodes by tail calls or by a switch";
}

bool python_recognise(struct image *image, struct python_build *out)
{
	*out = (struct python_build){ "an older CPython",
				      .evaluator = image_lookup_export(
					      image, "_PyEval_EvalFrameDefault") };
	if (image_lookup_export(image, "pypy_main_startup"))
		strcpy(out->name, "PyPy");
	else if (!image_lookup_export(image, "PyEval_EvalFrameEx"))
		return false;
	uint64_t address = out->evaluator ? variable(image, "Py_Version") : 0;
	unsigned number = address ? (unsigned)number_at(image, address, 4) >> 16 : 0;
	if (number)
		snprintf(out->name, sizeof(out->name), "CPython %u.%u", number >> 8, number & 0xff);
	for (size_t i = 0; i < COUNT(versions); i++) {
		if (number == (3u << 8 | versions[i].shape.minor))
			out->version = &versions[i];
	}
	out->obstacle = find_obstacle(image, out);
	return true;
}

static void add_exits(struct function *part, python_probe_list *out)
{
	VEC_EACH(finding, &body_of(part)->findings) {
		if (finding->kind == FOUND_RETURN || finding->kind == FOUND_THUNK)
			VEC_PUSH(out, (struct python_probe){ finding->address, PYTHON_LEAVE });
	}
}

python_probe_list python_find_handlers(struct objfile *objfile)
{
	const struct python_build *build = objfile->python;
	python_probe_list list = { 0 };
	for (enum python_role role = PYTHON_ENTER; role <= PYTHON_COMPILED; role++) {
		const uint8_t *opcodes = build->version->opcodes[role];
		for (size_t i = 0; i < COUNT(build->version->opcodes[0]) && opcodes[i]; i++) {
			uint64_t handler = handler_of(objfile->image, build->handlers, opcodes[i]);
			VEC_PUSH(&list, (struct python_probe){ objfile_entry_site(objfile, handler),
							       role });
		}
	}
	return list;
}

python_probe_list python_find_probes(struct objfile *objfile)
{
	const struct python_build *build = objfile->python;
	python_probe_list list = { 0 };
	SCOPED(map) struct map parts = { 0 };
	map_put(&parts, (uintptr_t)body_decode_around(objfile, build->evaluator), 1);
	for (unsigned opcode = 0; opcode < OPCODES; opcode++) {
		uint64_t handler = handler_of(objfile->image, build->handlers, opcode);
		objfile_mark_flow(objfile, handler, FLOW_ENTRY);
		map_put(&parts, (uintptr_t)body_decode_around(objfile, handler), 1);
	}
	MAP_EACH(slot, &parts)
		add_exits(pointer_to(slot->key), &list);
	SCOPED(vec) python_probe_list handlers = python_find_handlers(objfile);
	VEC_EACH(handler, &handlers)
		VEC_PUSH(&list, *handler);
	body_decode_around(objfile, build->code_freer);
	VEC_PUSH(&list, (struct python_probe){ objfile_entry_site(objfile, build->code_freer),
					       PYTHON_FREE });
	return list;
}

bool python_is_extension(struct image *image)
{
	const char *name = path_name(image_header(image)->path);
	SCOPED(heap) char *entry = text_format("PyInit_%.*s", (int)strcspn(name, "."), name);
	return image_lookup_export(image, entry);
}

bool python_is_launcher(struct image *image)
{
	const char *needed;
	for (size_t i = 0; (needed = image_needed(image, i)); i++) {
		if (starts_with(needed, "libpython"))
			return starts_with(path_name(image_header(image)->path), "python");
	}
	return false;
}
