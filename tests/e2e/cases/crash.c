// The trace is whole up to a crash, and the frames that never returned say so.
//
// compile: gcc -O1
//
// record: --no-libcall
// status: 134
// tree: main[unfinished] { verify verify[unfinished] { give_up[unfinished] } }
//
// record:
// status: 134
// part: give_up[unfinished] { abort[unfinished] }
#include "test.h"

OPAQUE void give_up(void)
{
	abort();
}

OPAQUE void verify(int healthy)
{
	if (!healthy)
		give_up();
}

int main(void)
{
	verify(1);
	verify(0);
	return 0;
}
