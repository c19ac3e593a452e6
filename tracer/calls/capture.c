#include "calls/capture.h"

#include "base/base.h"
#include "calls/python.h"

/// Frames that are merged can share their slots and saved registers, and stack is scarce.
#define INLINE static inline __attribute__((always_inline))

enum {
	PAGE = 4096,
	FIRST_PIECE = 32, ///< Most strings end within it.
	FORMAT_PIECE = 32,
	MAX_FORMAT = 4096,
	MAX_PRINTF_ARGUMENTS = 24,
};

struct capture {
	const struct capture_plan *plan;
	const struct capture_source *source;
	uint8_t *at, *end; ///< The room left for what varies in size.
	size_t text_size;  ///< Where the next text is cut.
};

INLINE void copy(uint8_t *to, const void *source, size_t size)
{
	// Volatile, so that no compiler makes the loops a call to memcpy.
	const uint8_t *from = source;
	for (; size >= 8; size -= 8, to += 8, from += 8)
		((volatile struct unaligned_64 *)to)->value = load_64(from);
	if (size >= 4) {
		*(unaligned_32 *)to = *(const unaligned_32 *)from;
		size -= 4, to += 4, from += 4;
	}
	while (size--)
		*(volatile uint8_t *)to++ = *from++;
}

INLINE void clear(uint8_t *to, size_t size)
{
	for (; size >= 8; size -= 8, to += 8)
		((volatile struct unaligned_64 *)to)->value = 0;
	while (size--)
		*(volatile uint8_t *)to++ = 0;
}

INLINE uint64_t word_at(const struct capture_plan *plan, const void *bytes)
{
	return plan->word_size == 8 ? load_64(bytes) : *(const unaligned_32 *)bytes;
}

INLINE size_t least(uint64_t a, uint64_t b)
{
	return (size_t)(a < b ? a : b);
}

INLINE size_t read_memory(const struct capture *capture, void *to, uint64_t from, size_t size)
{
	// NULL is common, and a fault is slow.
	if (from < PAGE)
		return 0;
	return capture->source->read(capture->source->context, to, from, size);
}

INLINE size_t read_in_page(const struct capture *capture, void *to, uint64_t from, size_t size)
{
	return read_memory(capture, to, from, least(size, PAGE - (from & (PAGE - 1))));
}

INLINE size_t text_room(const struct capture *capture, size_t keep_free)
{
	return least(capture->text_size,
		     (size_t)(capture->end - capture->at) - CAPTURED_TEXT_HEADER - keep_free - 1);
}

/// Appends the `length` bytes at `address`, or with `to_nul` as many as come before a NUL. The
/// room must hold a header and one byte more than `keep_free`.
static void append_text(struct capture *capture, uint64_t address, uint64_t length, bool to_nul,
			size_t keep_free)
{
	uint8_t *text = capture->at + CAPTURED_TEXT_HEADER;
	size_t limit = text_room(capture, keep_free);
	// One byte beyond the limit tells a string that just fits from one that is cut.
	size_t wanted = least(length, limit + to_nul), size = 0;
	while (size < wanted) {
		size_t piece = to_nul && !size ? least(wanted, FIRST_PIECE) : wanted - size;
		size_t end = size + read_in_page(capture, text + size, address + size, piece);
		if (end == size)
			break;
		while (size < end && (!to_nul || text[size]))
			size++;
		if (size < end)
			length = wanted = size;
	}

	unsigned header = size || !wanted ? 0 : CAPTURED_TEXT_UNREADABLE;
	size = least(size, limit);
	*(unaligned_16 *)capture->at =
		(uint16_t)(header | size | (size < length ? CAPTURED_TEXT_CUT : 0));
	capture->at = text + size;
}

/// A printf format being read, and the arguments that it has not yet used.
struct format {
	uint64_t address, stack;
	// Neighbours differ in size, or gcc sets them together from a constant in .rodata.
	uint32_t left;
	uint8_t next; ///< In `piece`.
	uint16_t size;
	uint8_t next_general;
	uint16_t count;
	uint8_t next_vector;
	uint8_t piece[FORMAT_PIECE];
};

