// longjmp closes the frames that it skips, even when the very same call follows.
//
// compile: gcc -O0
// compile: gcc -O2
// compile: gcc -O2 -D_FORTIFY_SOURCE=2 -fno-plt
// compile: gcc -O2 -static
// compile: musl-gcc -O2
//
// record: -P '^(main|retry|parse|fail|recover)$'
// tree: main { retry { parse[unwound] { fail[unwound] } parse[unwound] { fail[unwound] }
// tree: parse { fail } } recover }
//
// record:
// count: main=1 retry=1 parse=3 fail=3 recover=1
// part: recover }
#include <setjmp.h>

#include "test.h"

static jmp_buf again;
static volatile int attempts;

OPAQUE void fail(void)
{
	if (++attempts < 3)
		longjmp(again, 1);
}

OPAQUE void parse(void)
{
	fail();
	BARRIER();
}

OPAQUE void retry(void)
{
	setjmp(again);
	parse();
	BARRIER();
}

OPAQUE int recover(void)
{
	return attempts;
}

int main(void)
{
	retry();
	return recover() - 3;
}
