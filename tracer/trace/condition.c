#include "trace/condition.h"

#include "trace/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

/// Longer signs come before those that they start with.
enum comparison { EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, GREATER, SHARES_BITS };
static const char *const signs[] = { "==", "!=", "<=", ">=", "<", ">", "&" };

static bool read_operand(const char *text, struct condition *out)
{
	bool minus = *text == '-';
	if (!isdigit((unsigned char)text[minus]))
		return false;
	char *end;
	errno = 0;
	uint64_t size = strtoull(text + minus, &end, 0);
	out->is_negative = minus && size;
	out->operand = minus ? -size : size;
	return !errno && !*end && (!minus || size <= UINT64_C(1) << 63);
}

struct error *condition_parse(const char *text, struct condition *out)
{
	char *rest = NULL;
	unsigned long number = 0;
	if (!strncmp(text, "arg", 3) && isdigit((unsigned char)text[3]))
		number = strtoul(text + 3, &rest, 10);
	if (!number || number > SIGNATURE_MAX_PARAMETERS)
		return error_new("a condition starts with one of arg1 to arg%d, as in if:arg1==5",
				 SIGNATURE_MAX_PARAMETERS);
	out->argument = (uint32_t)number;
	rest += strspn(rest, " ");
	for (size_t i = 0; i < COUNT(signs); i++) {
		if (strncmp(rest, signs[i], strlen(signs[i])) != 0)
			continue;
		out->comparison = (uint8_t)i;
		rest += strlen(signs[i]);
		rest += strspn(rest, " ");
		return read_operand(rest, out) ? NULL
					       : error_new("'%s' is no 64-bit integer", rest);
	}
	return error_new("arg%lu must be followed by ==, !=, <, <=, >, >= or &", number);
}

/// -A names each parameter that it lists argN or fpargN, from 1. Others come in the function's own
/// order.
static const struct parameter *find_parameter(const struct signature *signature, uint32_t number)
{
	char name[16];
	snprintf(name, sizeof(name), "arg%u", number);
	bool listed = true;
	VEC_EACH(parameter, &signature->parameters) {
		const char *own = parameter->name + (strncmp(parameter->name, "fp", 2) ? 0 : 2);
		listed &= !strncmp(own, "arg", 3) && own[3] >= '1' && own[3] <= '9';
	}
	if (!listed)
		return number <= signature->parameters.count
			       ? &signature->parameters.items[number - 1]
			       : NULL;
	VEC_EACH(parameter, &signature->parameters)
		if (!strcmp(parameter->name, name))
			return parameter;
	return NULL;
}

static const struct parameter *find_integer(const struct condition *condition,
					    const struct signature *signature)
{
	const struct parameter *parameter =
		signature ? find_parameter(signature, condition->argument) : NULL;
	if (!parameter || parameter->absent_bytes)
		return NULL;
	const struct type *type = signature_type(signature, parameter->type);
	return type_is_integer(type) && type->size && type->size <= 8 ? parameter : NULL;
}

bool condition_applies(const struct condition *condition, const struct signature *signature)
{
	return find_integer(condition, signature);
}

/// The value as replay shows it, widened to 64 bits.
static uint64_t read_integer(const struct type *type, struct cursor in, bool *is_negative)
{
	bool is_word = type->kind == TYPE_WORD || type->kind == TYPE_DECIMAL_WORD;
	bool is_signed = is_word || type->kind == TYPE_SIGNED || type->is_signed;
	uint64_t value = cursor_unsigned(&in, type->size);
	size_t bits = 8 * (size_t)type->size;
	if (is_signed)
		value = (uint64_t)(is_word ? word_as_number(value, bits)
					   : sign_extend(value, bits));
	*is_negative = is_signed && (int64_t)value < 0;
	return value;
}

bool condition_holds(const struct condition *condition, const struct call_arguments *arguments)
{
	const struct signature *signature = arguments->signature;
	const struct parameter *parameter = find_integer(condition, signature);
	if (!parameter || arguments->values.size < signature->entry.fixed_size)
		return false;
	size_t index = (size_t)(parameter - signature->parameters.items);
	if (arguments->values.bytes[index / 8] >> index % 8 & 1)
		return false;

	struct cursor in = cursor_from(arguments->values.bytes, arguments->values.size,
				       signature->entry.offsets[index]);
	bool is_negative;
	uint64_t value = read_integer(signature_type(signature, parameter->type), in, &is_negative);
	int order = is_negative == condition->is_negative ? COMPARE(value, condition->operand)
							  : condition->is_negative - is_negative;
	const bool outcomes[] = {
		[EQUAL] = !order,
		[UNEQUAL] = order != 0,
		[AT_MOST] = order <= 0,
		[AT_LEAST] = order >= 0,
		[LESS] = (order < 0),
		[GREATER] = (order > 0),
		[SHARES_BITS] = (value & condition->operand) != 0,
	};
	return outcomes[condition->comparison];
}
