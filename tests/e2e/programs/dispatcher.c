/// Has the kernel turn each system call from outside the C library into SIGSYS, as Wine does.
/// For each line of input it makes one, and says how many it has handled.
#include <link.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "test.h"

static volatile int handled;

static void on_call(int number)
{
	handled++;
}

static int dispatch_outside_libc(struct dl_phdr_info *object, size_t size, void *unused)
{
	for (int i = 0; strstr(object->dlpi_name, "libc.") && i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		if (segment->p_flags & PF_X)
			return !prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON,
				      object->dlpi_addr + segment->p_vaddr, segment->p_memsz, NULL);
	}
	return 0;
}

OPAQUE void make_call(void)
{
	long number = SYS_getpid;
	__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
	SAY("%d\n", handled);
}

int main(void)
{
	signal(SIGSYS, on_call);
	CHECK(dl_iterate_phdr(dispatch_outside_libc, NULL));
	while (next_line())
		make_call();
	return 0;
}
