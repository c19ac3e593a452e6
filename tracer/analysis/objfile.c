#include "analysis/objfile.h"

#include "values/interpreted.h"

#include "analysis/body.h"
#include "arch/emulation.h"

const char *decline_reason(enum decline decline)
{
	static const char *const reasons[DECLINE_COUNT] = {
		[DECLINE_NONE] = "",
		[DECLINE_UNWRITABLE] =
			"its code differs from its file's, cannot be written, or starts with a breakpoint",
		[DECLINE_RESTARTABLE] = "it starts in a restartable sequence, or its abort handler",
		[DECLINE_UNDECODABLE] = "its first instruction is unknown",
		[DECLINE_UNMOVABLE] = "its first instruction cannot be moved",
		[DECLINE_NO_ROOM] = "no memory for our code can be had near it",
		[DECLINE_SHADOW_STACK] = "it starts with a call, under a shadow stack",
		[DECLINE_TOO_MANY_SITES] = "the process has too many probes",
		[DECLINE_GO_ASSEMBLY] = "Go assembly need not keep its goroutine in a register",
		[DECLINE_GO_VERSION] = "goroutines are known from Go 1.18 on, and not on i386",
		[DECLINE_WRITABLE_CODE] = "it lies in code that the program can write",
		[DECLINE_ADDRESS_TAKEN] = "another probe has its address",
		[DECLINE_UNKNOWN_STUB] = "its PLT stub has an unknown shape",
		[DECLINE_SEMAPHORE] = "its semaphore cannot be raised",
	};
	return reasons[decline];
}

static const uint8_t *view_bytes(void *image, uint64_t address, size_t *size)
{
	return image_bytes(image, address, size);
}

static uint64_t view_pointer(void *image, uint64_t address)
{
	return image_pointer_at(image, address);
}

struct objfile *objfile_new(struct image *image, const struct arch *arch, struct decoder *decoder)
{
	const struct image_header *header = image_header(image);
	struct objfile *objfile = NEW(struct objfile);
	*objfile = (struct objfile){
		.image = image,
		.arch = arch,
		.text = { decoder, view_bytes, view_pointer, image, image_plt_got(image) },
		.name = path_name(header->path),
	};
	for (size_t i = 0; i < header->segment_count; i++) {
		const struct image_segment *segment = &header->segments[i];
		if (!segment->executable || segment->writable)
			continue;
		if (!objfile->code.end)
			objfile->code.start = segment->address;
		objfile->code.end = segment->address + segment->file_size;
	}
	return objfile;
}

static void free_extras(struct map *functions)
{
	MAP_EACH(slot, functions) {
		struct function *function = map_slot_pointer(slot);
		body_free(function->body);
		free(function);
	}
	map_deinit(functions);
}

void objfile_free(struct objfile *objfile)
{
	VEC_EACH(function, &objfile->functions)
		body_free(function->body);
	VEC_FREE(&objfile->functions);
	VEC_FREE(&objfile->imports);
	VEC_FREE(&objfile->edges);
	VEC_FREE(&objfile->pinned);
	VEC_FREE(&objfile->ifunc_choices);
	MAP_EACH(slot, &objfile->interpreted)
		interpreted_function_free(((struct function *)map_slot_pointer(slot))->interpreted);
	free_extras(&objfile->interpreted);
	free(objfile->all_interpreted);
	free(objfile->python);
	free_extras(&objfile->discovered);
	free_extras(&objfile->fragments);
	map_deinit(&objfile->edges_to);
	map_deinit(&objfile->guards);
	free(objfile->flow);
	image_close(objfile->image);
	free(objfile);
}

bool function_source_line(const struct function *function, struct source_line *out)
{
	if (function->interpreted)
		*out = (struct source_line){ function->interpreted->file,
					     function->interpreted->line };
	return function->interpreted ||
	       (!function->is_import && !function->event &&
		image_source_line(function->objfile->image, function->address, out));
}

bool objfile_has_code_at(const struct objfile *objfile, uint64_t address)
{
	const struct image_header *header = image_header(objfile->image);
	for (size_t i = 0; i < header->segment_count; i++) {
		const struct image_segment *segment = &header->segments[i];
		if (address - segment->address < segment->file_size)
			return segment->executable && !segment->writable;
	}
	return false;
}

bool objfile_has_plt_at(struct objfile *objfile, uint64_t address)
{
	size_t count;
	const struct range *ranges = image_plt_ranges(objfile->image, &count);
	for (size_t i = 0; i < count; i++) {
		if (range_has(ranges[i], address))
			return true;
	}
	return false;
}

bool objfile_has_data_at(const struct objfile *objfile, uint64_t address)
{
	const struct arch *arch = objfile->arch;
	if (!arch->is_literal)
		return false;
	enum code_kind kind = image_code_kind(objfile->image, address, NULL);
	if (kind == CODE_UNMARKED)
		return arch->is_literal(&objfile->text, address);
	return kind != (address & arch->mode_bit ? CODE_THUMB : CODE_PLAIN);
}

