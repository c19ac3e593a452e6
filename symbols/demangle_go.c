/// Go's names are not mangled, but hold whole import paths and the shapes of type arguments.
#include "symbols/demangle_private.h"

#include <ctype.h>
#include <string.h>

static bool is_path_letter(char letter)
{
	return isalnum((unsigned char)letter) || (letter && strchr("/.-_~%+", letter));
}

/// The `v2` of `math/rand/v2.Int`, which names no package.
static bool is_major_version(const char *element)
{
	size_t digits = element[0] == 'v' ? strspn(element + 1, "0123456789") : 0;
	return digits && element[1 + digits] == '.';
}

/// Where the package's own name starts, or NULL if `name` does not start with an import path.
static const char *package_of(const char *name)
{
	const char *last = name, *before = name, *at = name;
	for (; is_path_letter(*at); at++) {
		if (*at == '/') {
			before = last;
			last = at + 1;
		}
	}
	if (!isalnum((unsigned char)name[0]) || *at == ':' ||
	    !memchr(last, '.', (size_t)(at - last)))
		return NULL;
	return is_major_version(last) ? before : last;
}

bool demangle_go(const char *name, enum demangle_style style, struct buffer *out)
{
	const char *at = style == DEMANGLE_SIMPLE && strpbrk(name, "/[%") ? package_of(name) : NULL;
	if (!at || !strncmp(name, "type..", 6))
		return false;
	for (unsigned depth = 0; *at; at++) {
		if (*at == '[') {
			depth++;
		} else if (*at == ']' && depth) {
			depth--;
		} else if (!depth && !strncmp(at, "%2e", 3)) {
			buffer_append_text(out, ".");
			at += 2;
		} else if (!depth) {
			buffer_append(out, at, 1);
		}
	}
	return true;
}
