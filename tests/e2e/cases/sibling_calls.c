// A tail call nests under its caller, whether direct, through a pointer or mutually recursive.
//
// compile: gcc -O2
// compile: gcc -Os -static
// compile: clang -O2
//
// record: -F main
// tree: main { forward { dispatch { is_even { is_odd { is_even { is_odd } } } } } is_odd }
//
// record: -F main -D 3
// tree: main { forward { dispatch } is_odd }
//
// record: -F main -N dispatch
// tree: main { forward is_odd }
#include "test.h"

static volatile int steps;

int is_odd(int n);

OPAQUE int is_even(int n)
{
	steps++;
	return n ? is_odd(n - 1) : 1;
}

OPAQUE int is_odd(int n)
{
	steps++;
	return n ? is_even(n - 1) : 0;
}

static int (*volatile predicate)(int) = is_even;

OPAQUE int dispatch(int n)
{
	return predicate(n);
}

OPAQUE int forward(int n)
{
	return dispatch(n + 1);
}

int main(void)
{
	int wrong = forward(2);
	wrong += is_odd(0);
	return wrong + steps - 5;
}
