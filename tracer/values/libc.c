#include "values/libc.h"

#include <string.h>

enum { WORD = 0 };

static const struct {
	const char *name;
	enum type_kind kind;
	uint8_t size;
} scalars[] = {
	{ "int", TYPE_SIGNED, 4 },	{ "unsigned", TYPE_UNSIGNED, 4 },
	{ "long", TYPE_SIGNED, WORD },	{ "size", TYPE_UNSIGNED, WORD },
	{ "i64", TYPE_SIGNED, 8 },	{ "u64", TYPE_UNSIGNED, 8 },
	{ "u16", TYPE_UNSIGNED, 2 },	{ "hex", TYPE_HEX, WORD },
	{ "hex32", TYPE_HEX, 4 },	{ "mode", TYPE_OCTAL, 4 },
	{ "mode?", TYPE_OCTAL, 4 },	{ "errno", TYPE_ERROR_NUMBER, 4 },
	{ "ptr", TYPE_POINTER, WORD },	{ "str", TYPE_STRING, WORD },
	{ "bytes", TYPE_STRING, WORD }, { "format", TYPE_STRING, WORD },
	{ "wide", TYPE_CHAR, 4 },	{ "float", TYPE_FLOAT, 4 },
	{ "double", TYPE_FLOAT, 8 },
};

/// A piece of a prototype's text.
struct word {
	const char *start;
	size_t length;
};

static struct word next_word(const char **at)
{
	*at += strspn(*at, " (,!");
	struct word word = { *at, strcspn(*at, " (,!)") };
	*at += word.length;
	return word;
}

static bool word_is(struct word word, const char *text)
{
	return !strncmp(word.start, text, word.length) && !text[word.length];
}

static uint32_t add_enum(struct signature *signature, const struct libc_enum *from)
{
	struct type type = { (uint8_t)from->kind, (uint8_t)from->shape,
			     .is_signed = true,	  .size = 4,
			     .alignment = 4,	  .first = (uint32_t)signature->constants.count };
	for (const struct libc_constant *constant = from->constants; constant->name; constant++) {
		uint32_t mask = constant->mask ? constant->mask : constant->value;
		signature_add_constant(signature, constant->name, constant->value,
				       mask && from->kind == TYPE_FLAGS ? mask : UINT32_MAX);
		type.count++;
	}
	return signature_add_type(signature, type);
}

/// What div() and ldiv() return.
static uint32_t add_quotient(struct signature *signature, uint32_t size)
{
	uint32_t part = signature_scalar(signature, TYPE_SIGNED, size);
	struct type type = { TYPE_STRUCT, .size = 2 * size, .alignment = size,
			     .first = (uint32_t)signature->members.count, .count = 2 };
	VEC_PUSH(&signature->members, (struct member){ text_copy("quot"), part, 0, 0 });
	VEC_PUSH(&signature->members, (struct member){ text_copy("rem"), part, 8 * size, 0 });
	return signature_add_type(signature, type);
}

/// Which of off_t and time_t have 64 bits, whatever the word size.
enum { WIDE_OFFSETS = 1, WIDE_TIMES = 2 };

static uint32_t add_type(struct signature *signature, const struct convention *convention,
			 struct word name, unsigned widths)
{
	uint32_t word = convention->word_size;
	for (size_t i = 0; i < COUNT(scalars); i++)
		if (word_is(name, scalars[i].name))
			return signature_scalar(signature, scalars[i].kind,
						scalars[i].size == WORD ? word : scalars[i].size);
	for (const struct libc_enum *from = libc_enums; from->name; from++)
		if (word_is(name, from->name))
			return add_enum(signature, from);
	if (word_is(name, "char"))
		return signature_add_type(signature, (struct type){ TYPE_CHAR, .is_signed = true,
								    .size = 4, .alignment = 4 });
	if (word_is(name, "handler"))
		return signature_add_type(signature,
					  (struct type){ TYPE_POINTER, SHAPE_HANDLER, .size = word,
							 .alignment = word });
	if (word_is(name, "offset"))
		return signature_scalar(signature, TYPE_SIGNED, widths & WIDE_OFFSETS ? 8 : word);
	if (word_is(name, "seconds"))
		return signature_scalar(signature, TYPE_SIGNED, widths & WIDE_TIMES ? 8 : word);
	if (word_is(name, "longdouble"))
		return signature_add_type(signature, convention_long_double(convention));
	if (word_is(name, "div") || word_is(name, "ldiv"))
		return add_quotient(signature, word_is(name, "div") ? 4 : word);
	return 0;
}

