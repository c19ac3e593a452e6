/// A few library calls whose values every C library agrees on.
#include "test.h"

int main(int argc, char **argv)
{
	CHECK(strtol(argv[1], NULL, 10) && strlen(argv[1]) && strtod("2.5", NULL) > 2 &&
	      chdir("/no/such"));
	puts(argv[1]);
	return 0;
}
