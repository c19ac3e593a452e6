/// Glushkov's construction: each part of a pattern gives the positions that it can start and end
/// with, and joining two parts links the one's ends to the other's starts.
#include "trace/automaton.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 32, MOST_PARTS = 1024 };

struct part {
	uint64_t first, last;
	bool may_be_empty;
};

static const struct part nothing = { .may_be_empty = true };

struct compiler {
	const char *at;
	struct automaton *automaton;
	unsigned depth, parts;
};

static void link_positions(struct automaton *automaton, uint64_t from, uint64_t to)
{
	for (uint32_t i = 0; i < automaton->count; i++)
		automaton->positions[i].next |= from >> i & 1 ? to : 0;
}

static struct part join(struct automaton *automaton, struct part a, struct part b)
{
	link_positions(automaton, a.last, b.first);
	return (struct part){ a.first | (a.may_be_empty ? b.first : 0),
			      b.last | (b.may_be_empty ? a.last : 0),
			      a.may_be_empty && b.may_be_empty };
}

static void add_bytes(struct position *position, int (*has)(int), bool is_negated)
{
	for (int byte = 0; byte <= UINT8_MAX; byte++)
		position->bytes[byte / 8] |=
			(uint8_t)(((byte < 0x80 && has(byte)) != is_negated) << byte % 8);
}

static void add_range(struct position *position, unsigned low, unsigned high)
{
	for (unsigned byte = low; byte <= high; byte++)
		position->bytes[byte / 8] |= (uint8_t)(1 << byte % 8);
}

static int is_word(int byte)
{
	return isalnum(byte) || byte == '_';
}

static struct error *parse_class(struct compiler *compiler, struct position *position)
{
	static const struct {
		const char *name;
		int (*has)(int);
	} classes[] = { { "[:alnum:]", isalnum }, { "[:alpha:]", isalpha },
			{ "[:blank:]", isblank }, { "[:cntrl:]", iscntrl },
			{ "[:digit:]", isdigit }, { "[:graph:]", isgraph },
			{ "[:lower:]", islower }, { "[:print:]", isprint },
			{ "[:punct:]", ispunct }, { "[:space:]", isspace },
			{ "[:upper:]", isupper }, { "[:xdigit:]", isxdigit } };
	for (size_t i = 0; i < COUNT(classes); i++) {
		if (!strncmp(compiler->at, classes[i].name, strlen(classes[i].name))) {
			compiler->at += strlen(classes[i].name);
			add_bytes(position, classes[i].has, false);
			return NULL;
		}
	}
	return error_new("it has an unknown class");
}

/// From after its `[`.
static struct error *parse_brackets(struct compiler *compiler, struct position *position)
{
	bool is_negated = *compiler->at == '^';
	const char *start = compiler->at += is_negated;
	while (*compiler->at != ']' || compiler->at == start) {
		const uint8_t *at = (const uint8_t *)compiler->at;
		if (!*at)
			return error_new("a [ is not closed");
		if (*at >= 0x80)
			return error_new("only ASCII can stand in brackets; use (a|b)");
		if (at[0] == '[' && at[1] == ':') {
			TRY(parse_class(compiler, position));
			continue;
		}
		bool is_range = at[1] == '-' && at[2] && at[2] != ']';
		if (is_range && at[2] < at[0])
			return error_new("a range runs backwards");
		add_range(position, at[0], at[is_range ? 2 : 0]);
		compiler->at += is_range ? 3 : 1;
	}
	compiler->at++;
	for (size_t i = 0; is_negated && i < sizeof(position->bytes); i++)
		position->bytes[i] ^= UINT8_MAX;
	return NULL;
}

static struct error *parse_escape(struct compiler *compiler, struct position *position)
{
	uint8_t letter = (uint8_t)*compiler->at;
	int small = tolower(letter);
	compiler->at += !!letter;
	if (small == 'w' || small == 'd' || small == 's')
		add_bytes(position,
			  small == 'w'	 ? is_word
			  : small == 'd' ? isdigit
					 : isspace,
			  small != letter);
	else if (letter == 'n' || letter == 'r' || letter == 't')
		letter = letter == 'n' ? '\n' : letter == 'r' ? '\r' : '\t';
	else if (!letter || isalnum(letter))
		return error_new("only a sign, d, s, w, n, r or t can follow a backslash");
	if (small != 'w' && small != 'd' && small != 's')
		add_range(position, letter, letter);
	return NULL;
}

static struct error *parse_choices(struct compiler *compiler, struct part *out);

