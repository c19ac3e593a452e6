#include "symbols/dwarf_parameters.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_ORIGINS = 8 };

static void list_parameters(Dwarf_Die *parent, bool is_pack, struct parameter_list *list)
{
	DIE_EACH_CHILD(child, parent) {
		int tag = dwarf_tag(&child);
		if (tag == DW_TAG_GNU_formal_parameter_pack && !is_pack)
			list_parameters(&child, true, list);
		else if (tag == DW_TAG_formal_parameter && list->count < COUNT(list->dies))
			list->dies[list->count++] = child;
		else if (tag == DW_TAG_formal_parameter)
			list->is_cut = true;
		else if (tag == DW_TAG_unspecified_parameters)
			list->is_variadic = true;
	}
}

Dwarf_Die die_first_origin(Dwarf_Die die)
{
	Dwarf_Attribute attribute;
	for (int i = 0; i < MAX_ORIGINS && dwarf_attr(&die, DW_AT_abstract_origin, &attribute); i++)
		dwarf_formref_die(&attribute, &die);
	return die;
}

/// gcc declares a constructor once, with hidden parameters that only some of its variants take.
static bool is_variant_only(Dwarf_Die *parameter)
{
	const char *name = die_text(parameter, DW_AT_name);
	return name && (!strcmp(name, "__in_chrg") || !strcmp(name, "__vtt_parm"));
}

struct parameter_list die_source_parameters(Dwarf_Die *function)
{
	struct parameter_list own = { 0 }, declared = { 0 }, merged = { 0 };
	Dwarf_Die origin = die_first_origin(*function);
	list_parameters(function, false, &own);
	if (origin.addr == function->addr)
		return own;

	list_parameters(&origin, false, &declared);
	size_t matched = 0;
	for (size_t i = 0; i < declared.count; i++) {
		size_t at = 0;
		while (at < own.count &&
		       die_first_origin(own.dies[at]).addr != declared.dies[i].addr)
			at++;
		matched += at < own.count;
		if (at < own.count || !is_variant_only(&declared.dies[i]))
			merged.dies[merged.count++] =
				at < own.count ? own.dies[at] : declared.dies[i];
	}
	merged.is_variadic = declared.is_variadic;
	merged.is_cut = declared.is_cut;
	return matched == own.count ? merged : own;
}
