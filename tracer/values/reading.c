#include "values/spot.h"

#include <string.h>

enum { MOST_HOPS = 16, VARIABLE_SIZE = 8 };

struct walk {
	const struct reading_scope *scope;
	enum value_side side;
	reading *ops;
	unsigned word, variables;
};

static uint16_t new_variable(struct walk *walk)
{
	return (uint16_t)(READING_VARIABLES + VARIABLE_SIZE * walk->variables++);
}

static void emit(struct walk *walk, enum capture_code code, uint16_t to, uint16_t from, size_t size,
		 uint64_t operand)
{
	VEC_PUSH(walk->ops, (struct reading_op){ .op = { (uint8_t)code, 0, to, from, (uint16_t)size,
							 operand } });
}

/// The place of `size` bytes at `offset` in a value that is not indirect.
static struct placement place_of_part(const struct placement *whole, uint64_t offset, size_t size)
{
	struct placement part = *whole;
	part.count = 0;
	part.unwritten = offset < 64 ? whole->unwritten >> offset : 0;
	for (size_t i = 0; i < whole->count; i++) {
		struct piece piece = whole->pieces[i];
		uint64_t start = MAX(piece.offset, offset), skipped = start - piece.offset;
		uint64_t end = MIN((uint64_t)piece.offset + piece.size, offset + size);
		if (start >= end || (piece.kind == PIECE_ADDRESS && skipped) ||
		    (piece.kind == PIECE_CONSTANT && skipped >= sizeof(piece.where)))
			continue;
		if (piece.kind == PIECE_REGISTER)
			piece.skipped += (uint8_t)skipped;
		else
			piece.where = piece.kind == PIECE_CONSTANT ? piece.where >> 8 * skipped
								   : piece.where + skipped;
		piece.offset = (uint32_t)(start - offset);
		piece.size = (uint32_t)(end - start);
		part.pieces[part.count++] = piece;
	}
	part.is_known &= part.count || !size;
	return part;
}

/// Copies `size` bytes from `offset` in the spot.
static void fetch(struct walk *walk, const struct spot *spot, uint64_t offset, size_t size,
		  uint16_t to)
{
	offset += (uint64_t)spot->offset;
	if (spot->kind == IN_MEMORY)
		emit(walk, CAPTURE_FOLLOW, to, spot->variable, size, offset);
	else if (spot->kind == COMPUTED)
		emit(walk, CAPTURE_WIDEN, to, spot->variable, MIN(size, VARIABLE_SIZE),
		     8 * walk->word);
	else
		VEC_PUSH(walk->ops,
			 (struct reading_op){
				 { .to = to, .size = (uint16_t)size },
				 spot->origin,
				 place_of_part(&spot->place, offset, size),
				 spot->key ? (uint16_t)MAX(
						     (uint16_t)(spot->key + 97 * offset + size), 1)
					   : 0 });
}

/// Returns the variable that gets the word.
static uint16_t fetch_word(struct walk *walk, const struct spot *spot, uint64_t offset)
{
	uint16_t variable = new_variable(walk);
	fetch(walk, spot, offset, walk->word, variable);
	return variable;
}

static struct spot in_memory(uint16_t variable, uint64_t offset, struct source_type type)
{
	return (struct spot){ IN_MEMORY, .variable = variable, .offset = (int64_t)offset,
			      .type = type };
}

/// For a spot in memory.
static uint16_t take_address(struct walk *walk, const struct spot *spot, uint64_t offset)
{
	uint16_t variable = new_variable(walk);
	emit(walk, CAPTURE_ADD, variable, spot->variable, 1, (uint64_t)spot->offset + offset);
	return variable;
}

static void move_within(struct spot *spot, uint64_t offset, struct source_type type)
{
	spot->offset += (int64_t)offset;
	spot->type = type;
	spot->plain = 0;
}

/// Moves from an indirect place to what it holds the address of.
static void enter_root(struct walk *walk, struct spot *spot)
{
	if (!spot->place.is_indirect && !spot->place.is_hidden)
		return;
	struct spot address = { .place = spot->place, .origin = spot->origin, .key = spot->key };
	if (spot->place.is_hidden) {
		address.origin = FROM_ENTRY;
		address.key = 0;
	}
	address.place.is_indirect = address.place.is_hidden = address.place.has_gaps = false;
	address.place.unwritten = address.place.pieces[0].offset = 0;
	address.place.pieces[0].size = walk->word;
	spot->kind = IN_MEMORY;
	spot->variable = fetch_word(walk, &address, 0);
}

