/// Numbers as views show them. The put_ functions write no NUL, need NUMBER_SIZE bytes beyond any
/// width, and return the end of what they wrote.
#pragma once

#include "base/base.h"

#include <string.h>

#define NUMBER_SIZE 32
#define DURATION_WIDTH 10

#define ANSI_RED "\033[31m"
#define ANSI_GREEN "\033[32m"
#define ANSI_YELLOW "\033[33m"
#define ANSI_GRAY "\033[90m"
#define ANSI_RESET "\033[0m"

#define PUT_LITERAL(at, text) ((char *)mempcpy(at, text, sizeof(text) - 1))

static inline char *put_spaces(char *at, size_t count)
{
	return (char *)memset(at, ' ', count) + count;
}

/// Right-aligned in `width` columns.
char *put_decimal(char *at, uint64_t value, size_t width);

/// `value` / 1000, with three decimals.
char *put_thousandths(char *at, uint64_t value, size_t width);

/// As in ` 10.031 ms`. With `color`, long durations have their unit coloured.
char *put_duration(char *at, uint64_t ns, bool color);

struct number_text {
	char text[NUMBER_SIZE];
};

/// With no padding in front.
struct number_text duration_text(uint64_t ns);

/// As in `1.5 MB`.
struct number_text size_text(uint64_t bytes);

/// As in `SIGALRM`, by the numbers that Linux uses on x86, Arm and RISC-V.
struct number_text signal_text(uint64_t number);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
