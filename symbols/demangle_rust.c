/// Rust names, in the legacy scheme and in v0.
#include "symbols/demangle_private.h"
#include "symbols/libiberty_api.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NESTING = 64 };

static bool print_with_libiberty(const char *name, int options, struct buffer *out)
{
	struct bounded_text bounded = { .text = out };
	if (setjmp(bounded.too_long))
		return false;
	return rust_demangle_callback(name, options, bounded_text_append, &bounded);
}

/// v0 gives the number of lifetimes in `for<'a, 'b>` in base 62. libiberty counts up to it even
/// where it prints nothing, which for a large one never ends. The same letters may be part of an
/// identifier, as in `CFGNode`. Then the name is still valid with another letter for the `G`.
static bool has_huge_binder(const char *name)
{
	SCOPED(heap) char *changed = text_copy(name);
	for (char *at = changed; (at = strchr(at + 1, 'G'));) {
		size_t digits = 0;
		while (isalnum((unsigned char)at[1 + digits]))
			digits++;
		if ((at[-1] == 'F' || at[-1] == 'D') && digits > 2 && at[1 + digits] == '_')
			*at = 'H';
	}
	SCOPED(buffer) struct buffer text = { 0 };
	return strcmp(changed, name) != 0 && !print_with_libiberty(changed, 0, &text);
}

/// The `>` that closes the `<` at `open`, or `end`.
static const char *closing_bracket(const char *open, const char *end)
{
	size_t depth = 0;
	for (const char *at = open; at < end; at++) {
		if (*at == '<')
			depth++;
		else if (*at == '>' && at[-1] != '-' && !--depth)
			return at;
	}
	return end;
}

/// The last `word` that is outside all brackets, or NULL.
static const char *find_outside_brackets(const char *at, const char *end, const char *word)
{
	const char *found = NULL;
	size_t length = strlen(word);
	for (; at < end; at++) {
		if (*at == '<')
			at = closing_bracket(at, end);
		else if ((size_t)(end - at) >= length && !memcmp(at, word, length))
			found = at;
	}
	return found;
}

static void simplify(const char *start, const char *end, struct buffer *out, unsigned depth);

/// A trait's own name says enough: `Drop`, not `core::ops::drop::Drop`.
static void simplify_trait(const char *start, const char *end, struct buffer *out, unsigned depth)
{
	const char *scope = find_outside_brackets(start, end, "::");
	simplify(scope ? scope + 2 : start, end, out, depth);
}

/// The inside of `<Type as Trait>`, `<impl Trait for Type>`, `<impl Type>` or `<Type>`.
static void simplify_impl(const char *start, const char *end, struct buffer *out, unsigned depth)
{
	const char *as = find_outside_brackets(start, end, " as ");
	bool is_impl = end - start > 5 && !memcmp(start, "impl ", 5);
	const char *for_type = is_impl ? find_outside_brackets(start + 5, end, " for ") : NULL;
	if (!as && !is_impl && isalpha((unsigned char)*start) &&
	    !memchr(start, ' ', strcspn(start, "<>"))) {
		simplify(start, end, out, depth);
		return;
	}

	buffer_append_text(out, "<");
	if (for_type) {
		buffer_append_text(out, "impl ");
		simplify_trait(start + 5, for_type, out, depth);
		simplify(for_type, end, out, depth);
	} else if (as) {
		simplify(start, as, out, depth);
		buffer_append_text(out, " as ");
		simplify_trait(as + 4, end, out, depth);
	} else {
		simplify(start, end, out, depth);
	}
	buffer_append_text(out, ">");
}

/// Copies a path or type without its generic arguments.
static void simplify(const char *start, const char *end, struct buffer *out, unsigned depth)
{
	while (start < end) {
		const char *open = memchr(start, '<', (size_t)(end - start));
		if (!open || depth == MAX_NESTING)
			break;
		const char *close = closing_bracket(open, end);
		bool after_scope = open - start >= 2 && open[-1] == ':';
		bool after_name = open > start && (isalnum((unsigned char)open[-1]) ||
						   open[-1] == '_' || open[-1] == '}');
		bool is_arguments = after_name || (after_scope && strncmp(open, "<impl ", 6) != 0);
		buffer_append(out, start,
			      (size_t)(open - start) - (is_arguments && after_scope ? 2 : 0));
		if (!is_arguments)
			simplify_impl(open + 1, close, out, depth + 1);
		start = close < end ? close + 1 : end;
	}
	buffer_append(out, start, (size_t)(end - start));
}

bool demangle_rust(const char *name, enum demangle_style style, struct buffer *out)
{
	bool is_v0 = !strncmp(name, "_R", 2);
	bool may_be_legacy = !strncmp(name, "_ZN", 3) && strstr(name, "17h");
	if (is_v0 ? has_huge_binder(name) : !may_be_legacy)
		return false;
	// A legacy name has nothing but its hash to tell one instance of a generic from another.
	if (style != DEMANGLE_SIMPLE)
		return print_with_libiberty(
			name, is_v0 || style != DEMANGLE_FULL ? 0 : DMGL_VERBOSE, out);

	SCOPED(buffer) struct buffer full = { 0 };
	if (!print_with_libiberty(name, 0, &full))
		return false;
	const char *text = buffer_text(&full);
	simplify(text, text + full.size, out, 0);
	return true;
}
