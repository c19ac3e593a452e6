// Waits in a leaf function, with a time limit that a stop would start again.
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "../test.h"

OPAQUE void await_input(int fd, int milliseconds)
{
	struct epoll_event event;
	syscall(SYS_epoll_pwait, fd, &event, 1, milliseconds, NULL, 8);
}

OPAQUE void serve(int fd)
{
	await_input(fd, 0);
	SAY("ready\n");
	await_input(fd, 900000);
	BARRIER();
}

int main(void)
{
	serve(epoll_create1(0));
	return 0;
}
