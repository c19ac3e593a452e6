/// One thread loads and unloads a library without pause, while another forks. Each child maps its
/// own memory where it can, and checks that nothing else writes there.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "test.h"

enum { CHILDREN = 150, SIZE = 4 * 4096 };

static volatile int done;

OPAQUE void *reload(void *path)
{
	while (!done) {
		void *library = dlopen(path, RTLD_NOW);
		CHECK(library && dlsym(library, "plugin_run") && !dlclose(library));
	}
	return NULL;
}

OPAQUE int in_child(const char *memory)
{
	return memory[0] || memcmp(memory, memory + 1, SIZE - 1) != 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, reload, argv[1]));
	for (int i = 0, status; i < CHILDREN; i++) {
		if (!fork())
			_exit(in_child(
				mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
		CHECK(wait(&status) > 0 && !status);
	}
	done = 1;
	return pthread_join(thread, NULL);
}