static struct signature *parse(const char *at, const struct convention *convention, unsigned widths)
{
	struct signature *signature = signature_new(convention->word_size);
	struct word type = next_word(&at);
	signature->has_result = !word_is(type, "void");
	signature->result.type = add_type(signature, convention, type, widths);
	uint8_t kind = signature_type(signature, signature->result.type)->kind;
	if (*at == '!' && at[1] != '!' && (kind == TYPE_POINTER || kind == TYPE_STRING))
		signature->failure = FAILS_WITH_NULL;
	else if (*at == '!')
		signature->failure = FAILS_WITH_MINUS_ONE;
	next_word(&at);

	while ((type = next_word(&at)).length) {
		if (word_is(type, "...")) {
			signature->variadic = VARIADIC_UNKNOWN;
			break;
		}
		struct word name = next_word(&at);
		uint32_t position = (uint32_t)signature->parameters.count;
		VEC_PUSH(&signature->parameters,
			 (struct parameter){
				 .name = text_copy_n(name.start, name.length),
				 .type = add_type(signature, convention, type, widths),
				 .only_with = word_is(type, "mode?") ? libc_creating_flags : 0,
				 .length_from = word_is(type, "bytes") ? position + 2 : 0,
			 });
		if (word_is(type, "format"))
			signature->variadic = VARIADIC_PRINTF;
	}
	return signature;
}

static const char *find_prototype(const char *const *lines, struct word name)
{
	for (const char *const *line = lines; *line; line++) {
		for (const char *own = strchr(*line, ' '); *own != '('; own += strcspn(own, "|(")) {
			if (!strncmp(++own, name.start, name.length) &&
			    strspn(own + name.length, "|("))
				return *line;
		}
	}
	return NULL;
}

static bool drop_prefix(struct word *word, const char *prefix)
{
	size_t length = strlen(prefix);
	if (word->length <= length || memcmp(word->start, prefix, length) != 0)
		return false;
	*word = (struct word){ word->start + length, word->length - length };
	return true;
}

static bool drop_suffix(struct word *word, const char *suffix)
{
	size_t length = strlen(suffix);
	if (word->length <= length ||
	    memcmp(word->start + word->length - length, suffix, length) != 0)
		return false;
	word->length -= length;
	return true;
}

struct signature *libc_signature(const char *name, const struct convention *convention,
				 bool is_musl)
{
	// There are variants for C standards, for callers that lock, and for 64-bit files and
	// times.
	struct word word = { name, strlen(name) };
	if (!drop_prefix(&word, "__isoc99_"))
		drop_prefix(&word, "__isoc23_");
	drop_suffix(&word, "_unlocked");
	bool is_wide = !word_is(word, "__time64") && drop_suffix(&word, "_time64");
	// sinf64() takes a _Float64, as sin() does.
	if (drop_suffix(&word, "f64") && word_is(word, "strto"))
		word = (struct word){ "strtod", strlen("strtod") };
	is_wide |= drop_suffix(&word, "64");
	unsigned widths = is_wide ? WIDE_OFFSETS | WIDE_TIMES : is_musl ? WIDE_OFFSETS : 0;
	const char *line = find_prototype(libc_prototypes, word);
	if (!line && is_wide && drop_prefix(&word, "__"))
		line = find_prototype(libc_prototypes, word);
	return line ? parse(line, convention, widths) : NULL;
}

struct signature *libc_signature_among(const char *const *lines, const char *name,
				       const struct convention *convention)
{
	const char *line = find_prototype(lines, (struct word){ name, strlen(name) });
	return line ? parse(line, convention, 0) : NULL;
}

bool is_libc_file(const char *path)
{
	// glibc before 2.34 named its files like libc-2.31.so.
	static const char *const starts[] = { "libc.",	    "libc-2.", "libm.",	   "libm-2.",
					      "libpthread", "libdl.",  "libdl-2.", "librt.",
					      "librt-2.",   "ld-musl-" };
	for (size_t i = 0; i < COUNT(starts); i++)
		if (!strncmp(path_name(path), starts[i], strlen(starts[i])))
			return true;
	return false;
}
