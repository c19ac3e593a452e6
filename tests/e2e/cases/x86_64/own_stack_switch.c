// Two coroutines switch stacks with the program's own assembly. One stack lies below the
// thread's, and the other inside a frame of it.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// count: main=1 counter=2 yield=40 resume=40 produce=40 finish=1
// part: finish }
//
// record: --no-libcall -U switch_stack
// count: main=1 counter=2 yield=40 resume=40 produce=40 finish=1
// part: finish }
#include "test.h"

enum { STACK_WORDS = 8192, SAVED_REGISTERS = 6 };

void switch_stack(void **save, void *load);

static void *scheduler, *coroutines[2];
static int current, total;

OPAQUE void produce(int value)
{
	total += value;
}

OPAQUE void yield(void)
{
	switch_stack(&coroutines[current], scheduler);
}

OPAQUE void counter(void)
{
	for (int i = 0;; i++) {
		produce(i);
		yield();
	}
}

OPAQUE void resume(int index)
{
	current = index;
	switch_stack(&scheduler, coroutines[index]);
}

OPAQUE void finish(void)
{
	SAY("%d\n", total);
}

/// Makes a stack on which switch_stack() returns into counter(), whose own return address is 0.
INLINE void *prepare(void **stack)
{
	stack[STACK_WORDS - 1] = NULL;
	stack[STACK_WORDS - 2] = counter;
	return &stack[STACK_WORDS - 2 - SAVED_REGISTERS];
}

int main(void)
{
	void *inner[STACK_WORDS] __attribute__((aligned(16)));

	coroutines[0] = prepare(calloc(STACK_WORDS, sizeof(void *)));
	coroutines[1] = prepare(inner);
	for (int i = 0; i < 40; i++)
		resume(i % 2);
	finish();
	return 0;
}
