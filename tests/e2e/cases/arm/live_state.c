// Every register and flag is the same on both sides of an entry and of a return. The first round
// meets breakpoints, later ones jumps.
//
// compile: gcc -O1 -mthumb
// compile: gcc -O1 -marm
//
// record: -F main --no-libcall
// count: keeps_registers=50 does_nothing=50
//
// record: -F main --no-libcall -A does_nothing@arg1,fparg1
// count: keeps_registers=50 does_nothing=50
#include "test.h"

#define FLAGS 0xf80f0000 // N, Z, C, V, Q and GE.

struct state {
	unsigned integers[13], flags;
	char vectors[16 * 8];
};

/// Loads `before`, calls does_nothing(), and stores what it then has.
void keeps_registers(const struct state *before, struct state *after);

int main(void)
{
	for (unsigned round = 1; round <= 50; round++) {
		struct state before = { .flags = (round << 27 | round << 16) & FLAGS }, after;
		for (unsigned i = 0; i < 13; i++)
			before.integers[i] = round * 0x01010101 + i;
		for (unsigned i = 0; i < sizeof(before.vectors); i++)
			before.vectors[i] = (char)(round + i * 7);
		keeps_registers(&before, &after);
		after.flags &= FLAGS;
		CHECK(!memcmp(&before, &after, sizeof(before)));
	}
	return 0;
}
