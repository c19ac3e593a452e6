// leaf() is called from three places, one of them inside two inlined functions. The tests know the
// numbers of these lines.
#include <stdlib.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

volatile long sink;

KEEP void leaf(int n)
{
	sink += n;
}

INLINE void inner(int n)
{
	leaf(n);
	leaf(n + 1);
}

INLINE void outer(int n)
{
	inner(n);
	sink++;
}

INLINE void spin(long rounds)
{
	for (long i = 0; i < rounds; i++)
		sink += i;
}

KEEP void work(long rounds)
{
	leaf(1);
	outer(2);
	spin(rounds);
}

int main(int count, char **words)
{
	work(count > 1 ? atol(words[1]) : 0);
	return 0;
}
