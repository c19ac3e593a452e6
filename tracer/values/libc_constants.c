/// The names of the C library's flags. Their values are this build's: the tracer runs beside its
/// target, and the trace keeps the names that it needs.
#include "values/libc.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <locale.h>
#include <netinet/in.h>
#include <pthread.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ACCESS_MODE = 3, SOCKET_KIND = 0xf };

const uint32_t libc_creating_flags = O_CREAT | (O_TMPFILE & ~O_DIRECTORY);

// clang-format off
#define IS(constant) { #constant, (uint32_t)(constant), 0 }
#define IN(field, constant) { #constant, constant, field }
#define ENUM(name, ...) { name, TYPE_ENUM, (const struct libc_constant[]){ __VA_ARGS__, { 0 } } }
#define FLAGS(name, ...) { name, TYPE_FLAGS, (const struct libc_constant[]){ __VA_ARGS__, { 0 } } }

/// A flag that includes another comes before it.
const struct libc_enum libc_enums[] = {
	FLAGS("open_flags", IN(ACCESS_MODE, O_RDONLY), IN(ACCESS_MODE, O_WRONLY),
		IN(ACCESS_MODE, O_RDWR), IS(O_CREAT), IS(O_EXCL), IS(O_NOCTTY), IS(O_TRUNC),
		IS(O_APPEND), IS(O_NONBLOCK), IS(O_SYNC), IS(O_DSYNC), IS(O_ASYNC), IS(O_DIRECT),
		IS(O_TMPFILE), IS(O_DIRECTORY), IS(O_NOFOLLOW), IS(O_NOATIME), IS(O_CLOEXEC),
		IS(O_PATH)),
	FLAGS("fd_flags", IS(O_NONBLOCK), IS(O_DIRECT), IS(O_CLOEXEC)),
	ENUM("dirfd", IS(AT_FDCWD)),
	FLAGS("at_flags", IS(AT_SYMLINK_NOFOLLOW), IS(AT_SYMLINK_FOLLOW), IS(AT_NO_AUTOMOUNT),
		IS(AT_EMPTY_PATH)),
	FLAGS("unlink_flags", IS(AT_REMOVEDIR)),
	FLAGS("access_flags", IS(AT_EACCESS), IS(AT_SYMLINK_NOFOLLOW)),
	FLAGS("access_mode", IS(F_OK), IS(R_OK), IS(W_OK), IS(X_OK)),
	ENUM("whence", IS(SEEK_SET), IS(SEEK_CUR), IS(SEEK_END), IS(SEEK_DATA), IS(SEEK_HOLE)),
	ENUM("fcntl_command", IS(F_DUPFD), IS(F_GETFD), IS(F_SETFD), IS(F_GETFL), IS(F_SETFL),
		IS(F_GETLK), IS(F_SETLK), IS(F_SETLKW), IS(F_SETOWN), IS(F_GETOWN),
		IS(F_DUPFD_CLOEXEC), IS(F_SETPIPE_SZ), IS(F_GETPIPE_SZ), IS(F_ADD_SEALS),
		IS(F_GET_SEALS)),
	FLAGS("lock_flags", IS(LOCK_SH), IS(LOCK_EX), IS(LOCK_UN), IS(LOCK_NB)),
	ENUM("buffering", IS(_IOFBF), IS(_IOLBF), IS(_IONBF)),
	FLAGS("protection", IS(PROT_NONE), IS(PROT_READ), IS(PROT_WRITE), IS(PROT_EXEC)),
	FLAGS("map_flags", IS(MAP_SHARED), IS(MAP_PRIVATE), IS(MAP_FIXED), IS(MAP_ANONYMOUS),
		IS(MAP_GROWSDOWN), IS(MAP_DENYWRITE), IS(MAP_LOCKED), IS(MAP_NORESERVE),
		IS(MAP_POPULATE), IS(MAP_STACK), IS(MAP_HUGETLB)),
	FLAGS("remap_flags", IS(MREMAP_MAYMOVE), IS(MREMAP_FIXED)),
	FLAGS("sync_flags", IS(MS_ASYNC), IS(MS_INVALIDATE), IS(MS_SYNC)),
	ENUM("advice", IS(MADV_NORMAL), IS(MADV_RANDOM), IS(MADV_SEQUENTIAL), IS(MADV_WILLNEED),
		IS(MADV_DONTNEED), IS(MADV_FREE), IS(MADV_HUGEPAGE), IS(MADV_NOHUGEPAGE),
		IS(MADV_DONTFORK), IS(MADV_DONTDUMP)),
	ENUM("signal", IS(SIGHUP), IS(SIGINT), IS(SIGQUIT), IS(SIGILL), IS(SIGTRAP), IS(SIGABRT),
		IS(SIGBUS), IS(SIGFPE), IS(SIGKILL), IS(SIGUSR1), IS(SIGSEGV), IS(SIGUSR2),
		IS(SIGPIPE), IS(SIGALRM), IS(SIGTERM), IS(SIGCHLD), IS(SIGCONT), IS(SIGSTOP),
		IS(SIGTSTP), IS(SIGTTIN), IS(SIGTTOU), IS(SIGURG), IS(SIGXCPU), IS(SIGXFSZ),
		IS(SIGVTALRM), IS(SIGPROF), IS(SIGWINCH), IS(SIGIO), IS(SIGPWR), IS(SIGSYS)),
	ENUM("mask_change", IS(SIG_BLOCK), IS(SIG_UNBLOCK), IS(SIG_SETMASK)),
	FLAGS("wait_flags", IS(WNOHANG), IS(WUNTRACED), IS(WCONTINUED)),
	ENUM("clock", IS(CLOCK_REALTIME), IS(CLOCK_MONOTONIC), IS(CLOCK_PROCESS_CPUTIME_ID),
		IS(CLOCK_THREAD_CPUTIME_ID), IS(CLOCK_MONOTONIC_RAW), IS(CLOCK_REALTIME_COARSE),
		IS(CLOCK_MONOTONIC_COARSE), IS(CLOCK_BOOTTIME)),
	ENUM("timer", IS(ITIMER_REAL), IS(ITIMER_VIRTUAL), IS(ITIMER_PROF)),
	ENUM("resource", IS(RLIMIT_CPU), IS(RLIMIT_FSIZE), IS(RLIMIT_DATA), IS(RLIMIT_STACK),
		IS(RLIMIT_CORE), IS(RLIMIT_RSS), IS(RLIMIT_NPROC), IS(RLIMIT_NOFILE),
		IS(RLIMIT_MEMLOCK), IS(RLIMIT_AS)),
	ENUM("setting", IS(_SC_ARG_MAX), IS(_SC_CLK_TCK), IS(_SC_OPEN_MAX), IS(_SC_PAGESIZE),
		IS(_SC_NPROCESSORS_CONF), IS(_SC_NPROCESSORS_ONLN), IS(_SC_PHYS_PAGES)),
	ENUM("family", IS(AF_UNSPEC), IS(AF_UNIX), IS(AF_INET), IS(AF_INET6), IS(AF_NETLINK),
		IS(AF_PACKET)),
	FLAGS("socket_type", IN(SOCKET_KIND, SOCK_STREAM), IN(SOCKET_KIND, SOCK_DGRAM),
		IN(SOCKET_KIND, SOCK_RAW), IN(SOCKET_KIND, SOCK_SEQPACKET), IS(SOCK_NONBLOCK),
		IS(SOCK_CLOEXEC)),
	ENUM("socket_level", IS(SOL_SOCKET), IS(IPPROTO_IP), IS(IPPROTO_TCP), IS(IPPROTO_UDP),
		IS(IPPROTO_IPV6)),
	FLAGS("message_flags", IS(MSG_OOB), IS(MSG_PEEK), IS(MSG_TRUNC), IS(MSG_DONTWAIT),
		IS(MSG_WAITALL), IS(MSG_NOSIGNAL), IS(MSG_MORE), IS(MSG_CMSG_CLOEXEC)),
	ENUM("direction", IS(SHUT_RD), IS(SHUT_WR), IS(SHUT_RDWR)),
	ENUM("epoll_change", IS(EPOLL_CTL_ADD), IS(EPOLL_CTL_DEL), IS(EPOLL_CTL_MOD)),
	FLAGS("load_flags", IS(RTLD_LAZY), IS(RTLD_NOW), IS(RTLD_NOLOAD), IS(RTLD_GLOBAL),
		IS(RTLD_NODELETE)),
	ENUM("locale_part", IS(LC_CTYPE), IS(LC_NUMERIC), IS(LC_TIME), IS(LC_COLLATE),
		IS(LC_MONETARY), IS(LC_MESSAGES), IS(LC_ALL)),
	FLAGS("regex_flags", IS(REG_EXTENDED), IS(REG_ICASE), IS(REG_NEWLINE), IS(REG_NOSUB)),
	ENUM("mutex_type", IS(PTHREAD_MUTEX_NORMAL), IS(PTHREAD_MUTEX_RECURSIVE),
		IS(PTHREAD_MUTEX_ERRORCHECK)),
	{ 0 },
};
// clang-format on
