// Code with no room for a jump: tiny neighbours, and branches into the bytes that one would cover.
//
// compile: gcc -O1 -no-pie -fno-pie
//
// record: -F exercise --no-libcall
// count: exercise=60 one_byte=60 two_bytes=60 loops_to_entry=60 loops_to_second=60
// count: loops_to_fifth=60
// part: exercise { one_byte two_bytes loops_to_entry loops_to_second loops_to_fifth }
#include "test.h"

#define IN_EAX __attribute__((regparm(1)))

int IN_EAX one_byte(int), IN_EAX two_bytes(int), IN_EAX loops_to_entry(int);
int IN_EAX loops_to_second(int), IN_EAX loops_to_fifth(int);

OPAQUE void exercise(int n)
{
	CHECK(one_byte(n) == n && two_bytes(n) == n + 1 && loops_to_entry(n) == 0);
	CHECK(loops_to_second(n) == 2 * n && loops_to_fifth(n) == 2 * n);
}

int main(void)
{
	for (int n = 0; n < 60; n++)
		exercise(n % 4 + 1);
	return 0;
}
