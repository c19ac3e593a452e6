/// Describes this machine, with the kernel's settings that decide what may be traced.
#pragma once

typedef void fact_visitor(void *context, const char *key, const char *value);

/// What cannot be found out is left out.
void machine_describe(fact_visitor *visit, void *context);
