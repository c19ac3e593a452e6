#include "trace/path.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t"
#define FORMAT_LETTERS "diuxospcfS"

enum { MOST_ARGUMENTS = 100 };

struct parser {
	struct reading_place *place;
	unsigned steps;
};

bool place_accept(struct reading_place *place, const char *word)
{
	place->at += strspn(place->at, BLANKS);
	bool is_next = !strncmp(place->at, word, strlen(word));
	place->at += is_next ? strlen(word) : 0;
	return is_next;
}

/// The message is one line, so it points by column and by quoting what is left.
struct error *place_fail(const struct reading_place *place, const char *expected)
{
	return *place->at ? error_new("expected %s at column %td, \"%.40s\"", expected,
				      place->at - place->text + 1, place->at)
			  : error_new("expected %s at the end", expected);
}

/// Names may be in UTF-8.
static size_t name_length(const char *text)
{
	size_t length = 0;
	while (isalnum((unsigned char)text[length]) || text[length] == '_' ||
	       (unsigned char)text[length] >= 0x80)
		length++;
	return length;
}

/// `text` with no blanks.
static char *squeeze(const char *text, const char *end)
{
	char *copy = text_copy_n(text, (size_t)(end - text)), *to = copy;
	for (const char *from = copy; *from; from++) {
		if (!strchr(BLANKS, *from))
			*to++ = *from;
	}
	*to = 0;
	return copy;
}

static struct error *count_step(struct parser *parser)
{
	return ++parser->steps > PATH_MOST_STEPS
		       ? error_new("a path can have at most %d steps", PATH_MOST_STEPS)
		       : NULL;
}

static struct error *parse_number(struct reading_place *place, int64_t *out)
{
	bool is_negative = place_accept(place, "-");
	char *end;
	place_accept(place, "");
	errno = 0;
	uint64_t size = strtoull(place->at, &end, 0);
	if (!isdigit((unsigned char)*place->at) || errno || size > INT32_MAX)
		return place_fail(place, "a number below 2^31");
	place->at = end;
	*out = is_negative ? -(int64_t)size : (int64_t)size;
	return NULL;
}

/// Takes the root for a reserved word if it is one. uftrace reads its own in any case.
static struct error *find_reserved(const struct reading_place *start, struct path *path)
{
	static const char *const words[] = {
		[ROOT_ARGUMENT] = "arg",  [ROOT_FLOAT_ARGUMENT] = "fparg",
		[ROOT_RESULT] = "retval", [ROOT_TIME] = "time",
		[ROOT_LINE] = "line",	  [ROOT_THREAD] = "thread",
		[ROOT_CALLER] = "caller"
	};
	for (enum path_root root = ROOT_ARGUMENT; root < COUNT(words); root++) {
		size_t length = strlen(words[root]);
		if ((root <= ROOT_RESULT ? strncasecmp : strncmp)(path->name, words[root], length))
			continue;
		const char *rest = path->name + length;
		if (root >= ROOT_RESULT ? *rest : !*rest || rest[strspn(rest, "0123456789")])
			continue;
		unsigned long number = strtoul(rest, NULL, 10);
		if (root < ROOT_RESULT && (!number || number > MOST_ARGUMENTS))
			return place_fail(
				&(struct reading_place){ start->text, start->at + length },
				"a number from 1 to 100");
		path->root = root;
		path->number = (unsigned)number;
		for (char *letter = path->name; *letter; letter++)
			*letter = (char)tolower((unsigned char)*letter);
	}
	return NULL;
}

static struct error *parse_root(struct reading_place *place, struct path *path)
{
	path->root = place_accept(place, "$")	 ? ROOT_PARAMETER
		     : place_accept(place, "::") ? ROOT_GLOBAL
						 : ROOT_NAME;
	const struct reading_place start = *place;
	if (!name_length(place->at) || isdigit((unsigned char)*place->at))
		return place_fail(place, "a name, argN or retval");
	for (place->at += name_length(place->at);
	     !strncmp(place->at, "::", 2) && name_length(place->at + 2);)
		place->at += 2 + name_length(place->at + 2);
	path->name = text_copy_n(start.at, (size_t)(place->at - start.at));
	return path->root == ROOT_NAME ? find_reserved(&start, path) : NULL;
}

static struct error *parse_sum(struct parser *parser, const char *start, struct path *path);

static void set_texts(struct path *path, const char *start, const char *format, const char *end)
{
	path->label = squeeze(start, format);
	path->text = squeeze(start, end);
}

static struct error *parse_subscript(struct parser *parser, struct path_step *step)
{
	struct reading_place *place = parser->place;
	step->kind = place_accept(place, ":") ? PATH_SLICE : PATH_INDEX;
	const char *start = place->at;
	if (isdigit((unsigned char)*start) || (*start == '-' && step->kind == PATH_INDEX)) {
		TRY(parse_number(place, &step->number));
	} else {
		step->inner = NEW(struct path);
		TRY(parse_sum(parser, start, step->inner));
		set_texts(step->inner, start, place->at, place->at);
		if (step->inner->root >= ROOT_TIME)
			return error_new(
				"%s is no value of the program's; a parameter of that name is $%s",
				step->inner->name, step->inner->name);
	}
	return place_accept(place, "]") ? NULL : place_fail(place, "]");
}

/// `start` is where the whole path does.
static struct error *add_step(struct parser *parser, const char *start, const char *before,
			      struct path *path, enum path_step_kind kind)
{
	SCOPED(heap) char *known = squeeze(start, before);
	VEC_PUSH(&path->steps, (struct path_step){ kind, .known = strlen(known) });
	return count_step(parser);
}

