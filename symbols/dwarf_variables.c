/// Finds a global or static variable by its name.
#include "symbols/demangle.h"
#include "symbols/dwarf_types.h"
#include "symbols/source_type.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_NESTING = 64 };

#define AMBIGUOUS UINT64_MAX

static struct source_variable describe(struct image *image, Dwarf_Die *die)
{
	Dwarf_Die unit, origin = *die;
	die_reference(die, DW_AT_abstract_origin, &origin);
	int language = dwarf_diecu(&origin, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
	const struct type_importer importer = { image, .is_rust = language == DW_LANG_Rust,
						.is_go = language == DW_LANG_Go };
	struct source_variable variable = { source_type_of(&importer, die),
					    .symbol = die_flag(die, DW_AT_external)
							      ? die_symbol(die)
							      : NULL };
	Dwarf_Attribute attribute, value;
	Dwarf_Addr address = 0;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &attribute), &ops, &count) || !count)
		return variable;
	uint8_t last = ops[count - 1].atom;
	variable.is_thread_local =
		last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address;
	if (ops->atom == DW_OP_addr)
		address = ops->number;
	else if (!dwarf_getlocation_attr(&attribute, ops, &value))
		dwarf_formaddr(&value, &address);
	// LLVM gathers variables at offsets from one address.
	if (count == 1 || (count == 2 && last == DW_OP_plus_uconst))
		variable.address = address && count == 2 ? address + ops[1].number : address;
	return variable;
}

struct search {
	struct image *image;
	struct map *found;  ///< From the hash of a name to 1 + an index in `dies`, or AMBIGUOUS.
	const char *wanted; ///< NULL for all.
};

/// A definition takes the place of a declaration.
static void add_name(struct search *search, const char *name, Dwarf_Die *die)
{
	struct dwarf_index *index = &search->image->dwarf_index;
	uint64_t key = hash_bytes(name, strlen(name)), known = map_get(search->found, key);
	if ((search->wanted && strcmp(name, search->wanted) != 0) || known == AMBIGUOUS ||
	    (known && !dwarf_hasattr(die, DW_AT_location)))
		return;
	uint64_t before =
		known ? describe(search->image, &index->dies.items[known - 1]).address : 0;
	uint64_t address = before ? describe(search->image, die).address : 0;
	if (!before)
		VEC_PUSH(&index->dies, *die);
	if (!before || (address && address != before))
		map_put(search->found, key, before ? AMBIGUOUS : index->dies.count);
}

static void scan(struct search *search, Dwarf_Die *scope, const char *prefix, unsigned depth)
{
	DIE_EACH_CHILD(child, scope) {
		int tag = dwarf_tag(&child);
		bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_module;
		const char *name =
			is_scope || tag == DW_TAG_variable ? die_text(&child, DW_AT_name) : NULL;
		SCOPED(heap)
		char *full = name && (is_scope || *prefix)
				     ? text_format("%s%s%s", prefix, name, is_scope ? "::" : "")
				     : NULL;
		if ((is_scope || tag == DW_TAG_lexical_block) && depth < MAX_NESTING)
			scan(search, &child, full ? full : prefix, depth + 1);
		// A function's other variables do not exist yet at its entry.
		if (!name || is_scope ||
		    (dwarf_tag(scope) != DW_TAG_compile_unit && !depth &&
		     !describe(search->image, &child).address))
			continue;
		const char *symbol = die_text(&child, DW_AT_linkage_name);
		SCOPED(heap) char *member = symbol ? demangle(symbol, DEMANGLE_SIMPLE) : NULL;
		const char *const names[] = { name, full, member };
		for (size_t i = 0; i < COUNT(names); i++) {
			if (names[i])
				add_name(search, names[i], &child);
		}
	}
}

static uint64_t find_in(struct image *image, Dwarf_Die *scope, const char *name)
{
	SCOPED(map) struct map found = { 0 };
	scan(&(struct search){ image, &found, name }, scope, "", 0);
	return map_get(&found, hash_bytes(name, strlen(name)));
}

static uint64_t find_anywhere(struct image *image, const char *name)
{
	struct dwarf_index *index = &image->dwarf_index;
	for (struct unit_walk walk = { 0 };
	     !index->variables_indexed && dwarf_walk_next_unit(image, &walk);) {
		Dwarf_Die contents = dwarf_unit_contents(image, &walk.die);
		scan(&(struct search){ image, &index->variables, NULL }, &contents, "", 0);
	}
	index->variables_indexed = true;
	return map_get(&index->variables, hash_bytes(name, strlen(name)));
}

/// In Go, a name with no package is in that of the function.
static char *in_package_of(Dwarf_Die *function, const char *name)
{
	const char *own = die_text(function, DW_AT_name);
	size_t path = own ? strcspn(own, "([") : 0;
	const char *slash = own ? memrchr(own, '/', path) : NULL;
	const char *dot = own ? strchr(slash ? slash : own, '.') : NULL;
	return dot ? text_format("%.*s.%s", (int)(dot - own), own, name) : text_copy(name);
}

bool image_find_variable(struct image *image, uint64_t address, const char *name,
			 struct source_variable *out)
{
	struct dwarf_index *index = &image->dwarf_index;
	Dwarf_Die function, unit;
	uint64_t near = 0;
	if (address && image_find_subprogram(image, address, &function) &&
	    dwarf_diecu(&function, &unit, NULL, NULL)) {
		SCOPED(heap) char *packaged = in_package_of(&function, name);
		near = find_in(image, &function, name);
		near = near ? near : find_in(image, &unit, name);
		near = near || dwarf_srclang(&unit) != DW_LANG_Go ? near
								  : find_anywhere(image, packaged);
	}
	*out = (struct source_variable){ .is_ambiguous = near == AMBIGUOUS };
	if (near && near != AMBIGUOUS)
		*out = describe(image, &index->dies.items[near - 1]);
	// Another unit's definition has the complete type. A static one of that name is not it.
	uint64_t far = !near || (out->symbol && !out->address) ? find_anywhere(image, name) : 0;
	struct source_variable other = far && far != AMBIGUOUS
					       ? describe(image, &index->dies.items[far - 1])
					       : (struct source_variable){ .is_ambiguous = far };
	if (!near || other.symbol)
		*out = other;
	image_report_damage(image);
	return near || far;
}
