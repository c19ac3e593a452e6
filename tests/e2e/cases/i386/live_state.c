// Every register, the flags and the x87 stack are the same on both sides of an entry and of a
// return. The first round meets breakpoints, later ones jumps.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// count: keeps_registers=50 does_nothing=50
//
// record: -F main --no-libcall -R does_nothing@retval/f
// count: keeps_registers=50 does_nothing=50
#include "test.h"

enum { STATUS_AND_DIRECTION_FLAGS = 0xcd5 };

/// As PUSHF and PUSHA leave it.
struct state {
	unsigned edi, esi, ebp, ignored, ebx, edx, ecx, eax, flags;
};

/// Loads `state` and eight ones, calls does_nothing(), and stores them again. Returns their sum.
double keeps_registers(struct state *state);

int main(void)
{
	for (unsigned round = 1; round <= 50; round++) {
		unsigned n = round * 0x01010101, flags = round * 0x255 & STATUS_AND_DIRECTION_FLAGS;
		struct state before = { n, n + 1, n + 2, 0, n + 3, n + 4, n + 5, n + 6, flags };
		struct state after = before;
		CHECK(keeps_registers(&after) == 8);
		after.ignored = 0;
		after.flags &= STATUS_AND_DIRECTION_FLAGS;
		CHECK(!memcmp(&before, &after, sizeof(before)));
	}
	return 0;
}
