/// Keeps the probes of an address space in step with the files that it has mapped.
#pragma once

#include "patch/probes.h"

/// Reads the target's mappings: forgets the modules that are gone and adds the new ones, with no
/// probes yet. This is the slow part, and needs no thread to be stopped.
void modules_scan(struct probes *probes);

/// Whether a library call is not to be shown as one, as when the function itself is traced.
bool modules_hide_call(const struct probes *probes, const struct function *import);

/// The module that an import of `name` is likely to be bound to, or NULL.
const struct module *modules_definer(const struct probes *probes, const char *name);
