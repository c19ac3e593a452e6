/// Fires probes of its own for each line of input. One has a semaphore, whose value it prints.
#define _SDT_HAS_SEMAPHORES 1 // NOLINT(bugprone-reserved-identifier)
#include <sys/sdt.h>

#include "test.h"

#define SEMAPHORE __attribute__((section(".probes"), used)) volatile unsigned short
SEMAPHORE shop_opened_semaphore, shop_sold_semaphore, bank_paid_semaphore;

OPAQUE void sell(int count, long price)
{
	if (shop_sold_semaphore)
		DTRACE_PROBE2(shop, sold, count, price);
	DTRACE_PROBE1(bank, paid, count * price);
}

int main(int argc, char **argv)
{
	DTRACE_PROBE(shop, opened);
	for (int count = 1; next_line(); count++) {
		sell(count, -20);
		SAY("%d\n", argc > 1 ? shop_sold_semaphore : count);
	}
	return 0;
}
