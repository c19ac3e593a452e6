/// Is held up in the kernel, half-way through making a child that shares its memory, until the
/// first line of input. The child and the parent then answer one line each.
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test.h"

OPAQUE int answer(void *name)
{
	CHECK(next_line());
	SAY("%s\n", (char *)name);
	return 0;
}

/// A page whose first use waits until another process has read a line.
static void *slow_page(void)
{
	size_t size = (size_t)getpagesize();
	void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int faults = (int)syscall(SYS_userfaultfd, 0);
	struct uffdio_register range = { .range = { (unsigned long)page, size },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	struct uffd_msg fault;

	CHECK(!ioctl(faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	CHECK(!ioctl(faults, UFFDIO_REGISTER, &range));
	if (!fork()) {
		CHECK(read(faults, &fault, sizeof(fault)) > 0);
		SAY("held\n");
		_exit(!next_line());
	}
	close(faults);
	return page;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
}

int main(void)
{
	static char stack[1 << 16] __attribute__((aligned(16)));
	int status;
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, idle, NULL));
	pid_t child = clone(answer, stack + sizeof(stack), CLONE_VM | CLONE_PIDFD | SIGCHLD,
			    "child", slow_page());
	CHECK(waitpid(child, &status, 0) == child && !status);
	return answer("parent");
}
