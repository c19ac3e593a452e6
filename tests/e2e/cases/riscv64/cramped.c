// Compressed code with no room for a jump: tiny neighbours, and branches to the second of two
// instructions that one would cover.
//
// compile: gcc -O1
// compile: gcc -O1 -static -no-pie
// compile: gcc -O1 -include large_code.h
//
// record: -F exercise --no-libcall
// count: exercise=30 two_bytes=30 two_more=30 loops_past_entry=30 loops_unseen=30 straddles=30
// count: loops_unseen_further=90
// part: exercise { two_bytes two_more loops_past_entry loops_unseen straddles
// part: straddles loops_unseen_further loops_unseen_further loops_unseen_further }
#include "test.h"

long two_bytes(long), two_more(long), loops_past_entry(long, long), straddles(long);
long loops_unseen(long, long, char *second_instruction);
long loops_unseen_further(long, long, char *later_instruction);

OPAQUE void exercise(long n)
{
	CHECK(two_bytes(n) == n && two_more(n) == n);
	CHECK(loops_past_entry(7, n) == 2 * n);
	CHECK(loops_unseen(7, n, (char *)loops_unseen + 2) == 3 * n);
	CHECK(straddles(n) == n + 1001);
	CHECK(loops_unseen_further(7, n, (char *)loops_unseen_further + 2) == 7 * n);
	CHECK(loops_unseen_further(7, n, (char *)loops_unseen_further + 4) == 6 * n + 1);
	CHECK(loops_unseen_further(7, n, (char *)loops_unseen_further + 6) == 4 * n + 3);
}

int main(void)
{
	for (long n = 1; n <= 30; n++)
		exercise(n);
	return 0;
}