uint64_t objfile_entry_site(const struct objfile *objfile, uint64_t address)
{
	struct insn insn;
	// A second mark that could be moved may be another function's.
	for (bool skips_any = true;
	     objfile->arch->has_landing_marks && objfile_decode(objfile, address, &insn) &&
	     insn.landing_mark && (skips_any || insn.unmovable);
	     skips_any = insn.binds_next)
		address = insn_end(&insn);
	return address;
}

static bool is_glue(const struct objfile *objfile, uint64_t address)
{
	return (objfile->arch->is_glue && objfile->arch->is_glue(&objfile->text, address)) ||
	       (objfile->arch->is_start_up &&
		objfile->arch->is_start_up(&objfile->text, address)) ||
	       emulate_veneer(objfile->arch, &objfile->text, address) ||
	       emulate_thunk(objfile->arch, &objfile->text, address) != THUNK_NONE;
}

/// Names main in a program whose tables do not. Returns whether they lack it altogether.
static bool name_main(struct objfile *objfile)
{
	uint64_t address =
		objfile->arch->find_main(&objfile->text, image_header(objfile->image)->entry);
	struct function *function = objfile_function_at(objfile, address);
	bool missing = !function || function->kind == SYMBOL_LABEL;
	if (missing)
		function = objfile_discover(objfile, address, SOURCE_ENTRY_CODE);
	if (function && !function->name)
		function->name = "main";
	return function && missing;
}

void objfile_load_functions(struct objfile *objfile)
{
	if (objfile->functions_loaded)
		return;
	objfile->functions_loaded = true;
	const struct symbol_table *table =
		image_symbols(objfile->image, objfile->traced ? SEARCH_EVERYWHERE : SEARCH_FILE);
	uint64_t covered = 0;
	bool lacks_modes = false;
	VEC_RESERVE(&objfile->functions, table->count);
	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *symbol = &table->symbols[i];
		if (!objfile_has_code_at(objfile, symbol->address))
			continue;
		covered += symbol->size;
		uint64_t address = symbol->address | symbol->mode;
		if (objfile->arch->mode_bit &&
		    image_code_kind(objfile->image, address, NULL) == CODE_THUMB)
			address |= objfile->arch->mode_bit;
		bool glue = !symbol->name && is_glue(objfile, address);
		// Without section headers, an unwind table is the only sign of a stub in .plt.got.
		if (!symbol->name && objfile_import_behind(objfile, symbol->address))
			continue;
		VEC_PUSH(&objfile->functions,
			 (struct function){ .address = address,
					    .size = symbol->size,
					    .name = symbol->name,
					    .objfile = objfile,
					    .source = symbol->source,
					    .kind = glue ? SYMBOL_GLUE : symbol->kind });
		lacks_modes |= function_lacks_mode(&VEC_LAST(&objfile->functions));
	}
	// Start-up glue and padding have no table entries, even where everything else has.
	uint64_t size = objfile->code.end - objfile->code.start, slack = 512 + 16 * table->count;
	bool lacks_main = objfile->is_program &&
			  (lacks_modes || !image_lookup(objfile->image, "main")) &&
			  name_main(objfile);
	objfile->sparse =
		lacks_modes || (table->stripped && (lacks_main || covered + slack < size / 2));
}

struct function *objfile_import_at(struct objfile *objfile, uint64_t slot)
{
	struct function *import = VEC_FROM(&objfile->imports, address, slot);
	return import && import->address == slot ? import : NULL;
}

struct function *objfile_import_behind(struct objfile *objfile, uint64_t address)
{
	size_t sections;
	image_plt_ranges(objfile->image, &sections);
	// A function of the program's that only jumps to an import is not a stub.
	if (sections ? !objfile_has_plt_at(objfile, address) : !objfile->imports.count)
		return NULL;
	return objfile_import_at(objfile, objfile->arch->plt_slot(&objfile->text, address));
}

static void find_stubs(struct objfile *objfile, struct range plt)
{
	for (uint64_t address = plt.start; address < plt.end;
	     address += objfile->arch->plt_alignment) {
		struct function *import = objfile_import_behind(objfile, address);
		if (import && !import->stub)
			import->stub = address;
	}
}

