#include "symbols/dwarf_walk.h"

#include <dwarf.h>

enum { MAX_NESTING = 128 };

const char *die_text(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found));
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool flag;
	return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &flag) && flag;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *out)
{
	Dwarf_Attribute found;
	Dwarf_Die target;
	if (!dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), &target))
		return false;
	*out = target;
	return true;
}

bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *out)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &number))
		return false;
	*out = number;
	return true;
}

const char *die_symbol(Dwarf_Die *die)
{
	const char *name = die_text(die, DW_AT_linkage_name);
	if (!name)
		name = die_text(die, DW_AT_MIPS_linkage_name);
	return name ? name : die_text(die, DW_AT_name);
}

bool die_is_reference(Dwarf_Die *type)
{
	int tag = dwarf_tag(type);
	return tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
}

bool die_first_child(Dwarf_Die *parent, Dwarf_Die *out)
{
	return !dwarf_child(parent, out);
}

bool die_find_child(Dwarf_Die *parent, int tag, Dwarf_Die *out)
{
	DIE_EACH_CHILD(child, parent) {
		*out = child;
		if (dwarf_tag(out) == tag)
			return true;
	}
	return false;
}

bool die_next(Dwarf_Die *die)
{
	Dwarf_Die next;
	if (dwarf_siblingof(die, &next) || next.addr <= die->addr)
		return false;
	*die = next;
	return true;
}

Dwarf_Die dwarf_unit_contents(struct image *image, Dwarf_Die *unit)
{
	// Asking for the split unit is what makes libdw open the .dwo file.
	uint8_t type;
	Dwarf_Die split;
	bool is_split = !dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
			type == DW_UT_skeleton && split.addr;
	if (is_split)
		image_pin_dwarf(image, dwarf_cu_getdwarf(split.cu));
	return is_split ? split : *unit;
}

bool dwarf_walk_next_unit(struct image *image, struct unit_walk *walk)
{
	Dwarf *dwarf = image_dwarf(image);
	while (dwarf) {
		uint8_t type;
		int status = dwarf_get_units(dwarf, walk->unit, &walk->unit, NULL, &type,
					     &walk->die, NULL);
		if (status < 0)
			image_note_damage(image, DAMAGE_DWARF);
		if (status)
			break;
		if (type == DW_UT_compile || type == DW_UT_skeleton ||
		    (type == DW_UT_partial && walk->with_partial))
			return true;
		if (!type || type > DW_UT_split_type)
			image_note_damage(image, DAMAGE_DWARF);
	}
	return false;
}

/// A function in several pieces is entered at the first that its producer lists.
static bool find_entry_part(struct image *image, Dwarf_Die *subprogram, struct range *out)
{
	Dwarf_Addr base, start, end;
	if (dwarf_ranges(subprogram, 0, &base, &start, &end) <= 0)
		return false;
	// Linkers give the code that they dropped an address outside the text.
	*out = (struct range){ image_code_address(image, start), end };
	const struct range *code = image_code_at(image, out->start);
	return start && code && start < end && end <= code->end;
}

struct subprogram_walk {
	struct image *image;
	subprogram_visitor visit;
	void *context;
	bool with_dropped;
	const void *furthest; ///< Entries only go forward, which a wrong DW_AT_sibling could undo.
};

static bool may_hold_subprograms(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type;
}

static void walk_children(struct subprogram_walk *walk, Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;
	int status = dwarf_child(parent, &die);
	for (; !status; status = dwarf_siblingof(&die, &die)) {
		if ((uintptr_t)die.addr <= (uintptr_t)walk->furthest) {
			status = -1;
			break;
		}
		walk->furthest = die.addr;
		int tag = dwarf_tag(&die);
		struct range part;
		if (tag == DW_TAG_subprogram && find_entry_part(walk->image, &die, &part))
			walk->visit(walk->context, &die, part);
		else if (tag == DW_TAG_subprogram && walk->with_dropped &&
			 (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
			walk->visit(walk->context, &die, (struct range){ 0 });
		if (may_hold_subprograms(tag) && depth < MAX_NESTING)
			walk_children(walk, &die, depth + 1);
	}
	if (status < 0)
		image_note_damage(walk->image, DAMAGE_DWARF);
}

void dwarf_walk_subprograms(struct image *image, Dwarf_Die *unit, subprogram_visitor visit,
			    void *context)
{
	Dwarf_Die contents = dwarf_unit_contents(image, unit);
	struct subprogram_walk walk = { image, visit, context, .with_dropped = false };
	walk_children(&walk, &contents, 0);
}

void dwarf_walk_definitions(struct image *image, Dwarf_Die *unit, subprogram_visitor visit,
			    void *context)
{
	Dwarf_Die contents = dwarf_unit_contents(image, unit);
	walk_children(&(struct subprogram_walk){ image, visit, context, .with_dropped = true },
		      &contents, 0);
}

static bool unit_holds_any(Dwarf_Die *unit, const uint64_t *addresses, size_t count)
{
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &start, &end)) > 0;) {
		size_t low = COUNT_WHILE(count, i, addresses[i] < start);
		if (low < count && addresses[low] < end)
			return true;
	}
	return false;
}

struct name_collector {
	struct image *image;
	enum symbol_source source;
};

static void add_function(void *context, Dwarf_Die *subprogram, struct range entry_part)
{
	const struct name_collector *collector = context;
	const char *name = die_symbol(subprogram);
	if (!name || !name[0])
		return;
	VEC_PUSH(&collector->image->functions.aliases,
		 (struct alias){
			 .address = entry_part.start,
			 .size = entry_part.end - entry_part.start,
			 .name = name,
			 .source = (uint8_t)collector->source,
			 .type = STT_FUNC,
			 .binding = STB_LOCAL,
			 .from_dwarf = true,
		 });
}

void image_add_dwarf_functions(struct image *image, enum symbol_source source,
			       const uint64_t *wanted, size_t wanted_count)
{
	struct name_collector collector = { image, source };
	for (struct unit_walk walk = { 0 }; dwarf_walk_next_unit(image, &walk);)
		if (!wanted || unit_holds_any(&walk.die, wanted, wanted_count))
			dwarf_walk_subprograms(image, &walk.die, add_function, &collector);
}
