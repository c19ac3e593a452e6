#include "output/call_values.h"

#include "output/values/text.h"

struct symbol_scope {
	const struct reader *reader;
	int pid;
};

void call_values_deinit(struct call_values *values)
{
	VEC_EACH(signature, &values->signatures)
		if (*signature)
			signature_free(*signature);
	VEC_FREE(&values->signatures);
	buffer_deinit(&values->text);
}

const struct signature *call_values_signature(struct call_values *values, uint32_t id)
{
	const struct trace_function *function = &values->reader->functions.items[id];
	if (!function->signature)
		return NULL;
	id = function->base ? function->base : id;
	while (values->signatures.count <= id)
		VEC_PUSH(&values->signatures, NULL);
	struct signature **signature = &values->signatures.items[id];
	if (!*signature)
		error_free(
			signature_decode(function->signature, function->signature_size, signature));
	return *signature;
}

static const char *find_symbol(void *context, uint64_t address, uint64_t *offset)
{
	const struct symbol_scope *scope = context;
	return reader_symbol_at(scope->reader, scope->pid, address, offset);
}

static const char *format(struct call_values *values, uint32_t function, int pid,
			  struct values bytes, enum value_side side, const struct found_value *part)
{
	if (!bytes.size)
		return NULL;
	const struct signature *signature = call_values_signature(values, function);
	if (!signature)
		return "?";
	struct symbol_scope scope = { values->reader, pid };
	struct value_style style = { .names = values->names,
				     .find_symbol = find_symbol,
				     .context = &scope,
				     .hides_addresses = values->hides_addresses };
	values->text.size = 0;
	if (part)
		values_format_part(signature, part, bytes, &style, &values->text);
	else if (side == VALUES_ARGUMENTS)
		values_format_arguments(signature, bytes, &style, &values->text);
	else
		values_format_result(signature, bytes, &style, &values->text);
	return values->text.size ? buffer_text(&values->text) : NULL;
}

const char *call_values_arguments(struct call_values *values, uint32_t function, int pid,
				  struct values bytes)
{
	return format(values, function, pid, bytes, VALUES_ARGUMENTS, NULL);
}

const char *call_values_result(struct call_values *values, uint32_t function, int pid,
			       struct values bytes)
{
	return format(values, function, pid, bytes, VALUES_RESULT, NULL);
}

const char *call_values_part(struct call_values *values, uint32_t function, int pid,
			     struct values bytes, const struct found_value *part)
{
	return format(values, function, pid, bytes, part->side, part);
}
