#include "symbols/source_type.h"

#include "symbols/dwarf_types.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_NESTING = 16, DW_AT_go_embedded_field = 0x2903 };

_Static_assert(sizeof(Dwarf_Die) <= sizeof((struct source_type){ 0 }.entry), "it would not fit");

struct source_type source_type_of(const struct type_importer *importer, Dwarf_Die *owner)
{
	struct source_type type = { importer->image, .is_rust = importer->is_rust,
				    .is_go = importer->is_go };
	Dwarf_Die die;
	if (!die_type(owner, &die, NULL))
		return (struct source_type){ 0 };
	memcpy(type.entry, &die, sizeof(die));
	return type;
}

static struct type_importer importer_for(const struct source_type *type)
{
	return (struct type_importer){ type->image, .is_rust = type->is_rust,
				       .is_go = type->is_go };
}

/// The type of `owner`, in the language of `outer`.
static struct source_type inner_type(const struct source_type *outer, Dwarf_Die *owner)
{
	struct type_importer importer = importer_for(outer);
	return source_type_of(&importer, owner);
}

static Dwarf_Die die_of(const struct source_type *type)
{
	Dwarf_Die die;
	return *(Dwarf_Die *)memcpy(&die, type->entry, sizeof(die));
}

/// False unless it is a class whose members are known.
static bool class_of(const struct source_type *type, Dwarf_Die *out)
{
	*out = die_of(type);
	return type->image && die_is_class(out) && die_complete(type->image, out);
}

static bool is_array(const struct source_type *type)
{
	Dwarf_Die die = die_of(type);
	return type->image && dwarf_tag(&die) == DW_TAG_array_type;
}

static struct source_list array_list(const struct source_type *type)
{
	struct source_list list = { .is_array = true, .element = *type };
	Dwarf_Die die = die_of(type);
	unsigned dimensions = 0;
	DIE_EACH_CHILD(range, &die) {
		if (dimensions++ == type->dimension)
			list.count = die_dimension_length(&range);
	}
	if (++list.element.dimension >= MIN(dimensions, MAX_NESTING))
		list.element = inner_type(type, &die);
	return list;
}

uint64_t source_type_size(const struct source_type *type)
{
	struct source_type element = *type;
	uint64_t count = 1;
	for (int depth = 0; depth < MAX_NESTING && is_array(&element); depth++) {
		struct source_list list = array_list(&element);
		count *= list.count;
		element = list.element;
	}
	Dwarf_Die die;
	Dwarf_Word size;
	if (!element.image || is_array(&element))
		return 0;
	class_of(&element, &die);
	return dwarf_aggregate_size(&die, &size) ? 0 : count * size;
}

const char *source_type_name(const struct source_type *type)
{
	Dwarf_Die die = die_of(type);
	const char *name = type->image ? dwarf_diename(&die) : "void";
	return name		    ? name
	       : is_array(type)	    ? "an array"
	       : die_is_class(&die) ? "a struct"
				    : "a pointer";
}

uint32_t source_type_import(const struct source_type *type, bool is_element,
			    struct signature *signature)
{
	struct type_importer importer = importer_for(type);
	Dwarf_Die die = die_of(type);
	importer.signature = signature;
	importer.is_in_container = is_element;
	uint32_t index = type->image ? import_type(&importer, &die) : 0;
	for (unsigned i = 0; i < type->dimension; i++)
		index = signature_type(signature, index)->element;
	map_deinit(&importer.imported);
	return index;
}

/// Rust's Arc, Rc and NonNull wrap a pointer in structs of one member.
static bool rust_pointer(const struct source_type *type, const char *name,
			 struct source_pointer *out)
{
	bool is_counted = starts_with(name, "Arc<") || starts_with(name, "Rc<");
	struct source_member outer = { .type = *type }, raw, value;
	if ((is_counted ? !source_type_member(type, "ptr", &outer)
			: !starts_with(name, "NonNull<")) ||
	    !source_type_member(&outer.type, "pointer", &raw))
		return false;
	Dwarf_Die die = die_of(&raw.type);
	if (!raw.type.image || dwarf_tag(&die) != DW_TAG_pointer_type)
		return false;
	out->offset = (outer.bit_offset + raw.bit_offset) / 8;
	out->target = inner_type(type, &die);
	if (!is_counted)
		return true;
	if (!source_type_member(&out->target, *name == 'A' ? "data" : "value", &value))
		return false;
	out->skipped = value.bit_offset / 8;
	out->target = value.type;
	return true;
}

