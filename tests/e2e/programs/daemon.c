/// Closes every descriptor and forks twice. The grandchild then copies one byte from the FIFO
/// "request" to the file "reply".
#include <fcntl.h>

#include "test.h"

OPAQUE void copy_byte(void)
{
	char byte;

	CHECK(read(open("request", O_RDONLY), &byte, 1) == 1);
	CHECK(write(creat("reply", 0600), &byte, 1) == 1);
}

OPAQUE void leave_parent(void)
{
	if (fork())
		_exit(4);
}

int main(void)
{
	SAY("%d\n", getpid());
	closefrom(0);
	leave_parent();
	setsid();
	leave_parent();
	dprintf(creat("pid", 0600), "%d\n", getpid());
	copy_byte();
	return 0;
}
