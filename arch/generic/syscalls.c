#include "arch/syscalls.h"
#include "arch/generic/generic.h"

static const struct syscall_entry syscalls[] = {
	{ 222, SYSCALL_MMAP },
	{ 215, SYSCALL_MUNMAP },
	{ 279, SYSCALL_MEMFD_CREATE },
	{ 57, SYSCALL_CLOSE },
	{ 134, SYSCALL_SIGACTION },
	{ 167, SYSCALL_PRCTL },
	{ 220, SYSCALL_CLONE },
	{ 435, SYSCALL_CLONE3 },
	{ 22, SYSCALL_EPOLL_WAIT },  // epoll_pwait
	{ 441, SYSCALL_TIMED_WAIT }, // epoll_pwait2
	{ 137, SYSCALL_SIGTIMEDWAIT },
	{ 193, SYSCALL_TIMED_WAIT }, // semop
	{ 192, SYSCALL_TIMED_WAIT }, // semtimedop
	{ 4, SYSCALL_TIMED_WAIT },   // io_getevents
	{ 426, SYSCALL_TIMED_WAIT }, // io_uring_enter
	// On a socket with a time limit:
	{ 63, SYSCALL_TIMED_WAIT },  // read
	{ 64, SYSCALL_TIMED_WAIT },  // write
	{ 65, SYSCALL_TIMED_WAIT },  // readv
	{ 66, SYSCALL_TIMED_WAIT },  // writev
	{ 203, SYSCALL_TIMED_WAIT }, // connect
	{ 202, SYSCALL_TIMED_WAIT }, // accept
	{ 242, SYSCALL_TIMED_WAIT }, // accept4
	{ 206, SYSCALL_TIMED_WAIT }, // sendto
	{ 207, SYSCALL_TIMED_WAIT }, // recvfrom
	{ 211, SYSCALL_TIMED_WAIT }, // sendmsg
	{ 212, SYSCALL_TIMED_WAIT }, // recvmsg
	{ 243, SYSCALL_TIMED_WAIT }, // recvmmsg
	{ 269, SYSCALL_TIMED_WAIT }, // sendmmsg
	{ 0, SYSCALL_OTHER },
};

long generic_syscall_number(enum syscall_name name)
{
	return syscalls_number(syscalls, name);
}

enum syscall_name generic_syscall_name(long number)
{
	return syscalls_name(syscalls, number);
}
