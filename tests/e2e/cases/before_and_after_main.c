// Constructors and exit handlers are the program's own functions. Start-up glue is not.
//
// compile: gcc -O1
// compile: gcc -O1 -no-pie -fno-pie
//
// record: --no-libcall
// tree: set_up main tear_down
#include "test.h"

static volatile int ready;

__attribute__((constructor)) OPAQUE static void set_up(void)
{
	ready = 1;
}

__attribute__((destructor)) OPAQUE static void tear_down(void)
{
	SAY("done\n");
}

int main(void)
{
	return !ready;
}
