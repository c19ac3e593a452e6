// Calls a chain of tail calls, none of which has a result, from 64 places.
#include <stdio.h>

static volatile int total;

__attribute__((noinline)) void t_last(int amount)
{
	total += amount;
}

__attribute__((noinline)) void t_middle(int amount)
{
	t_last(amount + 1);
}

__attribute__((noinline)) void t_first(int amount)
{
	t_middle(amount + 1);
}

#define FOUR_TIMES(code) code, code, code, code

int main(void)
{
	FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(t_first(1))));
	printf("%d\n", total);
	return 0;
}
