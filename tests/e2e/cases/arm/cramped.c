// Thumb code with no room for a jump: tiny neighbours, and branches into the half that one covers.
//
// compile: gcc -O1 -mthumb
//
// record: -F exercise --no-libcall
// count: exercise=60 two_bytes=120 four_bytes=60 loops_to_entry=60 loops_past_entry=60
// count: loops_unseen=60 starts_with_cbz=60 returns_at_once=60 maybe_tail_call=60 tail_callee=30
// part: exercise { two_bytes four_bytes loops_to_entry loops_past_entry loops_unseen
// part: starts_with_cbz returns_at_once { two_bytes } maybe_tail_call { tail_callee } }
#include "test.h"

int two_bytes(int), four_bytes(int), starts_with_cbz(int), returns_at_once(int);
int loops_to_entry(int), loops_past_entry(int), loops_unseen(int), maybe_tail_call(int);

OPAQUE void exercise(int n)
{
	CHECK(two_bytes(n) == n && four_bytes(n) == n + 1);
	CHECK(loops_to_entry(n) == 0 && loops_past_entry(n) == n && loops_unseen(n) == 2 * n);
	CHECK(starts_with_cbz(n % 2) == (n % 2 ? 2 : 1) && returns_at_once(n) == n);
	CHECK(maybe_tail_call(n) == (n % 2 ? -n : n));
}

int main(void)
{
	for (int n = 0; n < 60; n++)
		exercise(n % 4 + 1);
	return 0;
}
