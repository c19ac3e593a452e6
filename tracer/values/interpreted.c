#include "values/interpreted.h"

#include "values/own_types.h"
#include "values/spot.h"

void interpreted_function_free(struct interpreted_function *function)
{
	if (!function)
		return;
	for (size_t i = 0; i < INTERPRETED_MOST_PARAMETERS; i++)
		free(function->parameters[i]);
	free(function->name);
	free(function->file);
	free(function);
}

struct signature *interpreted_types(const struct interpreted_function *function,
				    struct call_placement *placement)
{
	enum { WORD = 8 };
	struct signature *signature = signature_new(WORD);
	uint32_t object = signature_scalar(signature, TYPE_OBJECT, CAPTURED_OBJECT_SIZE);
	for (size_t i = 0; i < MIN(function->parameter_count, INTERPRETED_MOST_PARAMETERS); i++) {
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_copy(function->parameters[i]), .type = object });
		placement->parameters[i] = placement_of(PIECE_SLOT, i * WORD, WORD);
		placement->parameters[i].pieces[0].base = function->cells >> i & 1;
	}
	if (function->parameter_count > INTERPRETED_MOST_PARAMETERS)
		signature->variadic = VARIADIC_UNKNOWN;
	signature->has_result = true;
	signature->result.type = object;
	placement->result = placement_of(PIECE_SLOT, 0, WORD);
	return signature;
}

struct error *interpreted_reading(const struct reading_scope *scope, const struct path *path,
				  enum value_side side, uint32_t *type, reading *out)
{
	if (path->steps.count || path->format.letter || path->format.bits)
		return error_new("a Python value is read whole: name a parameter, argN or retval");
	if (side == VALUES_RESULT && path->root != ROOT_RESULT)
		return error_new("a Python function's parameters are read at its entry, with -A");
	struct spot spot;
	TRY(root_find(scope, path, &spot, &(size_t){ 0 }));
	if (spot.place.pieces[0].kind != PIECE_SLOT)
		return error_new("%s is past the parameters that can be read", path->name);
	*type = spot.plain;
	VEC_PUSH(out, (struct reading_op){ { .size = (uint16_t)spot.place.pieces[0].size },
					   FROM_PLACE,
					   .place = spot.place });
	return NULL;
}
