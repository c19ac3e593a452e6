/// Finds the parts of an event's captured bytes. These may be damaged: what is missing reads as 0.
#pragma once

#include "base/cursor.h"
#include "calls/captured.h"
#include "calls/filtering.h"
#include "trace/signature.h"

struct text {
	const uint8_t *bytes;
	uint16_t header;
};

struct printf_argument {
	enum printf_item item;
	const uint8_t *bytes;
	uint64_t value;
	struct text text;
};

uint64_t values_unsigned_at(struct values values, uint64_t offset, size_t size);

/// Finds the texts, keeping them in `texts` unless that is NULL. Returns what follows them.
struct cursor values_read_texts(const struct value_layout *layout, struct values values,
				struct text *texts);

/// Takes the next of the arguments that follow the texts. False after the last.
bool values_next_printf_argument(struct cursor *cursor, struct printf_argument *out);

/// Visits each address that a view would name, so that a recorder can store
/// the symbols.
void values_each_pointer(const struct signature *signature, enum value_side side,
			 struct values values, void (*visit)(void *context, uint64_t address),
			 void *context);
