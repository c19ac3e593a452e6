/// Makes some calls, and then becomes the program that its arguments name, if there is one.
#include "test.h"

OPAQUE int word_size(void)
{
	BARRIER();
	return sizeof(void *);
}

OPAQUE void report(int size)
{
	SAY("%d\n", size);
	BARRIER();
}

int main(int argc, char **argv)
{
	for (int i = 0; i < 3; i++)
		report(word_size());
	CHECK(argc == 1 || !execv(argv[1], argv + 1));
	return 0;
}
