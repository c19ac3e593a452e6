/// Finds the DWARF of one address. A unit is walked when one of its functions is first wanted.
#include "symbols/demangle.h"
#include "symbols/dwarf_walk.h"
#include "symbols/go_private.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_NESTING = 256 };

static int compare_unit_ranges(const void *a, const void *b)
{
	const struct unit_range *left = a, *right = b;
	return COMPARE(left->code.start, right->code.start);
}

/// .debug_aranges would be quicker, but clang leaves it out.
static void index_units(struct image *image)
{
	struct dwarf_index *index = &image->dwarf_index;
	index->units_indexed = true;
	for (struct unit_walk walk = { 0 }; dwarf_walk_next_unit(image, &walk);) {
		Dwarf_Addr base, start, end;
		ptrdiff_t next = 0;
		while ((next = dwarf_ranges(&walk.die, next, &base, &start, &end)) > 0)
			if (start && start < end && image_code_at(image, start))
				VEC_PUSH(&index->units,
					 (struct unit_range){ { start, end }, walk.die });
	}
	VEC_SORT(&index->units, compare_unit_ranges);
}

static Dwarf_Die *find_unit(struct image *image, uint64_t address)
{
	struct dwarf_index *index = &image->dwarf_index;
	if (!index->units_indexed)
		index_units(image);
	size_t low =
		COUNT_WHILE(index->units.count, i, index->units.items[i].code.start <= address);
	struct unit_range *found = low ? &index->units.items[low - 1] : NULL;
	return found && address < found->code.end ? &found->unit : NULL;
}

static void add_subprogram(void *context, Dwarf_Die *subprogram, struct range entry_part)
{
	struct dwarf_index *index = context;
	if (map_get(&index->subprograms, entry_part.start))
		return;
	VEC_PUSH(&index->dies, *subprogram);
	map_put(&index->subprograms, entry_part.start, index->dies.count);
	// A producer may list its parts in any order.
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0;
	     (next = dwarf_ranges(subprogram, next, &base, &start, &end)) > 0;) {
		if (start && start < end && !map_get(&index->subprograms, start))
			map_put(&index->subprograms, start, index->dies.count);
	}
}

bool image_find_subprogram(struct image *image, uint64_t address, Dwarf_Die *out)
{
	struct dwarf_index *index = &image->dwarf_index;
	address = image_code_address(image, address);
	Dwarf_Die *unit = find_unit(image, address);
	if (unit && !map_get(&index->walked_units, (uintptr_t)unit->addr)) {
		map_put(&index->walked_units, (uintptr_t)unit->addr, true);
		dwarf_walk_subprograms(image, unit, add_subprogram, index);
	}
	uint64_t found = map_get(&index->subprograms, address);
	if (found)
		*out = index->dies.items[found - 1];
	return found;
}

/// The variants of a constructor have one key.
static uint64_t symbol_key(const char *symbol)
{
	SCOPED(heap) char *name = demangle(symbol ? symbol : "", DEMANGLE_SIGNATURE);
	return hash_bytes(name, strlen(name));
}

static void add_named(void *context, Dwarf_Die *subprogram, struct range entry_part)
{
	struct dwarf_index *index = context;
	const char *symbol = die_symbol(subprogram);
	uint64_t key = (symbol ? hash_bytes(symbol, strlen(symbol)) : 0) + entry_part.start;
	VEC_PUSH(&index->dies, *subprogram);
	// Two that were dropped cannot be told apart.
	bool is_in_doubt = !entry_part.start && map_get(&index->names, key) &&
			   !die_flag(subprogram, DW_AT_external);
	map_put(&index->names, key, is_in_doubt ? UINT64_MAX : index->dies.count);
}

static bool is_folded_with(struct image *image, const struct symbol *symbol, const char *other)
{
	const char *names[64];
	size_t count = image_names_at(image, symbol->address, names, COUNT(names));
	bool has_own = false, has_other = count == COUNT(names);
	for (size_t i = 0; i < count; i++) {
		has_own |= !strcmp(names[i], symbol->name);
		has_other |= !strcmp(names[i], other);
	}
	return count > 1 && has_other && (has_own || count == COUNT(names)) &&
	       symbol_key(symbol->name) != symbol_key(other);
}

bool image_find_named_subprogram(struct image *image, const struct symbol *symbol, Dwarf_Die *out)
{
	struct dwarf_index *index = &image->dwarf_index;
	if (!image_find_subprogram(image, symbol->address, out))
		return false;
	const char *other = die_symbol(out);
	if (!symbol->name || !other || !is_folded_with(image, symbol, other))
		return true;
	for (struct unit_walk walk = { 0 };
	     !index->names_indexed && dwarf_walk_next_unit(image, &walk);)
		dwarf_walk_definitions(image, &walk.die, add_named, index);
	index->names_indexed = true;
	uint64_t key = hash_bytes(symbol->name, strlen(symbol->name));
	uint64_t found = map_get(&index->names, key + symbol->address);
	found = found ? found : map_get(&index->names, key);
	// A mere alias has no entry of its own.
	if (found && found != UINT64_MAX)
		*out = index->dies.items[found - 1];
	return found != UINT64_MAX;
}

