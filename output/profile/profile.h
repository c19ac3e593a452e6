/// The profile view: dmtracedump's tables and one of threads, as text or as a web page.
#pragma once

#include "output/profile/scope.h"
#include "output/sink.h"
#include "output/summary.h"

/// What the summary must be made with.
#define PROFILE_DETAIL SUMMARY_EDGES

/// Stands for the threads themselves, and calls their outermost functions.
#define TOP_LEVEL 0

struct profile_method {
	const char *label;
	uint32_t name; ///< Among the reader's names.
	struct scoped_name scope;
	uint64_t inclusive, exclusive;
	uint64_t calls, recursive_calls; ///< `calls` leaves out the recursive ones.
};

/// Calls between two methods, by their indexes.
struct profile_link {
	uint32_t method, other;
	bool recursive; ///< `method` was running inside itself.
	uint64_t time, calls;
	const struct profile_method *other_method;
};

/// Sorted by `method`, then with the recursive ones last, then longest first.
typedef VEC(struct profile_link) profile_links;

/// The methods of one class, or those of one name, most exclusive time first.
struct profile_group {
	const char *name;
	const struct profile_method *leader; ///< The first of them by name, which settles ties.
	uint64_t exclusive, calls, recursive_calls;
	VEC(uint32_t) methods;
};

typedef VEC(struct profile_group) profile_groups;

struct profile {
	const struct reader *reader;
	uint64_t total;			    ///< The sum of the threads' elapsed times.
	VEC(struct profile_method) methods; ///< Most inclusive time first, from TOP_LEVEL on.
	uint32_t *by_exclusive;		    ///< Their indexes.
	uint32_t *index_of_name;
	profile_links callers, callees;
	profile_groups classes, method_names;
	VEC(struct thread_summary) threads; ///< Longest first.
};

/// The summary's reader must outlive the profile. dmtracedump counts the time between a thread's
/// outermost calls, of which a filter may have hidden the waits. With `only_calls`, a thread's
/// `elapsed` lacks that time.
void profile_init(struct profile *profile, const struct summary *summary, bool only_calls);
void profile_deinit(struct profile *profile);
#define profile_cleanup profile_deinit

void profile_print(const struct profile *profile, struct sink *sink);

/// Exclusive and inclusive times of `other` minus those of `base`, so that slower is plus.
void profile_print_diff(const struct summary *base, const struct summary *other, struct sink *sink);
