/// Gets a block in each way twice, and frees the first.
#include "test.h"

#include <malloc.h>
#include <new>

struct alignas(64) wide {
	char bytes[128];
};

static void *volatile kept;

OPAQUE void *aligned()
{
	void *block;
	CHECK(!posix_memalign(&block, 64, 101));
	return block;
}

OPAQUE void *printed()
{
	char *text;
	CHECK(asprintf(&text, "%d", 12345) == 5);
	return text;
}

/// getline() moves a block that is too small.
OPAQUE void *line(size_t size)
{
	static char text[300];
	memset(text, 'x', sizeof(text));
	FILE *file = fmemopen(text, sizeof(text), "r");
	char *block = static_cast<char *>(malloc(size));
	CHECK(getline(&block, &size, file) == sizeof(text));
	fclose(file);
	return block;
}

int main()
{
	for (int i = 0; i < 2; i++) {
		void *blocks[] = { aligned(),
				   printed(),
				   line(1000),
				   aligned_alloc(32, 96),
				   memalign(32, 97),
				   valloc(98),
				   realpath("/", nullptr) };
		for (void *block : blocks) {
			kept = block;
			if (!i)
				free(kept);
		}
		kept = new wide;
		if (!i)
			delete static_cast<wide *>(kept);
		kept = new (std::nothrow) wide[2];
		if (!i)
			delete[] static_cast<wide *>(kept);
		kept = new (std::nothrow) int;
		if (!i)
			delete static_cast<int *>(kept);
	}
	free(line(2));
	static char room[4096];
	kept = new (room) int;
	kept = realpath("/", room);
	return 0;
}
