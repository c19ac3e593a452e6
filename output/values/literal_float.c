/// Floating-point numbers in the fewest digits that read back the same, by Steele and White's
/// method. It needs only integers, so a board's 128-bit `long double` prints on any host.
#include "base/cursor.h"
#include "output/values/literal.h"

#include <math.h>
#include <string.h>

/// Holds two to the power of any exponent, times a whole significand and a few digits.
struct big {
	size_t count;
	uint32_t words[(16384 + 256) / 32];
};

static void big_trim(struct big *big)
{
	while (big->count && !big->words[big->count - 1])
		big->count--;
}

static void big_multiply(struct big *big, uint32_t factor)
{
	uint64_t carry = 0;
	for (size_t i = 0; i < big->count; i++, carry >>= 32) {
		carry += (uint64_t)big->words[i] * factor;
		big->words[i] = (uint32_t)carry;
	}
	if (carry)
		big->words[big->count++] = (uint32_t)carry;
}

/// Sets `big` to the 128-bit number times 2^`twos` times 10^`tens`.
static void big_set(struct big *big, uint64_t high, uint64_t low, unsigned twos, unsigned tens)
{
	const uint32_t words[] = { (uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high,
				   (uint32_t)(high >> 32) };
	memset(big->words, 0, twos / 32 * sizeof(uint32_t));
	memcpy(big->words + twos / 32, words, sizeof(words));
	big->count = twos / 32 + COUNT(words);
	big_trim(big);
	big_multiply(big, UINT32_C(1) << twos % 32);
	for (; tens >= 9; tens -= 9)
		big_multiply(big, 1000000000);
	while (tens--)
		big_multiply(big, 10);
}

static uint32_t big_word(const struct big *big, size_t index)
{
	return index < big->count ? big->words[index] : 0;
}

static int big_compare(const struct big *a, const struct big *b)
{
	for (size_t i = MAX(a->count, b->count); i--;)
		if (big_word(a, i) != big_word(b, i))
			return COMPARE(big_word(a, i), big_word(b, i));
	return 0;
}

/// Compares `a` + `b` with `c`.
static int big_compare_sum(const struct big *a, const struct big *b, const struct big *c)
{
	int order = 0;
	uint64_t carry = 0;
	for (size_t i = 0; i <= MAX(MAX(a->count, b->count), c->count); i++, carry >>= 32) {
		carry += (uint64_t)big_word(a, i) + big_word(b, i);
		if ((uint32_t)carry != big_word(c, i))
			order = COMPARE((uint32_t)carry, big_word(c, i));
	}
	return order;
}

/// `a` must be at least `b`.
static void big_subtract(struct big *a, const struct big *b)
{
	uint64_t borrow = 0;
	for (size_t i = 0; i < a->count; i++) {
		uint64_t difference = (uint64_t)a->words[i] - big_word(b, i) - borrow;
		a->words[i] = (uint32_t)difference;
		borrow = difference >> 63;
	}
	big_trim(a);
}

struct float_format {
	unsigned fraction_bits, exponent_bits;
	int plain_digits; ///< A larger number that needs no more digits gets an exponent.
	bool is_strict;	  ///< So does one that needs more.
};

static const struct float_format half = { 10, 5, 3, false }, single = { 23, 8, 6, false },
				 twice = { 52, 11, 15, false }, extended = { 63, 15, 15, false },
				 quadruple = { 112, 15, 15, false }, pythons = { 52, 11, 16, true };

struct fields {
	bool is_negative;
	unsigned biased_exponent;
	uint64_t high, low; ///< The fraction, without the leading one.
};

/// The number 0.DIGITS times 10^`point`.
struct decimal {
	char digits[40];
	int count, point;
};

/// The number must be finite and not zero.
static struct decimal shortest_decimal(struct fields number, const struct float_format *format)
{
	// Below a power of two, the next number is half as far away.
	unsigned is_lopsided = number.biased_exponent > 1 && !number.high && !number.low;
	if (number.biased_exponent)
		*(format->fraction_bits < 64 ? &number.low : &number.high) |=
			UINT64_C(1) << format->fraction_bits % 64;
	int exponent = (int)MAX(number.biased_exponent, 1) - (1 << (format->exponent_bits - 1)) +
		       1 - (int)format->fraction_bits;
	int top_bit =
		number.high ? 127 - __builtin_clzll(number.high) : 63 - __builtin_clzll(number.low);
	struct decimal out = { .point = (int)floor((exponent + top_bit) * M_LN2 / M_LN10) };

	// The number is rest / unit. All from `below` under it to `above` over it reads back as it.
	struct big rest, unit, below, above;
	unsigned twos = (unsigned)MAX(exponent, 0), tens = (unsigned)MAX(-out.point, 0);
	big_set(&rest, number.high, number.low, twos + 2, tens);
	big_set(&above, 0, 2, twos, tens);
	big_set(&below, 0, 2 - is_lopsided, twos, tens);
	big_set(&unit, 0, 4, (unsigned)MAX(-exponent, 0), (unsigned)MAX(out.point, 0));
	int wins_ties = !(number.low & 1);
	for (; big_compare_sum(&rest, &above, &unit) + wins_ties > 0; out.point++)
		big_multiply(&unit, 10);

	for (bool may_stay = false, may_rise = false; !may_stay && !may_rise;) {
		big_multiply(&rest, 10);
		big_multiply(&below, 10);
		big_multiply(&above, 10);
		int digit = 0;
		for (; big_compare(&rest, &unit) >= 0; digit++)
			big_subtract(&rest, &unit);
		may_stay = big_compare(&rest, &below) - wins_ties < 0;
		may_rise = big_compare_sum(&rest, &above, &unit) + wins_ties > 0;
		digit += may_rise &&
			 (!may_stay || big_compare_sum(&rest, &rest, &unit) + digit % 2 > 0);
		out.digits[out.count++] = (char)('0' + digit);
	}
	return out;
}

/// As printf's %g lays it out.
static void append_decimal(struct buffer *out, const struct decimal *number, int plain_digits)
{
	bool has_exponent = number->point < -3 || number->point > plain_digits;
	int point = has_exponent ? 1 : number->point;
	for (int i = MIN(point - 1, 0); i < MAX(number->count, point); i++) {
		if (i == point)
			buffer_append(out, ".", 1);
		buffer_append(out, i >= 0 && i < number->count ? &number->digits[i] : "0", 1);
	}
	if (has_exponent)
		buffer_printf(out, "e%+03d", number->point - 1);
}

static void append_float(struct buffer *out, struct fields number,
			 const struct float_format *format)
{
	bool is_finite = number.biased_exponent + 1 < 1U << format->exponent_bits;
	bool has_fraction = number.high || number.low;
	if (number.is_negative && (is_finite || !has_fraction))
		buffer_append_text(out, "-");
	if (is_finite && (number.biased_exponent || has_fraction)) {
		struct decimal decimal = shortest_decimal(number, format);
		append_decimal(out, &decimal,
			       MAX(format->plain_digits, format->is_strict ? 0 : decimal.count));
	} else {
		buffer_append_text(out, is_finite ? "0" : has_fraction ? "nan" : "inf");
	}
}

/// `top` is the word that holds the sign and the exponent.
static void append_ieee(struct buffer *out, uint64_t top, uint64_t low,
			const struct float_format *format)
{
	unsigned bits = format->fraction_bits % 64;
	uint64_t fraction = top & ((UINT64_C(1) << bits) - 1);
	struct fields number = { top >> (bits + format->exponent_bits) & 1,
				 (unsigned)(top >> bits) & ((1U << format->exponent_bits) - 1),
				 format == &quadruple ? fraction : 0,
				 format == &quadruple ? low : fraction };
	append_float(out, number, format);
}

void literal_float(struct buffer *out, const uint8_t *bytes, size_t size)
{
	struct cursor in = cursor_over(bytes, size);
	uint64_t low = cursor_unsigned(&in, MIN(size, 8));
	if (size == 16)
		append_ieee(out, cursor_unsigned(&in, 8), low, &quadruple);
	else if (size == 2 || size == 4 || size == 8)
		append_ieee(out, low, 0, size == 2 ? &half : size == 4 ? &single : &twice);
	else
		buffer_append_text(out, "?");
}

void literal_python_float(struct buffer *out, uint64_t bits)
{
	append_ieee(out, bits, 0, &pythons);
}

void literal_x87(struct buffer *out, const uint8_t *bytes, size_t rounded_size)
{
	enum { SPECIAL = 0x7fff, BIAS = 16383 + 63 };
	struct cursor in = cursor_over(bytes, 10);
	uint64_t significand = cursor_unsigned(&in, 8), top = cursor_unsigned(&in, 2);
	struct fields number = { top >> 15, top & SPECIAL, 0, significand & INT64_MAX };
	int exponent = (int)number.biased_exponent - BIAS;
	uint64_t sign = number.is_negative;
	if (number.biased_exponent == SPECIAL || rounded_size > sizeof(double)) {
		append_float(out, number, &extended);
	} else if (rounded_size == sizeof(double)) {
		union {
			double value;
			uint64_t bits;
		} rounded = { ldexp((double)significand, exponent) };
		append_ieee(out, sign << 63 | rounded.bits, 0, &twice);
	} else {
		union {
			float value;
			uint32_t bits;
		} rounded = { ldexpf((float)significand, exponent) };
		append_ieee(out, sign << 31 | rounded.bits, 0, &single);
	}
}
