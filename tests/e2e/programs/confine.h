/// Seccomp filters that kill the process.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "test.h"

#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ANSWER(verdict) BPF_STMT(BPF_RET | BPF_K, verdict)
#ifdef SYS_mmap2
#define MMAP SYS_mmap2
#else
#define MMAP SYS_mmap
#endif

#define ANSWER_IF(number, verdict)                                                                 \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), ANSWER(verdict)

INLINE void install_filter(struct sock_filter *rules, size_t size)
{
	struct sock_fprog filter = { .len = size / sizeof(*rules), .filter = rules };
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

INLINE void allow_only_read_write_and_exit(void)
{
	struct sock_filter rules[] = {
		LOAD_NUMBER,
		ANSWER_IF(SYS_read, SECCOMP_RET_ALLOW),
		ANSWER_IF(SYS_write, SECCOMP_RET_ALLOW),
		ANSWER_IF(SYS_exit, SECCOMP_RET_ALLOW),
		ANSWER_IF(SYS_exit_group, SECCOMP_RET_ALLOW),
		ANSWER(SECCOMP_RET_KILL_PROCESS),
	};
	install_filter(rules, sizeof(rules));
}

INLINE void forbid_mmap(void)
{
	struct sock_filter rules[] = {
		LOAD_NUMBER,
		ANSWER_IF(MMAP, SECCOMP_RET_KILL_PROCESS),
		ANSWER(SECCOMP_RET_ALLOW),
	};
	install_filter(rules, sizeof(rules));
}
