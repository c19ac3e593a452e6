// A fault or trap in a moved instruction is reported at the original address, and the handler may
// retry or skip it without the call being counted twice.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// count: loads_first=20 loads_second=20 loads_after_call=20 is_illegal=20 divides=20 traps=20
// count: on_signal=120
// part: loads_first { on_signal } loads_second { on_signal } loads_after_call { helper on_signal }
// part: is_illegal { on_signal } divides { on_signal } traps { on_signal }
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "test.h"

extern char second_load[], load_after_call[], after_trap[];

int loads_first(int *), loads_second(int *), loads_after_call(int *);
void is_illegal(void), divides(int divisor, int unused, int high_half), traps(void);

static int page[1024] __attribute__((aligned(4096))) = { 42 };
static void *volatile seen_pc, *volatile seen_address;

OPAQUE void on_signal(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	seen_pc = (void *)registers[REG_RIP];
	seen_address = info->si_addr;
	if (number == SIGSEGV)
		mprotect(page, sizeof(page), PROT_READ);
	if (number == SIGILL)
		registers[REG_RIP] += 2;
	if (number == SIGFPE)
		registers[REG_RDI] = 1;
}

INLINE void check_load(int (*load)(int *), void *pc)
{
	mprotect(page, sizeof(page), PROT_NONE);
	CHECK(load(page) == 42 && seen_pc == pc && seen_address == page);
}

int main(void)
{
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	sigaction(SIGTRAP, &action, NULL);
	for (int i = 0; i < 20; i++) {
		check_load(loads_first, loads_first);
		check_load(loads_second, second_load);
		check_load(loads_after_call, load_after_call);
		is_illegal();
		CHECK(seen_pc == is_illegal && seen_address == is_illegal);
		divides(0, 0, 0);
		CHECK(seen_pc == divides && seen_address == divides);
		traps();
		CHECK(seen_pc == after_trap);
	}
	return 0;
}
