// A fault that is fatal untraced stays so, after a wild string has made ptr-trace guard the action.
//
// compile: gcc -O1
//
// record: -P show -P on_fault -A show@arg1/s
// arguments: nested
// status: 139
// count: show=6 on_fault=1
//
// record: -P show -P on_fault -A show@arg1/s
// arguments: once
// status: 139
// count: show=3 on_fault=1
#include <signal.h>

#include "test.h"

static char *volatile wild = (char *)0x10008;
static int nested;

/// Long enough for a jump, so that the helper reads the string.
OPAQUE void show(const char *text)
{
	static const char *volatile shown;
	shown = text;
}

INLINE void show_wild_strings(void)
{
	for (volatile int i = 0; i < 3; i++)
		show(wild);
}

OPAQUE void on_fault(int number)
{
	SAY("handled\n");
	show_wild_strings();
	if (nested)
		*wild = 0;
}

int main(int argc, char **argv)
{
	nested = !strcmp(argv[1], "nested");
	struct sigaction action = { .sa_handler = on_fault, .sa_flags = nested ? 0 : SA_RESETHAND };

	sigaction(SIGSEGV, &action, NULL);
	if (nested)
		show_wild_strings();
	*wild = 0;
	return 0;
}
