// The program forbids itself executable memory, then runs new functions, a thread and a library.
//
// compile: gcc -O1 -pthread
//
// record: --lib libm.so
// count: work=101 worker=1
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "test.h"

#ifndef PR_SET_MDWE
#define PR_SET_MDWE 65
#define PR_MDWE_REFUSE_EXEC_GAIN 1
#endif

static volatile int total;

OPAQUE void work(void)
{
	total++;
}

OPAQUE void *worker(void *unused)
{
	for (int i = 0; i < 100; i++)
		work();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	// Linux before 6.3 does not know the request.
	CHECK(!prctl(PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0) || errno == EINVAL);
	work();
	CHECK(!pthread_create(&thread, NULL, worker, NULL));
	pthread_join(thread, NULL);

	double (*next)(double, double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "nextafter");
	SAY("%d %a\n", total, next(1, 2));
	return 0;
}
