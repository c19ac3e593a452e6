#include "source/call_sites.h"

#include "symbols/inlines.h"

#include <inttypes.h>

static uint64_t key_of(const void *owner, uint64_t number)
{
	const uint64_t words[] = { (uintptr_t)owner, number };
	return hash_bytes(words, sizeof(words));
}

/// What stands for the file of code that has no lines. The caller frees it.
static char *describe_address(const struct objfile *objfile, const struct code_place *place,
			      uint64_t address, enum demangle_style style)
{
	const struct symbol *function = place->function;
	if (!function || (!function->name && !objfile->traced))
		return text_format("%s+%#" PRIx64, objfile->name, address);
	const struct function *known =
		objfile_function_at((struct objfile *)objfile, function->address | function->mode);
	const char *symbol = known ? known->name : function->name;
	SCOPED(heap)
	char *name =
		symbol ? demangle(symbol, style) : text_format("sub_%" PRIx64, function->address);
	return text_format("%s+%#" PRIx64, name, address - function->address);
}

/// Each inlined function around it has been called from a site too.
static uint32_t add_site(struct callees *callees, struct objfile *objfile, uint64_t address,
			 enum demangle_style style)
{
	struct code_place place;
	address = arch_bytes_at(objfile->arch, address);
	// The return address itself may belong to the next line.
	image_place_at(objfile->image, address - 1 - objfile->arch->mode_bit, &place);
	struct site_record site = { 0 };
	for (const struct inlined_call *call = place.inlined; call < place.inlined + place.count;
	     call++) {
		uint64_t key = key_of(NULL, call->instance);
		site.file = call->from.file;
		site.line = call->from.line;
		if (!map_get(&callees->sites, key))
			map_put(&callees->sites, key, writer_add_site(callees->writer, &site));
		site = (struct site_record){ .inlined = call->symbol,
					     .outer = (uint32_t)map_get(&callees->sites, key) };
	}
	SCOPED(heap)
	char *text = place.line.file ? NULL : describe_address(objfile, &place, address, style);
	site.file = text ? text : place.line.file;
	site.line = place.line.line;
	return writer_add_site(callees->writer, &site);
}

uint32_t call_sites_id(struct callees *callees, const struct probes *probes,
		       struct function *function, uint64_t address)
{
	const struct module *module = probes_module_at(probes, address);
	if (!module)
		return function->id;
	uint64_t site_key = key_of(module->objfile, address - module->bias);
	uint64_t key = key_of(function, site_key);
	uint32_t id = (uint32_t)map_get(&callees->sites, key);
	// Half of the ids that a packet can name are left for functions.
	if (id || callees->functions.count >= PACKET_ID_LIMIT / 2)
		return id ? id : function->id;
	if (!map_get(&callees->sites, site_key))
		map_put(&callees->sites, site_key,
			add_site(callees, module->objfile, address - module->bias,
				 probes->inventory->selection->demangle));
	id = writer_add_variant(callees->writer, function->id,
				(uint32_t)map_get(&callees->sites, site_key));
	callees_set(callees, id, function);
	map_put(&callees->sites, key, id);
	return id;
}

uint32_t call_sites_at(struct callees *callees, const struct probes *probes, uint64_t address)
{
	const struct module *module = probes_module_at(probes, address);
	return module ? add_site(callees, module->objfile,
				 arch_bytes_at(probes->arch, address) - module->bias +
					 (probes->arch->mode_bit ? 2 : 1),
				 probes->inventory->selection->demangle)
		      : 0;
}
