/// The body of live_state.c, for processors with 32 registers of each kind.
#pragma once

#include "test.h"

struct state {
	long integers[32], flags;
	long unused;
	char vectors[32][VECTOR_SIZE];
};

/// Loads `before`, calls does_nothing(), and stores what it then has.
void keeps_registers(struct state *before, struct state *after);

int main(void)
{
	for (long round = 1; round <= 50; round++) {
		// NOLINTNEXTLINE(misc-redundant-expression): RISC-V has no flags.
		struct state before = { .flags = round << 28 & FLAGS }, after = { 0 };
		for (int i = 0; i < 32; i++) {
			if (!(RESERVED >> i & 1))
				before.integers[i] = round * 0x0101010101010101 + i;
			for (int j = 0; j < VECTOR_SIZE; j++)
				before.vectors[i][j] = (char)(round + i * 7 + j);
		}
		keeps_registers(&before, &after);
		CHECK(!memcmp(&before, &after, sizeof(before)));
	}
	return 0;
}
