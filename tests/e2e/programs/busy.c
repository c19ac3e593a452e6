/// Calls a small function without end. Between such calls it reads lines of input, with a call from
/// the same place, and answers each once that call has returned.
#include <poll.h>

#include "test.h"

static volatile long total;

OPAQUE void hot(void)
{
	total++;
}

OPAQUE void dispatch(void (*function)(void))
{
	function();
	total += 2;
}

OPAQUE void cold(void)
{
	if (!next_line())
		exit(0);
	dispatch(hot);
}

int main(void)
{
	for (unsigned i = 1;; i++) {
		int asked = i % 1024 == 0 && poll(&(struct pollfd){ .events = POLLIN }, 1, 0) > 0;
		dispatch(asked ? cold : hot);
		if (asked)
			SAY("%s\n", total ? "busy" : "idle");
	}
}
