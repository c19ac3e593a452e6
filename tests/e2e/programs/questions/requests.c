// Serves the requests that its arguments name. "slow" sleeps, "big" makes many calls, "bad" fails,
// "deep" serves another inside itself, "hang" never returns, and "jump" leaves by longjmp.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define STAY __asm__ volatile("")

struct request {
	int id;
	const char *kind;
};

static jmp_buf out;
static volatile int steps;

KEEP void step(void)
{
	steps++;
}

KEEP void parse(void)
{
	step();
	STAY;
}

KEEP void flush(void)
{
	usleep(300000);
	STAY;
}

KEEP void save(int is_slow)
{
	if (is_slow)
		flush();
	STAY;
}

KEEP int handle(const struct request *r)
{
	parse();
	if (!strncmp(r->kind, "big", 3)) {
		for (int i = 0; i < 70000; i++)
			step();
	}
	if (strstr(r->kind, "deep"))
		handle(&(struct request){ r->id + 100, strstr(r->kind, "deep") + 4 });
	if (!strcmp(r->kind, "hang")) {
		flush();
		_exit(0);
	}
	if (!strcmp(r->kind, "jump"))
		longjmp(out, 1);
	save(!strcmp(r->kind, "slow"));
	return strstr(r->kind, "bad") && !strstr(r->kind, "deep") ? -1 : 0;
}

KEEP void finish(void)
{
	puts("done");
}

int main(int count, char **words)
{
	for (volatile int i = 1; i < count; i++) {
		if (!setjmp(out))
			handle(&(struct request){ i, words[i] });
	}
	finish();
}
