/// Runs the jobs that its arguments number, or else one for each line of input. Job 3 is slow.
#include "test.h"

static volatile int parts;

OPAQUE void part(void)
{
	parts++;
}

OPAQUE void rest(void)
{
	usleep(300 * 1000);
}

OPAQUE void job(int number)
{
	part();
	if (number == 3)
		rest();
}

OPAQUE void report(void)
{
	SAY("%d\n", parts);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		job(atoi(argv[i]));
	report();
	while (argc == 1 && next_line()) {
		job(parts + 1);
		report();
	}
	return 0;
}
