// Arguments in every kind of register, results and errno pass through probes unchanged.
//
// compile: gcc -O2 -fipa-ra
// compile: gcc -O2 -fipa-ra -static
//
// record: -F main -D 2
// count: blend=200 extend=200 sum=200 fail=200
#include <stdarg.h>

#include "test.h"

// Not opaque: the caller may keep values in any register that it sees these leave alone.
#define APART __attribute__((noinline, noclone))

APART double blend(double a, float b, long c, long d, long e, long f, long g, long h, long i)
{
	return a * b + (double)(c - d + e - f + g - h + i);
}

APART long double extend(long double value)
{
	return value / 3;
}

APART double sum(int count, ...)
{
	va_list values;
	double total = 0;

	va_start(values, count);
	while (count--)
		total += va_arg(values, double);
	va_end(values);
	return total;
}

OPAQUE void fail(int code)
{
	errno = code;
}

int main(void)
{
	double first = 1, second = 2;
	long double third = 3;

	for (long i = 0; i < 200; i++) {
		fail((int)i);
		first += blend(second, 0.5F, i, i * 2, i * 3, i * 5, i * 7, i * 11, i * 13);
		third += extend(first);
		second = sum(3, first / 1024, second / 2, 0.25);
		BARRIER();
		CHECK(errno == i);
	}
	SAY("%a %a %La\n", first, second, third);
	return 0;
}
