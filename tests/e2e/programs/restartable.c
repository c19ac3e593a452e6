/// Spins in a restartable sequence, as a per-CPU allocator does for a moment. The kernel must abort
/// it after any interruption. The program dies if it is left unguarded, and answers each line.
#include <poll.h>
#include <signal.h>
#include <sys/rseq.h>

#include "test.h"

OPAQUE void spin(void)
{
	struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);

	// The kernel clears the pointer when it aborts the sequence, or finds the thread elsewhere.
	__asm__ volatile(".pushsection .data; .balign 32\n"
			 "3: .long 0, 0; .quad 1f, 2f - 1f, 4f\n"
			 ".popsection\n"
			 "lea 3b(%%rip), %%rax; mov %%rax, %0\n"
			 "1: cmpq $0, %0; jne 1b; ud2\n"
			 "2: .long %c1\n"
			 "4:"
			 : "+m"(area->rseq_cs)
			 : "i"(RSEQ_SIG)
			 : "rax");
}

OPAQUE void on_timer(int number)
{
	BARRIER();
}

int main(void)
{
	CHECK(__rseq_size);
	signal(SIGALRM, on_timer);
	ualarm(5000, 5000);
	for (;;) {
		if (poll(&(struct pollfd){ .events = POLLIN }, 1, 0) == 1 && next_line())
			SAY("guarded\n");
		spin();
	}
}
