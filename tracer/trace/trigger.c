#include "trace/trigger.h"

#include "base/quantity.h"
#include "trace/gauge.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define ACTION_LIST                                                                                                        \
	"depth=N, time=TIME, size=BYTES, trace, trace_on, trace_off, finish, backtrace, color=COLOR, read=GAUGE, filter, " \
	"notrace, hide, callsite, argN, retval, clear and if:CONDITION"

#define PRESENTING_ACTIONS (ACTION_COLOR | ACTION_BACKTRACE | ACTION_CALLSITE | ACTION_READ)
#define VALUE_ACTIONS (ACTION_ARGUMENTS | ACTION_RESULT)

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static struct error *take_color(const char *name, struct trigger *trigger)
{
	static const char *const names[] = {
		[TINT_RED] = "red",	    [TINT_GREEN] = "green", [TINT_YELLOW] = "yellow",
		[TINT_BLUE] = "blue",	    [TINT_CYAN] = "cyan",   [TINT_BOLD] = "bold",
		[TINT_MAGENTA] = "magenta", [TINT_GRAY] = "gray",
	};
	for (size_t tint = TINT_RED; tint < COUNT(names); tint++) {
		if (!strcmp(name, names[tint])) {
			trigger->tint = (uint8_t)tint;
			return NULL;
		}
	}
	return error_new("color= takes red, green, yellow, blue, magenta, cyan, bold or gray");
}

static struct error *take_depth(const char *text, struct trigger *trigger)
{
	uint64_t depth;
	if (!quantity_count(text, &depth) || depth > TRACE_MAX_DEPTH)
		return error_new("depth= takes a whole number up to %u", TRACE_MAX_DEPTH);
	trigger->depth = (uint32_t)depth;
	return NULL;
}

static struct error *take_time(const char *text, struct trigger *trigger)
{
	bool has_unit;
	return quantity_time(text, 1, &trigger->time, &has_unit)
		       ? NULL
		       : error_new("time= takes a time such as 500ns, 10us, 1.5ms or 2s");
}

static struct error *take_size(const char *text, struct trigger *trigger)
{
	return quantity_size(text, &trigger->size) ? NULL
						   : error_new("size= takes a number of bytes");
}

static struct error *take_gauge(const char *name, struct trigger *trigger)
{
	for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
		if (!strcmp(name, gauge_kinds[gauge].name)) {
			trigger->gauges |= 1u << gauge;
			return NULL;
		}
	}
	return error_new("read= takes page-fault or proc/statm%s",
			 starts_with(name, "pmu-") ? "; `perf stat` reads the processor's counters"
						   : "");
}

static const struct {
	const char *name;
	unsigned action;
	struct error *(*take)(const char *text, struct trigger *trigger);
} settings[] = {
	{ "depth", ACTION_DEPTH, take_depth }, { "time", ACTION_TIME, take_time },
	{ "size", ACTION_SIZE, take_size },    { "color", ACTION_COLOR, take_color },
	{ "read", ACTION_READ, take_gauge },
};

unsigned trigger_action_named(const char *word)
{
	static const struct {
		const char *name;
		unsigned action;
	} words[] = {
		{ "filter", ACTION_FILTER },	   { "notrace", ACTION_NOTRACE },
		{ "hide", ACTION_HIDE },	   { "caller", ACTION_CALLER },
		{ "trace", ACTION_TRACE },	   { "finish", ACTION_FINISH },
		{ "backtrace", ACTION_BACKTRACE }, { "callsite", ACTION_CALLSITE },
		{ "auto-args", VALUE_ACTIONS },
	};
	for (size_t i = 0; i < COUNT(words); i++) {
		if (!strcmp(word, words[i].name))
			return words[i].action;
	}
	if (strncasecmp(word, "trace", strlen("trace")) != 0)
		return 0;
	word += strlen("trace");
	word += *word == '_' || *word == '-';
	return !strcasecmp(word, "on")	  ? ACTION_TRACE_ON
	       : !strcasecmp(word, "off") ? ACTION_TRACE_OFF
					  : 0;
}

/// `names` have a `+` between them.
static struct error *take_clear(const char *names, struct trigger *trigger)
{
	SCOPED(heap) char *copy = text_copy(names);
	for (char *rest = copy, *name; (name = strsep(&rest, "+"));) {
		unsigned action = !strcmp(name, "arg") || !strcmp(name, "fparg") ? ACTION_ARGUMENTS
				  : !strcmp(name, "retval")			 ? ACTION_RESULT
							    : trigger_action_named(name);
		for (size_t i = 0; i < COUNT(settings); i++)
			action |= strcmp(name, settings[i].name) ? 0 : settings[i].action;
		if (!action && strcmp(name, "recover") != 0)
			return error_new(
				"clear= takes the names of actions, as in clear=depth+color, not '%s'",
				name);
		trigger->clears |= action;
	}
	return NULL;
}

