/// Most values lie in the usual registers. A helper that can records those as they are, with no
/// descriptor to read, and the controller gathers from the record what the plan would have
/// captured.
#pragma once

#include "arch/arch.h"
#include "helper/layout.h"
#include "trace/event.h"
#include "trace/signature.h"

/// Words of a record that has RECORD_REGISTERS, from its first register.
struct gather {
	uint8_t count; ///< 0 if the plan needs more than such a record holds.
	uint8_t size;
	uint8_t pointers; ///< A bit for each word that is one.
	struct {
		uint8_t from, to; ///< In bytes.
	} copies[RECORD_ARGUMENT_WORDS];
};

/// The room that gather_run() needs.
enum { GATHER_ROOM = 1 + 8 * RECORD_ARGUMENT_WORDS + CAPTURE_PLAIN_SLACK };

/// For `plan`, which may be NULL, and the record of an entry or of any other event. `layout` gives
/// the pointers, and may be NULL too.
struct gather gather_for(const struct arch_fast *fast, const struct capture_plan *plan,
			 bool is_entry, const struct value_layout *layout);

ALWAYS_INLINE struct values gather_run(const struct gather *gather, const uint8_t *words,
				       uint8_t *out)
{
	// Each copy writes over what the one before wrote in excess.
	size_t count = gather->count, size = gather->size;
	*out = 0;
	for (size_t i = 0; i < count; i++)
		store_64(out + gather->copies[i].to, load_64(words + gather->copies[i].from));
	return (struct values){ out, size };
}
