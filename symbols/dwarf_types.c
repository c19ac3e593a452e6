#include "symbols/dwarf_types.h"

#include <ctype.h>
#include <dwarf.h>
#include <string.h>

enum { MAX_NESTING = 16, MAX_MEMBERS = 128, MAX_DIMENSIONS = 8, MAX_SIZE = 1 << 28 };
enum { MAX_GO_IN_REGISTERS = 32 * 8, DW_AT_go_kind = 0x2900, GO_SLICE = 23, GO_STRING = 24 };

static bool has_name(Dwarf_Die *die, const char *name)
{
	const char *own = dwarf_diename(die);
	return own && !strcmp(own, name);
}

static bool is_x87(const struct type_importer *importer, const char *name, uint64_t size)
{
	const struct machine *machine = importer->image->machine;
	return machine && machine->has_x87 && size > 8 && !strstr(name, "128") &&
	       !strstr(name, "kind=16");
}

static uint32_t import_float(struct type_importer *importer, const char *name, uint32_t size)
{
	if (is_x87(importer, name, size))
		return signature_scalar(importer->signature, TYPE_X87, size);
	if (strstr(name, "bf16") || (size != 2 && size != 4 && size != 8 && size != 16))
		return 0;
	return signature_scalar(importer->signature, TYPE_FLOAT, size);
}

static uint32_t import_base(struct type_importer *importer, Dwarf_Die *type)
{
	struct signature *signature = importer->signature;
	const char *name = dwarf_diename(type);
	uint64_t encoding, bytes;
	if (!name || !die_number(type, DW_AT_encoding, &encoding) ||
	    !die_number(type, DW_AT_byte_size, &bytes) || bytes > 32)
		return 0;
	uint64_t order;
	if (die_number(type, DW_AT_endianity, &order) && order == DW_END_big)
		return 0;
	uint32_t size = (uint32_t)bytes;
	if (!size) // Rust's `()` and `!`.
		return signature_add_type(
			signature, (struct type){ TYPE_STRUCT, SHAPE_TUPLE, .alignment = 1 });

	switch (encoding) {
	case DW_ATE_boolean:
		// As half of a pair, Rust's is returned as one bit.
		if (importer->is_rust)
			return signature_add_type(signature,
						  (struct type){ TYPE_BOOL, SHAPE_BIT, .size = size,
								 .alignment = size });
		return signature_scalar(signature, TYPE_BOOL, size);
	case DW_ATE_UTF:
		return signature_scalar(signature, TYPE_CHAR, size);
	case DW_ATE_signed:
	case DW_ATE_signed_char:
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char: {
		// `signed char` and `unsigned char` are what int8_t and uint8_t are made of.
		bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		enum type_kind kind = is_signed ? TYPE_SIGNED : TYPE_UNSIGNED;
		return size > 16
			       ? 0
			       : signature_scalar(signature,
						  has_name(type, "char") ? TYPE_CHAR : kind, size);
	}
	case DW_ATE_float:
		return import_float(importer, name, size);
	case DW_ATE_complex_float: {
		uint32_t part = import_float(importer, name, size / 2);
		return part ? signature_add_type(signature,
						 (struct type){ TYPE_COMPLEX, .size = size,
								.alignment = size / 2,
								.element = part })
			    : 0;
	}
	default:
		return 0;
	}
}

static bool points_to_char(Dwarf_Die *pointer, bool *is_const)
{
	Dwarf_Die target;
	return dwarf_tag(pointer) == DW_TAG_pointer_type && die_type(pointer, &target, is_const) &&
	       dwarf_tag(&target) == DW_TAG_base_type && has_name(&target, "char") &&
	       dwarf_bytesize(&target) == 1;
}

bool die_points_to_char(Dwarf_Die *owner)
{
	Dwarf_Die pointer;
	return die_type(owner, &pointer, NULL) && points_to_char(&pointer, NULL);
}

/// A plain `char *` may be a buffer that is yet to be filled.
static uint32_t import_pointer(struct type_importer *importer, Dwarf_Die *type)
{
	uint32_t word = importer->signature->word_size;
	// rustc gives a named function, which has no bytes, the type of a pointer to one.
	Dwarf_Die target;
	if (dwarf_diename(type) && die_type(type, &target, NULL) &&
	    dwarf_tag(&target) == DW_TAG_subroutine_type)
		return signature_add_type(importer->signature,
					  (struct type){ TYPE_POINTER, .is_passing_doubtful = true,
							 .size = word, .alignment = word });
	bool is_const = false, is_string = points_to_char(type, &is_const);
	if (is_string && !is_const)
		return signature_add_type(importer->signature,
					  (struct type){ TYPE_STRING, SHAPE_BUFFER, .size = word,
							 .alignment = word });
	return signature_scalar(importer->signature, is_string ? TYPE_STRING : TYPE_POINTER, word);
}