/// Takes `item` if it starts as `argN`, `fpargN` or `retval` do. values/spec.h reads the rest.
static bool take_value(const char *item, struct trigger *trigger)
{
	const char *number = after(item + (starts_with(item, "fp") ? 2 : 0), "arg");
	const char *rest = after(item, "retval");
	bool is_result = rest && !isalnum((unsigned char)*rest) && *rest != '_';
	if (!is_result && !(number && isdigit((unsigned char)*number)))
		return false;
	struct buffer *list = is_result ? &trigger->results : &trigger->arguments;
	buffer_printf(list, "%c%s", list->size ? ',' : '@', item);
	trigger->actions |= is_result ? ACTION_RESULT : ACTION_ARGUMENTS;
	return true;
}

/// `*known` says whether `item` is an action at all.
static struct error *take_action(const char *item, struct trigger *trigger, bool *known)
{
	*known = true;
	for (size_t i = 0; i < COUNT(settings); i++) {
		const char *rest = after(item, settings[i].name);
		if (rest && *rest == '=') {
			trigger->actions |= settings[i].action;
			return settings[i].take(rest + 1, trigger);
		}
	}
	if (after(item, "clear="))
		return take_clear(after(item, "clear="), trigger);
	if (!strcmp(item, "clear")) {
		trigger->clears = EVERY_ACTION;
		return NULL;
	}
	trigger->actions |= trigger_action_named(item);
	// uftrace puts return addresses back for `recover`. Ours are never altered.
	*known =
		trigger_action_named(item) || !strcmp(item, "recover") || take_value(item, trigger);
	return NULL;
}

static struct error *take_condition(struct reading_place *place, enum match_style style,
				    struct trigger *trigger)
{
	if (trigger->condition.tests.count)
		return error_new("only one condition is allowed; join them with &&");
	TRY(condition_parse(place, style, &trigger->condition));
	place_accept(place, "");
	return strchr(",", *place->at) ? NULL : place_fail(place, "&&, || or a comma");
}

/// The first item may name a module, unless that would leave the option with nothing to do.
static struct error *take_items(struct reading_place *place, enum match_style style,
				struct trigger *trigger, char **module)
{
	const char *first = place->at;
	do {
		if (place_accept(place, "if:")) {
			TRY(take_condition(place, style, trigger));
			continue;
		}
		const char *start = place->at;
		SCOPED(heap)
		char *item = text_copy_n(start, (size_t)(expression_find(start, ",") - start));
		bool known;
		place->at += strlen(item);
		TRY(take_action(item, trigger, &known));
		if (known)
			continue;
		if (start != first || strchr(item, '=') || (!*place->at && !trigger->actions))
			return error_new("'%s' is no action; there are " ACTION_LIST, item);
		*module = TAKE(item);
	} while (place_accept(place, ","));
	return NULL;
}

static struct error *check_condition(const struct trigger *trigger)
{
	if (trigger->actions & PRESENTING_ACTIONS)
		return error_new(
			"read=, color=, backtrace and callsite hold for every call, and take no condition");
	if (trigger->clears)
		return error_new("clear holds for every call, and takes no condition");
	if (!(trigger->actions & ~VALUE_ACTIONS))
		return error_new("the condition needs an action, such as filter");
	return trigger->condition.is_late && trigger->actions & ~(LATE_ACTIONS | VALUE_ACTIONS)
		       ? error_new(
				 "a condition on retval or time goes only with filter, notrace and finish")
		       : NULL;
}

static struct error *parse(const char *text, enum match_style style, struct trigger *trigger)
{
	const char *at = expression_last_at(text);
	SCOPED(heap) char *module = NULL;
	if (!at && !trigger->actions)
		return error_new("it needs an action after an @; there are " ACTION_LIST);
	if (at)
		TRY(take_items(&(struct reading_place){ text, at + 1 }, style, trigger, &module));
	if (trigger->actions & ACTION_FINISH)
		trigger->actions &= ~(unsigned)ACTION_TIME;
	if (trigger->condition.tests.count)
		TRY(check_condition(trigger));
	trigger->pattern = text_format("%.*s%s%s", (int)(at ? (size_t)(at - text) : strlen(text)),
				       text, module ? "@" : "", module ? module : "");
	return NULL;
}

struct error *trigger_parse(const char *option, const char *text, unsigned actions,
			    enum match_style style, struct trigger *out)
{
	*out = (struct trigger){ .actions = actions };
	struct error *error = parse(text, style, out);
	// `-F f@clear` takes back only what a -F has said.
	if (actions && out->clears) {
		out->clears &= actions;
		out->actions &= ~actions;
	}
	if (error)
		trigger_deinit(out);
	return error_wrap(error, "%s %.200s", option, text);
}

void trigger_deinit(struct trigger *trigger)
{
	free(TAKE(trigger->pattern));
	buffer_deinit(&trigger->arguments);
	buffer_deinit(&trigger->results);
	condition_deinit(&trigger->condition);
}
