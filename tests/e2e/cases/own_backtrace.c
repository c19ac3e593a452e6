// The program prints its own return addresses, from plain code and from a signal handler.
//
// compile: gcc -O1 -funwind-tables
// compile: gcc -O0 -no-pie -fno-pie -funwind-tables
//
// record: -F main --no-libcall
// tree: main { look { whence print_stack on_signal { print_stack } }
// tree: look { whence print_stack on_signal { print_stack } } }
//
// record: --lib libc.so --lib libgcc_s
// count: print_stack=4 _Unwind_Backtrace=4
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>

#include "test.h"

INLINE void print_address(const char *address)
{
	Dl_info place;
	CHECK(dladdr(address, &place));
	SAY("%s+%#tx\n", place.dli_fname, address - (char *)place.dli_fbase);
}

OPAQUE void *whence(void)
{
	return __builtin_return_address(0);
}

OPAQUE void print_stack(void)
{
	void *frames[32];
	int count = backtrace(frames, 32);

	CHECK(count >= 4);
	for (int i = 0; i < count; i++)
		print_address(frames[i]);
}

OPAQUE void on_signal(int number)
{
	print_stack();
}

OPAQUE void look(void)
{
	print_address(whence());
	print_stack();
	raise(SIGUSR1);
}

int main(void)
{
	signal(SIGUSR1, on_signal);
	look();
	look();
	return 0;
}
