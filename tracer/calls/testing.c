#include "calls/testing.h"

#include "calls/capture.h"

static uint64_t positions_after(const struct automaton *automaton, uint64_t reached)
{
	uint64_t next = 0;
	for (const struct position *position = automaton->positions; reached;
	     reached >>= 1, position++)
		next |= reached & 1 ? position->next : 0;
	return next;
}

/// Adds the `anchors` that can come next, which take no byte.
static uint64_t pass_anchors(const struct automaton *automaton, uint64_t reached, uint64_t anchors)
{
	for (uint64_t before = ~reached; before != reached;) {
		before = reached;
		reached |= (automaton->first | positions_after(automaton, reached)) & anchors;
	}
	return reached;
}

bool automaton_matches(const struct automaton *automaton, struct values text, bool is_cut)
{
	uint64_t reached = pass_anchors(automaton, 0, automaton->starts);
	for (size_t i = 0; i < text.size && !(reached & automaton->last); i++) {
		uint64_t next = automaton->first | positions_after(automaton, reached), bit = 1;
		unsigned byte = text.bytes[i];
		reached = 0;
		for (const struct position *position = automaton->positions; next;
		     next >>= 1, bit <<= 1, position++)
			reached |= next & position->bytes[byte / 8] >> byte % 8 & 1 ? bit : 0;
	}
	if (!is_cut)
		reached = pass_anchors(automaton, reached,
				       automaton->ends | (text.size ? 0 : automaton->starts));
	return automaton->matches_nothing || reached & automaton->last;
}

static bool order_passes(const struct value_test *test, int order)
{
	unsigned comparison = test->comparison;
	return order ? comparison == UNEQUAL ||
			       (order < 0 ? comparison == LESS || comparison == AT_MOST
					  : comparison == GREATER || comparison == AT_LEAST)
		     : comparison == EQUAL || comparison == AT_MOST || comparison == AT_LEAST;
}

static uint64_t number_at(const uint8_t *bytes, size_t size)
{
	uint64_t value = 0;
	while (size--)
		value = value << 8 | bytes[size];
	return value;
}

static bool integer_passes(const struct value_test *test, uint64_t value)
{
	// The value as replay shows it, widened to 64 bits.
	size_t bits = test->bit_size ? test->bit_size : 8 * (size_t)test->size;
	value = value >> test->skipped & UINT64_MAX >> (64 - bits) % 64;
	if (test->kind != TEST_UNSIGNED)
		value = (uint64_t)(test->kind == TEST_WORD ? word_as_number(value, bits)
							   : sign_extend(value, bits));
	if (test->comparison == SHARES_BITS)
		return value & test->operand;
	bool is_negative = test->kind != TEST_UNSIGNED && (int64_t)value < 0;
	return order_passes(test, is_negative == test->is_negative
					  ? COMPARE(value, test->operand)
					  : test->is_negative - is_negative);
}

/// The helper may touch no floating-point register. But the sizes of floats are in the order of
/// their bits.
static bool float_passes(const struct value_test *test, uint64_t value, uint64_t operand,
			 size_t size)
{
	uint64_t sign = UINT64_C(1) << (size == 4 ? 31 : 63);
	uint64_t infinity = size == 4 ? UINT64_C(0xff) << 23 : UINT64_C(0x7ff) << 52;
	int64_t left = (int64_t)(value & (sign - 1)), right = (int64_t)(operand & (sign - 1));
	if ((uint64_t)left > infinity)
		return test->comparison == UNEQUAL;
	left = value & sign ? -left : left;
	right = operand & sign ? -right : right;
	return order_passes(test, COMPARE(left, right));
}

/// Cuts off what a double has no room for.
static uint64_t x87_as_double(const uint8_t *bytes)
{
	enum { BIAS_CHANGE = 16383 - 1023, NO_NUMBER = 0x7fff, LARGEST = 0x7ff };
	unsigned top = (unsigned)number_at(bytes + 8, 2);
	int exponent = (int)(top & NO_NUMBER) - BIAS_CHANGE;
	uint64_t fraction = number_at(bytes, 8) << 1 >> 12;
	if (exponent <= 0 || (exponent >= LARGEST && (top & NO_NUMBER) != NO_NUMBER))
		fraction = 0;
	return (uint64_t)(top >> 15) << 63 | (uint64_t)MAX(MIN(exponent, LARGEST), 0) << 52 |
	       fraction;
}

static uint64_t integer_as_double(uint64_t value)
{
	uint64_t sign = value & UINT64_C(1) << 63, size = sign ? -value : value;
	uint64_t exponent = 1023 + 63;
	for (; size && !(size >> 63); size <<= 1)
		exponent--;
	return size ? sign | exponent << 52 | size << 1 >> 12 : 0;
}

/// As in Python, things of different kinds are unequal.
static NOINLINE bool object_passes(const struct value_test *test, const uint8_t *object)
{
	unsigned kind = object[CAPTURED_OBJECT_KIND];
	uint64_t number = load_64(object);
	bool is_integer = kind == OBJECT_INT || kind == OBJECT_BOOL;
	if (test->text == OBJECT_OTHER)
		return kind == OBJECT_COMPLEX || kind == OBJECT_OTHER ||
		       (kind == OBJECT_FLOAT ? number << 1 : number);
	if (test->text == OBJECT_NONE && kind == OBJECT_NONE)
		return test->comparison == EQUAL;
	if (test->text == OBJECT_NONE ||
	    !(is_integer || kind == OBJECT_FLOAT || kind == OBJECT_LARGE_INT))
		return kind != OBJECT_UNKNOWN && test->comparison == UNEQUAL;
	if (is_integer && test->text == OBJECT_INT)
		return integer_passes(test, number);
	if (kind == OBJECT_LARGE_INT)
		return order_passes(test, (int)(int64_t)number);
	return float_passes(test, is_integer ? integer_as_double(number) : number,
			    load_64(test + 1), 8);
}

