#include "patch/probes.h"

#include "patch/permit.h"
#include "target/shadow_stack.h"

#include <string.h>

void probes_init(struct probes *probes, struct inventory *inventory, struct journal *journal,
		 const struct arch *arch, struct memory memory)
{
	*probes = (struct probes){
		.arch = arch,
		.decoder = inventory_decoder(inventory, arch),
		.inventory = inventory,
		.memory = memory,
		.remote = { .memory = &probes->memory, .borrowed = journal_borrowed(journal) },
	};
	journal_view_init(&probes->journal, journal, &probes->memory);
	probes->journal.permit = permit_overwriting;
}

/// Applies `VECTOR` and `MAP` to each flat container.
#define EACH_CONTAINER(probes, VECTOR, MAP)                                                        \
	do {                                                                                       \
		VECTOR(&(probes)->modules);                                                        \
		VECTOR(&(probes)->other_code);                                                     \
		VECTOR(&(probes)->site_blocks);                                                    \
		VECTOR(&(probes)->free_sites);                                                     \
		VECTOR(&(probes)->disarmed);                                                       \
		VECTOR(&(probes)->mappings);                                                       \
		VECTOR(&(probes)->arenas);                                                         \
		VECTOR(&(probes)->patches);                                                        \
		VECTOR(&(probes)->orphans.free_places);                                            \
		MAP(&(probes)->orphans.places);                                                    \
		MAP(&(probes)->unreadable_files);                                                  \
		MAP(&(probes)->cache.slots);                                                       \
		MAP(&(probes)->sites);                                                             \
		MAP(&(probes)->return_kinds);                                                      \
		MAP(&(probes)->explored);                                                          \
		MAP(&(probes)->exits_armed);                                                       \
		MAP(&(probes)->starts);                                                            \
		MAP(&(probes)->covered);                                                           \
		MAP(&(probes)->islands);                                                           \
	} while (0)

void probes_deinit(struct probes *probes)
{
	VEC_EACH(block, &probes->site_blocks)
		free(*block);
	VEC_EACH(arena, &probes->arenas) {
		VEC_FREE(&arena->points);
		map_deinit(&arena->details);
	}
	EACH_CONTAINER(probes, VEC_FREE, map_deinit);
	journal_view_deinit(&probes->journal);
	memory_close(&probes->memory);
}

bool probes_fork(struct probes *probes, const struct probes *parent, struct memory memory,
		 struct tracee *child, uint64_t since)
{
	*probes = *parent;
	probes->memory = memory;
	probes->remote.memory = &probes->memory;
	probes_use_thread(probes, child);
	probes->headroom.pid = child->pid;
	EACH_CONTAINER(probes, VEC_UNSHARE, map_unshare);
	VEC_EACH(block, &probes->site_blocks)
		*block = mem_copy(*block, SITES_PER_BLOCK * sizeof(struct site));
	VEC_EACH(arena, &probes->arenas) {
		VEC_UNSHARE(&arena->points);
		map_unshare(&arena->details);
	}
	if (!journal_view_fork(&probes->journal, &parent->journal, &probes->memory))
		return false;

	// The parent's other threads may have hit probes between the fork and our hearing of it.
	VEC_EACH(mapping, &probes->mappings) {
		if (mapping->made > since)
			remote_map(&probes->remote, mapping->range.start,
				   mapping->range.end - mapping->range.start, mapping->protection);
	}
	journal_replay(&probes->journal, since);
	return true;
}

void probes_use_thread(struct probes *probes, struct tracee *tracee)
{
	probes->remote.tracee = tracee;
	probes->alone = false;
	if (tracee)
		probes->memory.tid = tracee->tid;
}

bool probes_decode(const struct probes *probes, uint64_t address, struct insn *out)
{
	uint8_t bytes[INSN_MAX_SIZE];
	size_t size = probes_read(probes, address, bytes, sizeof(bytes));
	if (!probes->arch->decode(probes->decoder, bytes, size, address, out))
		return false;
	const struct module *module =
		probes->arch->apply_guard ? probes_module_at(probes, address) : NULL;
	if (module)
		objfile_apply_guard(module->objfile, address - module->bias, out);
	return true;
}

bool probes_call_before(const struct probes *probes, uint64_t address, struct insn *out)
{
	uint8_t bytes[16];
	size_t size = sizeof(bytes);
	uint64_t end = arch_bytes_at(probes->arch, address);
	// Generated code may start at the edge of its mapping.
	if (end % JOURNAL_PAGE_SIZE < size && !memory_read(&probes->memory, end - size, bytes, 1))
		size = end % JOURNAL_PAGE_SIZE;
	return journal_read(&probes->journal, end - size, bytes, size) == size &&
	       probes->arch->call_before(probes->decoder, bytes + size, size, address, out);
}

bool probes_may_move_calls(const struct probes *probes)
{
	return !probes->shadow_stack &&
	       !(probes->remote.tracee && shadow_stack_is_on(probes->remote.tracee));
}

bool probes_import(const struct probes *probes, const char *name)
{
	VEC_EACH(module, &probes->modules) {
		size_t count;
		const struct import *imports = image_imports(module->objfile->image, &count);
		for (size_t i = 0; i < count; i++) {
			if (!strcmp(imports[i].name, name))
				return true;
		}
	}
	return false;
}

struct module *probes_module_at(const struct probes *probes, uint64_t address)
{
	struct module *module = VEC_FROM(&probes->modules, code.end - 1, address);
	return module && module->code.start <= address ? module : NULL;
}

bool probes_pointee_at(const struct probes *probes, uint64_t address, struct pointee *out)
{
	const struct module *module = NULL;
	VEC_EACH(other, &probes->modules)
		module = range_has(module_extent(other), address) ? other : module;
	if (!module || !image_pointee_at(module->objfile->image, address - module->bias, out))
		return false;
	out->address += module->bias;
	return true;
}