static uint32_t import_member_pointer(struct type_importer *importer, Dwarf_Die *type)
{
	struct signature *signature = importer->signature;
	uint32_t word = signature->word_size,
		 offset = signature_scalar(signature, TYPE_SIGNED, word);
	Dwarf_Die target;
	if (!die_type(type, &target, NULL) || dwarf_tag(&target) != DW_TAG_subroutine_type)
		return offset;

	uint32_t pointer = signature_scalar(signature, TYPE_POINTER, word);
	struct type pair = { TYPE_STRUCT, .size = 2 * word, .alignment = word,
			     .first = (uint32_t)signature->members.count, .count = 2 };
	VEC_PUSH(&signature->members, (struct member){ text_copy(""), pointer, 0, 0 });
	VEC_PUSH(&signature->members, (struct member){ text_copy(""), offset, 8 * word, 0 });
	return signature_add_type(signature, pair);
}

static bool is_single_bit(uint64_t value)
{
	return value && !(value & (value - 1));
}

/// Flags are mostly single bits, with the rest made of those, and do not simply count upwards.
static bool looks_like_flags(const struct constant *constants, size_t count)
{
	uint64_t bits = 0, all = 0, highest = 0;
	size_t singles = 0, mixed = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t value = constants[i].value;
		bool is_single = is_single_bit(value);
		singles += is_single;
		mixed += value && !is_single;
		bits |= is_single ? value : 0;
		all |= value;
		highest = MAX(highest, value);
	}
	return all == bits && singles > mixed && highest > singles + mixed && singles >= 2;
}

static uint32_t import_enum(struct type_importer *importer, Dwarf_Die *die)
{
	struct signature *signature = importer->signature;
	Dwarf_Word size;
	if (dwarf_aggregate_size(die, &size) || !size || size > 8)
		return 0;
	struct type type = { TYPE_ENUM, .size = (uint32_t)size, .alignment = (uint32_t)size,
			     .first = (uint32_t)signature->constants.count };
	Dwarf_Die base = *die;
	uint64_t encoding = DW_ATE_signed;
	die_type(die, &base, NULL);
	die_number(&base, DW_AT_encoding, &encoding);
	type.is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;

	DIE_EACH_CHILD(child, die) {
		uint64_t value;
		const char *name = dwarf_diename(&child);
		if (dwarf_tag(&child) != DW_TAG_enumerator || !name ||
		    !die_number(&child, DW_AT_const_value, &value))
			continue;
		value &= UINT64_MAX >> (64 - 8 * size);
		signature_add_constant(signature, name, value, UINT64_MAX);
	}
	type.count = (uint32_t)signature->constants.count - type.first;
	struct constant *constants = type.count ? &signature->constants.items[type.first] : NULL;
	if (importer->is_rust && size == 1 && type.count == 2 &&
	    constants[0].value + constants[1].value == 1)
		type.shape = SHAPE_BIT;
	if (!importer->is_rust && looks_like_flags(constants, type.count)) {
		// Zero and mixtures name only a whole value.
		type.kind = TYPE_FLAGS;
		for (uint32_t i = 0; i < type.count; i++)
			if (is_single_bit(constants[i].value))
				constants[i].mask = constants[i].value;
	}
	return signature_add_type(signature, type);
}