enum { FORMAT_LOST = -1 };

static int next_letter(const struct capture *capture, struct format *format)
{
	if (format->next == format->size) {
		format->next = 0;
		format->size = (uint8_t)read_in_page(capture, format->piece, format->address,
						     least(FORMAT_PIECE, format->left));
		format->address += format->size;
		format->left -= format->size;
	}
	return format->size ? format->piece[format->next++] : FORMAT_LOST;
}

/// Appends the next argument, widened from `size` bytes. Returns its value in the output, or NULL.
static uint8_t *append_argument(struct capture *capture, struct format *format, uint8_t item,
				size_t size)
{
	// Room for the largest item, an empty text, and the mark that says that there is more.
	if (format->count++ == MAX_PRINTF_ARGUMENTS || capture->end - capture->at < 1 + 16 + 1)
		return NULL;

	const struct capture_variadic *variadic = &capture->plan->variadic;
	const struct capture_registers *registers = capture->source->registers;
	size_t word = capture->plan->word_size;
	uint8_t *value = capture->at + 1;
	bool wants_vector = item >= PRINTF_DOUBLE && variadic->vector_count;
	bool is_pair = size > word, is_aligned = is_pair && variadic->max_alignment > word;
	if (!wants_vector && is_aligned)
		format->next_general += (variadic->general_count - format->next_general) & 1;
	if (wants_vector && item != PRINTF_X87 && format->next_vector < variadic->vector_count) {
		copy(value, registers->vector[format->next_vector++], size);
	} else if (!wants_vector && format->next_general + is_pair < variadic->general_count) {
		for (size_t at = 0; at < size; at += word)
			copy(value + at,
			     &registers->general[variadic->general[format->next_general++]], word);
	} else {
		size_t alignment = is_aligned ? 2 * word : word;
		format->stack = (format->stack + alignment - 1) & -(uint64_t)alignment;
		if (read_memory(capture, value, format->stack, size) != size)
			return NULL;
		format->stack += size;
	}

	for (size_t i = size; i < 8; i++)
		((volatile uint8_t *)value)[i] =
			item == PRINTF_SIGNED && value[size - 1] & 0x80 ? 0xff : 0;
	*capture->at = item;
	capture->at = value + (size > 8 ? 16 : 8);
	return value;
}

INLINE bool is_one_of(int letter, uint64_t letters)
{
	for (; letters; letters >>= 8)
		if (letter == (int)(letters & 0xff))
			return true;
	return false;
}

/// Up to eight letters in one number, since a string would be data.
#define LETTERS(a, b, c, d, e, f, g, h)                                                            \
	((uint64_t)(a) | (uint64_t)(b) << 8 | (uint64_t)(c) << 16 | (uint64_t)(d) << 24 |          \
	 (uint64_t)(e) << 32 | (uint64_t)(f) << 40 | (uint64_t)(g) << 48 | (uint64_t)(h) << 56)

INLINE uint8_t item_for(int letter, size_t size)
{
	if (letter == 'd' || letter == 'i')
		return PRINTF_SIGNED;
	if (is_one_of(letter, LETTERS('u', 'b', 'B', 'C', 0, 0, 0, 0)))
		return PRINTF_UNSIGNED;
	if (letter == 'x' || letter == 'X')
		return PRINTF_HEX;
	if (letter == 'o')
		return PRINTF_OCTAL;
	if (letter == 'c')
		return size ? PRINTF_UNSIGNED : PRINTF_CHAR;
	if (letter == 's')
		return size ? PRINTF_POINTER : PRINTF_STRING;
	if (is_one_of(letter, LETTERS('p', 'n', 'S', 0, 0, 0, 0, 0)))
		return PRINTF_POINTER;
	if (is_one_of(letter, LETTERS('f', 'F', 'e', 'E', 'g', 'G', 'a', 'A')))
		return size == 16 ? PRINTF_X87 : PRINTF_DOUBLE;
	return PRINTF_REST;
}