/// The layout of a standard container, and the entry whose type its elements have.
static bool container_of(const struct source_type *type, struct type *layout, Dwarf_Die *element)
{
	struct type_importer importer = importer_for(type);
	Dwarf_Die die = die_of(type);
	return type->image && die_container(&importer, &die, layout, element);
}

bool source_type_pointer(const struct source_type *type, struct source_pointer *out)
{
	Dwarf_Die die = die_of(type), element;
	const char *name = type->image && dwarf_diename(&die) ? dwarf_diename(&die) : "";
	struct type layout;
	*out = (struct source_pointer){ 0 };
	if (!type->image)
		return false;
	if (dwarf_tag(&die) == DW_TAG_pointer_type || die_is_reference(&die)) {
		out->target = inner_type(type, &die);
		out->is_reference = die_is_reference(&die) || (type->is_rust && *name == '&');
	} else if (container_of(type, &layout, &element) && layout.shape == SHAPE_BOX) {
		out->target = inner_type(type, &element);
	} else if (!type->is_rust || !rust_pointer(type, name, out)) {
		return false;
	}
	out->is_to_class = class_of(&out->target, &element);
	return true;
}

/// The Itanium ABI's way to a virtual base: dup, deref, N, minus, deref, plus.
static uint64_t virtual_offset_of(Dwarf_Die *base)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_getlocation(dwarf_attr(base, DW_AT_data_member_location, &attribute), &ops,
			      &count) ||
	    count != 6 || ops[1].atom != DW_OP_deref || ops[3].atom != DW_OP_minus)
		return 0;
	bool is_small = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;
	return is_small ? (uint64_t)ops[2].atom - DW_OP_lit0 : ops[2].number;
}

/// Whether its members count as those of the class around it.
static bool is_transparent(Dwarf_Die *field)
{
	return !dwarf_diename(field) || die_flag(field, DW_AT_go_embedded_field);
}

/// Rust calls the members of a tuple `__0` and so on.
static const char *member_name(const struct source_type *class, Dwarf_Die *field)
{
	const char *name = dwarf_diename(field);
	if (!name || die_flag(field, DW_AT_artificial))
		return NULL;
	return class->is_rust && starts_with(name, "__") && name[2] <= '9' ? name + 2 : name;
}

static bool find_member(const struct source_type *type, const char *name, unsigned *visits,
			struct source_member *out)
{
	enum { MOST_VISITS = 256 };
	Dwarf_Die class;
	if (++*visits > MOST_VISITS || !class_of(type, &class))
		return false;
	for (int pass = 0; pass < 2; pass++) {
		DIE_EACH_CHILD(field, &class) {
			const char *own = member_name(type, &field);
			if (!die_is_field(&field) ||
			    (pass ? !is_transparent(&field) : !own || strcmp(own, name) != 0))
				continue;
			uint64_t offset = 0, width = 0;
			struct source_type inner = inner_type(type, &field);
			bool is_fixed = die_bit_offset(&field, &offset);
			die_number(&field, DW_AT_bit_size, &width);
			*out = (struct source_member){ 0, (uint32_t)width, 0, inner };
			if (pass && !find_member(&inner, name, visits, out))
				continue;
			out->bit_offset += offset;
			if (!is_fixed)
				*out = (struct source_member){ 0, 0, virtual_offset_of(&field),
							       inner };
			return is_fixed || out->virtual_offset;
		}
	}
	return false;
}

bool source_type_member(const struct source_type *type, const char *name, struct source_member *out)
{
	return find_member(type, name, &(unsigned){ 0 }, out);
}

