// What paths can reach in C. t_look() changes `box->count` and `*size` before it returns.
#include <stdbool.h>
#include <stddef.h>

#define KEEP __attribute__((noinline))

enum color { RED, GREEN, BLUE };

struct point {
	int x, y;
};

struct box {
	int count;
	enum color color;
	unsigned low : 3;
	int high : 7;
	bool is_open;
	double weight;
	struct point corners[2];
	union {
		long tag;
		struct {
			short left, right;
		};
	};
	char label[8];
	const char *name;
	const unsigned char *bytes;
	size_t length;
	const short *numbers;
	struct box *next;
};

struct point origin = { -4, 9 };
static struct box *current;
int count = 77;

KEEP int t_look(struct box *box, struct point at, char **words, size_t *size, int time)
{
	box->count += at.x + time + words[0][0] - 'o';
	*size += current == box;
	box = box->next;
	return box ? 1 : -1;
}

KEEP struct box *t_next(struct box *box, int count)
{
	return count ? box->next : NULL;
}

static const short numbers[] = { 5, -6, 7, 8 };
struct box last = { .count = 2, .color = BLUE, .name = "last", .next = (struct box *)8 };
struct box first = { 1,
		     GREEN,
		     5,
		     -9,
		     true,
		     2.5,
		     { { 1, 2 }, { 3, 4 } },
		     { .left = 11, .right = -12 },
		     "label",
		     "first",
		     (const unsigned char *)"a\"b\ncdef",
		     4,
		     numbers,
		     &last };
char *words[] = { "one", "two", NULL };
size_t size = 30;

int main(void)
{
	current = &first;
	t_look(&first, (struct point){ 10, 20 }, words, &size, 3);
	t_look(&last, (struct point){ 30, 40 }, words, &size, 4);
	return t_next(&first, 1) == t_next(&first, 0);
}