static const struct type *type_at(const struct walk *walk, struct spot *spot)
{
	struct signature *signature = walk->scope->signature;
	if (!spot->plain && spot->type.image)
		spot->plain = source_type_import(&spot->type, false, signature);
	return signature_type(signature, spot->plain);
}

static bool is_untyped(const struct spot *spot)
{
	return !spot->plain && !spot->type.image;
}

static void follow_pointer(struct walk *walk, struct spot *spot,
			   const struct source_pointer *pointer)
{
	*spot = in_memory(fetch_word(walk, spot, pointer->offset), pointer->skipped,
			  pointer->target);
}

static void follow_references(struct walk *walk, struct spot *spot)
{
	struct source_pointer pointer;
	for (int i = 0;
	     i < MOST_HOPS && source_type_pointer(&spot->type, &pointer) && pointer.is_reference;
	     i++)
		follow_pointer(walk, spot, &pointer);
}

/// Enters the variant `name`, or with NULL the value of an optional. False if there is none.
static bool enter_variant(struct walk *walk, struct spot *spot, const char *name)
{
	struct source_variant variant;
	if (!source_type_variant(&spot->type, name, &variant))
		return false;
	uint16_t tag = new_variable(walk);
	if (variant.tag_count)
		fetch(walk, spot, variant.tag_offset, variant.tag_size, tag);
	// As half of a pair, a tag that is 0 or 1 is passed as one bit.
	if (variant.tag_size == 1 && !variant.is_negated && spot->kind == AT_PLACE &&
	    signature_type(walk->scope->signature, type_at(walk, spot)->element)->shape ==
		    SHAPE_BIT)
		emit(walk, CAPTURE_WIDEN, tag, tag, 1, 1);
	for (size_t i = 0; i < variant.tag_count; i++) {
		emit(walk, CAPTURE_GUARD, 1, tag, variant.tag_size, variant.tags[i]);
		VEC_LAST(walk->ops).op.value = variant.is_negated;
	}
	emit(walk, CAPTURE_REQUIRE, 0, 0, 0, 0);
	move_within(spot, variant.offset, variant.type);
	return true;
}

/// Copies the integer at the spot, widened to `size` bytes. False if it is none.
static bool fetch_integer(struct walk *walk, struct spot *spot, uint16_t to, size_t size,
			  uint64_t flags)
{
	const struct type *type = type_at(walk, spot);
	unsigned bits = is_untyped(spot) ? 8 * walk->word
			: spot->bit_size ? spot->bit_size
					 : 8 * type->size;
	if ((!is_untyped(spot) && !type_is_integer(type)) || !bits || spot->skipped + bits > 64)
		return false;
	bool is_signed = type->kind == TYPE_SIGNED || type->is_signed;
	uint64_t operand = (type->shape == SHAPE_BIT ? 1 : bits) |
			   spot->skipped << WIDEN_SKIPPED_SHIFT | (is_signed ? WIDEN_SIGNED : 0) |
			   flags;
	uint16_t variable = new_variable(walk);
	fetch(walk, spot, 0, (spot->skipped + bits + 7) / 8, variable);
	emit(walk, CAPTURE_WIDEN, to, variable, size, operand);
	return true;
}

static struct error *refuse(const struct path *path, const struct path_step *step,
			    const struct spot *spot, const char *why)
{
	const char *known = path->label + strspn(path->label, "*(");
	int length = (int)(step->known - MIN(step->known, (size_t)(known - path->label)));
	// Unless they are closed by then, the first signs belong to later steps.
	if (memchr(path->label, ')', step->known)) {
		known = path->label;
		length = (int)step->known;
	}
	return spot->type.image ? error_new("%.*s (%s) %s", length, known,
					    source_type_name(&spot->type), why)
				: error_new("%.*s %s", length, known, why);
}

static struct error *refuse_member(const struct path *path, const struct path_step *step,
				   const struct spot *spot)
{
	SCOPED(buffer) struct buffer names = { 0 }, why = { 0 };
	source_type_list_members(&spot->type, &names);
	buffer_printf(&why, "has no member %s", step->name);
	names_suggest(step->name, &names, "members", &why);
	if (!source_type_size(&spot->type))
		buffer_append_text(&why,
				   ", as no debug information gives its type; try *(arg1+8)/d32");
	return refuse(path, step, spot, buffer_text(&why));
}

