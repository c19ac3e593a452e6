/// The pclntab of Go 1.18 and later: functions, their lines and their frames' sizes. The layouts
/// are those of pcHeader, moduledata and _func in Go's runtime package.
#include "symbols/frame_private.h"
#include "symbols/go_private.h"

#include <string.h>

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_TEXT_END = 23, MODULE_TYPES = 35 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2, FLAG_ASSEMBLY = 4 };
enum { ENTRY_SIZE = 8, MAX_CANDIDATES = 16 };

static uint64_t module_word(struct image *image, unsigned index)
{
	return image_pointer_at(image,
				image->go.module + (uint64_t)index * image->header.word_size);
}

uint64_t go_types_start(struct image *image)
{
	// Go 1.20 put the range of its coverage counters before it.
	return module_word(image, MODULE_TYPES + (image->go.has_start_lines ? 2 : 0));
}

static struct cursor from(struct cursor table, uint64_t offset)
{
	cursor_bytes(&table, offset);
	return table;
}

/// Takes the header at `address` for the pclntab if a moduledata points to it and to its names.
static bool try_header(struct image *image, uint64_t address)
{
	struct go_index *go = &image->go;
	const struct cursor all = image_cursor(image, address);
	struct cursor header = all;
	size_t word = image->header.word_size;
	uint64_t magic = cursor_unsigned(&header, 6);
	go->instruction_size = (uint8_t)cursor_unsigned(&header, 1);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_unsigned(&header, 1) != word)
		return false;
	go->has_start_lines = magic == MAGIC_1_20;

	uint64_t count = cursor_unsigned(&header, word);
	cursor_bytes(&header, 2 * word); // The number of files, and a field that is no longer set.
	uint64_t names = cursor_unsigned(&header, word);
	go->names = from(all, names);
	go->units = from(all, cursor_unsigned(&header, word));
	go->files = from(all, cursor_unsigned(&header, word));
	go->changes = from(all, cursor_unsigned(&header, word));
	go->functions = from(all, cursor_unsigned(&header, word));
	if (header.failed || count >= cursor_left(&go->functions) / ENTRY_SIZE)
		return false;

	go->module = 0;
	for (int i = 0; i < MAX_CANDIDATES; i++) {
		go->module = image_next_pointer_to(image, address, go->module);
		if (!go->module)
			break;
		if (module_word(image, MODULE_NAMES) != address + names)
			continue;
		go->count = (size_t)count;
		go->program.text = (struct range){ module_word(image, MODULE_TEXT),
						   module_word(image, MODULE_TEXT_END) };
		return true;
	}
	return false;
}

/// An external linker merges the table into another section, so it may have to be searched for.
static bool find_header(struct image *image)
{
	struct elf_section section;
	if (elf_file_section_named(image->file, ".gopclntab", &section))
		return try_header(image, section.header.sh_addr);

	static const char after_first_byte[] = "\xff\xff\xff\0";
	VEC_EACH(segment, &image->segments) {
		struct cursor all = image_cursor(image, segment->address);
		for (const uint8_t *at = all.at;
		     at && (at = memmem(at, (size_t)(all.end - at), after_first_byte,
					sizeof(after_first_byte)));
		     at++)
			if (try_header(image, segment->address + (uint64_t)(at - all.at) - 1))
				return true;
	}
	return false;
}

struct record {
	uint64_t entry, next_entry;
	const char *name;
	uint32_t arguments_size, unit;
	uint32_t frame_sizes, files, lines; ///< Offsets in the table of changes, or 0.
	uint8_t id, flags;
};

static uint64_t entry_of(const struct go_index *go, size_t index)
{
	struct cursor entry = from(go->functions, (uint64_t)index * ENTRY_SIZE);
	return go->program.text.start + cursor_unsigned(&entry, 4);
}

