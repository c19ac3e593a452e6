/// Numbers with units, as users write them. Each function returns whether all of `text` is one.
#pragma once

#include "base/base.h"

/// Decimal digits alone.
bool quantity_count(const char *text, uint64_t *out);

/// Bytes: `4096`, `512K`, `64MB`, `1GiB`. Each prefix is a power of 1024.
bool quantity_size(const char *text, uint64_t *out);

/// Nanoseconds: `500ns`, `1.5ms`, `2s`, `1m`, `1h`. A bare number counts in `bare_unit`.
bool quantity_time(const char *text, uint64_t bare_unit, uint64_t *out, bool *has_unit);