/// Appends what one conversion names, from just after its `%`. False if that cannot be told, as
/// with numbered arguments, or does not fit.
INLINE bool append_conversion(struct capture *capture, struct format *format)
{
	size_t word = capture->plan->word_size, size = 0;
	uint32_t precision = UINT32_MAX;
	int letter;
	for (bool after_dot = false;;) {
		letter = next_letter(capture, format);
		if (letter == '.') {
			after_dot = true;
			precision = 0;
		} else if (letter >= '0' && letter <= '9') {
			if (after_dot && precision < UINT16_MAX)
				precision = precision * 10 + (uint32_t)(letter - '0');
		} else if (letter == '*') {
			const uint8_t *value = append_argument(capture, format, PRINTF_SIGNED, 4);
			if (!value)
				return false;
			if (after_dot)
				precision = *(const unaligned_32 *)value;
		} else if (letter == 'h') {
			size = size ? 1 : 2;
		} else if (is_one_of(letter, LETTERS('l', 'z', 'Z', 't', 0, 0, 0, 0))) {
			size = size ? 8 : word;
		} else if (is_one_of(letter, LETTERS('j', 'q', 'L', 0, 0, 0, 0, 0))) {
			size = letter == 'L' ? 16 : 8;
		} else if (!is_one_of(letter, LETTERS('-', '+', ' ', '#', '\'', 'I', 0, 0))) {
			break;
		}
	}
	if (letter == '%' || letter == 'm')
		return true;

	uint8_t item = item_for(letter, size);
	if (item == PRINTF_POINTER || item == PRINTF_STRING) {
		size = word;
	} else if (item == PRINTF_X87) {
		item = capture->plan->variadic.long_double_item;
		size = capture->plan->variadic.long_double_size;
	} else {
		size = item == PRINTF_DOUBLE || size > 8 ? 8 : size && letter != 'c' ? size : 4;
	}
	const uint8_t *value = item ? append_argument(capture, format, item, size) : NULL;
	if (value && item == PRINTF_STRING)
		append_text(capture, load_64(value), precision, true, 1);
	return value;
}

INLINE void append_printf_arguments(struct capture *capture, uint64_t address)
{
	const struct capture_variadic *variadic = &capture->plan->variadic;
	struct format format;
	capture->text_size = capture->plan->string_size;
	format.address = address;
	format.stack = capture->source->registers->general[variadic->stack_pointer] +
		       variadic->stack_offset;
	format.left = MAX_FORMAT;
	format.next = format.size = format.next_general = format.count = 0;
	format.next_vector = variadic->next_vector;
	for (int letter; (letter = next_letter(capture, &format));) {
		if (letter == FORMAT_LOST ||
		    (letter == '%' && !append_conversion(capture, &format))) {
			*capture->at++ = PRINTF_REST;
			return;
		}
	}
}

INLINE uint64_t register_at(const struct capture *capture, uint64_t offset)
{
	return word_at(capture->plan, (const uint8_t *)capture->source->registers + offset);
}

enum { KEY_BITS = 16 };

/// Drops what was kept for calls below `sp`, as they have ended. Returns where the word of `key`
/// is, or with `adds` goes. Else NULL.
static NOINLINE uint64_t *find_kept(const struct capture_source *source, uint64_t sp, uint16_t key,
				    bool adds)
{
	struct capture_kept *kept =
		source->kept + ((uint32_t)(sp >> 3) * 0x9e3779b1 >> 16 & source->kept_mask);
	uint64_t lowest = sp << KEY_BITS;
	unsigned top = (unsigned)kept->top % CAPTURE_KEPT_COUNT;
	for (unsigned left = CAPTURE_KEPT_COUNT;
	     left-- && kept->calls[top].place - 1 < lowest - 1;) {
		kept->calls[top].place = 0;
		top = (top - 1) % CAPTURE_KEPT_COUNT;
	}
	kept->top = top;
	for (unsigned i = 0, at = top;
	     i < CAPTURE_KEPT_COUNT && !((kept->calls[at].place ^ lowest) >> KEY_BITS);
	     i++, at = (at - 1) % CAPTURE_KEPT_COUNT) {
		if (kept->calls[at].place == lowest + key)
			return &kept->calls[at].value;
	}
	if (!adds)
		return NULL;
	top = (top + 1) % CAPTURE_KEPT_COUNT;
	kept->calls[top].place = lowest + key;
	kept->top = top;
	return &kept->calls[top].value;
}

