/// Finds how long a call must be to be among the longest, for a view that can hold only so many.
#pragma once

#include "trace/read/walker.h"

/// A zeroed one is empty.
struct lengths {
	uint64_t counts[65]; ///< Calls, by the number of bits in their time on the wall clock.
};

/// For a leave or a leaf.
static inline void lengths_add(struct lengths *lengths, const struct step *step)
{
	uint64_t length = step->end_time - step->frame->time;
	lengths->counts[length ? 64 - __builtin_clzll(length) : 0]++;
}

/// The least power of two, or 0, that no more than `most` of the calls reach.
static inline uint64_t lengths_threshold(const struct lengths *lengths, uint64_t most)
{
	uint64_t count = 0;
	for (size_t bits = COUNT(lengths->counts); bits--;)
		if ((count += lengths->counts[bits]) > most)
			return UINT64_C(1) << MIN(bits, 63);
	return 0;
}
