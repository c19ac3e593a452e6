/// Frees some of what it allocates.
#include "test.h"

static void *volatile kept;

OPAQUE void remember()
{
	kept = malloc(100);
}

OPAQUE void serve()
{
	kept = calloc(4, 8);
	free(kept);
	remember();
}

OPAQUE void grow()
{
	kept = malloc(8);
	kept = realloc(kept, 64);
	volatile size_t too_much = ~size_t{ 0 } / 2;
	CHECK(!realloc(kept, too_much));
}

OPAQUE void make()
{
	kept = new char;
	delete static_cast<char *>(kept);
	kept = new char[24];
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 3; i++)
		serve();
	grow();
	make();
	kept = strdup(argv[0]);
	free(kept);
	kept = strdup(argv[0]);
	return 0;
}
