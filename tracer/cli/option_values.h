/// Reads the values of options. `option` names it in errors, as in "-t". Results are set only on
/// success.
#pragma once

#include "base/error.h"
#include "trace/read/walker.h"

MUST_USE struct error *parse_number(const char *option, const char *text, uint64_t least,
				    uint64_t most, uint64_t *out);

/// `500ns`, `1.5ms`, `2s`, `1m`, `1h`. A bare number counts in `bare_unit` nanoseconds.
MUST_USE struct error *parse_time(const char *option, const char *text, uint64_t bare_unit,
				  uint64_t *out);

/// Bytes: `4096`, `512K`, `64M`, `1G`.
MUST_USE struct error *parse_size(const char *option, const char *text, uint64_t *out);

/// `5%`, `0.5` or `none`, as a share of 1. `none` is 0.
MUST_USE struct error *parse_percentage(const char *option, const char *text, double *out);

/// `SIGUSR1`, `usr1`, `SIGRTMIN+2` or a number.
MUST_USE struct error *parse_signal(const char *option, const char *text, int *out);

/// `FROM~TO`, of which one may be missing. Each is a time since the start, with a unit, or a
/// timestamp in seconds, with none.
MUST_USE struct error *parse_time_range(const char *option, const char *text,
					struct time_bound *from, struct time_bound *to);

/// Gives the index of `text` among `names`, which end in NULL.
MUST_USE struct error *parse_choice(const char *option, const char *text, const char *const *names,
				    unsigned *out);

/// The same for --format. uftrace's `normal` is the first of `names`.
MUST_USE struct error *parse_format(const char *text, const char *const *names, unsigned *out);

/// A list of `names` with commas between, as bits. It replaces `*bits`, or adds to them if it
/// starts with a plus. `none` and `all` are allowed.
MUST_USE struct error *parse_fields(const char *option, const char *text, const char *const *names,
				    unsigned *bits);

/// The same for each of `texts` in turn, which end in NULL and may be NULL.
MUST_USE struct error *parse_field_lists(const char *option, const char *const *texts,
					 const char *const *names, unsigned *bits);