uint64_t die_dimension_length(Dwarf_Die *range)
{
	uint64_t number;
	if (die_number(range, DW_AT_count, &number))
		return number;
	return die_number(range, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

static uint32_t import_array(struct type_importer *importer, Dwarf_Die *die)
{
	struct signature *signature = importer->signature;
	uint64_t lengths[MAX_DIMENSIONS];
	size_t count = 0;
	DIE_EACH_CHILD(range, die) {
		if (count == MAX_DIMENSIONS)
			return 0;
		lengths[count++] = die_dimension_length(&range);
	}

	bool is_vector = dwarf_hasattr(die, DW_AT_GNU_vector);
	uint32_t index = count ? import_type_of(importer, die) : 0;
	while (index && count--) {
		const struct type *element = signature_type(signature, index);
		uint64_t size = MIN(lengths[count], MAX_SIZE) * element->size;
		if (size >= MAX_SIZE)
			return 0;
		index = signature_add_type(
			signature,
			(struct type){ is_vector ? TYPE_VECTOR : TYPE_ARRAY, .size = (uint32_t)size,
				       .has_odd_hole = element->has_odd_hole,
				       .alignment = is_vector ? (uint32_t)size : element->alignment,
				       .element = index });
	}
	return index;
}

/// Empty bases, empty arrays and the pointer to a class's virtual methods say nothing.
static bool is_worth_showing(const struct signature *signature, Dwarf_Die *field, uint32_t index)
{
	const struct type *type = signature_type(signature, index);
	if (type->kind == TYPE_STRUCT && !type->count && !type->is_cut)
		return dwarf_tag(field) != DW_TAG_inheritance && type->size;
	return (type->size || type->kind == TYPE_UNKNOWN) && !die_flag(field, DW_AT_artificial);
}

/// In Rust, only its alignment shows that a member is a named function and not a pointer to one.
static uint32_t import_field(struct type_importer *importer, Dwarf_Die *field)
{
	uint32_t index = import_type_of(importer, field);
	const struct type *type = signature_type(importer->signature, index);
	uint64_t alignment;
	if (type->kind == TYPE_POINTER && type->is_passing_doubtful &&
	    die_number(field, DW_AT_alignment, &alignment) && alignment == 1)
		return signature_add_type(importer->signature,
					  (struct type){ TYPE_STRUCT, .alignment = 1 });
	return index;
}

static void import_members(struct type_importer *importer, Dwarf_Die *class, struct type *type)
{
	// A member's type adds members of its own, and each type's must lie together.
	struct signature *signature = importer->signature;
	// Go passes much larger structs in registers than any that are shown.
	uint64_t limit = importer->is_go ? MAX_GO_IN_REGISTERS : VALUE_MAX_SIZE;
	VEC(struct member) members = { 0 };
	uint64_t end = 0, alignment = 1;
	DIE_EACH_CHILD(field, class) {
		uint64_t offset, width = 0;

		if (!die_is_field(&field))
			continue;
		die_number(&field, DW_AT_bit_size, &width);
		if (!die_bit_offset(&field, &offset) || offset / 8 >= limit || width > 64 ||
		    members.count == MAX_MEMBERS) {
			type->is_cut = true;
			continue;
		}
		uint32_t index = import_field(importer, &field);
		const char *name = dwarf_diename(&field);
		const struct type *part = signature_type(signature, index);
		type->has_odd_hole |= part->has_odd_hole;
		type->has_odd_hole |= !width && offset / 8 >= end + MAX(part->alignment, 1);
		alignment = MAX(alignment, part->alignment);
		end = MAX(end, width ? (offset + width + 7) / 8 : offset / 8 + part->size);
		if (importer->is_rust && name && !strncmp(name, "__", 2) &&
		    isdigit((unsigned char)name[2])) {
			type->shape = SHAPE_TUPLE;
			name = "";
		}
		if (type->shape == SHAPE_TUPLE || is_worth_showing(signature, &field, index))
			VEC_PUSH(&members, (struct member){ text_copy(name ? name : ""), index,
							    (uint32_t)offset, (uint32_t)width });
	}
	type->has_odd_hole |= end && !type->is_cut && type->size >= end + alignment;
	type->first = (uint32_t)signature->members.count;
	type->count = (uint32_t)members.count;
	VEC_EACH(member, &members)
		VEC_PUSH(&signature->members, *member);
	VEC_FREE(&members);
}

bool die_is_go_list(Dwarf_Die *type)
{
	uint64_t kind;
	return die_number(type, DW_AT_go_kind, &kind) && (kind == GO_STRING || kind == GO_SLICE);
}

/// Go's strings, slices and interfaces are structs in DWARF.
static void shape_go_struct(struct type_importer *importer, Dwarf_Die *die, struct type *type)
{
	uint32_t word = importer->signature->word_size;
	uint64_t kind = 0;
	die_number(die, DW_AT_go_kind, &kind);
	Dwarf_Die array, pointer;
	if (has_name(die, "runtime.iface") || has_name(die, "runtime.eface")) {
		type->shape = SHAPE_INTERFACE;
	} else if (kind == GO_STRING) {
		*type = (struct type){ TYPE_TEXT, .size = 2 * word, .alignment = word,
				       .length_offset = word };
	} else if (kind == GO_SLICE && die_first_child(die, &array) &&
		   die_type(&array, &pointer, NULL) && die_type(&pointer, &array, NULL) &&
		   dwarf_tag(&array) == DW_TAG_base_type) {
		uint32_t index = import_type_of(importer, &pointer);
		const struct type *element = signature_type(importer->signature, index);
		if (type_is_integer(element) || element->kind == TYPE_FLOAT)
			*type = (struct type){ TYPE_TEXT,	 SHAPE_SLICE,
					       .size = 3 * word, .alignment = word,
					       .element = index, .length_offset = word };
	}
}

static uint32_t import_class(struct type_importer *importer, Dwarf_Die *die)
{
	struct type type;
	if (die_is_text(importer->image, die, importer->is_rust, &type))
		return signature_add_type(importer->signature, type);

	// gcc leaves out the members of a transparent union, such as connect()'s choice of
	// pointers.
	if (dwarf_tag(die) == DW_TAG_union_type && !dwarf_haschildren(die) &&
	    dwarf_bytesize(die) == importer->signature->word_size)
		return import_pointer(importer, die);

	struct type_traits traits = die_traits(importer->image, die);
	uint64_t size;
	if (!traits.is_known || !die_complete(importer->image, die) ||
	    !die_number(die, DW_AT_byte_size, &size) || size >= MAX_SIZE)
		return 0;
	type = (struct type){ dwarf_tag(die) == DW_TAG_union_type ? TYPE_UNION : TYPE_STRUCT,
			      .by_reference = traits.by_reference,
			      .is_passing_doubtful = traits.is_doubtful, .size = (uint32_t)size,
			      .alignment = traits.alignment };
	uint32_t variants = import_variants(importer, die, type);
	if (variants)
		return variants;
	import_members(importer, die, &type);
	if (importer->is_go)
		shape_go_struct(importer, die, &type);
	return signature_add_type(importer->signature, type);
}

static uint32_t import_new(struct type_importer *importer, Dwarf_Die *type)
{
	switch (dwarf_tag(type)) {
	case DW_TAG_base_type:
		return import_base(importer, type);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return import_pointer(importer, type);
	case DW_TAG_subroutine_type:
		return importer->is_go ? import_pointer(importer, type) : 0;
	case DW_TAG_unspecified_type:
		return has_name(type, "decltype(nullptr)") ? import_pointer(importer, type) : 0;
	case DW_TAG_ptr_to_member_type:
		return import_member_pointer(importer, type);
	case DW_TAG_enumeration_type:
		return import_enum(importer, type);
	case DW_TAG_array_type:
		return import_array(importer, type);
	default:
		return die_is_class(type) ? import_class(importer, type) : 0;
	}
}

uint32_t import_type(struct type_importer *importer, Dwarf_Die *type)
{
	if (importer->depth > MAX_NESTING)
		return 0;
	// A type differs within a container, where it may also be part of itself.
	uint64_t key = 2 * (uint64_t)(uintptr_t)type->addr + importer->is_in_container;
	uint64_t known = map_get(&importer->imported, key);
	if (known)
		return (uint32_t)known - 1;
	map_put(&importer->imported, key, 1); // Unknown, should a damaged type hold itself.
	importer->depth++;
	uint32_t index = import_container(importer, type);
	index = index ? index : import_new(importer, type);
	importer->depth--;
	const struct type *added = signature_type(importer->signature, index);
	importer->has_rust_only |=
		added->kind == TYPE_TEXT || added->kind == TYPE_VARIANTS ||
		(dwarf_diename(type) && dwarf_diename(type)[0] == '(' && added->size);
	map_put(&importer->imported, key, index + 1);
	return index;
}

uint32_t import_type_of(struct type_importer *importer, Dwarf_Die *owner)
{
	Dwarf_Die type;
	return die_type(owner, &type, NULL) ? import_type(importer, &type) : 0;
}

uint32_t import_referenced_text(struct type_importer *importer, Dwarf_Die *owner)
{
	Dwarf_Die reference, target;
	struct type text;
	if (!die_type(owner, &reference, NULL))
		return 0;
	const char *name =
		dwarf_tag(&reference) == DW_TAG_pointer_type ? dwarf_diename(&reference) : NULL;
	bool is_reference = die_is_reference(&reference) || (name && name[0] == '&');
	if (!is_reference || !die_type(&reference, &target, NULL))
		return 0;
	return die_is_text(importer->image, &target, importer->is_rust, &text)
		       ? signature_add_type(importer->signature, text)
	       : die_is_class(&target) ? import_container(importer, &target)
				       : 0;
}