/// False if it could not be read.
static bool find_text(const struct value_test *test, struct values values, struct values *out,
		      bool *is_cut)
{
	const uint8_t *object = values.bytes + test->offset;
	*is_cut = false;
	if (test->kind == TEST_CHARACTERS) {
		*out = (struct values){ object, 0 };
		while (out->size < test->size && object[out->size])
			out->size++;
		*is_cut = test->is_cut && out->size == test->size;
		return true;
	}
	if (test->kind == TEST_INLINE_TEXT && !(*object & 1)) {
		*out = (struct values){ object + 1, *object >> 1 };
		return out->size < test->size;
	}
	size_t at = test->fixed_size;
	unsigned header = 0;
	for (unsigned i = 0; i <= test->text; i++) {
		if (at + CAPTURED_TEXT_HEADER > values.size)
			return false;
		header = *(const unaligned_16 *)(values.bytes + at);
		*out = (struct values){ values.bytes + at + CAPTURED_TEXT_HEADER,
					header & CAPTURED_TEXT_LENGTH };
		at += CAPTURED_TEXT_HEADER + out->size;
	}
	*is_cut = header & CAPTURED_TEXT_CUT;
	return at <= values.size && !(header & CAPTURED_TEXT_UNREADABLE);
}

static NOINLINE bool text_passes(const struct value_test *test, struct values values)
{
	struct values text;
	bool is_cut;
	unsigned kind = test->kind == TEST_OBJECT_TEXT
				? values.bytes[test->offset + CAPTURED_OBJECT_KIND]
				: OBJECT_STR;
	if (kind != OBJECT_STR && kind != OBJECT_BYTES)
		return kind != OBJECT_UNKNOWN && test->comparison == UNEQUAL;
	if (!find_text(test, values, &text, &is_cut))
		return false;
	if (test->comparison == MATCHES)
		return automaton_matches((const void *)(test + 1), text, is_cut);
	const uint8_t *wanted = (const uint8_t *)(test + 1);
	size_t length = (size_t)test->operand, same = 0;
	while (same < MIN(text.size, length) && text.bytes[same] == wanted[same])
		same++;
	if (same < text.size)
		return order_passes(test,
				    same < length && text.bytes[same] < wanted[same] ? -1 : 1);
	// What has been cut off is unknown, but it is more than nothing.
	return is_cut ? same == length && order_passes(test, 1)
		      : order_passes(test, same < length ? -1 : 0);
}

static bool value_passes(const struct value_test *test, struct values values)
{
	if (!test->kind || values.size < test->fixed_size ||
	    (test->index != TEST_ALWAYS_THERE &&
	     values.bytes[test->index / 8] >> test->index % 8 & 1))
		return false;
	const uint8_t *bytes = values.bytes + test->offset;
	return test->kind >= TEST_TEXT	   ? text_passes(test, values)
	       : test->kind == TEST_OBJECT ? object_passes(test, bytes)
	       : test->kind == TEST_X87 ? float_passes(test, x87_as_double(bytes), test->operand, 8)
	       : test->kind == TEST_FLOAT
		       ? float_passes(test, number_at(bytes, test->size), test->operand, test->size)
		       : integer_passes(test, number_at(bytes, test->size));
}

static enum verdict take_test(const struct value_test *test, const struct call_facts *facts)
{
	if (test->source != TEST_TIME)
		return test->source == TEST_RESULTS && !facts->has_ended
			       ? VERDICT_OPEN
			       : value_passes(test, test->source == TEST_RESULTS
							    ? facts->results
							    : facts->arguments);
	if (facts->may_be_shorter &&
	    (facts->duration >= test->operand || test->comparison == SHARES_BITS))
		return VERDICT_OPEN;
	bool passes = integer_passes(test, facts->duration);
	if ((facts->has_ended && !facts->is_longer_still) || facts->duration > test->operand)
		return passes;
	return facts->has_ended ? VERDICT_NO : VERDICT_OPEN;
}

static NOINLINE bool has_cut_text(const struct value_test *test, struct values values)
{
	struct values text;
	bool is_cut;
	return test->source == TEST_ARGUMENTS && test->kind >= TEST_TEXT &&
	       values.size >= test->fixed_size && find_text(test, values, &text, &is_cut) &&
	       is_cut && (test->comparison == MATCHES || text.size <= test->operand);
}

/// Takes a test that is still open to pass if `hopes`. Sets `*has_guessed` then.
static bool follow_tests(const struct value_test *tests, const struct call_facts *facts, bool hopes,
			 bool *has_guessed)
{
	unsigned at = 0;
	while (at < TEST_FAILS) {
		const struct value_test *test = (const void *)((const uint8_t *)tests + at);
		enum verdict verdict = take_test(test, facts);
		*has_guessed |= verdict == VERDICT_OPEN;
		if (UNLIKELY(facts->is_unsure != NULL) && verdict == VERDICT_NO)
			*facts->is_unsure |= has_cut_text(test, facts->arguments);
		at = (verdict == VERDICT_OPEN ? hopes : verdict) ? test->if_true : test->if_false;
	}
	return at == TEST_HOLDS;
}

NOINLINE enum verdict tests_judge(const struct value_test *tests, const struct call_facts *facts)
{
	// There is no negation, so a test that passes never makes the whole fail.
	bool has_guessed = false;
	if (!follow_tests(tests, facts, true, &has_guessed))
		return VERDICT_NO;
	return !has_guessed || follow_tests(tests, facts, false, &has_guessed) ? VERDICT_YES
									       : VERDICT_OPEN;
}