/// False for damage, and for the C functions that Go's own linker lists, which have no frame sizes.
static bool read_record(const struct go_index *go, size_t index, struct record *out)
{
	struct cursor entry = from(go->functions, (uint64_t)index * ENTRY_SIZE + 4);
	struct cursor record = from(go->functions, cursor_unsigned(&entry, 4));
	out->entry = go->program.text.start + cursor_unsigned(&record, 4);
	out->next_entry = entry_of(go, index + 1);
	struct cursor name = from(go->names, cursor_unsigned(&record, 4));
	out->name = cursor_text(&name);
	out->arguments_size = (uint32_t)cursor_unsigned(&record, 4);
	cursor_bytes(&record, 4); // Where it calls deferreturn.
	out->frame_sizes = (uint32_t)cursor_unsigned(&record, 4);
	out->files = (uint32_t)cursor_unsigned(&record, 4);
	out->lines = (uint32_t)cursor_unsigned(&record, 4);
	cursor_bytes(&record, 4); // How many other tables of changes it has.
	out->unit = (uint32_t)cursor_unsigned(&record, 4);
	cursor_bytes(&record, go->has_start_lines ? 4 : 0);
	out->id = (uint8_t)cursor_unsigned(&record, 1);
	out->flags = (uint8_t)cursor_unsigned(&record, 1);
	return !record.failed && out->entry == entry_of(go, index) && out->name[0] &&
	       out->frame_sizes && out->entry < out->next_entry;
}

/// Runs a table of changes up to `address`. False if it ends before that, which is at `*end`.
static bool value_at(const struct go_index *go, const struct record *record, uint32_t table,
		     uint64_t address, uint32_t *out, uint64_t *end)
{
	struct cursor changes = from(go->changes, table);
	*out = UINT32_MAX;
	for (*end = record->entry; table && *end <= address;) {
		uint32_t zigzag = (uint32_t)cursor_uleb(&changes);
		if (changes.failed || (!zigzag && *end != record->entry))
			return false;
		*out += zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1;
		*end += cursor_uleb(&changes) * go->instruction_size;
	}
	return table;
}

/// The table of frame sizes ends with the function, before its padding.
static uint64_t end_of(const struct go_index *go, const struct record *record)
{
	uint32_t size;
	uint64_t end;
	value_at(go, record, record->frame_sizes, record->next_entry, &size, &end);
	return MIN(end, record->next_entry);
}

static const char *file_at(const struct go_index *go, const struct record *record, uint64_t address)
{
	uint32_t index;
	uint64_t end;
	if (!value_at(go, record, record->files, address, &index, &end))
		return "";
	struct cursor unit = from(go->units, 4 * ((uint64_t)record->unit + index));
	struct cursor name = from(go->files, cursor_unsigned(&unit, 4));
	return unit.failed ? "" : cursor_text(&name);
}

static uint64_t name_key(const char *name)
{
	return hash_bytes(name, strlen(name));
}

/// Learns what differs between builds. Wrappers have the highest id, whose number varies.
static void survey(struct go_index *go)
{
	go->surveyed = true;
	go->runtime_folder = "";
	for (size_t i = 0; i < go->count; i++) {
		struct record record;
		if (!read_record(go, i, &record))
			continue;
		go->wrapper_id = MAX(go->wrapper_id, record.id);
		if (record.flags & FLAG_ASSEMBLY || !record.id)
			map_put(&go->body_names, name_key(record.name), true);
		if (!strcmp(record.name, "runtime.main"))
			go->runtime_folder = file_at(go, &record, record.entry);
	}
}

bool go_find_tables(struct image *image)
{
	if (find_header(image))
		return true;
	image->go.count = 0;
	return false;
}

