/// The standard libraries' types that are shown by their contents, and Rust's enums.
#include "symbols/dwarf_types.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_VARIANTS = 256 };

/// The type of what a container holds, or 0 if that cannot be shown. Nothing in it is followed.
static uint32_t import_element(struct type_importer *importer, Dwarf_Die *owner,
			       enum type_shape shape)
{
	if (importer->is_in_container)
		return 0;
	importer->is_in_container = true;
	uint32_t index = import_type_of(importer, owner);
	importer->is_in_container = false;
	const struct type *element = signature_type(importer->signature, index);
	bool fits = element->size && (element->size <= VALUE_MAX_SIZE || shape == SHAPE_BOX);
	return fits && element->kind != TYPE_OPAQUE ? index : 0;
}

static bool is_rust_container(const struct type_importer *importer, Dwarf_Die *die,
			      const char *name, struct type *out, Dwarf_Die *element)
{
	if (dwarf_tag(die) == DW_TAG_pointer_type) {
		*out = (struct type){ TYPE_POINTER, SHAPE_BOX,
				      .size = importer->image->header.word_size };
		*element = *die;
		return starts_with(name, "alloc::boxed::Box<");
	}
	*out = (struct type){ TYPE_TEXT, SHAPE_LIST, .size = (uint32_t)dwarf_bytesize(die) };
	Dwarf_Die field;
	bool is_slice = starts_with(name, "&[") || starts_with(name, "&mut [") ||
			starts_with(name, "alloc::boxed::Box<[");
	bool is_found =
		is_slice ? die_first_child(die, &field) && die_type(&field, element, NULL)
			 : starts_with(name, "Vec<") && !strcmp(die_scope_name(die), "vec") &&
				   die_find_child(die, DW_TAG_template_type_parameter, element);
	return is_found &&
	       die_find_field(die, is_slice ? "data_ptr" : "pointer", &out->pointer_offset) &&
	       die_find_field(die, is_slice ? "length" : "len", &out->length_offset);
}

/// The variants of one type, which must lie together in the signature.
typedef VEC(struct variant {
	struct member member;
	struct constant tag;
}) variant_list;

static uint32_t add_variants(struct signature *signature, struct type type, variant_list *variants)
{
	type.first = (uint32_t)signature->members.count;
	type.first_tag = (uint32_t)signature->constants.count;
	type.count = (uint32_t)variants->count;
	VEC_EACH(variant, variants) {
		variant->member.name = text_copy(variant->member.name);
		VEC_PUSH(&signature->members, variant->member);
		signature_add_constant(signature, "", variant->tag.value, variant->tag.mask);
	}
	VEC_FREE(variants);
	return signature->constants.count == type.first_tag + type.count
		       ? signature_add_type(signature, type)
		       : 0;
}

static uint32_t import_optional(struct type_importer *importer, Dwarf_Die *element,
				struct type type)
{
	struct signature *signature = importer->signature;
	uint32_t value = import_type_of(importer, element);
	type.pointer_offset = signature_type(signature, value)->size;
	if (!value || type.pointer_offset >= MIN(type.size, VALUE_MAX_SIZE))
		return 0;
	type.element = signature_scalar(signature, TYPE_BOOL, 1);
	uint32_t nothing =
		signature_add_type(signature, (struct type){ TYPE_STRUCT, .alignment = 1 });
	variant_list variants = { 0 };
	VEC_PUSH(&variants, (struct variant){ { (char *)"nullopt", .type = nothing },
					      { .value = 0, UINT64_MAX } });
	VEC_PUSH(&variants,
		 (struct variant){ { (char *)"", .type = value }, { .value = 1, UINT64_MAX } });
	return add_variants(signature, type, &variants);
}

