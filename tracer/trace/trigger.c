#include "trace/trigger.h"

#include "base/quantity.h"

#include <string.h>

#define ACTION_LIST                                                                                \
	"depth=N, time=TIME, trace, trace_on, trace_off, finish, backtrace, color=COLOR, filter, " \
	"notrace, hide, callsite and if:CONDITION"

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
			trigger->style.tint = (uint8_t)tint;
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
	trigger->actions |= ACTION_DEPTH;
	trigger->depth = (uint32_t)depth;
	return NULL;
}

static struct error *take_time(const char *text, struct trigger *trigger)
{
	bool has_unit;
	trigger->actions |= ACTION_TIME;
	return quantity_time(text, 1, &trigger->time, &has_unit)
		       ? NULL
		       : error_new("time= takes a time such as 500ns, 10us, 1.5ms or 2s");
}

/// `*known` says whether `item` is an action at all.
static struct error *take_action(const char *item, struct trigger *trigger, bool *known)
{
	static const struct {
		const char *name;
		unsigned action;
	} words[] = {
		{ "filter", ACTION_FILTER },
		{ "notrace", ACTION_NOTRACE },
		{ "hide", ACTION_HIDE },
		{ "caller", ACTION_CALLER },
		{ "trace", ACTION_TRACE },
		{ "trace_on", ACTION_TRACE_ON },
		{ "traceon", ACTION_TRACE_ON },
		{ "trace_off", ACTION_TRACE_OFF },
		{ "traceoff", ACTION_TRACE_OFF },
		{ "finish", ACTION_FINISH },
		// uftrace puts return addresses back for this. Ours are never altered.
		{ "recover", 0 },
	};
	static const struct {
		const char *prefix;
		struct error *(*take)(const char *text, struct trigger *trigger);
	} settings[] = { { "depth=", take_depth },
			 { "time=", take_time },
			 { "color=", take_color } };
	*known = true;
	for (size_t i = 0; i < COUNT(words); i++) {
		if (!strcmp(item, words[i].name)) {
			trigger->actions |= words[i].action;
			return NULL;
		}
	}
	for (size_t i = 0; i < COUNT(settings); i++)
		if (after(item, settings[i].prefix))
			return settings[i].take(after(item, settings[i].prefix), trigger);
	trigger->style.backtrace |= !strcmp(item, "backtrace");
	trigger->keeps_site |= !strcmp(item, "callsite");
	*known = !strcmp(item, "backtrace") || !strcmp(item, "callsite");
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
		SCOPED(heap) char *item = text_copy_n(start, strcspn(start, ","));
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
	if (trigger->style.tint || trigger->style.backtrace || trigger->keeps_site)
		return error_new(
			"color=, backtrace and callsite hold for every call, and take no condition");
	if (!trigger->actions)
		return error_new("the condition needs an action, such as filter");
	return trigger->condition.is_late && trigger->actions & ~LATE_ACTIONS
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
	if (error)
		trigger_deinit(out);
	return error_wrap(error, "%s %.200s", option, text);
}

void trigger_deinit(struct trigger *trigger)
{
	free(TAKE(trigger->pattern));
	condition_deinit(&trigger->condition);
}
