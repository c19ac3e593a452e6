#include "cli/option_values.h"

#include "base/quantity.h"
#include "output/number.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

struct error *parse_number(const char *option, const char *text, uint64_t least, uint64_t most,
			   uint64_t *out)
{
	uint64_t value;
	if (!quantity_count(text, &value) || value < least || value > most)
		return error_new("%s takes a whole number from %" PRIu64 " to %" PRIu64
				 ", not '%s'",
				 option, least, most, text);
	*out = value;
	return NULL;
}

struct error *parse_time(const char *option, const char *text, uint64_t bare_unit, uint64_t *out)
{
	bool has_unit;
	if (!quantity_time(text, bare_unit, out, &has_unit))
		return error_new("%s takes a time such as 500ns, 10us, 1.5ms, 2s or 1m, not '%s'",
				 option, text);
	return NULL;
}

struct error *parse_size(const char *option, const char *text, uint64_t *out)
{
	if (!quantity_size(text, out))
		return error_new("%s takes a size such as 4096, 512K, 64M or 1G, not '%s'", option,
				 text);
	return NULL;
}

struct error *parse_percentage(const char *option, const char *text, double *out)
{
	char *end;
	double percent = strtod(text, &end);
	if (strcmp(text, "none") != 0 &&
	    ((*end && strcmp(end, "%") != 0) || !(percent > 0 && percent <= 1e6)))
		return error_new("%s takes a percentage above 0, such as 5%%, or none, not '%s'",
				 option, text);
	*out = percent / 100;
	return NULL;
}

struct error *parse_signal(const char *option, const char *text, int *out)
{
	const char *name = text + (strncasecmp(text, "SIG", 3) ? 0 : 3);
	uint64_t number = 0;
	quantity_count(text, &number);
	for (int signal = 1; signal <= SIGRTMAX; signal++) {
		if (number == (uint64_t)signal ||
		    !strcasecmp(name, signal_text((uint64_t)signal).text + 3)) {
			*out = signal;
			return NULL;
		}
	}
	return error_new("%s takes a signal such as SIGUSR1, not '%s'", option, text);
}

static bool read_bound(const char *text, struct time_bound *bound)
{
	*bound = (struct time_bound){ .given = *text };
	return !*text || quantity_time(text, NS_PER_S, &bound->time, &bound->elapsed);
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

struct error *parse_format(const char *text, const char *const *names, unsigned *out)
{
	if (!strcmp(text, "html"))
		return error_new(
			"uftrace's --format=html is not built; `ptr-trace profile --html` writes a web page");
	return parse_choice("--format", strcmp(text, "normal") ? text : names[0], names, out);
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

struct error *parse_field_lists(const char *option, const char *const *texts,
				const char *const *names, unsigned *bits)
{
	for (; texts && *texts; texts++)
		TRY(parse_fields(option, *texts, names, bits));
	return NULL;
}