static uint64_t call_key(const Dwarf_Die *unit, Dwarf_Die *callee)
{
	const char *name = die_text(callee, DW_AT_name);
	return (uintptr_t)unit->addr + (name ? hash_bytes(name, strlen(name)) : 1);
}

/// The calls of one function have keys in a row. A tail call has no return address.
static void add_call(struct dwarf_index *index, uint64_t key, Dwarf_Die *site)
{
	enum { MOST_KEPT = 8 };
	Dwarf_Attribute attribute;
	Dwarf_Addr address = 1;
	if (!die_flag(site, DW_AT_call_tail_call) && !die_flag(site, DW_AT_GNU_tail_call) &&
	    dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute), &address))
		dwarf_lowpc(site, &address);
	size_t count = 0;
	while (count < MOST_KEPT && map_get(&index->called, key + count))
		count++;
	map_put(&index->called, key + count, MAX(address, 1));
}

static void index_calls(struct dwarf_index *index, const Dwarf_Die *unit, Dwarf_Die *scope,
			unsigned depth)
{
	DIE_EACH_CHILD(child, scope) {
		int tag = dwarf_tag(&child);
		Dwarf_Die callee;
		if ((tag == DW_TAG_call_site &&
		     die_reference(&child, DW_AT_call_origin, &callee)) ||
		    (tag == DW_TAG_GNU_call_site &&
		     die_reference(&child, DW_AT_abstract_origin, &callee)))
			add_call(index, call_key(unit, &callee), &child);
		else if (depth < MAX_NESTING)
			index_calls(index, unit, &child, depth + 1);
	}
}

bool image_unit_may_call(struct image *image, Dwarf_Die *function)
{
	struct dwarf_index *index = &image->dwarf_index;
	Dwarf_Die unit;
	if ((!die_flag(function, DW_AT_call_all_calls) &&
	     !die_flag(function, DW_AT_GNU_all_call_sites)) ||
	    !dwarf_diecu(function, &unit, NULL, NULL))
		return true;
	if (!map_get(&index->called, (uintptr_t)unit.addr)) {
		map_put(&index->called, (uintptr_t)unit.addr, true);
		index_calls(index, &unit, &unit, 0);
	}
	return map_get(&index->called, call_key(&unit, function));
}

size_t image_find_calls(struct image *image, Dwarf_Die *function, uint64_t *return_addresses,
			size_t most)
{
	Dwarf_Die unit;
	size_t count = 0;
	if (!image_unit_may_call(image, function) || !dwarf_diecu(function, &unit, NULL, NULL))
		return 0;
	uint64_t key = call_key(&unit, function);
	while (count < most &&
	       (return_addresses[count] = map_get(&image->dwarf_index.called, key + count)))
		count++;
	return count;
}

void dwarf_index_deinit(struct dwarf_index *index)
{
	VEC_FREE(&index->units);
	VEC_FREE(&index->dies);
	map_deinit(&index->walked_units);
	map_deinit(&index->subprograms);
	map_deinit(&index->classes);
	map_deinit(&index->called);
	map_deinit(&index->slot_keepers);
	map_deinit(&index->names);
	map_deinit(&index->variables);
	map_deinit(&index->traits);
}

/// dwarf_decl_file() would do, but older ones abort on split DWARF.
bool die_source_line(Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute,
		     struct source_line *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file;
	Dwarf_Die unit;
	Dwarf_Files *files;
	uint64_t line;
	if (!die_number(die, line_attribute, &line) ||
	    dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &file) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return false;
	*out = (struct source_line){ dwarf_filesrc(files, (size_t)file, NULL, NULL),
				     (uint32_t)line };
	return out->file;
}

bool image_line_at(struct image *image, uint64_t address, struct source_line *out)
{
	Dwarf_Die *unit = find_unit(image, address);
	Dwarf_Line *row = unit ? dwarf_getsrc_die(unit, address) : NULL;
	int line;
	if (!row || dwarf_lineno(row, &line))
		return false;
	*out = (struct source_line){ dwarf_linesrc(row, NULL, NULL), (uint32_t)line };
	return out->file;
}

bool image_source_line(struct image *image, uint64_t address, struct source_line *out)
{
	Dwarf_Die function;
	address = image_code_address(image, address);
	bool found = go_source_line(image, address, out) ||
		     (image_find_subprogram(image, address, &function) &&
		      die_source_line(&function, DW_AT_decl_file, DW_AT_decl_line, out)) ||
		     image_line_at(image, address, out);
	image_report_damage(image);
	return found;
}
