#include "trace/lookup.h"

#include <string.h>

enum { MOST_VISITS = 1024 };

static bool is_floating(const struct type *type)
{
	return type->kind >= TYPE_FLOAT && type->kind <= TYPE_VECTOR;
}

/// -A names each value that it lists by its place argN or fpargN.
static bool is_listed(const struct parameter *parameter)
{
	const char *name = parameter->name + (strncmp(parameter->name, "fp", 2) ? 0 : 2);
	return !strncmp(name, "arg", 3) && name[3] >= '1' && name[3] <= '9';
}

static int find_named(const struct signature *signature, const char *name)
{
	VEC_EACH(parameter, &signature->parameters) {
		if (!parameter->is_path && !strcmp(parameter->name, name))
			return (int)(parameter - signature->parameters.items);
	}
	return -1;
}

int lookup_argument(const struct signature *signature, const struct path *path)
{
	bool are_listed = true;
	VEC_EACH(parameter, &signature->parameters)
		are_listed &= parameter->is_path || is_listed(parameter);
	if (are_listed)
		return find_named(signature, path->name);
	unsigned number = 0;
	VEC_EACH(parameter, &signature->parameters) {
		number += !parameter->is_path &&
			  is_floating(signature_type(signature, parameter->type)) ==
				  (path->root == ROOT_FLOAT_ARGUMENT);
		if (number == path->number)
			return (int)(parameter - signature->parameters.items);
	}
	return -1;
}

/// Bases and anonymous members have no names, and are searched too. Those of a tuple are numbered.
static bool enter_member(const struct signature *signature, const char *name, unsigned *visits,
			 struct found_value *found)
{
	const struct type *type = signature_type(signature, found->type);
	bool has_members = type->kind == TYPE_STRUCT || type->kind == TYPE_UNION;
	for (int pass = 0; pass < 2 && has_members; pass++) {
		for (uint32_t i = 0; i < type->count && ++*visits < MOST_VISITS; i++) {
			const struct member *member = &signature->members.items[type->first + i];
			struct found_value inner = *found;
			inner.type = member->type;
			inner.offset += member->bit_offset / 8;
			inner.skipped = member->bit_size ? member->bit_offset % 8 : 0;
			inner.bit_size = (uint8_t)member->bit_size;
			SCOPED(heap) char *number = text_format("%u", i);
			bool is_tuple = type->shape == SHAPE_TUPLE;
			if (inner.offset < VALUE_MAX_SIZE &&
			    (pass ? !is_tuple && !member->name[0] &&
					     enter_member(signature, name, visits, &inner)
				  : !strcmp(is_tuple ? number : member->name, name))) {
				*found = inner;
				return true;
			}
		}
	}
	return false;
}

/// Moves from a pointer that --deref has followed to what it points at.
static bool enter_pointee(const struct signature *signature, struct found_value *found)
{
	const struct type *type = signature_type(signature, found->type);
	if (!type_is_followed(type))
		return false;
	found->type = signature->members.items[type->first + 1].type;
	found->offset += signature->word_size;
	return true;
}

static bool take_step(const struct signature *signature, const struct path_step *step,
		      struct found_value *found)
{
	if (enter_pointee(signature, found) && step->kind == PATH_FOLLOW)
		return true;
	if (step->kind == PATH_MEMBER)
		return enter_member(signature, step->name, &(unsigned){ 0 }, found);
	const struct type *type = signature_type(signature, found->type);
	if (step->kind != PATH_INDEX || step->inner || step->number < 0 || type->kind != TYPE_ARRAY)
		return false;
	uint64_t offset = (uint64_t)step->number * signature_type(signature, type->element)->size;
	found->type = type->element;
	found->offset += (uint32_t)MIN(offset, VALUE_MAX_SIZE);
	return offset < type->size && found->offset < VALUE_MAX_SIZE;
}

/// Goes on from value `index`, which stands for the path's first `taken` steps.
static bool finish(const struct signature *signature, const struct path *path, size_t taken,
		   enum value_side side, size_t index, struct found_value *out)
{
	*out = (struct found_value){ side, (uint32_t)index,
				     .type = signature_value(signature, side, index)->type };
	while (taken < path->steps.count && take_step(signature, &path->steps.items[taken], out))
		taken++;
	return taken == path->steps.count;
}

static bool find_on_side(const struct signature *signature, const struct path *path,
			 enum value_side side, struct found_value *out)
{
	// What was captured for a condition comes last, and has the longest texts.
	size_t count = signature_value_count(signature, side);
	const char *const texts[] = { path->text, path->label };
	for (size_t i = 0; i < COUNT(texts); i++) {
		for (size_t index = count; index--;) {
			const struct parameter *value = signature_value(signature, side, index);
			if (value->is_path && path_texts_agree(value->name, texts[i]))
				return finish(signature, path, path->steps.count, side, index, out);
		}
	}
	for (size_t taken = path->steps.count; taken-- && !strchr("*(", *path->label);) {
		SCOPED(heap) char *start = text_copy_n(path->label, path->steps.items[taken].known);
		for (size_t index = count; index--;) {
			const struct parameter *value = signature_value(signature, side, index);
			if (value->is_path && path_texts_agree(value->name, start) &&
			    finish(signature, path, taken, side, index, out))
				return true;
		}
	}
	int root = side == VALUES_RESULT ? (path->root == ROOT_RESULT && signature->has_result) - 1
		   : path->root <= ROOT_PARAMETER ? find_named(signature, path->name)
		   : path->number		  ? lookup_argument(signature, path)
						  : -1;
	return root >= 0 && finish(signature, path, 0, side, (size_t)root, out);
}

bool lookup_path(const struct signature *signature, const struct path *path, bool may_be_later,
		 struct found_value *out)
{
	bool is_late = path_uses_result(path);
	return (!is_late && find_on_side(signature, path, VALUES_ARGUMENTS, out)) ||
	       ((is_late || may_be_later) && find_on_side(signature, path, VALUES_RESULT, out));
}