static struct error *parse_atom(struct compiler *compiler, struct part *out)
{
	struct automaton *automaton = compiler->automaton;
	uint8_t sign = (uint8_t)*compiler->at++;
	if (compiler->parts++ == MOST_PARTS || compiler->depth == MOST_NESTING ||
	    automaton->count == AUTOMATON_MOST_POSITIONS)
		return error_new(
			"it can have at most %d characters and classes, with their repeats",
			AUTOMATON_MOST_POSITIONS);
	if (sign == '(') {
		compiler->depth++;
		TRY(parse_choices(compiler, out));
		compiler->depth--;
		if (*compiler->at != ')')
			return error_new("a ( is not closed");
		compiler->at++;
		return NULL;
	}
	uint64_t bit = UINT64_C(1) << automaton->count;
	struct position *position = &automaton->positions[automaton->count++];
	*out = (struct part){ bit, bit, false };
	switch (sign) {
	case '*':
	case '+':
	case '?':
		return error_new("a %c has nothing to repeat", sign);
	case '[':
		return parse_brackets(compiler, position);
	case '\\':
		return parse_escape(compiler, position);
	case '^':
	case '$':
		*(sign == '^' ? &automaton->starts : &automaton->ends) |= bit;
		return NULL;
	default:
		add_range(position, sign == '.' ? 0 : sign, sign == '.' ? UINT8_MAX : sign);
		return NULL;
	}
}

/// False if no repeat is next. `*most` is UINT32_MAX for no limit.
static bool parse_repeat(struct compiler *compiler, unsigned long *least, unsigned long *most)
{
	char sign = *compiler->at, *end;
	*least = sign == '+';
	*most = sign == '?' ? 1 : UINT32_MAX;
	if (sign && strchr("*+?", sign))
		return compiler->at++;
	if (sign != '{' || !isdigit((unsigned char)compiler->at[1]))
		return false;
	*most = *least = strtoul(compiler->at + 1, &end, 10);
	if (*end == ',')
		*most = isdigit((unsigned char)*++end) ? strtoul(end, &end, 10) : UINT32_MAX;
	compiler->at = *end == '}' ? end + 1 : compiler->at;
	return *end == '}';
}

/// Each copy that a count asks for needs positions of its own, so the atom is read again.
static struct error *parse_piece(struct compiler *compiler, struct part *out)
{
	const char *start = compiler->at;
	struct part copy;
	unsigned long least, most;
	TRY(parse_atom(compiler, &copy));
	*out = copy;
	if (!parse_repeat(compiler, &least, &most))
		return NULL;
	if (most < least)
		return error_new("a count runs backwards");
	const char *end = compiler->at;
	unsigned long copies = most == UINT32_MAX ? MAX(least, 1) : most;
	*out = nothing;
	for (unsigned long i = 0; i < copies; i++) {
		compiler->at = start;
		if (i)
			TRY(parse_atom(compiler, &copy));
		if (most == UINT32_MAX && i + 1 == copies)
			link_positions(compiler->automaton, copy.last, copy.first);
		copy.may_be_empty |= i >= least;
		*out = join(compiler->automaton, *out, copy);
	}
	compiler->at = end;
	return NULL;
}

static struct error *parse_choices(struct compiler *compiler, struct part *out)
{
	*out = (struct part){ 0 };
	do {
		struct part choice = nothing, piece = nothing;
		while (*compiler->at && !strchr("|)", *compiler->at)) {
			TRY(parse_piece(compiler, &piece));
			choice = join(compiler->automaton, choice, piece);
		}
		*out = (struct part){ out->first | choice.first, out->last | choice.last,
				      out->may_be_empty || choice.may_be_empty };
	} while (*compiler->at == '|' && compiler->at++);
	return NULL;
}

static char *glob_as_regex(const char *glob)
{
	struct buffer regex = { 0 };
	buffer_append_text(&regex, "^");
	for (; *glob; glob++) {
		bool is_negated = *glob == '[' && (glob[1] == '!' || glob[1] == '^');
		const char *inside = glob + 1 + is_negated;
		const char *end = *glob == '[' && *inside ? strchr(inside + 1, ']') : NULL;
		if (end) {
			buffer_printf(&regex, "[%s%.*s]", is_negated ? "^" : "",
				      (int)(end - inside), inside);
			glob = end;
		} else if (*glob == '*' || *glob == '?') {
			buffer_append_text(&regex, *glob == '*' ? ".*" : ".");
		} else {
			glob += *glob == '\\' && glob[1];
			buffer_printf(&regex, "%s%c", ispunct((unsigned char)*glob) ? "\\" : "",
				      *glob);
		}
	}
	buffer_append_text(&regex, "$");
	return buffer_take_text(&regex);
}

struct error *automaton_compile(const char *pattern, enum match_style style, struct automaton **out)
{
	SCOPED(heap)
	char *regex = style == MATCH_GLOB ? glob_as_regex(pattern) : text_copy(pattern);
	SCOPED(heap)
	struct automaton *automaton = mem_zeroed(
		1, sizeof(*automaton) + AUTOMATON_MOST_POSITIONS * sizeof(struct position));
	struct compiler compiler = { regex, automaton, 0, 0 };
	struct part whole;
	struct error *error = parse_choices(&compiler, &whole);
	if (!error && *compiler.at)
		error = error_new("a ) is not opened");
	if (error)
		return error_wrap(error, "bad pattern \"%.80s\"", pattern);
	automaton->first = whole.first;
	automaton->last = whole.last;
	automaton->matches_nothing = whole.may_be_empty;
	*out = TAKE(automaton);
	return NULL;
}
