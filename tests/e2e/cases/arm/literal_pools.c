// What follows a call that never returns gets no probe, even in a stripped program: a literal, or
// a function in the other instruction set.
//
// compile: gcc -O1
// compile: gcc -O1 -s
//
// record: -F main
// count: longjmp=100 getppid=40
#include <setjmp.h>

#include "test.h"

typedef void leaver(int *seen);

leaver thumb_before_literal, thumb_before_padding, arm_before_literal, thumb_before_arm,
	arm_before_thumb;
int following_arm(int), following_thumb(int);

static jmp_buf back;
static volatile int stays;

OPAQUE void leaves(void)
{
	// No analysis can tell that this never returns.
	if (!stays)
		longjmp(back, 1);
}

OPAQUE int value_from(leaver *function)
{
	static int seen;
	if (!setjmp(back))
		function(&seen);
	return seen;
}

int main(void)
{
	for (int i = 0; i < 20; i++) {
		CHECK(value_from(thumb_before_literal) == 0x46084611);
		CHECK(value_from(thumb_before_padding) == 0x47704611);
		CHECK(value_from(arm_before_literal) == (int)0xe12fff1e);
		CHECK(value_from(thumb_before_arm) == 4 && following_arm(i) == i + 1);
		CHECK(value_from(arm_before_thumb) == 5 && following_thumb(i) == i + 2);
	}
	return 0;
}
