/// The body of faults.c. The handler skips the instruction at the pc, unless it can be retried.
#pragma once

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "test.h"

extern char load_after_call[], own_trap[];

#ifndef IN_REGISTER
#define IN_REGISTER
#endif

typedef IN_REGISTER int loader(int *);

loader loads_first, loads_after_call;
void is_illegal(void), traps(void);

/// Where a function's instructions start, whichever set they are in.
#define START(function) ((void *)((unsigned long)(function) & ~1UL))

#ifndef SKIPPED_SIZE
#define SKIPPED_SIZE 4
#endif

static int *page;
static void *volatile seen_pc, *volatile seen_address;

OPAQUE void on_signal(int number, siginfo_t *info, void *context)
{
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;

	seen_pc = (void *)registers->PC;
	seen_address = info->si_addr;
	if (number == SIGSEGV)
		mprotect(page, 1, PROT_READ);
	else
		registers->PC += SKIPPED_SIZE;
}

INLINE void expect_fault(loader *load, void *pc)
{
	mprotect(page, 1, PROT_NONE);
	CHECK(load(page) == 42 && seen_pc == pc && seen_address == page);
}

int main(void)
{
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*page = 42;
	struct sigaction action = { .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO };
	CHECK(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGILL, &action, NULL) &&
	      !sigaction(SIGTRAP, &action, NULL));
	for (int i = 0; i < 20; i++) {
		expect_fault(loads_first, START(loads_first));
		expect_fault(loads_after_call, load_after_call);
		is_illegal();
		CHECK(seen_pc == START(is_illegal) && seen_address == START(is_illegal));
		traps();
		CHECK(seen_pc == own_trap);
	}
	return 0;
}
