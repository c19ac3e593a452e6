#include "cli/option_file.h"

#include "base/buffer.h"
#include "base/debug.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define LARGEST_FILE (16u << 20)
#define BLANKS " \t\n\r\v\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct scanner {
	const char *source, *text, *at;
};

/// The length of the line break at `at`, or 0.
static size_t break_length(const char *at)
{
	return at[0] == '\r' ? 1 + (at[1] == '\n') : at[0] == '\n';
}

static size_t blank_length(const char *at)
{
	if (*at == '\\' && break_length(at + 1))
		return 1 + break_length(at + 1);
	return !strncmp(at, NO_BREAK_SPACE, 2) ? 2 : *at && strchr(BLANKS, *at);
}

static struct error *complain(const struct scanner *scanner, const char *where, const char *fault)
{
	size_t line = 1;
	for (const char *at = scanner->text; at < where; at++)
		line += break_length(at) == 1;
	return error_new("%s, line %zu: %s", scanner->source, line, fault);
}

static struct error *take_quoted(struct scanner *scanner, struct buffer *word)
{
	const char *start = scanner->at++;
	for (; *scanner->at != *start; scanner->at++) {
		if (!*scanner->at || break_length(scanner->at))
			return complain(scanner, start, "a quote is not closed");
		if (*start == '"' && *scanner->at == '\\' && scanner->at[1] &&
		    strchr("\"\\$`", scanner->at[1]))
			scanner->at++;
		buffer_append(word, scanner->at, 1);
	}
	scanner->at++;
	return NULL;
}

/// What a word processor makes of quotes and of `--`: U+2013, U+2014 and U+2018 to U+201F.
static bool is_typographic(const char *at)
{
	return !strncmp(at, "\xe2\x80", 2) && at[2] &&
	       strchr("\x93\x94\x98\x99\x9a\x9b\x9c\x9d\x9e\x9f", at[2]);
}

static struct error *take_word(struct scanner *scanner, word_list *words)
{
	SCOPED(buffer) struct buffer word = { 0 };
	if (is_typographic(scanner->at))
		return complain(scanner, scanner->at,
				"use plain quotes and hyphens, not typographic ones");
	while (*scanner->at && !blank_length(scanner->at)) {
		if (*scanner->at == '"' || *scanner->at == '\'') {
			TRY(take_quoted(scanner, &word));
			continue;
		}
		// Any other backslash is kept, since it most likely belongs to a regex.
		if (*scanner->at == '\\' && scanner->at[1] && strchr(" \"'#\\", scanner->at[1]))
			scanner->at++;
		buffer_append(&word, scanner->at++, 1);
	}
	VEC_PUSH(words, buffer_take_text(&word));
	return NULL;
}

struct error *words_split(const char *source, const char *text, word_list *words)
{
	struct scanner scanner = { source, text, text };
	while (*scanner.at) {
		if (blank_length(scanner.at))
			scanner.at += blank_length(scanner.at);
		else if (*scanner.at == '#')
			scanner.at += strcspn(scanner.at, "\r\n");
		else
			TRY(take_word(&scanner, words));
	}
	return NULL;
}

static struct error *read_file(const char *option, const char *path, struct buffer *out)
{
	enum { STEP = 4096 };
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? -1 : 1;
	while (got > 0 && out->size <= LARGEST_FILE)
		if ((got = read(fd, buffer_reserve(out, STEP), STEP)) > 0)
			out->size += (size_t)got;
	if (got < 0)
		return error_os(errno, "cannot read %s %s", option, path);
	return got ? error_new("%s is too large for %s, which takes 16 MiB", path, option) : NULL;
}

struct error *text_file_read(const char *option, const char *path, char **out)
{
	SCOPED(buffer) struct buffer bytes = { 0 };
	TRY(read_file(option, path, &bytes));
	const char *text = buffer_text(&bytes);
	if (strlen(text) != bytes.size)
		return error_new("%s is not text, or is in UTF-16; save it as UTF-8", path);
	*out = text_copy(text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
	return NULL;
}

struct error *words_read(const char *path, word_list *words)
{
	SCOPED(heap) char *text = NULL;
	TRY(text_file_read("--opt-file", path, &text));
	ASSERT(text);
	return words_split(path, text, words);
}