static bool is_runtime(const struct go_index *go, const char *name, const char *file)
{
	static const char *const prefixes[] = {
		"runtime.",
		"runtime/",
		"internal/runtime/",
		"internal/abi.",
		"internal/cpu.",
		"internal/bytealg.",
		"internal/chacha8rand.",
		"internal/stringslite.",
		"type:",
		"type..",
		"go:",
	};
	for (size_t i = 0; i < COUNT(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	// The runtime defines functions of other packages too, such as time.Sleep.
	size_t length = (size_t)(path_name(go->runtime_folder) - go->runtime_folder);
	return !strchr(name, '.') || (length && !strncmp(file, go->runtime_folder, length));
}

static struct go_function describe(const struct go_index *go, const struct record *record)
{
	bool is_wrapper = record->id && record->id == go->wrapper_id;
	bool is_assembly = record->flags & FLAG_ASSEMBLY;
	const char *file = file_at(go, record, record->entry);
	return (struct go_function){
		.code = { record->entry, end_of(go, record) },
		.name = record->name,
		.arguments_size = record->arguments_size,
		.is_runtime = is_runtime(go, record->name, file),
		.is_assembly = is_assembly,
		.is_wrapper = is_wrapper,
		// It has the name of the function that it wraps.
		.is_abi_wrapper = is_wrapper && !is_assembly && !strcmp(file, "<autogenerated>") &&
				  map_get(&go->body_names, name_key(record->name)),
		.switches_stack = record->flags & FLAG_WRITES_SP,
		.is_outermost = record->flags & FLAG_TOP_FRAME,
	};
}

static bool find_record(struct image *image, uint64_t address, struct record *out)
{
	const struct go_index *go = &image->go;
	if (!image_go(image) || !range_has(go->program.text, address))
		return false;
	size_t low = COUNT_WHILE(go->count, i, entry_of(go, i) <= address);
	return low && read_record(go, low - 1, out) && address < out->next_entry;
}

bool image_go_function(struct image *image, uint64_t address, struct go_function *out)
{
	struct record record;
	if (!find_record(image, address, &record))
		return false;
	if (!image->go.surveyed)
		survey(&image->go);
	*out = describe(&image->go, &record);
	return address < out->code.end;
}

bool image_go_frame_size(struct image *image, uint64_t address, uint64_t *out)
{
	struct record record;
	uint32_t size;
	uint64_t end;
	if (!find_record(image, address, &record) ||
	    !value_at(&image->go, &record, record.frame_sizes, address, &size, &end) ||
	    size > INT32_MAX)
		return false;
	*out = size;
	return true;
}

bool go_source_line(struct image *image, uint64_t address, struct source_line *out)
{
	struct record record;
	uint64_t end;
	if (!find_record(image, address, &record) ||
	    !value_at(&image->go, &record, record.lines, address, &out->line, &end))
		return false;
	out->file = file_at(&image->go, &record, address);
	return out->file[0];
}

void go_add_functions(struct image *image)
{
	struct go_index *go = &image->go;
	if (!image_go(image) || !go->count)
		return;
	if (!go->surveyed)
		survey(go);
	image->functions.has_locals = true;
	for (size_t i = 0; i < go->count; i++) {
		struct record record;
		const struct range *code =
			read_record(go, i, &record) ? image_code_at(image, record.entry) : NULL;
		if (!code)
			continue;
		struct go_function function = describe(go, &record);
		bool is_glue = function.is_abi_wrapper || function.switches_stack;
		VEC_PUSH(&image->functions.aliases,
			 (struct alias){
				 .address = record.entry,
				 .size = MIN(function.code.end, code->end) - record.entry,
				 .name = record.name,
				 .source = SOURCE_PCLNTAB,
				 .type = STT_FUNC,
				 .binding = STB_LOCAL,
				 .code_kind = CODE_PLAIN,
				 .kind = function.is_outermost ? SYMBOL_FRAGMENT
					 : is_glue	       ? SYMBOL_GLUE
							       : SYMBOL_FUNCTION,
				 .old_version = function.is_abi_wrapper,
			 });
	}
}

/// The runtime makes a signal look like a call to one of these, from the interrupted instruction.
static bool is_injected(const char *name)
{
	return !strcmp(name, "runtime.asyncPreempt") || !strcmp(name, "runtime.sigpanic");
}

enum frame_step go_step(struct unwinding *unwinding)
{
	struct image *image = unwinding->image;
	const struct machine *machine = image->machine;
	struct record record;
	uint64_t size;
	if (!find_record(image, unwinding->address, &record) ||
	    !image_go_frame_size(image, unwinding->address, &size))
		return FRAME_NO_RULES;
	if (record.flags & (FLAG_TOP_FRAME | FLAG_WRITES_SP))
		return record.flags & FLAG_TOP_FRAME ? FRAME_OUTERMOST : FRAME_LOST;

	// With a link register, a function that has a frame saves that at its bottom.
	size_t word = image->header.word_size;
	struct machine_frame *caller = &unwinding->caller;
	uint64_t sp = unwinding_register(unwinding, machine->stack_pointer);
	if (machine->pushed_by_call || size)
		caller->pc =
			unwinding_read(unwinding, machine->pushed_by_call ? sp + size : sp, word);
	else
		caller->pc = unwinding_register(unwinding, machine->link_register);
	sp += size + machine->pushed_by_call;

	caller->known = 0; // Go keeps no register across a call.
	caller->interrupted = is_injected(record.name);
	if (caller->interrupted && !machine->pushed_by_call) {
		unwinding_set(unwinding, machine->link_register,
			      unwinding_read(unwinding, sp, word));
		sp += image->header.machine == EM_AARCH64 ? 2 * word : word;
	}
	unwinding_set(unwinding, machine->stack_pointer, sp);
	return FRAME_STEPPED;
}
