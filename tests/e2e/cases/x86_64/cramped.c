// Code with no room for a jump: tiny neighbours, and branches into the bytes that one would cover.
//
// compile: gcc -O1
// compile: gcc -O1 -static -no-pie
//
// record: -F exercise --no-libcall
// count: exercise=60 one_byte=80 two_bytes=60 three_bytes=60 four_bytes=60
// count: loops_to_entry=60 loops_past_entry=60 loops_unseen=60 host=60 guest=60
// count: maybe_tail_call=60 tail_callee=30 falls_through=60 fallen_into=60 switches=60
// part: exercise { one_byte two_bytes three_bytes four_bytes loops_to_entry loops_past_entry
// part: loops_past_entry loops_unseen host guest maybe_tail_call { tail_callee }
// part: falls_through { fallen_into } switches { one_byte } }
#include "test.h"

void one_byte(void), two_bytes(void);
int three_bytes(int), four_bytes(int);
int loops_to_entry(int), loops_past_entry(int), loops_unseen(int);
int host(int), guest(int);
int maybe_tail_call(int), falls_through(int), switches(int);

OPAQUE void exercise(int n)
{
	one_byte();
	two_bytes();
	CHECK(three_bytes(n) == n);
	CHECK(four_bytes(n) == n + 1);
	CHECK(loops_to_entry(n) == 0);
	CHECK(loops_past_entry(n) == n);
	CHECK(loops_unseen(n) == 2 * n);
	CHECK(host(n) == n + 5);
	CHECK(guest(n) == 105);
	CHECK(maybe_tail_call(n) == (n % 2 ? -n : n));
	CHECK(falls_through(n) == 3 * (n + 1));
	CHECK(switches(n % 3) == (n % 3 == 2 ? 20 : 11));
}

int main(void)
{
	for (int n = 1; n <= 60; n++)
		exercise(n);
	return 0;
}
