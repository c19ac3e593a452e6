#include "symbols/inlines.h"

#include "symbols/demangle.h"
#include "symbols/dwarf_walk.h"

#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_NESTING = 128 };

static bool holds_code(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_inlined_subroutine ||
	       dwarf_tag(die) == DW_TAG_lexical_block;
}

/// Moves to the child that holds `address`. False if there is none.
static bool descend(Dwarf_Die *scope, uint64_t address)
{
	DIE_EACH_CHILD(child, scope) {
		if (holds_code(&child) && dwarf_haspc(&child, address) > 0) {
			*scope = child;
			return true;
		}
	}
	return false;
}

static const struct symbol *symbol_around(struct image *image, uint64_t address)
{
	const struct symbol_table *table = image_symbols(image, SEARCH_EVERYWHERE);
	size_t before = COUNT_WHILE(table->count, i, table->symbols[i].address <= address);
	const struct symbol *symbol = before ? &table->symbols[before - 1] : NULL;
	return symbol && (!symbol->size || address - symbol->address < symbol->size) ? symbol
										     : NULL;
}

static bool is_inlined_call(Dwarf_Die *scope)
{
	return dwarf_tag(scope) == DW_TAG_inlined_subroutine && die_symbol(scope);
}

bool image_scope_at(struct image *image, uint64_t address, size_t level, Dwarf_Die *function,
		    Dwarf_Die *out)
{
	const struct symbol *symbol = symbol_around(image, address);
	if (!symbol || !image_find_subprogram(image, symbol->address, function))
		return false;
	*out = *function;
	for (int depth = 0; level && depth < MAX_NESTING && descend(out, address); depth++)
		level -= is_inlined_call(out);
	return !level;
}

char *code_place_name(const struct code_place *place, size_t level, enum demangle_style style)
{
	const char *symbol = level	       ? place->inlined[level - 1].symbol
			     : place->function ? place->function->name
					       : NULL;
	return symbol		 ? demangle(symbol, style)
	       : place->function ? text_format("sub_%" PRIx64, place->function->address)
				 : NULL;
}

void image_place_at(struct image *image, uint64_t address, struct code_place *out)
{
	address = image_code_address(image, address);
	const struct symbol *symbol = symbol_around(image, address);
	*out = (struct code_place){ .function = symbol, .entry = symbol ? symbol->address : 0 };
	if (!image_line_at(image, address, &out->line) || !out->line.line)
		out->line = (struct source_line){ 0 };
	Dwarf_Die scope;
	Dwarf_Addr base, start, end;
	if (out->function && image_find_subprogram(image, symbol->address, &scope)) {
		if (symbol->kind == SYMBOL_FRAGMENT &&
		    dwarf_ranges(&scope, 0, &base, &start, &end) > 0)
			out->entry = image_code_address(image, start);
		for (int depth = 0;
		     depth < MAX_NESTING && out->count < MOST_INLINED && descend(&scope, address);
		     depth++) {
			struct inlined_call call = { die_symbol(&scope),
						     .instance = (uintptr_t)scope.addr };
			die_source_line(&scope, DW_AT_call_file, DW_AT_call_line, &call.from);
			if (is_inlined_call(&scope))
				out->inlined[out->count++] = call;
		}
	}
	image_report_damage(image);
}

struct inliner_search {
	const char *name;
	void (*visit)(void *context, const char *symbol);
	void *context;
};

static bool is_called(Dwarf_Die *die, const char *name)
{
	const char *own = die_text(die, DW_AT_name), *last = strrchr(name, ':');
	last = last ? last + 1 : name;
	if (!own || !starts_with(own, last) || !strchr("<", own[strlen(last)]))
		return false;
	SCOPED(heap) char *full = last == name ? NULL : demangle(die_symbol(die), DEMANGLE_SIMPLE);
	return !full || !strcmp(full, own) || strstr(full, name);
}

static bool has_inlined(Dwarf_Die *scope, const char *name, unsigned depth)
{
	DIE_EACH_CHILD(child, scope) {
		if (holds_code(&child) && depth < MAX_NESTING &&
		    (is_called(&child, name) || has_inlined(&child, name, depth + 1)))
			return true;
	}
	return false;
}

static void look_into(void *context, Dwarf_Die *subprogram, struct range entry_part)
{
	const struct inliner_search *search = context;
	if (die_symbol(subprogram) && has_inlined(subprogram, search->name, 0))
		search->visit(search->context, die_symbol(subprogram));
}

void image_each_inliner(struct image *image, const char *name,
			void (*visit)(void *context, const char *symbol), void *context)
{
	for (struct unit_walk walk = { 0 }; dwarf_walk_next_unit(image, &walk);)
		dwarf_walk_subprograms(image, &walk.die, look_into,
				       &(struct inliner_search){ name, visit, context });
}
