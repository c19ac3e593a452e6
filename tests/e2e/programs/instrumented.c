/// For uftrace to record, once built with -pg: values, a thread, longjmp, the libraries that its
/// arguments name, and a child that executes the program again.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum color { RED, GREEN = 5, BLUE };

struct point {
	int x, y;
};

int counter;
static jmp_buf landing;

long size(const char *word, char letter, enum color color, const int *pointer)
{
	return word ? (long)strlen(word) : 0;
}

double scale(struct point point, double factor, float more, int times)
{
	return factor * more * times;
}

void *work(void *context)
{
	pthread_setname_np(pthread_self(), "worker");
	usleep(20000);
	return NULL;
}

void fail(void)
{
	longjmp(landing, 1);
}

void attempt(void)
{
	fail();
}

void use(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	((int (*)(int))dlsym(library, "enter"))(4);
	dlclose(library);
}

void in_child(void)
{
	counter++;
}

void spawn(const char *program)
{
	if (!fork()) {
		in_child();
		execl(program, program, "again", NULL);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "again")) {
		in_child();
		return 0;
	}
	char long_word[200] = "";
	memset(long_word, 'x', sizeof(long_word) - 1);
	size("pear\n\033[1m", 'a', BLUE, &counter);
	size(NULL, 'b', RED, NULL);
	size(long_word, 'c', GREEN, NULL);
	scale((struct point){ 1, 2 }, 1.5, 0.25F, -3);
	close(open("/dev/null", O_WRONLY | O_CLOEXEC));

	pthread_t thread;
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	if (!setjmp(landing))
		attempt();
	for (int i = 1; i < argc; i++)
		use(argv[i]);
	spawn(argv[0]);
	puts("done");
	return 0;
}