/// libstdc++ and libc++ agree on these layouts, which are part of their ABIs.
static bool is_cxx_container(const struct type_importer *importer, Dwarf_Die *die, const char *name,
			     struct type *out, Dwarf_Die *element)
{
	static const struct {
		const char *start;
		enum type_shape shape;
		uint8_t words;
	} kinds[] = {
		{ "vector<", SHAPE_SPAN, 3 },
		{ "unique_ptr<", SHAPE_BOX, 1 },
		{ "shared_ptr<", SHAPE_BOX, 2 },
		{ "optional<", SHAPE_PLAIN, 0 },
	};
	size_t i = 0;
	while (i < COUNT(kinds) && !starts_with(name, kinds[i].start))
		i++;
	const char *scope = i < COUNT(kinds) ? die_scope_name(die) : "";
	if ((strcmp(scope, "std") != 0 && strcmp(scope, "__1") != 0) ||
	    starts_with(name, "vector<bool") || !die_complete(importer->image, die) ||
	    !die_find_child(die, DW_TAG_template_type_parameter, element))
		return false;
	struct type_traits traits = die_traits(importer->image, die);
	uint32_t word = importer->image->header.word_size;
	*out = (struct type){ kinds[i].words ? TYPE_TEXT : TYPE_VARIANTS,
			      kinds[i].shape,
			      .by_reference = traits.by_reference,
			      .size = (uint32_t)dwarf_bytesize(die),
			      .alignment = traits.alignment,
			      .length_offset = kinds[i].shape == SHAPE_SPAN ? word : 0 };
	return traits.is_known && (!kinds[i].words || out->size == kinds[i].words * word);
}

bool die_container(const struct type_importer *importer, Dwarf_Die *die, struct type *out,
		   Dwarf_Die *element)
{
	const char *name = importer->is_go ? NULL : dwarf_diename(die);
	return name &&
	       (importer->is_rust
			? is_rust_container(importer, die, name, out, element)
			: die_is_class(die) && is_cxx_container(importer, die, name, out, element));
}

uint32_t import_container(struct type_importer *importer, Dwarf_Die *die)
{
	struct type type;
	Dwarf_Die element;
	if (!die_container(importer, die, &type, &element))
		return 0;
	if (type.kind == TYPE_VARIANTS)
		return import_optional(importer, &element, type);
	type.element = import_element(importer, &element, type.shape);
	type.alignment = importer->signature->word_size;
	return type.element ? signature_add_type(importer->signature, type) : 0;
}

/// A tag of 128 bits has its value in a block.
bool die_variant_tag(Dwarf_Die *variant, uint64_t *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	if (dwarf_formblock(dwarf_attr(variant, DW_AT_discr_value, &attribute), &block))
		return die_number(variant, DW_AT_discr_value, out);
	memcpy(out, block.data, MIN((size_t)block.length, sizeof(*out)));
	return true;
}

uint32_t import_variants(struct type_importer *importer, Dwarf_Die *die, struct type type)
{
	struct signature *signature = importer->signature;
	Dwarf_Die part, tag, member;
	uint64_t offset = 0;
	if (!die_find_child(die, DW_TAG_variant_part, &part))
		return 0;
	type.kind = TYPE_OPAQUE;
	if (die_reference(&part, DW_AT_discr, &tag)) {
		type.element = import_type_of(importer, &tag);
		if (!type.element || !die_bit_offset(&tag, &offset) || offset / 8 >= VALUE_MAX_SIZE)
			return signature_add_type(signature, type);
	}
	SCOPED(vec) variant_list variants = { 0 };
	bool has_two_values = signature_type(signature, type.element)->size == 1;
	DIE_EACH_CHILD(child, &part) {
		if (dwarf_tag(&child) != DW_TAG_variant ||
		    !die_find_child(&child, DW_TAG_member, &member))
			continue;
		const char *name = dwarf_diename(&member);
		struct variant variant = { { (char *)(name ? name : ""),
					     .type = import_type_of(importer, &member) },
					   { 0 } };
		if (!variant.member.type || variants.count == MAX_VARIANTS)
			return signature_add_type(signature, type);
		signature->types.items[variant.member.type].is_variant = true;
		variant.tag.mask = die_variant_tag(&child, &variant.tag.value) ? UINT64_MAX : 0;
		has_two_values &= variant.tag.mask && variant.tag.value <= 1;
		VEC_PUSH(&variants, variant);
	}
	if (has_two_values)
		type.element =
			signature_add_type(signature, (struct type){ TYPE_UNSIGNED, SHAPE_BIT,
								     .size = 1, .alignment = 1 });
	type.kind = TYPE_VARIANTS;
	type.pointer_offset = (uint32_t)(offset / 8);
	return add_variants(signature, type, &variants);
}
