/// Debug files from the servers that DEBUGINFOD_URLS names.
#pragma once

#include "base/error.h"

/// Returns the path of the file for `build_id` in the local cache, or NULL. The caller frees it.
/// With DEBUGINFOD_URLS unset this does nothing. `subject` names the file in warnings.
char *debuginfod_fetch(const char *build_id, const char *subject, const struct warner *warner);
