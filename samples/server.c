/// A threaded server to attach to. It prints its port on 127.0.0.1, and answers each line that
/// holds a number with the length of that number's Collatz sequence.
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 4 };

static unsigned long next_term(unsigned long term)
{
	return term % 2 ? 3 * term + 1 : term / 2;
}

static int count_steps(unsigned long term)
{
	int steps = 0;
	for (; term > 1; steps++)
		term = next_term(term);
	return steps;
}

static void answer(int client, const char *request)
{
	dprintf(client, "%d\n", count_steps(strtoul(request, NULL, 10)));
}

static void serve(int client)
{
	FILE *requests = fdopen(client, "r");
	if (!requests) {
		close(client);
		return;
	}
	for (char line[64]; fgets(line, sizeof(line), requests);)
		answer(client, line);
	fclose(requests);
}

static void *worker(void *listener)
{
	for (;;) {
		int client = accept(*(int *)listener, NULL, NULL);
		if (client < 0) {
			perror("server: accept");
			exit(1);
		}
		serve(client);
	}
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) ||
	    listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&address, &size)) {
		perror("server: cannot listen");
		return 1;
	}
	signal(SIGPIPE, SIG_IGN);

	pthread_t threads[WORKERS];
	for (int i = 0; i < WORKERS; i++) {
		if (pthread_create(&threads[i], NULL, worker, &listener)) {
			fputs("server: cannot start a thread\n", stderr);
			return 1;
		}
	}
	dprintf(STDOUT_FILENO, "port %d, process %d\n", ntohs(address.sin_port), getpid());
	return pthread_join(threads[0], NULL);
}
