#include "patch/modules.h"

#include "analysis/coverage.h"
#include "analysis/rseq.h"
#include "patch/arena.h"
#include "patch/mappings.h"
#include "patch/patch.h"
#include "patch/sites.h"
#include "target/auxv.h"
#include "target/procfs.h"

#include <elf.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool is_patchable(const struct mapping *mapping)
{
	return mapping->executable && !mapping->writable && !mapping->shared && mapping->inode;
}

static bool is_still_mapped(const struct probes *probes, const struct module *module,
			    const struct maps *maps)
{
	const struct mapping *mapping = maps_find(maps, module->code.start);
	return mapping && (mapping->inode == module->inode ||
			   journal_finds_writes(&probes->journal, module->code));
}

static void remove_keys(struct map *map, struct range range)
{
	SCOPED(vec) VEC(uint64_t) keys = { 0 };
	MAP_EACH(slot, map) {
		if (range_has(range, slot->key))
			VEC_PUSH(&keys, slot->key);
	}
	VEC_EACH(key, &keys)
		map_remove(map, *key);
}

static void forget(struct probes *probes, const struct module *module)
{
	orphans_forget(probes, module->code);
	patches_forget(probes, module->code);
	sites_forget(probes, module->code);
	remove_keys(&probes->explored, module->code);
	remove_keys(&probes->exits_armed, module->code);
	journal_forget(&probes->journal, module->code);
	arena_forget(probes, module);
	if (module->jump_area_distance)
		probes_unmap(probes, module->code.start + (uint64_t)module->jump_area_distance);
	DEBUG(PATCH, 1, "%s is unloaded", module->objfile->name);
}

static void drop_unmapped(struct probes *probes, const struct maps *maps)
{
	for (size_t i = probes->modules.count; i--;) {
		struct module *module = &probes->modules.items[i];
		if (is_still_mapped(probes, module, maps))
			continue;
		forget(probes, module);
		memmove(module, module + 1, (--probes->modules.count - i) * sizeof(*module));
		probes->layout_changes++;
	}
}

static bool find_bias(const struct objfile *objfile, const struct mapping *mapping, uint64_t *bias)
{
	const struct image_header *header = image_header(objfile->image);
	uint64_t page = page_size();
	for (size_t i = 0; i < header->segment_count; i++) {
		const struct image_segment *segment = &header->segments[i];
		if (segment->executable && align_down(segment->offset, page) == mapping->offset) {
			*bias = mapping->range.start - align_down(segment->address, page);
			return true;
		}
	}
	return false;
}

/// Guards against reading one file's symbols for another's code.
static bool is_same_file(const struct probes *probes, const struct objfile *objfile, uint64_t bias)
{
	// The first bytes hold the program headers and the build id.
	uint64_t start = image_header(objfile->image)->segments[0].address;
	uint8_t mapped[1024];
	size_t size = 0;
	const uint8_t *bytes = image_bytes(objfile->image, start, &size);
	size = MIN(size, sizeof(mapped));
	return bytes && memory_read(&probes->memory, start + bias, mapped, size) &&
	       !memcmp(mapped, bytes, MIN(size, objfile->code.start > start ? size : 256));
}

static bool holds_program_entry(const struct probes *probes, const struct maps *maps,
				const struct mapping *mapping)
{
	const struct mapping *entry = maps_find(maps, probes->program_entry);
	return entry && entry->inode == mapping->inode && entry->device == mapping->device;
}

static struct error *add_module(struct probes *probes, const struct maps *maps,
				const struct mapping *mapping, bool is_transient)
{
	SCOPED(fd) int fd = maps_open_file(probes->memory.tid, mapping);
	if (fd < 0 && mapping->deleted)
		return error_new("%s was deleted, and only root can still open it", mapping->path);
	if (fd < 0)
		return error_os(errno, "cannot open %s", mapping->path);
	// Anything else is generated code, which JIT compilers keep in files too.
	char magic[SELFMAG];
	if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0)
		return NULL;

	SCOPED(heap) char *root = procfs_foreign_root(probes->memory.tid);
	struct objfile_source source = { fd, mapping->path, root,
					 holds_program_entry(probes, maps, mapping) };
	struct module module = { .inode = mapping->inode, .is_transient = is_transient };
	TRY(inventory_open(probes->inventory, &source, &module.objfile));
	if (module.objfile->arch != probes->arch || !module.objfile->code.end ||
	    !find_bias(module.objfile, mapping, &module.bias))
		return NULL;
	// An exec or an exit may have taken the mapping away meanwhile.
	if (!is_same_file(probes, module.objfile, module.bias))
		return memory_read(&probes->memory, mapping->range.start, magic, 1)
			       ? error_new("%s differs from what is mapped", mapping->path)
			       : NULL;
	module.code = (struct range){ module.objfile->code.start + module.bias,
				      module.objfile->code.end + module.bias };
	if (probes_module_at(probes, module.code.start))
		return NULL;

	// At an attach, no thread is stopped yet.
	if (module.objfile->traced)
		rseq_find(module.objfile);

	DEBUG(PATCH, 1, "%s is at %#" PRIx64, module.objfile->name, module.code.start);
	size_t index = probes->modules.count;
	VEC_PUSH(&probes->modules, module);
	for (; index && probes->modules.items[index - 1].code.start > module.code.start; index--)
		probes->modules.items[index] = probes->modules.items[index - 1];
	probes->modules.items[index] = module;
	probes->layout_changes++;
	return NULL;
}

