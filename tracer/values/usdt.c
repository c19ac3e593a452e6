/// Each argument is `SIZE@OPERAND`. The size is negative for a signed type, and ends in `f` for a
/// floating-point one. Operands are as the architecture's assembler writes them:
///
///   x86      %edi   $5   -20(%rbp)   (%rax)   total+4(%rip)   total
///   ARM      r0     #5   [fp, #-8]   [r3]
///   AArch64  x0     5    [sp, 12]    [x1]
///   RISC-V   a0     5    -20(s0)
#include "values/usdt.h"

#include <ctype.h>
#include <string.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

struct parser {
	const struct convention *convention;
	struct image *image;
	const char *at;
};

static bool accept(struct parser *parser, const char *text)
{
	size_t length = strlen(text);
	if (strncmp(parser->at, text, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static bool accept_number(struct parser *parser, uint64_t *out)
{
	if (!isdigit((unsigned char)parser->at[*parser->at == '-']))
		return false;
	char *end;
	*out = strtoull(parser->at, &end, 0);
	parser->at = end;
	return true;
}

static bool accept_register(struct parser *parser, struct piece *out)
{
	const char *name = parser->at + (*parser->at == '%');
	size_t length = strspn(name, NAME_LETTERS);
	if (!convention_find_register(parser->convention, name, length, out))
		return false;
	parser->at = name + length;
	return true;
}

/// Numbers and at most one variable's name, with `+` or `-` between them.
static bool accept_sum(struct parser *parser, uint64_t *sum, bool *has_name)
{
	*sum = 0;
	*has_name = false;
	do {
		uint64_t term = 0;
		size_t length = strspn(parser->at, NAME_LETTERS);
		if (!accept_number(parser, &term) && length) {
			SCOPED(heap) char *name = text_copy_n(parser->at, length);
			term = image_lookup_variable(parser->image, name);
			if (!term || *has_name)
				return false;
			*has_name = true;
			parser->at += length;
		}
		*sum += term;
	} while (accept(parser, "+") ||
		 (parser->at[0] == '-' && isdigit((unsigned char)parser->at[1])));
	return true;
}

static bool accept_base(struct parser *parser, uint64_t offset, struct piece *out)
{
	struct piece base;
	if (!accept_register(parser, &base) || base.where >= parser->convention->general_count)
		return false;
	*out = (struct piece){ PIECE_MEMORY, .base = (uint8_t)base.where, .where = offset };
	return true;
}

static bool accept_operand(struct parser *parser, struct piece *out)
{
	bool has_name, is_x86 = parser->convention->pushed_by_call;
	if ((!is_x86 || *parser->at == '%') && accept_register(parser, out))
		return true;
	if (accept(parser, "[")) {
		if (!accept_base(parser, 0, out))
			return false;
		bool has_offset = accept(parser, ", #") || accept(parser, ", ");
		return (!has_offset || accept_number(parser, &out->where)) && accept(parser, "]");
	}

	bool is_constant = accept(parser, "$") || accept(parser, "#") || !is_x86;
	const char *start = parser->at;
	uint64_t sum;
	if (!accept_sum(parser, &sum, &has_name))
		return false;
	if (!(has_name && accept(parser, "(%rip)")) && accept(parser, "("))
		return !has_name && accept_base(parser, sum, out) && accept(parser, ")");
	*out = (struct piece){ !is_constant ? PIECE_VARIABLE
			       : has_name   ? PIECE_ADDRESS
					    : PIECE_CONSTANT,
			       .where = sum };
	return parser->at > start && (is_constant || has_name);
}

/// A word with no sign may as well be a pointer.
static uint32_t accept_type(struct parser *parser, struct signature *signature)
{
	const char *start = parser->at;
	bool is_signed = accept(parser, "-");
	uint64_t size;
	bool has_size = accept_number(parser, &size), is_float = accept(parser, "f");
	if (!has_size || !accept(parser, "@")) { // The first version of the notes has no sizes.
		parser->at = start;
		return signature_scalar(signature, TYPE_WORD, signature->word_size);
	}
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return 0;
	enum type_kind kind = is_float			     ? TYPE_FLOAT
			      : is_signed		     ? TYPE_SIGNED
			      : size == signature->word_size ? TYPE_WORD
							     : TYPE_UNSIGNED;
	return signature_scalar(signature, kind, (uint32_t)size);
}

/// Spaces part the arguments, except those within brackets.
static const char *end_of_argument(const char *at)
{
	for (bool is_inside = false; *at && (*at != ' ' || is_inside); at++)
		is_inside = *at == '[' || (is_inside && *at != ']');
	return at;
}

void usdt_describe(const struct convention *convention, struct image *image,
		   const struct usdt_probe *probe, struct signature *signature,
		   struct call_placement *out)
{
	struct parser parser = { convention, image, probe->arguments };
	*out = (struct call_placement){ 0 };
	for (size_t i = 0; i < SIGNATURE_MAX_PARAMETERS; i++) {
		parser.at += strspn(parser.at, " ");
		const char *end = end_of_argument(parser.at);
		if (end == parser.at)
			break;
		uint32_t type = accept_type(&parser, signature);
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_format("arg%zu", i + 1), .type = type });

		struct placement *placement = &out->parameters[i];
		placement->is_known =
			accept_operand(&parser, placement->pieces) && parser.at == end;
		placement->count = 1;
		placement->has_gaps = true; // An operand names only one register of a pair.
		placement->pieces[0].size = signature_type(signature, type)->size;
		parser.at = end;
	}
}
