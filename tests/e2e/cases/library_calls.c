// Calls into a library are named as the caller wrote them, however they were linked. memcpy and
// memmove share their code, a wrapper leaves by a jump, and the library calls back.
//
// compile: gcc -O2 -fno-builtin
// compile: gcc -O0 -fno-builtin -no-pie -fno-pie
// compile: gcc -O2 -fno-builtin -fno-plt
// compile: gcc -O2 -fno-builtin -Wl,-z,now
// compile: gcc -O2 -fno-builtin -fcf-protection -Wl,-z,ibtplt
// compile: gcc -O2 -fno-builtin -fuse-ld=gold
// compile: gcc -O2 -fno-builtin -fuse-ld=lld
// compile: gcc -O2 -fno-builtin -fuse-ld=lld -Wl,-z,now -fno-plt
// compile: gcc -O2 -fno-builtin -fuse-ld=mold
// compile: gcc -O2 -fno-builtin -fuse-ld=mold -Wl,-z,now -fcf-protection
// compile: clang -O2 -fno-builtin
// compile: musl-gcc -O2 -fno-builtin
//
// record: -F main
// tree: main { memcpy memmove lfind { differs { strcmp } differs { strcmp } } show { puts }
// tree: show { puts } }
//
// record: -F main --no-libcall
// tree: main { differs differs show show }
#include <search.h>

#include "test.h"

OPAQUE int differs(const void *wanted, const void *entry)
{
	return strcmp(wanted, entry);
}

OPAQUE int show(const char *text)
{
	return puts(text);
}

int main(void)
{
	char names[2][8];
	size_t count = 2;

	memcpy(names[0], "oak", 4);
	memmove(names[1], "elm", 4);
	show(lfind("elm", names, &count, sizeof(names[0]), differs));
	show(names[0]);
	return 0;
}
