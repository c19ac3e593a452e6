/// Answers each line with the next square, from a loop that has no way out.
#include "test.h"

OPAQUE int wait_for_line(int size)
{
	char line[size];
	CHECK(read(0, line, (size_t)size) > 0);
	return line[0];
}

OPAQUE _Noreturn void serve(void)
{
	SAY("ready\n");
	for (int n = 1;; n++) {
		wait_for_line(n + 64);
		SAY("%d\n", n * n);
	}
}

int main(void)
{
	serve();
}