void objfile_load_imports(struct objfile *objfile)
{
	size_t count;
	const struct import *imports = image_imports(objfile->image, &count);
	for (size_t i = 0; i < count; i++) {
		VEC_PUSH(&objfile->imports,
			 (struct function){ .address = imports[i].slot,
					    .name = imports[i].name,
					    .objfile = objfile,
					    .source = SOURCE_DYNSYM,
					    .kind = imports[i].glue ? SYMBOL_GLUE : SYMBOL_FUNCTION,
					    .is_import = true,
					    .never_returns = imports[i].never_returns });
	}
	const struct range *ranges = image_plt_ranges(objfile->image, &count);
	if (count && objfile->arch->got_base)
		objfile->text.got = objfile->arch->got_base(&objfile->text, ranges[0].start);
	for (size_t i = 0; i < count; i++)
		find_stubs(objfile, ranges[i]);
	// Some stubs are found only as they are called, but not all of a PLT's.
	bool is_known = !count;
	VEC_EACH(import, &objfile->imports)
		is_known |= import->stub && imports[import - objfile->imports.items].has_stub;
	VEC_EACH(import, &objfile->imports) {
		if (!is_known && imports[import - objfile->imports.items].has_stub)
			import->declined = DECLINE_UNKNOWN_STUB;
	}
}

struct function *objfile_function_before(struct objfile *objfile, uint64_t address)
{
	objfile_load_functions(objfile);
	struct function *all = objfile->functions.items;
	size_t before = COUNT_WHILE(objfile->functions.count, i, all[i].address <= address);
	return before ? &all[before - 1] : NULL;
}

struct function *objfile_function_at(struct objfile *objfile, uint64_t address)
{
	struct function *function = objfile_function_before(objfile, address);
	if (function && function->address == address)
		return function;
	return map_get_pointer(&objfile->discovered, address);
}

struct function *objfile_function_around(struct objfile *objfile, uint64_t address)
{
	// A function may have other entry points inside it.
	struct function *function = objfile_function_before(objfile, address);
	for (int tries = 0; function && tries < 4; tries++, function--) {
		if (address - function->address < function->size)
			return (address ^ function->address) & objfile->arch->mode_bit ? NULL
										       : function;
		if (function == objfile->functions.items)
			break;
	}
	return NULL;
}

static struct function *add_extra(struct objfile *objfile, struct map *to, struct function function)
{
	function.objfile = objfile;
	struct function *added = mem_copy(&function, sizeof(function));
	map_put_pointer(to, function.address, added);
	return added;
}

struct function *objfile_discover(struct objfile *objfile, uint64_t address,
				  enum symbol_source source)
{
	struct function *known = objfile_function_at(objfile, address);
	// A label's instruction set is not known until something calls it.
	struct function *label =
		known ? known : objfile_function_at(objfile, arch_bytes_at(objfile->arch, address));
	if (label && label->kind == SYMBOL_LABEL) {
		known = label;
		known->address = address;
		known->kind = SYMBOL_FUNCTION;
		return known;
	}
	if (known || !objfile_has_code_at(objfile, address) ||
	    objfile_has_plt_at(objfile, address) || objfile_function_around(objfile, address) ||
	    is_glue(objfile, address))
		return NULL;
	return add_extra(
		objfile, &objfile->discovered,
		(struct function){ .address = address, .source = source, .kind = SYMBOL_FUNCTION });
}

struct function *objfile_fragment(struct objfile *objfile, uint64_t address)
{
	struct function *known = map_get_pointer(&objfile->fragments, address);
	if (known)
		return known;
	return add_extra(objfile, &objfile->fragments,
			 (struct function){ .address = address,
					    .source = SOURCE_CALL,
					    .kind = SYMBOL_FRAGMENT });
}

void objfile_mark_flow(struct objfile *objfile, uint64_t address, unsigned marks)
{
	if (!range_has(objfile->code, address))
		return;
	if (!objfile->flow)
		objfile->flow = mem_zeroed(objfile->code.end - objfile->code.start, 1);
	objfile->flow[address - objfile->code.start] |= (uint8_t)marks;
}

const struct edge *objfile_next_edge(const struct objfile *objfile, uint64_t address,
				     const struct edge *edge)
{
	size_t next = edge ? edge->next
		      : objfile_flow(objfile, address) & FLOW_TARGET
			      ? map_get(&objfile->edges_to, address)
			      : 0;
	return next ? &objfile->edges.items[next - 1] : NULL;
}

void objfile_add_edge(struct objfile *objfile, uint64_t from, uint64_t to)
{
	objfile_mark_flow(objfile, to, FLOW_TARGET);
	VEC_PUSH(&objfile->edges, (struct edge){ from, map_get(&objfile->edges_to, to) });
	map_put(&objfile->edges_to, to, objfile->edges.count);
}

uint64_t objfile_probe_address(struct objfile *objfile, const char *name)
{
	uint64_t address = objfile->is_program ? image_lookup(objfile->image, name)
					       : image_lookup_export(objfile->image, name);
	return address ? objfile_entry_site(objfile, address) : 0;
}

struct function *objfile_discovered_before(struct objfile *objfile, uint64_t address)
{
	struct function *nearest = NULL;
	MAP_EACH(slot, &objfile->discovered) {
		if (slot->key <= address && (!nearest || slot->key > nearest->address))
			nearest = map_slot_pointer(slot);
	}
	return nearest;
}
