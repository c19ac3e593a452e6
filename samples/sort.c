/// Merge-sorts COUNT numbers, with about COUNT * log2(COUNT) short calls: sort 10000
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned scramble(unsigned n)
{
	n *= 2654435761U;
	return n ^ (n >> 15);
}

static bool comes_before(unsigned a, unsigned b)
{
	return a < b;
}

static void merge(unsigned *items, size_t middle, size_t count, unsigned *spare)
{
	size_t left = 0, right = middle;
	for (size_t i = 0; i < count; i++) {
		if (left == middle || (right < count && comes_before(items[right], items[left])))
			spare[i] = items[right++];
		else
			spare[i] = items[left++];
	}
	memcpy(items, spare, count * sizeof(*items));
}

static void sort(unsigned *items, size_t count, unsigned *spare)
{
	if (count < 2)
		return;
	size_t middle = count / 2;
	sort(items, middle, spare);
	sort(items + middle, count - middle, spare);
	merge(items, middle, count, spare);
}

int main(int argc, char **argv)
{
	size_t count = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	unsigned *items = count ? calloc(count, 2 * sizeof(*items)) : NULL;
	if (!items) {
		fputs("usage: sort COUNT\n", stderr);
		return 2;
	}

	for (size_t i = 0; i < count; i++)
		items[i] = scramble((unsigned)i);
	sort(items, count, items + count);
	printf("median %u\n", items[count / 2]);
	free(items);
	return 0;
}
