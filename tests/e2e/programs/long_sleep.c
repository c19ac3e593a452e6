/// Sleeps for an hour, in one system call.
#include <time.h>

#include "test.h"

int main(void)
{
	SAY("ready\n");
	return nanosleep(&(struct timespec){ .tv_sec = 3600 }, NULL);
}
