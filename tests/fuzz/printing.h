/// What the targets that end with a trace share.
#pragma once

#include "fuzz.h"
#include "output/info.h"
#include "output/replay.h"

#include <fcntl.h>

/// Its replay with every field, and its info.
static inline void print_trace(struct reader *reader)
{
	SCOPED(walker) struct walker *walker = NULL;
	if (!accepted(walker_new(reader, &(struct walk_options){ 0 }, REPLAY_WALK, &walker)))
		return;

	SCOPED(fd) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	SCOPED(sink) struct sink sink = { .fd = nowhere };
	const struct replay_options every_field = { .style.fields = 2 * FIELD_MODULE - 1 };
	SCOPED(replay) struct replay *replay = replay_new(reader, &every_field, &sink);
	replay_print(replay, walker);
	info_print(reader, &sink);
}
