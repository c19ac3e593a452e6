/// What must be the same in two runs for their calls to be alike: the function and its values, but
/// no address, process id or time.
#pragma once

#include "output/call_values.h"
#include "output/line.h"

struct likeness {
	const struct reader *readers[2];
	uint32_t *names[2]; ///< By each reader's name: a number that its partner has too.
	uint32_t shared;    ///< Lower numbers are of names that both traces have.
	struct call_values values[2];
	bool no_args;
	struct map ids;	  ///< Of the processes and threads.
	uint64_t days[2]; ///< When each was recorded, in seconds since 1970.
	struct buffer text;
};

void likeness_init(struct likeness *likeness, const struct reader *base, const struct reader *other,
		   bool no_args);
void likeness_deinit(struct likeness *likeness);
#define likeness_cleanup likeness_deinit

static inline uint32_t likeness_name(const struct likeness *likeness, int side, uint32_t function)
{
	return likeness->names[side][likeness->readers[side]->functions.items[function].name];
}

/// A hash of an entry's arguments, or of a return's result. 0 if it has none.
uint64_t likeness_of_values(struct likeness *likeness, int side, const struct step *step);