static void enter_virtual_base(struct walk *walk, struct spot *spot,
			       const struct source_member *base)
{
	uint16_t object = take_address(walk, spot, base->bit_offset / 8);
	uint16_t distance = new_variable(walk);
	emit(walk, CAPTURE_FOLLOW, distance, object, walk->word, 0);
	emit(walk, CAPTURE_FOLLOW, distance, distance, walk->word, -base->virtual_offset);
	emit(walk, CAPTURE_WIDEN, distance, distance, VARIABLE_SIZE, 8 * walk->word | WIDEN_SIGNED);
	emit(walk, CAPTURE_SCALE, object, distance, 0, 1);
	*spot = in_memory(object, 0, base->type);
}

static struct error *take_member(struct walk *walk, const struct path *path,
				 const struct path_step *step, struct spot *spot)
{
	struct source_pointer pointer;
	struct source_member member;
	for (int hops = 0; hops < MOST_HOPS; hops++) {
		if (source_type_pointer(&spot->type, &pointer)) {
			follow_pointer(walk, spot, &pointer);
		} else if (enter_variant(walk, spot, step->name)) {
			return NULL;
		} else if (enter_variant(walk, spot, NULL)) {
			continue;
		} else if (!source_type_member(&spot->type, step->name, &member) ||
			   (member.virtual_offset && spot->kind != IN_MEMORY)) {
			break;
		} else if (member.virtual_offset) {
			enter_virtual_base(walk, spot, &member);
		} else {
			move_within(spot, member.bit_offset / 8, member.type);
			spot->skipped = member.bit_size ? member.bit_offset % 8 : 0;
			spot->bit_size = (uint8_t)member.bit_size;
			return NULL;
		}
	}
	return refuse_member(path, step, spot);
}

/// The variable that gets the address which the spot holds, or for an array is at. 0 if it has
/// none.
static uint16_t as_address(struct walk *walk, struct spot *spot)
{
	struct source_list list;
	struct source_pointer pointer;
	if (source_type_pointer(&spot->type, &pointer)) {
		uint16_t variable = fetch_word(walk, spot, pointer.offset);
		if (pointer.skipped)
			emit(walk, CAPTURE_ADD, variable, variable, 1, pointer.skipped);
		return variable;
	}
	if (source_type_list(&spot->type, &list) && list.is_array)
		return spot->kind == IN_MEMORY ? take_address(walk, spot, 0) : 0;
	uint16_t variable = new_variable(walk);
	return fetch_integer(walk, spot, variable, VARIABLE_SIZE, 0) ? variable : 0;
}

/// Elements in memory.
struct elements {
	uint16_t start, end; ///< Variables. `end` is 0 if that is not known.
	uint64_t size;
	struct source_type type;
	uint32_t plain;
};

/// With no types, they have `default_size`. False if the spot has none.
static bool find_elements(struct walk *walk, struct spot *spot, uint64_t default_size,
			  struct elements *out)
{
	struct source_list list;
	struct source_pointer pointer;
	*out = (struct elements){ 0 };
	// Go's pointers to arrays, and unique_ptr's, are indexed as the array.
	if (source_type_pointer(&spot->type, &pointer) &&
	    source_type_list(&pointer.target, &list) &&
	    (spot->type.is_go || spot->type.is_rust || (list.is_array && !list.count)))
		follow_pointer(walk, spot, &pointer);
	bool is_list = source_type_list(&spot->type, &list);
	if (!is_list && source_type_pointer(&spot->type, &pointer))
		list.element = pointer.target;
	out->type = list.element;
	out->size = out->type.image ? source_type_size(&out->type) : default_size;
	if (!out->type.image && (is_list || type_at(walk, spot)->kind == TYPE_STRING)) {
		out->plain = signature_scalar(walk->scope->signature, TYPE_CHAR, 1);
		out->size = 1;
	}
	out->start = is_list && !list.is_array ? fetch_word(walk, spot, list.pointer_offset)
					       : as_address(walk, spot);
	// An array of one at a struct's end may be meant to run on.
	if (!is_list || (list.is_array && list.count < 2))
		return out->start && out->size;
	if (list.is_span) {
		out->end = fetch_word(walk, spot, list.length_offset);
		return out->size;
	}
	out->end = new_variable(walk);
	emit(walk, CAPTURE_ADD, out->end, out->start, 0, list.count * out->size);
	if (!list.is_array) {
		uint16_t length = fetch_word(walk, spot, list.length_offset);
		emit(walk, CAPTURE_WIDEN, length, length, VARIABLE_SIZE, 8 * walk->word);
		emit(walk, CAPTURE_SCALE, out->end, length, 0, out->size);
	}
	return out->start && out->size;
}