static struct error *parse_postfix(struct parser *parser, const char *start, struct path *path)
{
	struct reading_place *place = parser->place;
	if (place_accept(place, "(")) {
		TRY(count_step(parser));
		TRY(parse_sum(parser, start, path));
		if (!place_accept(place, ")"))
			return place_fail(place, ")");
	} else {
		TRY(parse_root(place, path));
	}
	for (const char *before = place->at;; before = place->at) {
		bool is_member = place_accept(place, "->") || place_accept(place, ".");
		if (!is_member && !place_accept(place, "["))
			return NULL;
		TRY(add_step(parser, start, before, path, PATH_MEMBER));
		struct path_step *step = &VEC_LAST(&path->steps);
		place_accept(place, "");
		if (!is_member) {
			TRY(parse_subscript(parser, step));
		} else if (name_length(place->at)) {
			step->name = text_copy_n(place->at, name_length(place->at));
			place->at += strlen(step->name);
		} else {
			return place_fail(place, "a member's name");
		}
	}
}

static struct error *parse_unary(struct parser *parser, const char *start, struct path *path)
{
	if (!place_accept(parser->place, "*"))
		return parse_postfix(parser, start, path);
	TRY(count_step(parser));
	TRY(parse_unary(parser, start, path));
	parser->steps--;
	return add_step(parser, start, parser->place->at, path, PATH_FOLLOW);
}

static struct error *parse_sum(struct parser *parser, const char *start, struct path *path)
{
	struct reading_place *place = parser->place;
	TRY(parse_unary(parser, start, path));
	for (const char *before = place->at; place_accept(place, "+") || *place->at == '-';
	     before = place->at) {
		TRY(add_step(parser, start, before, path, PATH_OFFSET));
		TRY(parse_number(place, &VEC_LAST(&path->steps).number));
	}
	return NULL;
}

static struct error *parse_format(struct reading_place *place, struct path *path)
{
	struct value_format *format = &path->format;
	if (path->root == ROOT_FLOAT_ARGUMENT) {
		format->letter = 'f';
		if (!place_accept(place, "f") && !isdigit((unsigned char)*place->at))
			return place_fail(place, "a size of 32, 64 or 80");
	} else if (*place->at && strchr(FORMAT_LETTERS, *place->at)) {
		format->letter = *place->at++;
	} else if (starts_with(place->at, "e:") || *place->at == 't') {
		return error_new(
			"enums and structs have no format; with -g they are shown by -a, by a parameter's name or by a plain retval");
	} else {
		return place_fail(place, "a format (d, i, u, x, o, s, c, f, S or p)");
	}
	if (!isdigit((unsigned char)*place->at))
		return NULL;
	char *end;
	unsigned long bits = strtoul(place->at, &end, 10);
	bool is_float = format->letter == 'f';
	if (bits != 32 && bits != 64 && (is_float ? bits != 80 : bits != 8 && bits != 16))
		return place_fail(place, is_float ? "a size of 32, 64 or 80"
						  : "a size of 8, 16, 32 or 64");
	format->bits = (uint8_t)bits;
	place->at = end;
	return NULL;
}

struct error *path_parse(struct reading_place *place, struct path *out)
{
	const char *start = place->at;
	TRY(parse_sum(&(struct parser){ place, 0 }, start, out));
	const char *format = place->at;
	if (place_accept(place, "/"))
		TRY(parse_format(place, out));
	if (place->at - start > EXPRESSION_MOST_BYTES)
		return error_new("an expression can have at most %d bytes", EXPRESSION_MOST_BYTES);
	set_texts(out, start, format, place->at);
	if (out->root >= ROOT_TIME && (out->steps.count || out->format.letter))
		return error_new("%s stands alone; a parameter of that name is $%s", out->name,
				 out->name);
	return NULL;
}

void path_deinit(struct path *path)
{
	VEC_EACH(step, &path->steps) {
		free(step->name);
		if (step->inner)
			path_deinit(step->inner);
		free(step->inner);
	}
	VEC_FREE(&path->steps);
	free(path->text);
	free(path->label);
	free(path->name);
	*path = (struct path){ 0 };
}

static char next_sign(const char **text)
{
	*text += **text == '$';
	if (strncmp(*text, "->", 2) != 0)
		return *(*text)++;
	*text += 2;
	return '.';
}

bool path_texts_agree(const char *a, const char *b)
{
	char sign;
	do {
		sign = next_sign(&a);
		if (sign != next_sign(&b))
			return false;
	} while (sign);
	return true;
}

bool path_uses_result(const struct path *path)
{
	bool uses = path->root == ROOT_RESULT;
	VEC_EACH(step, &path->steps)
		uses |= step->inner && path_uses_result(step->inner);
	return uses;
}

const char *expression_find(const char *text, const char *signs)
{
	char quote = 0;
	for (size_t depth = 0; *text && (quote || depth || !strchr(signs, *text)); text++) {
		if (quote && *text == '\\' && text[1])
			text++;
		else if (quote ? *text == quote : *text == '"' || *text == '\'')
			quote = quote ? 0 : *text;
		else if (!quote && strchr("([", *text))
			depth++;
		else if (!quote && depth && strchr(")]", *text))
			depth--;
	}
	return text;
}

const char *expression_last_at(const char *text)
{
	// Brackets in a function's pattern need not pair up.
	const char *last = strchr(text, '@');
	for (const char *next; last && *(next = expression_find(last + 1, "@"));)
		last = next;
	return last;
}
