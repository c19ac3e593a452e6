/// Overwrites the memory that it shares with the tracer, between calls. Its argument is the byte
/// to write, or "random".
#include "test.h"

static volatile long total;

OPAQUE void work(void)
{
	total++;
}

OPAQUE void afterwards(void)
{
	SAY("%ld\n", total);
}

static void fill(unsigned char *start, size_t size, const char *filling)
{
	int random = !strcmp(filling, "random"), byte = atoi(filling);
	unsigned state = 1;

	for (size_t i = 0; i < size; i++) {
		state = state * 1664525 + 1013904223;
		start[i] = random ? state >> 24 : byte;
	}
}

/// Returns the number of mappings overwritten.
static int vandalise(const char *filling)
{
	enum { MOST_BYTES = 32 << 20 };
	FILE *maps = fopen("/proc/self/maps", "r");
	int found = 0;

	for (char line[512]; fgets(line, sizeof(line), maps);) {
		char *rest;
		size_t start = strtoul(line, &rest, 16);
		size_t size = strtoul(rest + 1, &rest, 16) - start;
		if (strstr(rest, " rw-s ") && strstr(rest, "/memfd:ptr-trace")) {
			fill((void *)start, size < MOST_BYTES ? size : MOST_BYTES, filling);
			found++;
		}
	}
	fclose(maps);
	return found;
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 1000; i++)
		work();
	CHECK(vandalise(argv[1]));
	for (int i = 0; i < 1000000; i++)
		work();
	afterwards();
	return 0;
}
