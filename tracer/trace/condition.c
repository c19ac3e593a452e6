#include "trace/condition.h"

#include "base/quantity.h"
#include "trace/automaton.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

/// By enum comparison.
static const char *const signs[] = { "==", "!=", "<=", ">=", "<", ">", "&", "~" };

/// A bit for each test from which a part of a condition is left, by its outcome.
struct exits {
	unsigned if_true, if_false;
};

struct parser {
	struct reading_place *place;
	enum match_style style;
	struct condition *condition;
	unsigned depth;
};

void path_fate_note(struct path_fate *fate, struct error *error)
{
	fate->has_served |= !error;
	if (error && !fate->problem)
		fate->problem = text_copy(error->message);
	error_free(error);
}

/// From after a backslash.
static struct error *parse_escape(struct reading_place *place, struct buffer *out)
{
	static const char letters[] = "nrt0\\\"'", bytes[] = "\n\r\t\0\\\"'";
	const char *at = place->at, *letter = *at ? strchr(letters, *at) : NULL;
	if (letter) {
		buffer_append(out, &bytes[letter - letters], 1);
		place->at++;
		return NULL;
	}
	if (*at != 'x' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
		return place_fail(place, "n, r, t, 0, xNN, a quote or a backslash");
	buffer_append(out, &(uint8_t){ (uint8_t)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16) },
		      1);
	place->at += 3;
	return NULL;
}

/// A pattern keeps its backslashes.
static struct error *parse_text(struct reading_place *place, struct condition_test *test)
{
	SCOPED(buffer) struct buffer text = { 0 };
	char quote = *place->at++;
	while (*place->at != quote) {
		if (!*place->at)
			return place_fail(place, "a closing quote");
		size_t length = *place->at == '\\' && place->at[1] ? 2 : 1;
		if (length == 2 && test->comparison != MATCHES) {
			place->at++;
			TRY(parse_escape(place, &text));
		} else {
			buffer_append(&text, place->at, length);
			place->at += length;
		}
	}
	place->at++;
	test->kind = OPERAND_TEXT;
	test->length = text.size;
	test->is_character = quote == '\'' && text.size == 1 && test->comparison != MATCHES;
	test->text = buffer_take_text(&text);
	return NULL;
}

/// False unless all of `word` is an integer, a time or a float.
static bool read_number(const char *word, struct condition_test *test)
{
	bool minus = *word == '-', has_unit;
	char *end;
	errno = 0;
	uint64_t size = strtoull(word + minus, &end, 0);
	if (!*end && errno)
		return false;
	if (!*end || (quantity_time(word + minus, 1, &size, &has_unit) && has_unit)) {
		test->is_negative = minus && size;
		test->number = minus ? -size : size;
		test->real = minus ? -(double)size : (double)size;
		return !minus || size <= UINT64_C(1) << 63;
	}
	test->kind = OPERAND_FLOAT;
	test->real = strtod(word, &end);
	return !*end;
}

static struct error *parse_operand(struct reading_place *place, struct condition_test *test)
{
	place_accept(place, "");
	if (*place->at == '"' || *place->at == '\'')
		return parse_text(place, test);
	if (test->comparison == MATCHES)
		return place_fail(place, "a pattern in quotes");
	size_t length = strcspn(place->at, " \t&|),");
	if (!length)
		return place_fail(place, "a number, a name, a time or a quoted string");
	test->text = text_copy_n(place->at, length);
	place->at += length;
	if (isalpha((unsigned char)*test->text) || *test->text == '_') {
		test->kind = OPERAND_NAME;
		return NULL;
	}
	return isdigit((unsigned char)test->text[*test->text == '-']) &&
			       read_number(test->text, test)
		       ? NULL
		       : error_new("'%s' is no 64-bit integer, float or time", test->text);
}

static struct error *check_test(struct parser *parser, struct condition_test *test)
{
	const struct path *path = &test->path;
	if (path->root > ROOT_TIME)
		return error_new("%s is only for --by; a parameter of that name is $%s", path->name,
				 path->name);
	if (path->root == ROOT_TIME &&
	    (test->kind != OPERAND_INTEGER || test->is_negative || test->comparison >= SHARES_BITS))
		return error_new("time is compared with a time, as in time>30ms");
	if (path->root == ROOT_TIME && test->number &&
	    isdigit((unsigned char)test->text[strlen(test->text) - 1]))
		return error_new("a time needs its unit, as in %sms", test->text);
	parser->condition->tests_time |= path->root == ROOT_TIME;
	parser->condition->is_late |= path->root == ROOT_TIME || path_uses_result(path);
	return test->comparison == MATCHES
		       ? automaton_compile(test->text, parser->style, &test->automaton)
		       : NULL;
}

