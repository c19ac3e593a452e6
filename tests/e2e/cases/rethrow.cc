// An exception passes a destructor, is caught and rethrown, and the same call is made again.
//
// compile: g++ -O0
// compile: g++ -O2
// compile: g++ -O2 -static
// compile: clang++ -O2 -fuse-ld=lld
//
// record: -P '^shop::'
// tree: shop::visit {
// tree: shop::relay[unwound] { shop::hold[unwound] { shop::fail[unwound] shop::Lock::~Lock }
// tree: shop::note } shop::note
// tree: shop::relay[unwound] { shop::hold[unwound] { shop::fail[unwound] shop::Lock::~Lock }
// tree: shop::note } shop::note
// tree: shop::relay { shop::hold { shop::fail shop::Lock::~Lock } } }
//
// record:
// count: main=1 shop::relay=3 shop::fail=3 shop::note=4 __cxa_throw=2 __cxa_rethrow=2
#include "test.h"

namespace shop
{
volatile int rounds = 3;

struct Lock {
	OPAQUE ~Lock()
	{
		SAY("unlocked\n");
	}
};

OPAQUE void note(int round)
{
	SAY("caught %d\n", round);
}

OPAQUE void fail(int round)
{
	if (round < 2)
		throw round;
}

OPAQUE void hold(int round)
{
	Lock lock;
	fail(round);
}

OPAQUE void relay(int round)
{
	try {
		hold(round);
	} catch (int caught) {
		note(caught);
		throw;
	}
}

OPAQUE void visit()
{
	for (int round = 0; round < rounds; round++) {
		try {
			relay(round);
		} catch (int caught) {
			note(caught);
		}
	}
}
} // namespace shop

int main()
{
	shop::visit();
}
