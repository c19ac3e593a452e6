// Arguments in every kind of place, for -A and -R to name.
#include "test.h"

OPAQUE double t_mixed(char *text, int number, double real, long letter, long large)
{
	return real + (double)(*text + number + letter + large) * 0;
}

OPAQUE long t_many(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j)
{
	return a + b + c + d + e + f + g + h + i + j - 100;
}

int main(void)
{
	SAY("%g\n", t_mixed("hi", -1, 0.5, 'A', 1 << 20));
	SAY("%ld\n", t_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
}
