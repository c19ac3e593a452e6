#include "trace/literal.h"

#include "base/cursor.h"
#include "base/escape.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void literal_decimal(struct buffer *out, const uint8_t *bytes, size_t size, bool is_signed)
{
	// Long division by hand, since 32-bit hosts have no 128-bit type.
	uint8_t number[16];
	size = MIN(size, sizeof(number));
	bool is_negative = is_signed && size && bytes[size - 1] & 0x80;
	for (size_t i = 0, carry = 1; i < size; i++) {
		carry += (uint8_t)~bytes[i];
		number[i] = is_negative ? (uint8_t)carry : bytes[i];
		carry >>= 8;
	}

	char digits[40], *first = digits + sizeof(digits);
	do {
		unsigned remainder = 0;
		for (size_t i = size; i--;) {
			remainder = remainder << 8 | number[i];
			number[i] = (uint8_t)(remainder / 10);
			remainder %= 10;
		}
		*--first = (char)('0' + remainder);
		while (size && !number[size - 1])
			size--;
	} while (size);
	if (is_negative)
		*--first = '-';
	buffer_append(out, first, (size_t)(digits + sizeof(digits) - first));
}

struct float_format {
	int precision;	  ///< Bits, with the leading one.
	int min_exponent; ///< As frexp() gives it for the least normal number.
	int safe_digits;  ///< Any decimal of this many digits survives a round trip.
};

static const struct float_format half = { 11, -13, 3 }, single = { 24, -125, 6 },
				 twice = { 53, -1021, 15 }, extended = { 64, -16381, 18 },
				 quadruple = { 113, -16381, 33 };

static long double read_back(const char *text, const struct float_format *format)
{
	if (format == &single)
		return strtof(text, NULL);
	if (format == &twice)
		return strtod(text, NULL);
	long double value = strtold(text, NULL);
	int exponent;
	frexpl(value, &exponent);
	int scale = format->precision - MAX(exponent, format->min_exponent);
	return ldexpl(rintl(ldexpl(value, scale)), -scale);
}

static void append_shortest(struct buffer *out, long double value,
			    const struct float_format *format)
{
	if (isnan(value)) {
		buffer_append_text(out, "nan");
		return;
	}
	// %g drops trailing zeros, so fewer digits than the safe number need no try of their own.
	// Where the host cannot read such a number back, enough digits for any are written.
	int most = format->safe_digits + 3, exponent = 0;
	frexpl(value, &exponent);
	int digits = format->precision > LDBL_MANT_DIG ? most
		     : exponent < format->min_exponent ? 1
						       : MIN(format->safe_digits, DBL_DIG);
	char text[64];
	do
		snprintf(text, sizeof(text), "%.*Lg", digits, value);
	while (digits++ < most && !isinf(value) && read_back(text, format) != value);

	char *comma = strchr(text, ','); // From a locale that a terminal view has set.
	if (comma)
		*comma = '.';
	buffer_append_text(out, text);
}

/// `fraction` counts units in the last place, and leaves out the leading one.
static long double from_fields(bool is_negative, uint64_t biased, long double fraction,
			       const struct float_format *format)
{
	int bias = 2 - format->min_exponent, places = format->precision - 1;
	long double value;
	if (biased == 2 * (uint64_t)bias + 1)
		value = fraction != 0 ? NAN : INFINITY;
	else if (biased)
		value = ldexpl(1 + ldexpl(fraction, -places), (int)biased - bias);
	else
		value = ldexpl(fraction, 1 - bias - places);
	return is_negative ? -value : value;
}

static void append_quadruple(struct buffer *out, uint64_t high, uint64_t low)
{
	uint64_t biased = high >> 48 & 0x7fff, top = high & ((UINT64_C(1) << 48) - 1);
	int bits = low ? 113 - __builtin_ctzll(low) : 49;
	if (bits <= LDBL_MANT_DIG || biased == 0x7fff) {
		long double fraction = ldexpl((long double)top, 64) + (long double)low;
		append_shortest(out, from_fields(high >> 63, biased, fraction, &quadruple),
				&quadruple);
		return;
	}
	// The host has no type that holds it, but hexadecimal is exact.
	buffer_printf(out, "%s0x%d.%012" PRIx64 "%016" PRIx64 "p%+d", high >> 63 ? "-" : "",
		      biased != 0, top, low, (int)MAX(biased, 1) - 16383);
}

void literal_float(struct buffer *out, const uint8_t *bytes, size_t size)
{
	struct cursor in = cursor_over(bytes, size);
	uint64_t bits = cursor_unsigned(&in, MIN(size, 8));
	const struct float_format *format = size == 2	? &half
					    : size == 4 ? &single
					    : size == 8 ? &twice
							: NULL;
	if (size == 16) {
		append_quadruple(out, cursor_unsigned(&in, 8), bits);
	} else if (format) {
		uint64_t sign = UINT64_C(1) << (8 * size - 1);
		uint64_t one = UINT64_C(1) << (format->precision - 1);
		append_shortest(out,
				from_fields(bits & sign, (bits & ~sign) / one, bits % one, format),
				format);
	} else {
		buffer_append_text(out, "?");
	}
}

void literal_x87(struct buffer *out, const uint8_t *bytes, size_t rounded_size)
{
	struct cursor in = cursor_over(bytes, 10);
	uint64_t fraction = cursor_unsigned(&in, 8) & INT64_MAX, top = cursor_unsigned(&in, 2);
	long double value = from_fields(top >> 15, top & 0x7fff, fraction, &extended);
	if (rounded_size == sizeof(float))
		append_shortest(out, (float)value, &single);
	else if (rounded_size == sizeof(double))
		append_shortest(out, (double)value, &twice);
	else
		append_shortest(out, value, &extended);
}

