// What an IT instruction guards stays guarded: under a probe, beside one, and across a signal.
//
// compile: gcc -O1 -mthumb
//
// record: -F exercise --no-libcall
// count: exercise=40 starts_with_it=40 guards_second=40 loads_if=40 calls_if=40 doubles=40
// count: calls_register_if=40 keeps_flags=40 faults_if=40 on_fault=20 returns_if=80
// part: calls_if { doubles } calls_register_if { doubles } keeps_flags faults_if { on_fault }
// part: calls_if calls_register_if keeps_flags faults_if returns_if returns_if }
#include <signal.h>
#include <sys/mman.h>

#include "test.h"

/// Each does one thing if its first argument is 0, and another if it is not.
int compare_first(int), guards_second(int), loads_if(int), calls_if(int, int value);
int calls_register_if(int, int value, int (*function)(int)), keeps_flags(int);
int faults_if(int, int *), returns_if(int);

extern char call_first[], end_of_call_first[];

static int *page;
static int (*from_generated_code)(int, int (*function)(int));

OPAQUE int doubles(int n)
{
	return 2 * n;
}

OPAQUE void on_fault(int number)
{
	mprotect(page, 1, PROT_READ);
}

OPAQUE void exercise(int n, int odd)
{
	CHECK(compare_first(odd) == (odd ? 2 : 1));
	CHECK(guards_second(odd) == (odd ? 30 : 7));
	CHECK(loads_if(odd) == (odd ? 1 : 0x12345678));
	CHECK(calls_if(odd, n) == (odd ? n : 2 * n));
	CHECK(calls_register_if(odd, n, doubles) == (odd ? n : 2 * n));
	CHECK(keeps_flags(odd) == (odd ? 1 : 11));
	mprotect(page, 1, PROT_NONE);
	CHECK(faults_if(odd, page) == (odd ? 5 : 43));
	// These return where no probe can be, so their own exits get them.
	CHECK(from_generated_code(0, returns_if) == 0 &&
	      from_generated_code(n, returns_if) == n + 1);
}

int main(void)
{
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*page = 42;
	signal(SIGSEGV, on_fault);

	size_t size = (size_t)(end_of_call_first - call_first);
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, call_first, size);
	__builtin___clear_cache(code, code + size);
	from_generated_code = (void *)(code + 1);
	for (int n = 1; n <= 40; n++)
		exercise(n, n % 2);
	return 0;
}