static struct error *reach(struct walk *walk, const struct path *path, size_t end,
			   struct spot *out);

/// Sets the variable `to` to the address of the element that the step's number gives.
static struct error *count_elements(struct walk *walk, const struct path_step *step,
				    const struct elements *elements, uint16_t to)
{
	bool is_index = step->kind == PATH_INDEX;
	emit(walk, CAPTURE_ADD, to, elements->start, is_index,
	     (uint64_t)step->number * elements->size);
	if (!step->inner)
		return NULL;
	struct spot inner;
	TRY(reach(walk, step->inner, step->inner->steps.count, &inner));
	uint16_t number = new_variable(walk);
	if (!fetch_integer(walk, &inner, number, VARIABLE_SIZE,
			   elements->end || !is_index ? WIDEN_FAILS_IF_NEGATIVE : 0))
		return error_new("%s is no integer", step->inner->label);
	// A register may hold anything above an int.
	if (is_untyped(&inner) || type_at(walk, &inner)->kind == TYPE_WORD)
		emit(walk, CAPTURE_WIDEN, number, number, VARIABLE_SIZE,
		     32 | WIDEN_SIGNED | (is_index ? 0 : WIDEN_FAILS_IF_NEGATIVE));
	emit(walk, CAPTURE_SCALE, to, number, 0, elements->size);
	return NULL;
}

static struct error *take_index(struct walk *walk, const struct path *path,
				const struct path_step *step, struct spot *spot)
{
	struct source_list list;
	struct elements elements;
	enter_variant(walk, spot, NULL);
	follow_references(walk, spot);
	bool is_list = source_type_list(&spot->type, &list);
	if (is_list &&
	    (step->number < 0 || (list.count > 1 && (uint64_t)step->number >= list.count)))
		return refuse(path, step, spot, "has no such element");
	if (is_list && list.is_array && !step->inner) {
		move_within(spot, (uint64_t)step->number * source_type_size(&list.element),
			    list.element);
		return NULL;
	}
	const struct spot before = *spot;
	uint64_t size = path->format.bits	     ? path->format.bits / 8u
			: path->format.letter == 'c' ? 1
						     : walk->word;
	if (!find_elements(walk, spot, step == &VEC_LAST(&path->steps) ? size : walk->word,
			   &elements))
		return refuse(path, step, &before,
			      "is no pointer, array or list that can be indexed");
	uint16_t address = new_variable(walk);
	TRY(count_elements(walk, step, &elements, address));
	if (elements.end)
		emit(walk, CAPTURE_BELOW, elements.end, address, 0, 0);
	*spot = in_memory(address, 0, elements.type);
	spot->plain = elements.plain;
	return NULL;
}

static struct error *take_follow(struct walk *walk, const struct path *path,
				 const struct path_step *step, struct spot *spot)
{
	struct source_pointer pointer;
	struct source_list list;
	const struct spot before = *spot;
	if (source_type_pointer(&spot->type, &pointer)) {
		follow_pointer(walk, spot, &pointer);
		return NULL;
	}
	if (enter_variant(walk, spot, NULL))
		return NULL;
	if (source_type_list(&spot->type, &list) || type_at(walk, spot)->kind == TYPE_STRING)
		return take_index(walk, path, step, spot);
	*spot = in_memory(as_address(walk, spot), 0, (struct source_type){ 0 });
	return spot->variable ? NULL : refuse(path, step, &before, "is no pointer");
}

static struct error *take_offset(struct walk *walk, const struct path *path,
				 const struct path_step *step, struct spot *spot)
{
	uint16_t variable = as_address(walk, spot);
	if (!variable)
		return refuse(path, step, spot, "is no pointer or integer");
	// NULL stays so near to NULL that following it costs no stop.
	emit(walk, CAPTURE_ADD, variable, variable, step->number >= 4096, (uint64_t)step->number);
	*spot = (struct spot){ COMPUTED, .variable = variable };
	return NULL;
}

