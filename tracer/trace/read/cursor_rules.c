#include "trace/read/cursor_rules.h"

#include "trace/signature.h"

static const struct call_rules no_rules;

struct error *cursor_rules_init(struct cursor_rules *rules, const struct reader *reader,
				const struct walk_options *options)
{
	rules->options = options;
	rules->unpacking.context = ZSTD_createDCtx();
	if (!rules->unpacking.context)
		return error_new("out of memory");
	TRY(filter_init(&rules->filter, &options->filter));
	TRY(pattern_set_new("-P", options->only, options->filter.match, &rules->only));
	TRY(pattern_set_new("-U", options->except, options->filter.match, &rules->except));
	rules->filtering = filter_has_patterns(&rules->filter) || options->filter.depth ||
			   !pattern_set_is_empty(rules->only) ||
			   !pattern_set_is_empty(rules->except) || options->no_libcall ||
			   options->no_event || options->no_sched || options->filter.starts_off;
	rules->elaborate = rules->filter.rules.count;
	rules->finish_time = UINT64_MAX;
	// A function with a backtrace may yet turn up, and will need the frames that are open by
	// then.
	rules->filtering |=
		reader->horizon != UINT64_MAX || (reader->has_partial && !rules->shows_sampled);
	rules->has_costs = reader->has_costs && !options->raw_time;
	return NULL;
}

void cursor_rules_deinit(struct cursor_rules *rules)
{
	ZSTD_freeDCtx(rules->unpacking.context);
	buffer_deinit(&rules->unpacking.chunk);
	filter_deinit(&rules->filter);
	VEC_EACH(function, &rules->functions) {
		if (function->rules != &no_rules) {
			free((void *)function->rules->rules);
			free((void *)function->rules);
		}
	}
	VEC_FREE(&rules->functions);
	buffer_deinit(&rules->values);
	VEC_FREE(&rules->styles);
	for (size_t i = 0; i < COUNT(rules->scratch); i++)
		event_queue_deinit(&rules->scratch[i]);
	pattern_set_free(rules->only);
	pattern_set_free(rules->except);
}

/// Whether the function would have had no probe, or the event would not have been asked for.
static bool is_absent(struct cursor_rules *rules, const struct trace_function *function,
		      const struct function_name *name)
{
	const struct walk_options *options = rules->options;
	if (function->kind != KIND_FUNCTION)
		return function->kind == KIND_SCHEDULE && (options->no_event || options->no_sched);
	bool chosen = pattern_set_is_empty(rules->only) || pattern_set_match(rules->only, name);
	return pattern_set_match(rules->except, name) || !chosen ||
	       (options->no_libcall && function->library);
}

static struct function_rules rules_for(struct cursor_rules *rules, const struct reader *reader,
				       uint32_t id)
{
	struct filter *filter = &rules->filter;
	const struct trace_function *function = &reader->functions.items[id];
	struct function_name name = reader_pattern_name(reader, id);
	struct function_shape shape = { function->size, function->library, function->file };
	uint32_t marks = function->kind
				 ? filter_event_marks(filter, name.shown, function->kind)
				 : filter_shape_marks(filter, filter_marks(filter, &name), &shape);
	if (is_absent(rules, function, &name))
		marks = MARK_HIDE;
	SCOPED(signature) struct signature *signature = NULL;
	if (function->signature && marks >= MARK_RULES && filter->has_conditions)
		error_free(signature_decode(function->signature, function->signature_size,
					    &signature));
	struct call_rules own = filter_rules(filter, marks, signature);
	return (struct function_rules){ own.size ? mem_copy(&own, sizeof(own)) : &no_rules, marks,
					function->kind == KIND_SCHEDULE };
}

static uint64_t resolve_bound(const struct reader *reader, struct time_bound bound, uint64_t open)
{
	return bound.given ? bound.time + (bound.elapsed ? reader->start_time : 0) : open;
}

void cursor_rules_refresh(struct cursor_rules *rules, const struct reader *reader)
{
	rules->from = resolve_bound(reader, rules->options->from, 0);
	rules->to = resolve_bound(reader, rules->options->to, UINT64_MAX);
	for (size_t id = rules->functions.count; id < reader->functions.count; id++) {
		struct function_name name = reader_pattern_name(reader, (uint32_t)id);
		if (reader->functions.items[id].kind != KIND_FUNCTION)
			continue;
		filter_learn(&rules->filter, &name);
		pattern_set_learn(rules->only, &name);
		pattern_set_learn(rules->except, &name);
	}
	for (size_t id = rules->functions.count; id < reader->functions.count; id++) {
		VEC_PUSH(&rules->functions, rules_for(rules, reader, (uint32_t)id));
		struct function_style style = reader->functions.items[id].style;
		struct function_style given =
			filter_style(&rules->filter, VEC_LAST(&rules->functions).marks);
		style.tint = given.tint ? given.tint : style.tint;
		style.backtrace |= given.backtrace;
		VEC_PUSH(&rules->styles, style);
		rules->elaborate |= style.backtrace;
	}
}

void cursor_rules_warn(const struct cursor_rules *rules, const struct warner *warner)
{
	filter_warn(&rules->filter, NULL, NULL, warner);
	pattern_set_warn(rules->only, NULL, NULL, warner);
	pattern_set_warn(rules->except, NULL, NULL, warner);
}