INLINE bool widen(const struct capture_op *op, uint8_t *out)
{
	unsigned bits = (uint8_t)op->operand,
		 skipped = (uint8_t)(op->operand >> WIDEN_SKIPPED_SHIFT);
	uint64_t mask = UINT64_MAX >> (64 - bits),
		 value = load_64(out + op->from) >> skipped & mask;
	bool is_negative = op->operand & WIDEN_SIGNED && value >> (bits - 1);
	value |= is_negative ? ~mask : 0;
	copy(out + op->to, &value, op->size < sizeof(value) ? op->size : sizeof(value));
	return !is_negative || !(op->operand & WIDEN_FAILS_IF_NEGATIVE);
}

/// One step of a path. False if it fails.
static NOINLINE bool take_step(const struct capture *capture, const struct capture_op *op,
			       uint8_t *out)
{
	const struct capture_plan *plan = capture->plan;
	uint8_t *to = out + op->to;
	if (op->code == CAPTURE_RECALL) {
		const uint64_t *kept = find_kept(capture->source, register_at(capture, op->operand),
						 op->from, false);
		if (kept)
			copy(to, kept, op->size);
		return kept;
	}
	if (op->code == CAPTURE_WIDEN)
		return widen(op, out);
	uint64_t from = word_at(plan, out + op->from), result = from + op->operand;
	// A member may lie too far into its struct for read_memory() to see that this is NULL.
	if (from < PAGE && (op->code == CAPTURE_FOLLOW || (op->code == CAPTURE_ADD && op->size)))
		return false;
	if (op->code == CAPTURE_FOLLOW)
		return read_memory(capture, to, plan->word_size == 8 ? result : (uint32_t)result,
				   op->size) == op->size;
	if (op->code == CAPTURE_BELOW)
		return from < word_at(plan, to);
	if (op->code == CAPTURE_SCALE)
		result = word_at(plan, to) + load_64(out + op->from) * op->operand;
	if (op->code == CAPTURE_LEAST)
		result = from < word_at(plan, to) ? from : word_at(plan, to);
	copy(to, &result, plan->word_size == 8 ? 8 : 4);
	return true;
}

/// Copies a value that lies in memory. False if it cannot be read.
INLINE bool copy_memory(const struct capture *capture, const struct capture_op *op, uint8_t *to)
{
	const struct capture_plan *plan = capture->plan;
	uint64_t address = op->operand;
	if (op->from != CAPTURE_NO_BASE)
		address += register_at(capture, op->from);
	if (op->code == CAPTURE_INDIRECT) {
		uint64_t pointer = 0;
		if (read_memory(capture, &pointer, address, plan->word_size) != plan->word_size)
			return false;
		address = pointer;
	}
	return read_memory(capture, to, address, op->size) == op->size;
}

INLINE bool is_missing(const uint8_t *out, const struct capture_op *op)
{
	return op->value != CAPTURE_NO_VALUE && out[op->value / 8] >> op->value % 8 & 1;
}

INLINE void mark_missing(uint8_t *out, const struct capture_op *op)
{
	if (op->value != CAPTURE_NO_VALUE)
		out[op->value / 8] |= (uint8_t)(1 << op->value % 8);
}