static void list_members(const struct source_type *type, unsigned *visits, struct buffer *out)
{
	enum { MOST_VISITS = 256 };
	Dwarf_Die class, part, member;
	if (++*visits > MOST_VISITS || !class_of(type, &class))
		return;
	bool has_variants = die_find_child(&class, DW_TAG_variant_part, &part);
	DIE_EACH_CHILD(field, has_variants ? &part : &class) {
		member = field;
		if (has_variants ? !die_find_child(&field, DW_TAG_member, &member)
				 : !die_is_field(&field))
			continue;
		const char *name = member_name(type, &member);
		struct source_type inner = inner_type(type, &member);
		if (name)
			buffer_append(out, name, strlen(name) + 1);
		if (is_transparent(&member))
			list_members(&inner, visits, out);
	}
}

void source_type_list_members(const struct source_type *type, struct buffer *out)
{
	list_members(type, &(unsigned){ 0 }, out);
}

bool source_type_list(const struct source_type *type, struct source_list *out)
{
	Dwarf_Die die = die_of(type), element;
	struct type layout = { 0 };
	struct source_member array, length;
	struct source_pointer pointer;
	*out = (struct source_list){ 0 };
	if (is_array(type)) {
		*out = array_list(type);
		return true;
	}
	if (type->is_go && class_of(type, &die) && die_is_go_list(&die)) {
		if ((!source_type_member(type, "array", &array) &&
		     !source_type_member(type, "str", &array)) ||
		    !source_type_member(type, "len", &length) ||
		    !source_type_pointer(&array.type, &pointer))
			return false;
		layout.length_offset = (uint32_t)(length.bit_offset / 8);
		out->element = pointer.target;
	} else if (container_of(type, &layout, &element)) {
		if (layout.shape != SHAPE_LIST && layout.shape != SHAPE_SPAN)
			return false;
		out->element = inner_type(type, &element);
	} else if (!type->image || !die_is_text(type->image, &die, type->is_rust, &layout) ||
		   layout.kind != TYPE_TEXT) {
		return false;
	}
	out->pointer_offset = layout.pointer_offset;
	out->length_offset = layout.length_offset;
	out->is_span = layout.shape == SHAPE_SPAN;
	return true;
}

static bool rust_variant(const struct source_type *type, Dwarf_Die *part, const char *name,
			 struct source_variant *out)
{
	Dwarf_Die tag, member;
	uint64_t own_tag = 0, other;
	size_t others = 0;
	if (die_reference(part, DW_AT_discr, &tag) && die_bit_offset(&tag, &out->tag_offset)) {
		struct source_type tag_type = inner_type(type, &tag);
		out->tag_offset /= 8;
		out->tag_size = (uint8_t)MIN(source_type_size(&tag_type), sizeof(other));
	}
	DIE_EACH_CHILD(variant, part) {
		if (!die_find_child(&variant, DW_TAG_member, &member) || !dwarf_diename(&member))
			continue;
		if (!strcmp(dwarf_diename(&member), name)) {
			out->type = inner_type(type, &member);
			out->is_negated = !die_variant_tag(&variant, &own_tag);
		} else if (die_variant_tag(&variant, &other) && others++ < COUNT(out->tags)) {
			out->tags[others - 1] = other;
		}
	}
	out->tag_count = !out->tag_size ? 0 : out->is_negated ? (uint8_t)others : 1;
	out->tags[0] = out->is_negated ? out->tags[0] : own_tag;
	return out->type.image && (!out->is_negated || others <= COUNT(out->tags));
}

bool source_type_variant(const struct source_type *type, const char *name,
			 struct source_variant *out)
{
	Dwarf_Die class, part;
	struct type layout;
	struct source_member value;
	*out = (struct source_variant){ 0 };
	if (!name && container_of(type, &layout, &part) && layout.kind == TYPE_VARIANTS) {
		out->type = inner_type(type, &part);
		out->tag_offset = source_type_size(&out->type);
		out->tags[0] = out->tag_size = out->tag_count = 1;
		return out->tag_offset;
	}
	if (!class_of(type, &class) || !die_find_child(&class, DW_TAG_variant_part, &part))
		return false;
	if (name)
		return rust_variant(type, &part, name, out);
	if (!starts_with(source_type_name(type), "Option<") ||
	    !rust_variant(type, &part, "Some", out) || !source_type_member(&out->type, "0", &value))
		return false;
	out->offset = value.bit_offset / 8;
	out->type = value.type;
	return true;
}
