/// A call's arguments and result as text, by the signatures in the trace.
#pragma once

#include "trace/read/reader.h"

struct found_value;
struct signature;

/// Set `reader` and the flags, and zero the rest.
struct call_values {
	const struct reader *reader;
	bool names; ///< --arg-names
	bool hides_addresses;
	VEC(struct signature *) signatures; ///< By function, decoded when first needed.
	struct buffer text;
};

void call_values_deinit(struct call_values *values);
#define call_values_cleanup call_values_deinit

/// NULL if the function has none.
const struct signature *call_values_signature(struct call_values *values, uint32_t id);

/// Each gives one line of valid UTF-8, valid until the next call, or NULL if there is nothing to
/// show. Pointers are named by the symbols of process `pid`.
const char *call_values_arguments(struct call_values *values, uint32_t function, int pid,
				  struct values bytes);
const char *call_values_result(struct call_values *values, uint32_t function, int pid,
			       struct values bytes);
const char *call_values_part(struct call_values *values, uint32_t function, int pid,
			     struct values bytes, const struct found_value *part);
