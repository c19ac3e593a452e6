/// Finds the parameter, result or variable that a path starts at.
#include "base/map.h"
#include "base/spelling.h"
#include "trace/lookup.h"
#include "values/spot.h"

#include <string.h>

void names_suggest(const char *wanted, const struct buffer *names, const char *what,
		   struct buffer *message)
{
	enum { MOST_LISTED = 40 };
	const char *start = (const char *)names->bytes, *nearest = NULL;
	size_t limit = spelling_tolerance(strlen(wanted)), count = 0;
	for (size_t at = 0; at < names->size; at += strlen(start + at) + 1, count++) {
		size_t distance = spelling_distance(wanted, start + at, limit);
		if (distance < limit + !nearest) {
			nearest = start + at;
			limit = distance;
		}
		if (!count)
			buffer_printf(message, "; its %s are ", what);
		if (count < MOST_LISTED)
			buffer_printf(message, "%s%s", count ? ", " : "", start + at);
	}
	if (count > MOST_LISTED)
		buffer_printf(message, " and %zu more", count - MOST_LISTED);
	if (count > MOST_LISTED && nearest)
		buffer_printf(message, "; did you mean %s?", nearest);
}

static struct spot parameter_spot(const struct reading_scope *scope, size_t index)
{
	return (struct spot){ .place = scope->placement->parameters[index],
			      .type = scope->types->parameters[index],
			      .plain = scope->signature->parameters.items[index].type };
}

/// By the calling convention alone.
static struct spot untyped_spot(const struct reading_scope *scope, const struct path *path)
{
	bool is_float = path->root == ROOT_FLOAT_ARGUMENT ||
			(path->format.letter == 'f' && !path->steps.count);
	struct value_format format = { is_float ? 'f' : 0, is_float ? path->format.bits : 0 };
	struct type type = spec_format_type(scope->target.convention, format, 0);
	return (struct spot){ .place = spec_place_by_index(&scope->target, &type, path->number),
			      .plain = signature_add_type(scope->signature, type) };
}

/// Several results of Go's are one tuple, whose members have numbers and may have names.
static struct error *find_result(const struct reading_scope *scope, const struct path *path,
				 struct spot *out, size_t *steps)
{
	const struct signature *signature = scope->signature;
	const struct source_types *types = scope->types;
	if (!signature->has_result)
		return error_new("it returns nothing");
	*out = (struct spot){ .place = scope->placement->result,
			      .type = types->result_count == 1 ? types->results[0]
							       : (struct source_type){ 0 },
			      .plain = signature->result.type };
	if (types->result_count < 2 || !path->steps.count)
		return NULL;
	const char *name = path->steps.items[0].name;
	const struct type *tuple = signature_type(signature, signature->result.type);
	for (uint32_t i = 0; name && i < tuple->count; i++) {
		SCOPED(heap) char *number = text_format("%u", i);
		if (strcmp(name, number) != 0 && strcmp(name, types->result_names[i]) != 0)
			continue;
		const struct member *member = &signature->members.items[tuple->first + i];
		out->type = types->results[i];
		out->plain = member->type;
		out->offset = member->bit_offset / 8;
		*steps = 1;
		return NULL;
	}
	return error_new("it has several results, retval.0 to retval.%zu", types->result_count - 1);
}

/// A program may have its own copy of a library's variable, which is then the one in use.
static uint64_t exported_address(const struct reading_scope *scope, const char *symbol,
				 uint64_t *size)
{
	for (const struct loaded_file *file = scope->files; file < scope->files + scope->file_count;
	     file++) {
		struct range found = image_find_data_symbol(file->image, symbol, true);
		*size = found.end - found.start;
		if (found.start)
			return found.start + file->bias;
	}
	return 0;
}

