// Every register, the flags, the x87 stack, the vector registers and the red zone are the same on
// both sides of an entry and of a return. The first round meets breakpoints, later ones jumps.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// count: keeps_integers=50 keeps_flags=100 keeps_x87=50 keeps_vectors=50 keeps_red_zone=50
// count: does_nothing=250 reads_red_zone=50
#include "test.h"

enum { INTEGERS = 15, VECTOR_BYTES = 16 * 32 };
enum { STATUS_AND_DIRECTION_FLAGS = 0xcd5 };

void keeps_integers(const long *before, long *after);
long keeps_flags(long flags);
long double keeps_x87(void);
void keeps_vectors(const char *before, char *after, int has_avx);
long keeps_red_zone(long value);

int main(void)
{
	for (long round = 1; round <= 50; round++) {
		long integers[2][INTEGERS];
		for (int i = 0; i < INTEGERS; i++)
			integers[0][i] = round * 0x0101010101010101 + i;
		keeps_integers(integers[0], integers[1]);
		CHECK(!memcmp(integers[0], integers[1], sizeof(integers[0])));

		long flags = round * 0x255 & STATUS_AND_DIRECTION_FLAGS;
		CHECK((keeps_flags(flags) & STATUS_AND_DIRECTION_FLAGS) == flags);
		flags ^= STATUS_AND_DIRECTION_FLAGS;
		CHECK((keeps_flags(flags) & STATUS_AND_DIRECTION_FLAGS) == flags);

		CHECK(keeps_x87() == 8);

		char vectors[2][VECTOR_BYTES] = { 0 };
		int has_avx = __builtin_cpu_supports("avx");
		for (int i = 0; i < VECTOR_BYTES; i++)
			vectors[0][i] = (char)(round + i * 7);
		keeps_vectors(vectors[0], vectors[1], has_avx);
		CHECK(!memcmp(vectors[0], vectors[1], has_avx ? VECTOR_BYTES : VECTOR_BYTES / 2));

		CHECK(keeps_red_zone(round) == 16 * round);
	}
	return 0;
}