static bool is_at_end_of_test(const struct reading_place *place)
{
	return strchr("),", *place->at) || !strncmp(place->at, "&&", 2) ||
	       !strncmp(place->at, "||", 2);
}

/// A path alone holds if it is not zero, as in C.
static struct error *parse_test(struct parser *parser, struct exits *out)
{
	struct reading_place *place = parser->place;
	struct condition *condition = parser->condition;
	if (condition->tests.count == CONDITION_MOST_TESTS)
		return error_new("a condition can have at most %d comparisons",
				 CONDITION_MOST_TESTS);
	out->if_true = out->if_false = 1u << condition->tests.count;
	VEC_PUSH(&condition->tests, (struct condition_test){ .comparison = UNEQUAL });
	struct condition_test *test = &VEC_LAST(&condition->tests);
	TRY(path_parse(place, &test->path));
	place_accept(place, "");
	if (is_at_end_of_test(place) && test->path.root < ROOT_TIME)
		return NULL;
	for (test->comparison = EQUAL; test->comparison < COUNT(signs); test->comparison++) {
		if (place_accept(place, signs[test->comparison])) {
			TRY(parse_operand(place, test));
			return check_test(parser, test);
		}
	}
	return place_fail(place, "==, !=, <, <=, >, >=, & or ~");
}

static void lead(struct condition *condition, struct exits exits, unsigned to)
{
	for (size_t i = 0; i < condition->tests.count; i++) {
		struct condition_test *test = &condition->tests.items[i];
		test->if_true = exits.if_true >> i & 1 ? to : test->if_true;
		test->if_false = exits.if_false >> i & 1 ? to : test->if_false;
	}
}

/// Whether the parenthesis at `at` holds comparisons, and not the start of a path.
static bool opens_group(const char *at)
{
	const char *end = expression_find(at + 1, ")");
	while (++at < end && (!strchr("=<>&|~", *at) || !strncmp(at - 1, "->", 2)))
		continue;
	return at < end;
}

static struct error *parse_any(struct parser *parser, struct exits *out);

static struct error *parse_group(struct parser *parser, struct exits *out)
{
	struct reading_place *place = parser->place;
	place_accept(place, "");
	if (*place->at != '(' || !opens_group(place->at))
		return parse_test(parser, out);
	if (++parser->depth > CONDITION_MOST_TESTS)
		return error_new("parentheses can be at most %d deep", CONDITION_MOST_TESTS);
	place->at++;
	TRY(parse_any(parser, out));
	parser->depth--;
	return place_accept(place, ")") ? NULL : place_fail(place, "&&, || or )");
}

static struct error *parse_all(struct parser *parser, struct exits *out)
{
	TRY(parse_group(parser, out));
	while (place_accept(parser->place, "&&")) {
		unsigned failures = out->if_false;
		lead(parser->condition, (struct exits){ out->if_true, 0 },
		     (unsigned)parser->condition->tests.count);
		TRY(parse_group(parser, out));
		out->if_false |= failures;
	}
	return NULL;
}

static struct error *parse_any(struct parser *parser, struct exits *out)
{
	TRY(parse_all(parser, out));
	while (place_accept(parser->place, "||")) {
		unsigned successes = out->if_true;
		lead(parser->condition, (struct exits){ 0, out->if_false },
		     (unsigned)parser->condition->tests.count);
		TRY(parse_all(parser, out));
		out->if_true |= successes;
	}
	return NULL;
}

struct error *condition_parse(struct reading_place *place, enum match_style style,
			      struct condition *out)
{
	struct exits exits = { 0 };
	if (expression_find(place->at, ",") - place->at > EXPRESSION_MOST_BYTES)
		return error_new("an expression can have at most %d bytes", EXPRESSION_MOST_BYTES);
	TRY(parse_any(&(struct parser){ place, style, out, 0 }, &exits));
	lead(out, (struct exits){ exits.if_true, 0 }, TEST_HOLDS);
	lead(out, (struct exits){ 0, exits.if_false }, TEST_FAILS);
	return NULL;
}

void condition_deinit(struct condition *condition)
{
	VEC_EACH(test, &condition->tests) {
		path_deinit(&test->path);
		free(test->fate.problem);
		free(test->text);
		free(test->automaton);
	}
	VEC_FREE(&condition->tests);
}
