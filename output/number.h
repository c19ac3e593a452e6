/// Numbers as views show them. The put_ functions need NUMBER_SIZE bytes beyond any
/// width, and return the end of what they wrote.
#pragma once

#include "output/sink.h"

#include <string.h>

#define NUMBER_SIZE 32
#define DURATION_WIDTH 10

#define ANSI_RED "\033[31m"
#define ANSI_GREEN "\033[32m"
#define ANSI_YELLOW "\033[33m"
#define ANSI_BLUE "\033[34m"
#define ANSI_MAGENTA "\033[35m"
#define ANSI_CYAN "\033[36m"
#define ANSI_BOLD "\033[1m"
#define ANSI_GRAY "\033[90m"
#define ANSI_RESET "\033[0m"

#define PUT_LITERAL(at, text) ((char *)memcpy(at, text, sizeof(text) - 1) + sizeof(text) - 1)

static inline char *put_spaces(char *at, size_t count)
{
	return (char *)memset(at, ' ', count) + count;
}

/// "000" to "999", with a NUL after each.
extern const char three_digits[1000][4];

/// As in `.007`.
static inline char *put_fraction(char *at, unsigned thousandths)
{
	*at = '.';
	memcpy(at + 1, three_digits[thousandths], 4);
	return at + 4;
}

/// Right-aligned in `width` columns.
char *put_decimal(char *at, uint64_t value, size_t width);

/// `value` / 1000, with three decimals.
static inline char *put_thousandths(char *at, uint64_t value, size_t width)
{
	if (!width && value < 10000)
		*at++ = (char)('0' + (unsigned)value / 1000);
	else
		at = put_decimal(at, value / 1000, width > 4 ? width - 4 : 0);
	return put_fraction(at, (unsigned)(value % 1000));
}

/// Remembers the milliseconds of the last time put, which the next mostly shares. Zeroed at first.
struct clock_text {
	uint64_t start;
	size_t length;
	char digits[NUMBER_SIZE - 8];
};

/// A time in microseconds, as put_thousandths() gives it.
static inline char *put_clock(char *at, struct clock_text *clock, uint64_t ns)
{
	if (UNLIKELY(ns < NS_PER_MS))
		return put_thousandths(at, ns, 0);
	if (UNLIKELY(ns - clock->start >= NS_PER_MS)) {
		clock->start = ns - ns % NS_PER_MS;
		clock->length =
			(size_t)(put_decimal(clock->digits, ns / NS_PER_MS, 0) - clock->digits);
	}
	unsigned rest = (unsigned)(ns - clock->start);
	memcpy(at, clock->digits, sizeof(clock->digits));
	memcpy(at + clock->length, three_digits[rest / 1000], 4);
	return put_fraction(at + clock->length + 3, rest % 1000);
}

char *put_long_duration(char *at, uint64_t ns, bool color);

/// As in ` 10.031 ms`. With `color`, long durations have their unit coloured.
static inline char *put_duration(char *at, uint64_t ns, bool color)
{
	if (UNLIKELY(ns >= NS_PER_MS))
		return put_long_duration(at, ns, color);
	unsigned us = (unsigned)ns / 1000;
	const char *digits = three_digits[us];
	at[0] = us < 100 ? ' ' : digits[0];
	at[1] = us < 10 ? ' ' : digits[1];
	at[2] = digits[2];
	return PUT_LITERAL(put_fraction(at + 3, (unsigned)ns % 1000), " us");
}

/// A duration, or as many spaces, after `gap` spaces.
void print_duration_column(struct sink *sink, size_t gap, uint64_t ns, bool shown);

struct number_text {
	char text[NUMBER_SIZE];
};

/// With no padding in front.
struct number_text duration_text(uint64_t ns);

/// In seconds, to the nanosecond, as -r takes it.
struct number_text timestamp_text(uint64_t ns);
#define TIMESTAMP_WIDTH 18

/// As in `1.5 MB`.
struct number_text size_text(uint64_t bytes);

/// As in `SIGALRM`, by the numbers that Linux uses on x86, Arm and RISC-V.
struct number_text signal_text(uint64_t number);

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
