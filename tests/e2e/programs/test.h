/// What the test programs share.
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/// Keeps a function a function: not inlined, cloned, merged or specialised.
#ifdef __clang__
#define OPAQUE __attribute__((noinline, used))
#else
#define OPAQUE __attribute__((noipa))
#endif

/// Makes no call of its own in the trace, even at -O0.
#define INLINE static inline __attribute__((always_inline))

/// After a call, stops the compiler from making it a tail call. Alone, keeps a body from being
/// found to do nothing.
#define BARRIER() __asm__ volatile("" ::: "memory")

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			dprintf(2, "%s:%d: not true: %s (errno %d)\n", __FILE__, __LINE__,         \
				#condition, errno);                                                \
			_exit(99);                                                                 \
		}                                                                                  \
	} while (0)

/// Unbuffered, so that the text survives a crash and is not repeated by a fork.
#define SAY(...) dprintf(1, __VA_ARGS__)

/// Waits for a line from the test. False once the test has closed the pipe.
INLINE int next_line(void)
{
	for (char letter = 0; letter != '\n';) {
		ssize_t size = read(0, &letter, 1);
		CHECK(size >= 0);
		if (!size)
			return 0;
	}
	return 1;
}
