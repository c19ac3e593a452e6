// Return addresses are signed, and indirect branches are checked. The C library's start-up code has
// no landing marks, so the program turns the checks on itself.
//
// compile: gcc -O2 -mbranch-protection=standard -Wl,-z,now
// compile: clang -O2 -mbranch-protection=bti+pac-ret+leaf+b-key -march=armv8.5-a -Wl,-z,now
//
// record: -F exercise --no-libcall
// count: exercise=20 leaf=80 framed=40 sibling=20 leaps=20
// part: exercise { leaf framed { leaf } sibling { framed { leaf } } leaps[unwound] { leaf } }
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "test.h"

extern char __executable_start[], etext[];

static jmp_buf back;

OPAQUE int leaf(int n)
{
	return n + 1;
}

OPAQUE int framed(int n)
{
	return 2 * leaf(n);
}

static int (*volatile to_leaf)(int) = leaf, (*volatile to_framed)(int) = framed;

OPAQUE int sibling(int n)
{
	return to_framed(n + 1);
}

OPAQUE void leaps(int n)
{
	longjmp(back, leaf(n));
}

OPAQUE void exercise(int n)
{
	CHECK(to_leaf(n) == n + 1 && to_framed(n) == 2 * n + 2 && sibling(n) == 2 * n + 4);
	if (!setjmp(back))
		leaps(n);
}

static void on_bad_branch(int number)
{
	_exit(0);
}

int main(void)
{
	CHECK(!mprotect(__executable_start, (uintptr_t)etext - (uintptr_t)__executable_start,
			PROT_READ | PROT_EXEC | PROT_BTI));
	for (int n = 0; n < 20; n++)
		exercise(n);
	// The checks were on all along.
	signal(SIGILL, on_bad_branch);
	__asm__ volatile("adr x9, 1f; br x9; 1: nop" ::: "x9");
	_exit(1);
}
