/// The child of a vfork answers two lines of input before it lets its parent go on.
#include "test.h"

OPAQUE void answer(const char *text)
{
	SAY("%s\n", text);
}

int main(void)
{
	if (!vfork()) {
		answer("borrowed");
		for (int i = 0; i < 2 && next_line(); i++)
			answer("child");
		_exit(0);
	}
	answer("parent");
	return next_line();
}