static bool is_known(const struct probes *probes, const struct mapping *mapping)
{
	VEC_EACH(module, &probes->modules) {
		if (module->code.start < mapping->range.end &&
		    mapping->range.start < module->code.end)
			return true;
	}
	return false;
}

static bool has_python(const struct probes *probes)
{
	VEC_EACH(module, &probes->modules) {
		if (module->objfile->python)
			return true;
	}
	return false;
}

/// Under Python's functions, calls of the interpreter and of the C library would drown the rest.
/// An IFUNC has no `definer`.
static bool is_beneath_python(const struct probes *probes, const struct function *import,
			      const struct module *definer)
{
	if (import->marks)
		return false;
	if (definer && definer->objfile->python)
		return !import->objfile->is_program;
	return !probes->inventory->selection->nest_libcall &&
	       (!definer || is_part_of_libc(definer->objfile->name));
}

/// Such imports would each cost a stop, and count against the budget's limit for a small program.
/// One with no definer may get one later.
static void unselect_beneath_python(const struct probes *probes, struct objfile *objfile)
{
	VEC_EACH(import, &objfile->imports) {
		const struct module *definer =
			import->selected ? modules_definer(probes, import->name) : NULL;
		if (definer && is_beneath_python(probes, import, definer))
			import->selected = false;
	}
}

void modules_scan(struct probes *probes)
{
	SCOPED(maps) struct maps maps;
	maps_read(&probes->memory, &maps);
	if (!maps.mappings.count)
		return;
	if (!probes->program_entry)
		probes->program_entry =
			auxv_get(probes->memory.tid, AT_ENTRY, probes->arch->word_size);
	drop_unmapped(probes, &maps);
	bool has_started = modules_definer(probes, "__libc_start_main");

	// Once a file is unmapped, another may take its inode.
	SCOPED(map) struct map unreadable = probes->unreadable_files;
	probes->unreadable_files = (struct map){ 0 };
	probes->other_code.count = 0;
	VEC_EACH(mapping, &maps.mappings) {
		if (!mapping->executable || is_known(probes, mapping))
			continue;
		uint64_t file = mapping->inode ^ mapping->device << 32;
		if (map_get(&unreadable, file))
			map_put(&probes->unreadable_files, file, 1);
		if (is_patchable(mapping) && !map_get(&probes->unreadable_files, file)) {
			SCOPED(error)
			struct error *error = add_module(probes, &maps, mapping, has_started);
			if (error) {
				map_put(&probes->unreadable_files, file, 1);
				warner_say(&probes->inventory->warner,
					   "%s; its functions are not traced", error->message);
			}
		}
		if (!is_known(probes, mapping))
			VEC_PUSH(&probes->other_code, mapping->range);
	}
	if (!has_python(probes))
		return;
	VEC_EACH(module, &probes->modules) {
		if (!module->armed)
			unselect_beneath_python(probes, module->objfile);
	}
}

static bool trace_inside(const struct probes *probes, const char *name)
{
	VEC_EACH(module, &probes->modules) {
		uint64_t address = module->objfile->traced
					   ? image_lookup_export(module->objfile->image, name)
					   : 0;
		const struct function *function =
			address ? objfile_function_at(module->objfile, address) : NULL;
		if (function && function->selected)
			return true;
	}
	return false;
}

bool modules_hide_call(const struct probes *probes, const struct function *import)
{
	return trace_inside(probes, import->name) ||
	       (has_python(probes) &&
		is_beneath_python(probes, import, modules_definer(probes, import->name)));
}

const struct module *modules_definer(const struct probes *probes, const char *name)
{
	// The loader maps libraries downwards, in about the order that it searches them.
	for (size_t i = probes->modules.count; i--;) {
		if (image_lookup_export(probes->modules.items[i].objfile->image, name))
			return &probes->modules.items[i];
	}
	return NULL;
}