/// Sets `*out` only if `file` has the variable.
static struct error *find_variable_in(const struct reading_scope *scope,
				      const struct loaded_file *file, const char *name,
				      struct spot *out)
{
	struct source_variable variable = { .symbol = name };
	bool is_described = image_find_variable(
		file->image, file->image == scope->file.image ? scope->address : 0, name,
		&variable);
	if (variable.is_ambiguous)
		return error_new("there are several variables called %s", name);
	if (variable.is_thread_local)
		return error_new("%s is thread-local, which cannot be read", name);
	const char *symbol = is_described ? variable.symbol : name;
	struct range own = symbol && !variable.address
				   ? image_find_data_symbol(file->image, symbol, false)
				   : (struct range){ variable.address, variable.address };
	uint64_t address = own.start ? own.start + file->bias : 0, size = own.end - own.start;
	if (symbol && (!address || image_find_data_symbol(file->image, symbol, true).start))
		address = exported_address(scope, symbol, &size);
	if (!address)
		return is_described
			       ? error_new("%s has no address, as if it was optimised away", name)
			       : NULL;
	*out = (struct spot){ .place = placement_of(PIECE_CONSTANT, address, sizeof(address)),
			      .type = variable.type };
	out->place.is_indirect = true;
	if (!variable.type.image && size && size <= sizeof(uint64_t))
		out->plain = signature_scalar(scope->signature, TYPE_WORD, (uint32_t)size);
	return NULL;
}

/// Go writes a package's variable as if it were a member.
static struct error *find_variable(const struct reading_scope *scope, const struct path *path,
				   struct spot *out, size_t *steps)
{
	const char *member = path->steps.count ? path->steps.items[0].name : NULL;
	SCOPED(heap) char *joined = member ? text_format("%s.%s", path->name, member) : NULL;
	*out = (struct spot){ 0 };
	if (scope->file.image)
		TRY(find_variable_in(scope, &scope->file, path->name, out));
	if (!out->place.is_known && scope->file_count && scope->files->image != scope->file.image)
		TRY(find_variable_in(scope, scope->files, path->name, out));
	if (!out->place.is_known && joined && scope->target.dialect == DIALECT_GO) {
		TRY(find_variable_in(scope, &scope->file, joined, out));
		*steps = 1;
	}
	return NULL;
}

static struct error *explain_absence(const struct reading_scope *scope, const struct path *path)
{
	SCOPED(buffer) struct buffer names = { 0 }, message = { 0 };
	VEC_EACH(parameter, &scope->signature->parameters) {
		if (parameter->name[0])
			buffer_append(&names, parameter->name, strlen(parameter->name) + 1);
	}
	if (path->root != ROOT_GLOBAL)
		names_suggest(path->name, &names, "parameters", &message);
	if (!scope->is_described || (scope->signature->parameters.count && !names.size))
		buffer_append_text(
			&message,
			"; no debug information describes it, so build with -g or use arg1");
	return error_new("%s is no %s%s", path->name,
			 path->root == ROOT_GLOBAL	? "global variable"
			 : path->root == ROOT_PARAMETER ? "parameter"
							: "parameter or global variable",
			 buffer_text(&message));
}

static struct error *find(const struct reading_scope *scope, const struct path *path,
			  struct spot *out, size_t *steps)
{
	const struct signature *signature = scope->signature;
	if (path->root == ROOT_RESULT && scope->is_described)
		return find_result(scope, path, out, steps);
	if (path->root >= ROOT_ARGUMENT) {
		int index = path->number ? lookup_argument(signature, path) : -1;
		if (index < 0 && scope->is_described && !signature->variadic)
			return error_new("it has no %s", path->name);
		*out = index < 0 ? untyped_spot(scope, path) : parameter_spot(scope, (size_t)index);
		return NULL;
	}
	for (size_t i = 0; i < signature->parameters.count && path->root != ROOT_GLOBAL; i++) {
		*out = parameter_spot(scope, i);
		if (!strcmp(signature->parameters.items[i].name, path->name))
			return NULL;
	}
	if (path->root != ROOT_PARAMETER)
		TRY(find_variable(scope, path, out, steps));
	return path->root != ROOT_PARAMETER && out->place.is_known ? NULL
								   : explain_absence(scope, path);
}

struct error *root_find(const struct reading_scope *scope, const struct path *path,
			struct spot *out, size_t *steps)
{
	*steps = 0;
	TRY(find(scope, path, out, steps));
	// A function and one that it leaves by a jump to have the same stack pointer.
	SCOPED(heap)
	char *identity = text_format("%d %s %s %llx", path->root, path->name,
				     *steps ? path->steps.items[0].name : "",
				     (unsigned long long)scope->address);
	out->key = (uint16_t)hash_bytes(identity, strlen(identity));
	return NULL;
}
