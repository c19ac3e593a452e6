// Pointers that cannot be read, or only in part. The program checks that it takes no fault.
#include "test.h"

#include <signal.h>
#include <sys/mman.h>

OPAQUE const char *t_text(const char *text)
{
	BARRIER();
	return text;
}

static void on_fault(int number)
{
	_exit(number);
}

static void call_all(const char *end)
{
	// | t_text(NULL) = NULL;
	t_text(NULL);
	// | t_text(0x1) = 0x1;
	t_text((char *)1);
	// | t_text(0xdead0000) = 0xdead0000;
	t_text((char *)0xdead0000);
	// | t_text(ADDRESS) = ADDRESS;
	t_text((char *)-8);
	// | t_text(ADDRESS) = ADDRESS;
	t_text((char *)(sizeof(long) == 8 ? 0x4141414141414141 : 0xfffff000));
	// | t_text("xxx"...) = "xxx"...;
	t_text(end - 3);
	// | t_text(ADDRESS) = ADDRESS;
	t_text(end);
}

/// Memory that is forbidden raises SIGSEGV, and memory past the end of a file SIGBUS.
static char *page_before_fault(int number)
{
	long page = sysconf(_SC_PAGESIZE);
	int file = memfd_create("page", 0);
	CHECK(!ftruncate(file, page));
	char *bytes = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	CHECK(bytes != MAP_FAILED);
	CHECK(number == SIGBUS || !mprotect(bytes + page, page, PROT_NONE));
	return (char *)memset(bytes, 'x', page) + page;
}

int main(int count, char **words)
{
	static const int numbers[] = { SIGSEGV, SIGBUS };
	for (int i = 0; i < 2; i++) {
		void (*handler)(int) = strcmp(words[1], "ignored") ? on_fault : SIG_IGN;
		sigset_t set;
		sigemptyset(&set);
		sigaddset(&set, numbers[i]);
		signal(numbers[i], handler);
		if (!strcmp(words[1], "blocked"))
			sigprocmask(SIG_BLOCK, &set, NULL);

		const char *end = page_before_fault(numbers[i]);
		call_all(end);
		call_all(end);
		sigprocmask(SIG_BLOCK, NULL, &set);
		SAY("blocked %d, kept %d\n", sigismember(&set, numbers[i]),
		    signal(numbers[i], handler) == handler);
	}
}
