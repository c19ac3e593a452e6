#include "values/spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_INDEX = 100, X87_BITS = 80 };

struct parser {
	const char *text, *at;
	bool is_result;
	const struct convention *convention;
	const struct spec_target *target;
};

/// The message is one line, so it points by column and by quoting what is left.
static struct error *fail(const struct parser *parser, const char *expected)
{
	const char *option = parser->is_result ? "-R" : "-A";
	if (!*parser->at)
		return error_new("%s %s: expected %s at the end", option, parser->text, expected);
	return error_new("%s %s: expected %s at column %td, \"%s\"", option, parser->text, expected,
			 parser->at - parser->text + 1, parser->at);
}

static bool accept(struct parser *parser, const char *word)
{
	size_t length = strlen(word);
	if (strncasecmp(parser->at, word, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static struct error *parse_index(struct parser *parser, unsigned *out)
{
	char *end;
	unsigned long index = strtoul(parser->at, &end, 10);
	if (!isdigit((unsigned char)*parser->at) || !index || index > MAX_INDEX)
		return fail(parser, "a number from 1 to 100");
	parser->at = end;
	*out = (unsigned)index;
	return NULL;
}

static struct type scalar(enum type_kind kind, uint32_t size)
{
	return (struct type){ .kind = (uint8_t)kind, .size = size, .alignment = size };
}

static bool is_floating(const struct type *type)
{
	return type->kind == TYPE_FLOAT || type->kind == TYPE_X87;
}

static struct error *parse_size(struct parser *parser, struct type *type)
{
	if (!isdigit((unsigned char)*parser->at))
		return NULL;
	char *end;
	unsigned long bits = strtoul(parser->at, &end, 10);
	if (is_floating(type) && bits == X87_BITS && parser->convention->first_x87)
		*type = convention_long_double(parser->convention);
	else if (is_floating(type) && bits != 32 && bits != 64)
		return fail(parser, "a size of 32, 64 or 80");
	else if (bits != 8 && bits != 16 && bits != 32 && bits != 64)
		return fail(parser, "a size of 8, 16, 32 or 64");
	else if (type->kind == TYPE_DECIMAL_WORD)
		*type = scalar(TYPE_SIGNED, (uint32_t)bits / 8);
	else if (type->kind != TYPE_POINTER && type->kind != TYPE_STRING && type->kind != TYPE_TEXT)
		*type = scalar(type->kind, (uint32_t)bits / 8);
	parser->at = end;
	return NULL;
}

static struct error *parse_format(struct parser *parser, struct type *type)
{
	static const char letters[] = "diuxospcfS";
	static const enum type_kind kinds[] = { TYPE_DECIMAL_WORD, TYPE_SIGNED, TYPE_UNSIGNED,
						TYPE_HEX,	   TYPE_OCTAL,	TYPE_STRING,
						TYPE_POINTER,	   TYPE_CHAR,	TYPE_FLOAT,
						TYPE_TEXT };
	if (is_floating(type)) {
		accept(parser, "f");
		return isdigit((unsigned char)*parser->at) ? parse_size(parser, type)
		       : parser->at[-1] == '/'		   ? fail(parser, "a size of 32, 64 or 80")
							   : NULL;
	}
	const char *letter = *parser->at ? strchr(letters, *parser->at) : NULL;
	if (!letter)
		return fail(parser, "a format (d, i, u, x, o, s, c, f, S or p)");
	parser->at++;

	enum type_kind kind = kinds[letter - letters];
	uint32_t word = parser->convention->word_size;
	*type = scalar(kind, kind == TYPE_CHAR ? 1 : kind == TYPE_FLOAT ? 8 : word);
	if (kind == TYPE_TEXT) { // libstdc++'s std::string, or Go's.
		type->size = 2 * word;
		type->length_offset = word;
		type->by_reference = true;
	}
	return parse_size(parser, type);
}

/// `%REGISTER`, or `%stack+N` for the Nth word of the stack arguments.
static struct error *parse_place(struct parser *parser, struct spec_item *item)
{
	const struct convention *convention = parser->convention;
	if (accept(parser, "stack")) {
		unsigned index = 0;
		accept(parser, "+");
		TRY(parse_index(parser, &index));
		item->placement =
			placement_of(PIECE_STACK, (uint64_t)(index - 1) * convention->word_size,
				     item->type.size);
		return NULL;
	}
	size_t length = strcspn(parser->at, ",");
	struct piece piece;
	if (!convention_find_register(convention, parser->at, length, &piece))
		return fail(parser, "a register or stack+N");
	parser->at += length;
	item->placement = placement_of(PIECE_REGISTER, piece.where, item->type.size);
	item->placement.pieces[0].skipped = piece.skipped;
	item->placement.has_gaps = true;
	return NULL;
}

/// Where the `index`th argument of its class is, if all before it are of that class. A result has
/// index 0.
static struct placement place_by_index(const struct spec_target *target, const struct type *type,
				       unsigned index)
{
	const struct convention *convention = target->convention;
	SCOPED(signature) struct signature *signature = signature_new(convention->word_size);
	uint32_t own = signature_add_type(signature, *type);
	uint32_t earlier = is_floating(type)
				   ? own
				   : signature_scalar(signature, TYPE_WORD, convention->word_size);
	unsigned count = MIN(index, SIGNATURE_MAX_PARAMETERS);
	for (unsigned i = 1; i <= count; i++)
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ .type = i == count ? own : earlier });
	signature->has_result = !index;
	signature->result.type = own;

	struct call_placement call;
	struct prototype prototype = { signature, target->dialect,
				       .go_release = target->go_release };
	convention_place(convention, &prototype, &call);
	// Results on Go's stack lie after the arguments, whose size is not known.
	call.result.is_known &= call.result.pieces[0].kind == PIECE_REGISTER;
	if (!index)
		return call.result;
	// So far along, every argument is on the stack.
	struct placement placement = call.parameters[count - 1];
	placement.pieces[0].where +=
		(uint64_t)(index - count) *
		align_up(signature_type(signature, earlier)->size, convention->word_size);
	return placement;
}

static struct error *parse_item(struct parser *parser, struct spec_item *item)
{
	unsigned index = 0;
	item->type = scalar(TYPE_WORD, parser->convention->word_size);
	if (parser->is_result) {
		if (!accept(parser, "retval"))
			return fail(parser, "retval");
		snprintf(item->name, sizeof(item->name), "retval");
	} else {
		bool is_float = accept(parser, "fparg");
		if (!is_float && !accept(parser, "arg"))
			return fail(parser, "argN or fpargN");
		TRY(parse_index(parser, &index));
		snprintf(item->name, sizeof(item->name), "%sarg%u", is_float ? "fp" : "", index);
		if (is_float)
			item->type = scalar(TYPE_FLOAT, 8);
	}
	if (accept(parser, "/"))
		TRY(parse_format(parser, &item->type));

	item->index = index;
	item->placement = place_by_index(parser->target, &item->type, index);
	if (!parser->is_result && accept(parser, "%")) {
		TRY(parse_place(parser, item));
		item->placement.is_indirect = item->type.by_reference;
	}
	return NULL;
}

struct error *value_spec_parse(const char *text, bool is_result, const struct spec_target *target,
			       struct value_spec *out)
{
	// The last `@`, so that the pattern can have one for its module.
	const char *at = strrchr(text, '@');
	struct parser parser = { text, text, is_result, target->convention, target };
	out->is_result = is_result;
	out->pattern = at ? text_copy_n(text, (size_t)(at - text)) : text_copy(text);
	if (!out->pattern[0])
		return fail(&parser, "a function");
	if (!at)
		return NULL;

	parser.at = at + 1;
	do {
		if (out->items.count == SIGNATURE_MAX_PARAMETERS)
			return fail(&parser, "no more than 32 values");
		struct spec_item item = { 0 };
		TRY(parse_item(&parser, &item));
		VEC_PUSH(&out->items, item);
	} while (!is_result && accept(&parser, ","));
	return *parser.at ? fail(&parser, is_result ? "nothing more" : "a comma") : NULL;
}

void value_spec_deinit(struct value_spec *spec)
{
	free(spec->pattern);
	VEC_FREE(&spec->items);
}
