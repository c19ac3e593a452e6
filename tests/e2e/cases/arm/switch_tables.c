// A stripped program's functions are found behind each kind of table that compilers make.
//
// compile: gcc -O2 -s -mthumb
// compile: gcc -O2 -s -marm
// compile: gcc -Os -s -marm -fno-pie -no-pie
// compile: gcc -Os -s -march=armv6+fp -marm -mapcs-frame
// compile: clang -O2 -s -mthumb
// compile: clang -O2 -s -marm
//
// record: -F main --no-libcall
// tree: main { sub { sub } sub { sub } sub { sub } sub { sub } sub { sub } sub { sub } sub }
#include "test.h"

#define CASE(n)                                                                                    \
	OPAQUE int case_##n(int value)                                                             \
	{                                                                                          \
		BARRIER();                                                                         \
		return value * (n + 2);                                                            \
	}

CASE(0)
CASE(1)
CASE(2)
CASE(3)
CASE(4)
CASE(5)

OPAQUE int choose(int n)
{
	switch (n) {
	case 0:
		return case_0(n) + 1;
	case 1:
		return case_1(n) + 3;
	case 2:
		return case_2(n) * 3;
	case 3:
		return case_3(n) - 7;
	case 4:
		return case_4(n) ^ 9;
	case 5:
		return case_5(n) << 2;
	default:
		return 0;
	}
}

int main(void)
{
	for (volatile int n = 0; n <= 6; n++)
		SAY("%d\n", choose(n));
	return 0;
}