/// The length of the UTF-8 sequence at `bytes` if it is valid and safe to show, else 0.
static size_t showable_sequence(const uint8_t *bytes, size_t size)
{
	char text[5] = { 0 };
	memcpy(text, bytes, MIN(size, sizeof(text) - 1));
	uint32_t code;
	size_t length = utf8_decode(text, &code);
	return length && character_is_harmless(code) ? length : 0;
}

void literal_escaped(struct buffer *out, const void *text, size_t size, char quote)
{
	const uint8_t *bytes = text;
	for (size_t at = 0; at < size;) {
		uint8_t byte = bytes[at];
		size_t plain =
			byte >= ' ' && byte <= '~' ? 1 : showable_sequence(bytes + at, size - at);
		if (byte == '\\' || (quote && byte == (uint8_t)quote))
			buffer_printf(out, "\\%c", byte);
		else if (plain)
			buffer_append(out, bytes + at, plain);
		else if (byte >= '\a' && byte <= '\r')
			buffer_printf(out, "\\%c", "abtnvfr"[byte - '\a']);
		else if (!byte && (at + 1 == size || bytes[at + 1] < '0' || bytes[at + 1] > '7'))
			buffer_append_text(out, "\\0");
		else
			buffer_printf(out, "\\x%02x", byte);
		at += MAX(plain, 1);
	}
}

void literal_character(struct buffer *out, uint32_t code, bool is_wide)
{
	buffer_append_text(out, "'");
	if (!is_wide || code < 0x80) {
		literal_escaped(out, &(uint8_t){ (uint8_t)code }, 1, '\'');
	} else if (!character_is_harmless(code) || (code >= 0xd800 && code < 0xe000) ||
		   code > 0x10ffff) {
		buffer_printf(out, "\\u{%" PRIx32 "}", code);
	} else {
		uint8_t bytes[4];
		size_t length = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
		for (size_t i = length - 1; i; i--, code >>= 6)
			bytes[i] = 0x80 | (code & 0x3f);
		bytes[0] = (uint8_t)(0xff00U >> length | code);
		buffer_append(out, bytes, length);
	}
	buffer_append_text(out, "'");
}

/// The numbering that x86, ARM and RISC-V share, so that the host's own does not matter.
static const char *const error_names[] = {
	// clang-format off
	NULL, "EPERM", "ENOENT", "ESRCH", "EINTR", "EIO", "ENXIO", "E2BIG", "ENOEXEC", "EBADF",
	"ECHILD", "EAGAIN", "ENOMEM", "EACCES", "EFAULT", "ENOTBLK", "EBUSY", "EEXIST", "EXDEV",
	"ENODEV", "ENOTDIR", "EISDIR", "EINVAL", "ENFILE", "EMFILE", "ENOTTY", "ETXTBSY", "EFBIG",
	"ENOSPC", "ESPIPE", "EROFS", "EMLINK", "EPIPE", "EDOM", "ERANGE", "EDEADLK",
	"ENAMETOOLONG", "ENOLCK", "ENOSYS", "ENOTEMPTY", "ELOOP", NULL, "ENOMSG", "EIDRM",
	"ECHRNG", "EL2NSYNC", "EL3HLT", "EL3RST", "ELNRNG", "EUNATCH", "ENOCSI", "EL2HLT", "EBADE",
	"EBADR", "EXFULL", "ENOANO", "EBADRQC", "EBADSLT", NULL, "EBFONT", "ENOSTR", "ENODATA",
	"ETIME", "ENOSR", "ENONET", "ENOPKG", "EREMOTE", "ENOLINK", "EADV", "ESRMNT", "ECOMM",
	"EPROTO", "EMULTIHOP", "EDOTDOT", "EBADMSG", "EOVERFLOW", "ENOTUNIQ", "EBADFD", "EREMCHG",
	"ELIBACC", "ELIBBAD", "ELIBSCN", "ELIBMAX", "ELIBEXEC", "EILSEQ", "ERESTART", "ESTRPIPE",
	"EUSERS", "ENOTSOCK", "EDESTADDRREQ", "EMSGSIZE", "EPROTOTYPE", "ENOPROTOOPT",
	"EPROTONOSUPPORT", "ESOCKTNOSUPPORT", "EOPNOTSUPP", "EPFNOSUPPORT", "EAFNOSUPPORT",
	"EADDRINUSE", "EADDRNOTAVAIL", "ENETDOWN", "ENETUNREACH", "ENETRESET", "ECONNABORTED",
	"ECONNRESET", "ENOBUFS", "EISCONN", "ENOTCONN", "ESHUTDOWN", "ETOOMANYREFS", "ETIMEDOUT",
	"ECONNREFUSED", "EHOSTDOWN", "EHOSTUNREACH", "EALREADY", "EINPROGRESS", "ESTALE",
	"EUCLEAN", "ENOTNAM", "ENAVAIL", "EISNAM", "EREMOTEIO", "EDQUOT", "ENOMEDIUM",
	"EMEDIUMTYPE", "ECANCELED", "ENOKEY", "EKEYEXPIRED", "EKEYREVOKED", "EKEYREJECTED",
	"EOWNERDEAD", "ENOTRECOVERABLE", "ERFKILL", "EHWPOISON",
	// clang-format on
};

void literal_error_number(struct buffer *out, int64_t number)
{
	if ((uint64_t)number < COUNT(error_names) && error_names[number])
		buffer_append_text(out, error_names[number]);
	else
		buffer_printf(out, "%" PRId64, number);
}
