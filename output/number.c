#include "output/number.h"

#include <inttypes.h>
#include <stdio.h>

#define NS_PER_MINUTE (60 * NS_PER_S)
#define NS_PER_HOUR (60 * NS_PER_MINUTE)
#define FIRST_REAL_TIME_SIGNAL 34
#define LAST_SIGNAL 64

#define TEN(a) a "0", a "1", a "2", a "3", a "4", a "5", a "6", a "7", a "8", a "9"
#define HUNDRED(a)                                                                                 \
	TEN(a "0"), TEN(a "1"), TEN(a "2"), TEN(a "3"), TEN(a "4"), TEN(a "5"), TEN(a "6"),        \
		TEN(a "7"), TEN(a "8"), TEN(a "9")

const char three_digits[1000][4] = { HUNDRED("0"), HUNDRED("1"), HUNDRED("2"), HUNDRED("3"),
				     HUNDRED("4"), HUNDRED("5"), HUNDRED("6"), HUNDRED("7"),
				     HUNDRED("8"), HUNDRED("9") };

char *put_decimal(char *at, uint64_t value, size_t width)
{
	size_t length = 1;
	for (uint64_t rest = value; rest >= 10; rest /= 10)
		length++;
	for (; width > length; width--)
		*at++ = ' ';
	for (size_t i = length; i--; value /= 10)
		at[i] = (char)('0' + value % 10);
	return at + length;
}

char *put_long_duration(char *at, uint64_t ns, bool color)
{
	static const struct {
		uint64_t size;
		const char *name, *color;
	} units[] = {
		{ NS_PER_HOUR, " h", ANSI_RED },
		{ NS_PER_MINUTE, " m", ANSI_RED },
		{ NS_PER_S, " s", ANSI_YELLOW },
		{ NS_PER_MS, "ms", ANSI_GREEN },
	};
	size_t unit = 0;
	while (ns < units[unit].size)
		unit++;
	at = PUT_LITERAL(put_thousandths(at, ns / (units[unit].size / 1000), 7), " ");
	if (color)
		at = mempcpy(at, units[unit].color, strlen(units[unit].color));
	at = mempcpy(at, units[unit].name, 2);
	return color ? PUT_LITERAL(at, ANSI_RESET) : at;
}

void print_duration_column(struct sink *sink, size_t gap, uint64_t ns, bool shown)
{
	char *at = put_spaces(sink_reserve(sink, gap + NUMBER_SIZE), gap);
	sink_commit(sink,
		    shown ? put_duration(at, ns, sink->color) : put_spaces(at, DURATION_WIDTH));
}

struct number_text duration_text(uint64_t ns)
{
	char padded[NUMBER_SIZE];
	const char *end = put_duration(padded, ns, false);
	struct number_text result = { "" };
	size_t length = 0;
	for (const char *at = padded; at < end; at++)
		if (*at != ' ' || (length && result.text[length - 1] != ' '))
			result.text[length++] = *at;
	return result;
}

struct number_text timestamp_text(uint64_t ns)
{
	struct number_text result;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
		 ns % NS_PER_S);
	return result;
}

struct number_text size_text(uint64_t bytes)
{
	static const char *const units[] = { "kB", "MB", "GB", "TB" };
	struct number_text result;
	double size = (double)bytes / 1000;
	size_t unit = 0;
	for (; size >= 1000 && unit + 1 < COUNT(units); unit++)
		size /= 1000;
	if (bytes < 1000)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " bytes", bytes);
	else
		snprintf(result.text, sizeof(result.text), "%.1f %s", size, units[unit]);
	return result;
}

struct number_text signal_text(uint64_t number)
{
	static const char *const names[] = { NULL,   "HUP",  "INT",    "QUIT", "ILL",	 "TRAP",
					     "ABRT", "BUS",  "FPE",    "KILL", "USR1",	 "SEGV",
					     "USR2", "PIPE", "ALRM",   "TERM", "STKFLT", "CHLD",
					     "CONT", "STOP", "TSTP",   "TTIN", "TTOU",	 "URG",
					     "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH",	 "IO",
					     "PWR",  "SYS" };
	struct number_text result;
	if (number && number < COUNT(names))
		snprintf(result.text, sizeof(result.text), "SIG%s", names[number]);
	else if (number == FIRST_REAL_TIME_SIGNAL)
		snprintf(result.text, sizeof(result.text), "SIGRTMIN");
	else if (number > FIRST_REAL_TIME_SIGNAL && number <= LAST_SIGNAL)
		snprintf(result.text, sizeof(result.text), "SIGRTMIN+%" PRIu64,
			 number - FIRST_REAL_TIME_SIGNAL);
	else
		snprintf(result.text, sizeof(result.text), "SIG%" PRIu64, number);
	return result;
}
