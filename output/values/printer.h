/// What text.c, which takes captured bytes apart, shares with scalar.c and python.c.
#pragma once

#include "output/values/text.h"

/// One side of a call, being written.
struct printer {
	const struct signature *signature;
	const struct value_layout *layout;
	const struct value_style *style;
	struct buffer *out;
	struct values values;
	struct text texts[SIGNATURE_MAX_TEXTS];

	// The value being written.
	uint64_t start, size, absent_bytes;
	unsigned leaves;
};

static inline void put(struct printer *printer, const char *text)
{
	buffer_append_text(printer->out, text);
}

/// False for one that is captured only for a condition, or that the one before makes pointless.
bool argument_is_shown(const struct signature *signature, struct values values, size_t index);

void printer_put_name(struct printer *printer, const char *name);
void printer_put_address(struct printer *printer, uint64_t address);
const char *printer_find_symbol(const struct printer *printer, uint64_t address, uint64_t *offset);
void printer_put_pointer(struct printer *printer, uint64_t address);
void printer_put_quoted(struct printer *printer, const uint8_t *bytes, size_t size, bool is_cut);
void printer_put_text(struct printer *printer, struct text text, uint64_t address);

/// A Python object, from its CAPTURED_OBJECT_SIZE bytes and its text.
void printer_put_object(struct printer *printer, const uint8_t *object, struct text text);

/// Whether it is not empty, and is UTF-8 with no control characters but white space.
bool text_is_printable(struct text text);

void printer_put_integer(struct printer *printer, const struct type *type, uint64_t value,
			 unsigned bits);
