#include "base/quantity.h"

#include <ctype.h>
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

bool quantity_count(const char *text, uint64_t *out)
{
	size_t length = strspn(text, DIGITS);
	return length && !text[length] && read_digits(text, length, out);
}

bool quantity_size(const char *text, uint64_t *out)
{
	static const char prefixes[] = "KMGT";
	size_t length = strspn(text, DIGITS);
	const char *suffix = text + length;
	const char *prefix = *suffix ? strchr(prefixes, toupper((unsigned char)*suffix)) : NULL;
	uint64_t unit = prefix ? UINT64_C(1) << 10 * (prefix - prefixes + 1) : 1, count;
	if (prefix)
		suffix += strcmp(suffix + 1, "iB") ? 1 : 2;
	return length && (!*suffix || !strcmp(suffix, "B")) && read_digits(text, length, &count) &&
	       !__builtin_mul_overflow(count, unit, out);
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
bool quantity_time(const char *text, uint64_t bare_unit, uint64_t *out, bool *has_unit)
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
