// Functions start with AVX-512 instructions, which a decoder may not know. Where the processor
// lacks them, each faults at its own address instead, and the handler steps over it.
//
// compile: gcc -O1
//
// record: -P '^starts_with'
// count: starts_with_load=30 starts_with_compare=30 starts_with_mask_move=30
#include <signal.h>
#include <ucontext.h>

#include "test.h"

void starts_with_load(void), starts_with_compare(void);
unsigned starts_with_mask_move(void);

static volatile int faults;

static void return_zero(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	void *pc = (void *)registers[REG_RIP];

	CHECK(pc == starts_with_load || pc == starts_with_compare || pc == starts_with_mask_move);
	registers[REG_RIP] = *(greg_t *)registers[REG_RSP];
	registers[REG_RSP] += 8;
	registers[REG_RAX] = 0;
	faults++;
}

int main(void)
{
	sigaction(SIGILL,
		  &(struct sigaction){ .sa_sigaction = return_zero, .sa_flags = SA_SIGINFO }, NULL);
	for (int i = 0; i < 30; i++) {
		starts_with_load();
		starts_with_compare();
		unsigned equal_bytes = starts_with_mask_move();
		CHECK(equal_bytes == (faults ? 0 : 0xffff0000));
	}
	return 0;
}
