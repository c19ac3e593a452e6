#include "trace/filter.h"

struct error *filter_init(struct filter *filter, const struct filter_options *options)
{
	SCOPED(pattern_set) struct pattern_set *show = NULL;
	*filter = (struct filter){ .depth = options->depth ? options->depth : UINT32_MAX };
	TRY(pattern_set_new("-F", options->show, options->match, &show));
	TRY(pattern_set_new("-N", options->drop, options->match, &filter->drop));
	filter->show = TAKE(show);
	return NULL;
}

void filter_deinit(struct filter *filter)
{
	pattern_set_free(filter->show);
	pattern_set_free(filter->drop);
	*filter = (struct filter){ 0 };
}

void filter_learn(struct filter *filter, const struct function_name *name)
{
	pattern_set_learn(filter->show, name);
	pattern_set_learn(filter->drop, name);
}

unsigned filter_marks(struct filter *filter, const struct function_name *name)
{
	return (pattern_set_match(filter->show, name) ? MARK_SHOW : 0) |
	       (pattern_set_match(filter->drop, name) ? MARK_DROP : 0);
}

bool filter_has_patterns(const struct filter *filter)
{
	return !pattern_set_is_empty(filter->show) || !pattern_set_is_empty(filter->drop);
}

void filter_warn(const struct filter *filter, library_finder find_library, void *context,
		 const struct warner *warner)
{
	pattern_set_warn(filter->show, find_library, context, warner);
	pattern_set_warn(filter->drop, find_library, context, warner);
}

struct filter_state filter_start(const struct filter *filter)
{
	return (struct filter_state){ .levels = pattern_set_is_empty(filter->show) ? filter->depth
										   : 0 };
}
