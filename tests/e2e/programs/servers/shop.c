// Serves for ever. price() is hot and short, and one order in 50 is slow.
#include "../test.h"

volatile long sink;

OPAQUE void price(int item)
{
	sink += item;
}

OPAQUE void restock(void)
{
	usleep(20000);
}

OPAQUE int order(int id)
{
	for (int item = 0; item < 100; item++)
		price(item);
	if (id % 50 == 7)
		restock();
	return id % 50;
}

int main(void)
{
	SAY("ready\n");
	for (int id = 0;; id++) {
		sink += order(id);
		usleep(200);
	}
}
