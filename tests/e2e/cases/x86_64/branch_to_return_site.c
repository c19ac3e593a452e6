// A branch to the instruction after a call is no return, even in a recursive function.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// tree: main { climb { climb { climb } } climb { climb { climb } } skips skips { landmark } skips }
#include "test.h"

int climb(int levels), skips(int call);

int main(void)
{
	CHECK(climb(2) == 3);
	CHECK(climb(2) == 3);
	CHECK(skips(0) == 1);
	CHECK(skips(1) == 8);
	CHECK(skips(0) == 1);
	return 0;
}
