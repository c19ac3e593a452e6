/// Has the C library sort as many numbers as its argument says.
#include "test.h"

OPAQUE int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
	size_t count = (size_t)atol(argv[1]);
	int *numbers = calloc(count, sizeof(int));

	for (size_t i = 0; i < count; i++)
		numbers[i] = (int)(i * 7919 % 10007);
	qsort(numbers, count, sizeof(int), compare);
	SAY("%d\n", numbers[count / 2]);
	free(numbers);
	return 0;
}