/// Takes the path's steps up to `end`.
static struct error *reach(struct walk *walk, const struct path *path, size_t end, struct spot *out)
{
	size_t taken;
	TRY(root_find(walk->scope, path, out, &taken));
	bool is_result = path->root == ROOT_RESULT;
	if (is_result && walk->side != VALUES_RESULT)
		return error_new("retval is known only at the return; use -R");
	out->origin = walk->side == VALUES_RESULT && !is_result ? FROM_ENTRY : FROM_PLACE;
	out->key = MAX(out->key, 1);
	enter_root(walk, out);
	for (; taken < end; taken++) {
		const struct path_step *step = &path->steps.items[taken];
		// Rust writes `*x` for what a reference leads to.
		if (step->kind != PATH_FOLLOW || !out->type.is_rust)
			follow_references(walk, out);
		if (step->kind == PATH_SLICE)
			return error_new("nothing can follow a slice in %s", path->label);
		TRY((step->kind == PATH_MEMBER	 ? take_member
		     : step->kind == PATH_FOLLOW ? take_follow
		     : step->kind == PATH_INDEX	 ? take_index
						 : take_offset)(walk, path, step, out));
	}
	follow_references(walk, out);
	return NULL;
}

static uint32_t add_text_type(struct walk *walk, enum type_shape shape, uint32_t element)
{
	return signature_add_type(walk->scope->signature,
				  (struct type){ TYPE_TEXT, (uint8_t)shape, .size = 2 * walk->word,
						 .element = element, .length_offset = walk->word });
}

static struct error *show_slice(struct walk *walk, const struct path *path, struct spot *spot,
				uint32_t *type)
{
	struct signature *signature = walk->scope->signature;
	const struct path_step *step = &VEC_LAST(&path->steps);
	struct type format = spec_format_type(walk->scope->target.convention, path->format, 0);
	struct elements elements;
	enter_variant(walk, spot, NULL);
	follow_references(walk, spot);
	const struct spot before = *spot;
	if (!find_elements(walk, spot, path->format.bits ? format.size : 1, &elements))
		return refuse(path, step, &before,
			      "is no pointer, array or list that can be sliced");
	uint32_t element = source_type_import(&elements.type, true, signature);
	uint8_t kind = signature_type(signature, element)->kind;
	if (path->format.letter && !type_has_text(&format) && elements.size <= sizeof(uint64_t))
		element = signature_scalar(signature, format.kind, (uint32_t)elements.size);
	else if (elements.size == 1 && (!kind || kind == TYPE_SIGNED))
		element = signature_scalar(signature, TYPE_CHAR, 1);
	if (!element || elements.size > VALUE_MAX_SIZE)
		return refuse(path, step, &before, "has elements too large for a slice; index it");
	uint16_t end = (uint16_t)walk->word;
	emit(walk, CAPTURE_ADD, 0, elements.start, 0, 0);
	TRY(count_elements(walk, step, &elements, end));
	if (elements.end)
		emit(walk, CAPTURE_LEAST, end, elements.end, 0, 0);
	*type = add_text_type(walk, SHAPE_SPAN, element);
	return NULL;
}

/// An array of characters is shown whole, however large it is. False if the spot is none.
static bool show_characters(struct walk *walk, struct spot *spot, bool wants_text, uint32_t *type)
{
	struct signature *signature = walk->scope->signature;
	struct source_list list;
	if (spot->kind != IN_MEMORY || !source_type_list(&spot->type, &list) || !list.is_array ||
	    source_type_size(&list.element) != 1 ||
	    (!wants_text &&
	     signature_type(signature, source_type_import(&list.element, true, signature))->kind !=
		     TYPE_CHAR))
		return false;
	// An array that cannot be read is missing, whereas a pointer would be shown.
	emit(walk, CAPTURE_FOLLOW, 0, spot->variable, 1, (uint64_t)spot->offset);
	emit(walk, CAPTURE_ADD, 0, spot->variable, 1, (uint64_t)spot->offset);
	if (list.count > 1)
		emit(walk, CAPTURE_CONSTANT, (uint16_t)walk->word, 0, walk->word, list.count);
	*type = list.count > 1 ? add_text_type(walk, SHAPE_PADDED, 0)
			       : signature_scalar(signature, TYPE_STRING, walk->word);
	return true;
}

