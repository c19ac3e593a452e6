/// The options that all commands which record have in common.
#pragma once

#include "cli/commands.h"
#include "cli/groups.h"

/// What `max_overhead` must start as.
#define OVERHEAD_NOT_GIVEN (-1.0)

extern const struct option_group target_group;	  ///< struct record_config
extern const struct option_group recording_group; ///< struct record_options
extern const struct option_group long_run_group;  ///< struct record_config
extern const struct option_group values_group;	  ///< struct selection

/// For a `struct record_options *` and a `struct walk_options *`.
#define RECORD_GROUPS(options, filters)                                                            \
	{ &process_group, &(options)->config }, { &target_group, &(options)->config },             \
		{ &recording_group, options }, { &choice_group, filters },                         \
		{ &filter_group, filters }, { &long_run_group, &(options)->config },               \
		{ &values_group, &(options)->config.selection },                                   \
	{                                                                                          \
		&source_group, &(options)->config.selection.source_lines                           \
	}

/// Checks the options as a whole, and moves those that views take too into `options->config`.
MUST_USE struct error *complete_recording(struct invocation *invocation,
					  const struct walk_options *filters,
					  const struct naming_options *naming,
					  struct record_options *options);

/// For a trace that is kept: chooses which samples keep their places.
void choose_places(struct record_config *config);

/// The view of a new recording does not apply again what that has applied.
void leave_filters_to_recording(const struct walk_options *filters, struct view_options *view);
