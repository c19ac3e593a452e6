/// Calls a library that it was linked with.
#include "test.h"

int plugin_run(int value);

int main(void)
{
	SAY("%d\n", plugin_run(5));
	return 0;
}
