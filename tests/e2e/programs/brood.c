/// Has 100 children alive at once, each of which makes a call after the last is born.
#include <sys/wait.h>

#include "test.h"

OPAQUE int in_child(int number)
{
	return number % 2;
}

int main(void)
{
	int ends[2], sum = 0;
	char none;

	CHECK(!pipe(ends));
	for (int i = 0; i < 100; i++) {
		pid_t child = fork();
		CHECK(child >= 0);
		if (!child)
			_exit(close(ends[1]) || read(ends[0], &none, 1) ? 9 : in_child(i));
	}
	close(ends[1]);
	for (int status; wait(&status) > 0; sum += WEXITSTATUS(status))
		CHECK(WIFEXITED(status));
	SAY("%d\n", sum);
	return 0;
}