static struct error *show(struct walk *walk, const struct path *path, bool wants_text,
			  struct spot *spot, uint32_t *out)
{
	struct signature *signature = walk->scope->signature;
	struct value_format format = path->format;
	if (show_characters(walk, spot, wants_text || format.letter == 's', out))
		return NULL;
	const struct type own = *type_at(walk, spot);
	bool is_text = type_has_text(&own) && (own.kind == TYPE_STRING || own.shape != SHAPE_BOX);
	bool is_integer = type_is_integer(&own) || (spot->kind == COMPUTED);
	if (wants_text && !format.letter &&
	    (is_untyped(spot) || own.kind == TYPE_POINTER || own.kind == TYPE_WORD))
		format.letter = 's';
	if (is_text && own.kind != TYPE_STRING && (format.letter == 's' || format.letter == 'S'))
		format.letter = 0;
	if (!format.letter && !is_untyped(spot)) {
		*out = spot->plain;
		if (!spot->bit_size)
			fetch(walk, spot, 0, signature_captured_size(signature, *out), 0);
		else if (!fetch_integer(walk, spot, 0, MIN(own.size, VARIABLE_SIZE), 0))
			*out = 0;
		return *out ? NULL : error_new("%s has a type that cannot be shown", path->label);
	}
	bool keeps_size = format.letter == 'f' ? own.kind == TYPE_FLOAT : type_is_integer(&own);
	struct type type = spec_format_type(walk->scope->target.convention, format,
					    keeps_size && own.size <= VARIABLE_SIZE ? own.size : 0);
	*out = signature_add_type(signature, type);
	if (type.kind == TYPE_TEXT)
		*spot = in_memory(fetch_word(walk, spot, 0), 0, (struct source_type){ 0 });
	if (!is_integer || !type_is_integer(&type) || !fetch_integer(walk, spot, 0, type.size, 0))
		fetch(walk, spot, 0, signature_captured_size(signature, *out), 0);
	return NULL;
}

static struct walk walk_start(const struct reading_scope *scope, enum value_side side, reading *ops)
{
	return (struct walk){ scope, side, ops, scope->signature->word_size, 0 };
}

struct error *reading_for_path(const struct reading_scope *scope, const struct path *path,
			       enum value_side side, bool wants_text, uint32_t *type, reading *out)
{
	struct walk walk = walk_start(scope, side, out);
	bool is_slice = path->steps.count && VEC_LAST(&path->steps).kind == PATH_SLICE;
	struct spot spot;
	TRY(reach(&walk, path, path->steps.count - is_slice, &spot));
	TRY(is_slice ? show_slice(&walk, path, &spot, type)
		     : show(&walk, path, wants_text, &spot, type));
	return walk.variables > READING_MOST_VARIABLES
		       ? error_new("%s passes through too many pointers and containers",
				   path->label)
		       : NULL;
}

void reading_for_hidden_result(const struct placement *result, uint32_t size, unsigned word,
			       reading *out)
{
	struct walk walk = { .side = VALUES_RESULT, .ops = out, .word = word };
	struct spot spot = { .place = *result };
	enter_root(&walk, &spot);
	fetch(&walk, &spot, 0, size, 0);
}

void reading_for_pointee(struct signature *signature, const struct source_type *pointer,
			 const struct placement *place, uint32_t *type, reading *out)
{
	const struct type *own = signature_type(signature, *type);
	uint32_t word = signature->word_size;
	struct source_pointer found;
	if (own->kind != TYPE_POINTER || own->shape || !place->is_known || place->is_indirect ||
	    place->count != 1 || place->pieces[0].size != word || place->unwritten ||
	    !source_type_pointer(pointer, &found) || !found.is_to_class)
		return;
	uint32_t target = source_type_import(&found.target, false, signature);
	uint32_t size = MIN(signature_captured_size(signature, target), VALUE_MAX_SIZE - word);
	if (!size)
		return;
	struct type pair = { TYPE_STRUCT, SHAPE_FOLLOWED, .size = word + size,
			     .first = (uint32_t)signature->members.count, .count = 2 };
	VEC_PUSH(&signature->members, (struct member){ text_copy(""), *type, 0, 0 });
	VEC_PUSH(&signature->members, (struct member){ text_copy(""), target, 8 * word, 0 });
	*type = signature_add_type(signature, pair);
	struct walk walk = { .ops = out, .word = word };
	fetch(&walk, &(struct spot){ .place = *place, .origin = FROM_PLACE }, 0, word, 0);
	emit(&walk, CAPTURE_FOLLOW, (uint16_t)word, 0, size, 0);
}