INLINE void append_object(struct capture *capture, uint8_t *value, size_t keep_free)
{
	uint8_t *text = capture->at + CAPTURED_TEXT_HEADER;
	unsigned header =
		python_capture(capture->source, value, text, text_room(capture, keep_free));
	*(unaligned_16 *)capture->at = (uint16_t)header;
	capture->at = text + (header & CAPTURED_TEXT_LENGTH);
}

INLINE void run_text_op(struct capture *capture, const struct capture_op *op, uint8_t *out,
			bool is_live)
{
	const struct capture_plan *plan = capture->plan;
	uint64_t length = op->code == CAPTURE_STRING ? UINT64_MAX : word_at(plan, out + op->to);
	if (op->code == CAPTURE_TEXT)
		length = least(length, CAPTURED_MAX_SIZE) * op->size;
	if (op->code == CAPTURE_SPAN)
		length -= word_at(plan, out + op->from);
	if (op->code == CAPTURE_BOX)
		length = op->size;
	if (!is_live || is_missing(out, op) ||
	    (op->code == CAPTURE_INLINE_TEXT && !(out[op->size] & 1)))
		length = 0;
	capture->text_size =
		plan->compared >> op->value & 1 ? COMPARED_TEXT_SIZE : plan->string_size;
	if (op->code == CAPTURE_OBJECT)
		append_object(capture, out + op->from, (size_t)op->operand);
	else
		append_text(capture, word_at(plan, out + op->from), length,
			    op->code <= CAPTURE_PADDED, (size_t)op->operand);
}

INLINE void copy_slot(const struct capture *capture, const struct capture_op *op, uint8_t *to)
{
	if (capture->source->slots)
		read_memory(capture, to, capture->source->slots + op->operand, op->size);
	if (op->from)
		read_memory(capture, to,
			    (load_64(to) & ~(uint64_t)PYTHON_TAG_BITS) + PYTHON_CONTENTS, op->size);
}

__attribute__((noinline)) size_t capture_interpret(const struct capture_plan *plan,
						   const struct capture_source *source,
						   uint8_t *out)
{
	struct capture capture = { plan, source, out + plan->fixed_size, out + plan->max_size, 0 };
	clear(out, plan->fixed_size);
	bool is_live = true;
	for (const struct capture_op *op = plan->ops; op < plan->ops + plan->op_count; op++) {
		if (op->code == CAPTURE_REGISTER) {
			copy(out + op->to, (const uint8_t *)source->registers + op->from, op->size);
		} else if (op->code == CAPTURE_CONSTANT) {
			copy(out + op->to, &op->operand, op->size < 8 ? op->size : 8);
		} else if (op->code <= CAPTURE_INDIRECT) {
			if (!copy_memory(&capture, op, out + op->to))
				mark_missing(out, op);
		} else if (op->code == CAPTURE_MISSING || op->code == CAPTURE_REQUIRE) {
			if (op->code == CAPTURE_MISSING || !is_live)
				mark_missing(out, op);
			is_live = true;
		} else if (op->code < CAPTURE_KEEP) {
			if (!is_missing(out, op) && !take_step(&capture, op, out))
				mark_missing(out, op);
		} else if (op->code == CAPTURE_KEEP) {
			*find_kept(source, register_at(&capture, op->operand) + op->size, op->to,
				   true) = load_64(out + op->from);
		} else if (op->code == CAPTURE_ERRNO) {
			if (source->errno_offset)
				read_memory(&capture, out + op->to,
					    source->registers->thread_pointer +
						    (uint64_t)source->errno_offset,
					    op->size);
		} else if (op->code == CAPTURE_PRINTF) {
			append_printf_arguments(&capture, word_at(plan, out + op->from));
		} else if (op->code == CAPTURE_SLOT) {
			copy_slot(&capture, op, out + op->to);
		} else if (op->code == CAPTURE_GUARD) {
			is_live &= text_guard_holds((struct text_guard){ op->operand, op->from,
									 op->to, (uint8_t)op->size,
									 op->value },
						    out);
		} else {
			run_text_op(&capture, op, out, is_live);
			is_live = true;
		}
	}
	return (size_t)(capture.at - out);
}
