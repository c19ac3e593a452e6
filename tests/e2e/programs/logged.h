/// The fixed part of the programs that tests/generators/programs.py writes. Each thread's log is
/// a line of entries of three letters: what happened, in which function, and how deep.
#pragma once

#include <pthread.h>
#include <setjmp.h>

#include "test.h"

enum { CALLS_PER_THREAD = 200, DEEPEST = 14, LOG_SIZE = 1 << 20 };
enum { CALLED = 'c', ESCAPED = 'e', LANDED = 'l' };

typedef unsigned function(int depth);

static __thread char *log_end;
static __thread unsigned random_state, calls;
static __thread volatile unsigned sink;

INLINE void note(char what, int number, int depth)
{
	*log_end++ = what;
	*log_end++ = (char)('a' + number);
	*log_end++ = (char)('a' + depth);
}

INLINE int pick(unsigned choices)
{
	random_state = random_state * 1664525 + 1013904223;
	return (int)((random_state >> 16) % choices);
}

#define ENTER(number)                                                                              \
	note(CALLED, number, depth);                                                               \
	if (++calls > CALLS_PER_THREAD || depth >= DEEPEST)                                        \
	return 0

#ifdef __cplusplus

#define DECLARE(name) extern "C" function name
#define ESCAPE() (note(ESCAPED, 0, depth), throw depth)
#define TRY(...)                                                                                   \
	try {                                                                                      \
		__VA_ARGS__                                                                        \
	} catch (int) {                                                                            \
		note(LANDED, 0, depth);                                                            \
	}

struct Guard {
	function *clean_up;
	int depth;

	__attribute__((always_inline)) ~Guard()
	{
		sink += clean_up(depth + 1);
	}
};

#else

static __thread jmp_buf *volatile landing;

#define DECLARE(name) function name
#define ESCAPE() (note(ESCAPED, 0, depth), longjmp(*landing, 1))
#define TRY(...)                                                                                   \
	{                                                                                          \
		jmp_buf here, *volatile outer = landing;                                           \
		landing = &here;                                                                   \
		if (setjmp(here)) {                                                                \
			note(LANDED, 0, depth);                                                    \
		} else {                                                                           \
			__VA_ARGS__                                                                \
		}                                                                                  \
		landing = outer;                                                                   \
	}

#endif

#define DEFINE(name) OPAQUE unsigned name(int depth)

extern function *volatile table[];

static char logs[THREADS][LOG_SIZE];

static void *run_thread(void *log)
{
	const int depth = 0;

	log_end = (char *)log;
	random_state = SEED * 1000 + (unsigned)((log_end - logs[0]) / LOG_SIZE);
	while (calls < CALLS_PER_THREAD) {
		TRY(table[pick(8)](1);)
	}
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, run_thread, logs[i]));
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		puts(logs[i]);
	}
	return 0;
}
