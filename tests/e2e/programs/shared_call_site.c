// One call instruction leads to rare() once in each round, and to hot() for 50 ms of CPU time.
#include <time.h>

#define KEEP __attribute__((noinline))

static volatile int total;

KEEP int rare(int round)
{
	total++;
	return round;
}

KEEP int hot(int round)
{
	return total += round;
}

KEEP void dispatch(int (*volatile function)(int), int round)
{
	total = function(round);
}

int main(void)
{
	for (int round = 0; round < 6; round++) {
		dispatch(rare, round);
		for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;) {
			for (int i = 0; i < 2000; i++)
				dispatch(hot, round);
		}
	}
}
