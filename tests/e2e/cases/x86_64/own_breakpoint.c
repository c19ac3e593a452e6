// The program has an int3 of its own just where a probe goes: at an entry and at a return site.
//
// compile: gcc -O1
//
// record: -P '^(on_trap|traps_after_call|helper)$'
// count: on_trap=20 traps_after_call=10 helper=10
//
// record: --no-libcall
// count: on_trap=20 traps_after_call=10 helper=10
#include <signal.h>
#include <ucontext.h>

#include "test.h"

extern char after_first_trap[], after_second_trap[];

void traps_first(void), traps_after_call(void);

static char *volatile seen_pc;

OPAQUE void on_trap(int number, siginfo_t *info, void *context)
{
	seen_pc = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

int main(void)
{
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO },
		  NULL);
	for (int i = 0; i < 10; i++) {
		traps_first();
		CHECK(seen_pc == after_first_trap);
		traps_after_call();
		CHECK(seen_pc == after_second_trap);
	}
	return 0;
}
