#include "cli/option_values.h"

#include <inttypes.h>
#include <string.h>

#define DIGITS "0123456789"

/// Far beyond any trace, and safe to add to a timestamp.
#define LONGEST_TIME (UINT64_C(1) << 62)

static bool read_digits(const char *text, size_t length, uint64_t *out)
{
	*out = 0;
	for (size_t i = 0; i < length; i++)
		if (__builtin_mul_overflow(*out, 10, out) ||
		    __builtin_add_overflow(*out, (uint64_t)(text[i] - '0'), out))
			return false;
	return true;
}

struct error *parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
			   uint64_t *out)
{
	size_t length = strspn(text, DIGITS);
	uint64_t value;
	if (!length || text[length] || !read_digits(text, length, &value) || value < least ||
	    value > most)
		return error_new("%s takes a whole number from %" PRIu64 " to %" PRIu64
				 ", not '%s'",
				 option, least, most, text);
	*out = value;
	return NULL;
}

static uint64_t unit_size(const char *name)
{
	static const struct {
		const char *name;
		uint64_t size;
	} units[] = {
		{ "ns", 1 },
		{ "nsec", 1 },
		{ "us", NS_PER_US },
		{ "usec", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "msec", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "sec", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
	};
	for (size_t i = 0; i < COUNT(units); i++)
		if (!strcmp(name, units[i].name))
			return units[i].size;
	return 0;
}

/// In integers, since a double cannot hold a timestamp to the nanosecond.
static bool read_time(const char *text, uint64_t bare_unit, uint64_t *out, bool *has_unit)
{
	size_t whole_length = strspn(text, DIGITS);
	const char *fraction = text + whole_length + (text[whole_length] == '.');
	size_t fraction_length = strspn(fraction, DIGITS);
	const char *suffix = fraction + fraction_length;
	uint64_t unit = *suffix ? unit_size(suffix) : bare_unit, time, part = 0;
	if (!unit || !(whole_length + fraction_length) || !read_digits(text, whole_length, &time) ||
	    __builtin_mul_overflow(time, unit, &time) || time > LONGEST_TIME)
		return false;
	while (fraction_length--)
		part = (part + (uint64_t)(fraction[fraction_length] - '0') * unit) / 10;
	*out = time + part;
	*has_unit = *suffix;
	return true;
}

struct error *parse_time(const char *option, const char *text, uint64_t bare_unit, uint64_t *out)
{
	bool has_unit;
	if (!read_time(text, bare_unit, out, &has_unit))
		return error_new("%s takes a time such as 500ns, 10us, 1.5ms, 2s or 1m, not '%s'",
				 option, text);
	return NULL;
}

static bool read_bound(const char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ .given = *text };
	return !*text || read_time(text, NS_PER_S, &bound->time, &bound->elapsed);
}

struct error *parse_time_range(const char *option, const char *text, struct time_bound *from,
			       struct time_bound *to)
{
	const char *tilde = strchr(text, '~');
	SCOPED(heap) char *first = text_copy_n(text, strcspn(text, "~"));
	struct time_bound start, end;
	if (!tilde || !read_bound(first, &start) || !read_bound(tilde + 1, &end) ||
	    (!start.given && !end.given))
		return error_new(
			"%s takes FROM~TO, such as 10ms~12ms, ~1s or timestamps from `-f time`, not '%s'",
			option, text);
	if (start.given && end.given && start.elapsed == end.elapsed && start.time > end.time)
		return error_new("%s %s ends before it starts", option, text);
	*from = start;
	*to = end;
	return NULL;
}

struct error *parse_choice(const char *option, const char *text, const char *const *names,
			   unsigned *out)
{
	SCOPED(buffer) struct buffer choices = { 0 };
	for (unsigned i = 0; names[i]; i++) {
		if (!strcmp(text, names[i])) {
			*out = i;
			return NULL;
		}
		buffer_printf(&choices, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
	}
	return error_new("%s takes %s, not '%s'", option, buffer_text(&choices), text);
}

struct error *parse_fields(const char *option, const char *text, const char *const *names,
			   unsigned *bits)
{
	unsigned result = *text == '+' ? *bits : 0;
	SCOPED(heap) char *copy = text_copy(text + (*text == '+'));
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		unsigned index = 0;
		if (!strcmp(name, "all")) {
			while (names[index])
				result |= 1u << index++;
		} else if (strcmp(name, "none") != 0) {
			TRY(parse_choice(option, name, names, &index));
			result |= 1u << index;
		}
	}
	*bits = result;
	return NULL;
}
