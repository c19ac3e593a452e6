#include "values/syscalls.h"

#include "values/libc.h"
#include "values/plan.h"

#include <elf.h>
#include <string.h>

/// The calls that take what the C library's function of that name does.
static const char as_in_libc[] =
	" accept accept4 access alarm bind brk chdir chmod chown chroot close connect creat dup dup2 "
	"dup3 epoll_create epoll_create1 epoll_ctl epoll_wait execve fchdir fchmod fchown fchownat "
	"fcntl64 fdatasync flock fstat fstat64 fstatfs fsync ftruncate getcwd getegid geteuid getgid "
	"getpeername getpgid getpid getppid getrandom getrlimit getrusage getsockname getsockopt "
	"gettid gettimeofday getuid clock_gettime clock_getres clock_nanosleep ioctl kill lchown link "
	"linkat listen lseek lstat lstat64 madvise memfd_create mkdir mkdirat mlock mprotect mremap "
	"msync munlock munmap nanosleep open openat pause pipe pipe2 poll read readlink readlinkat "
	"readv recv recvfrom recvmsg rename renameat rmdir sched_yield send sendmsg sendto setgid "
	"setpgid setrlimit setsid setsockopt setuid shutdown socket socketpair stat stat64 statfs "
	"symlink symlinkat sync truncate umask uname unlink unlinkat utimensat wait4 write writev ";

/// In the notation of libc_prototypes.c. The results are passed over.
static const char *const prototypes[] = {
	"void exit|exit_group(int status)",
	"void newfstatat|fstatat64(dirfd dirfd, str path, ptr status, at_flags flags)",
	"void statx(dirfd dirfd, str path, at_flags flags, hex32 mask, ptr status)",
	"void faccessat(dirfd dirfd, str path, mode mode)",
	"void faccessat2(dirfd dirfd, str path, mode mode, at_flags flags)",
	"void fchmodat(dirfd dirfd, str path, mode mode)",
	"void renameat2(dirfd from_dirfd, str from, dirfd to_dirfd, str to, hex32 flags)",
	"void execveat(dirfd dirfd, str path, ptr arguments, ptr environment, at_flags flags)",
	"void openat2(dirfd dirfd, str path, ptr how, size size)",
	"void getdents|getdents64(int fd, ptr entries, size size)",
	"void fcntl(int fd, fcntl_command command, hex argument)",
	"void mmap2(ptr address, size length, protection prot, map_flags flags, int fd, size page)",
	"void futex|futex_time64(ptr word, hex32 operation, int value, ptr timeout)",
	"void ppoll|ppoll_time64(ptr fds, size count, ptr timeout, ptr mask)",
	"void pselect6|_newselect(int limit, ptr readable, ptr writable, ptr exceptional, ptr timeout)",
	"void epoll_pwait(int fd, ptr events, int count, int milliseconds, ptr mask)",
	"void sendfile|sendfile64(int to, int from, ptr offset, size size)",
	"void rt_sigaction(signal signal, ptr action, ptr old)",
	"void rt_sigprocmask(int how, ptr set, ptr old)",
	"void tgkill(int pid, int tid, signal signal)",
	"void clone(hex flags, ptr stack)",
	"void clone3(ptr arguments, size size)",
	"void prlimit64(int pid, int resource, ptr limit, ptr old)",
	"void eventfd2(unsigned count, hex32 flags)",
	"void prctl(int option, hex argument)",
	NULL,
};

/// Where words have 32 bits these take a struct, or an offset in two registers.
static const char *const wide_prototypes[] = {
	"void mmap(ptr address, size length, protection prot, map_flags flags, int fd, offset at)",
	"void pread64(int fd, ptr buffer, size size, offset at)",
	"void pwrite64(int fd, bytes buffer, size size, offset at)",
	"void select(int limit, ptr readable, ptr writable, ptr exceptional, ptr timeout)",
	NULL,
};

static const char *const narrow_prototypes[] = {
	"void pread64(int fd, ptr buffer, size size, ...)",
	"void pwrite64(int fd, bytes buffer, size size, ...)",
	NULL,
};

static struct signature *find_signature(const char *name, uint8_t word_size,
					const struct convention *convention)
{
	SCOPED(heap) char *word = text_format(" %s ", name);
	if (strstr(as_in_libc, word))
		return libc_signature(name, convention, false);
	struct signature *signature = libc_signature_among(prototypes, name, convention);
	return signature
		       ? signature
		       : libc_signature_among(word_size == 8 ? wide_prototypes : narrow_prototypes,
					      name, convention);
}

struct recipe *syscall_recipe(const char *name, uint8_t word_size, uint32_t string_size)
{
	const struct convention *convention = convention_for(EM_X86_64, false);
	struct recipe *recipe = NEW(struct recipe);
	struct signature *signature =
		name && string_size ? find_signature(name, word_size, convention) : NULL;
	signature = recipe->signature = signature ? signature : signature_new(sizeof(int64_t));
	signature->has_result = true;
	signature->failure = FAILS_WITH_MINUS_ONE;
	signature->result.type = signature_scalar(signature, TYPE_WORD, sizeof(int64_t));

	SCOPED(heap) struct call_placement *placement = NEW(struct call_placement);
	SCOPED(readings) struct readings readings = { 0 };
	for (unsigned i = 0; i < SYSCALL_ARGUMENTS; i++)
		placement->parameters[i] = placement_of(PIECE_REGISTER, i, sizeof(int64_t));
	placement->result = placement->parameters[0];
	plans_build(signature, placement, &readings,
		    &(struct plan_options){ convention, string_size, 0 }, &recipe->entry,
		    &recipe->exit);
	return recipe;
}

struct capture_registers syscall_registers(const struct recipe *recipe, uint8_t word_size,
					   const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	const struct signature *signature = recipe->signature;
	struct capture_registers registers = { 0 };
	for (size_t i = 0; i < MIN(signature->parameters.count, SYSCALL_ARGUMENTS); i++) {
		uint64_t word = arguments[i] & UINT64_MAX >> (64 - 8 * word_size);
		registers.general[i] =
			signature_type(signature, signature->parameters.items[i].type)->is_signed
				? (uint64_t)sign_extend(word, 8 * (size_t)word_size)
				: word;
	}
	return registers;
}
