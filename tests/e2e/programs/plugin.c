/// A library with a constructor and an IFUNC. NAME tells one build from another, and FILLER
/// shifts its code.
#include "test.h"

#ifndef NAME
#define NAME red
#define FILLER 1
#endif

#define JOIN(a, b) a##b
#define NAMED(name, suffix) JOIN(name, suffix)
#define OWN(suffix) NAMED(NAME, suffix)

static volatile int base;

OPAQUE static int OWN(_helper)(int value)
{
	for (int i = 0; i < FILLER; i++)
		base += value % (i + 2);
	return base + value;
}

OPAQUE static int OWN(_chosen)(int value)
{
	return value + 1;
}

static int (*OWN(_resolve)(void))(int)
{
	return OWN(_chosen);
}

#define QUOTE(text) #text
#define STRING(text) QUOTE(text)
static int selected(int value) __attribute__((ifunc(STRING(OWN(_resolve)))));

__attribute__((constructor)) OPAQUE static void OWN(_start_up)(void)
{
	base = OWN(_helper)(1);
}

int plugin_run(int value)
{
	int result = OWN(_helper)(value);
	return selected(result) + (getpid() < 0);
}
