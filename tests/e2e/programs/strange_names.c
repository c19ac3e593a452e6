/// Gives its thread a name that a terminal would obey. The test renames its function likewise.
#include <sys/prctl.h>

#include "test.h"

OPAQUE void placeholder(void)
{
	BARRIER();
}

int main(void)
{
	prctl(PR_SET_NAME, "\033[2J\nname\xff\a");
	placeholder();
	return 0;
}
