/// C++ names that patterns and the demangler must cope with.
#include "test.h"

namespace geometry
{
struct Point {
	int x;

	OPAQUE explicit Point(int value) : x(value)
	{
	}
};

OPAQUE Point operator+(Point a, Point b)
{
	return Point(a.x + b.x);
}

OPAQUE int operators(Point a)
{
	return a.x;
}

template <typename T> OPAQUE T twice(T value)
{
	return value + value;
}

__attribute__((abi_tag("v2"))) OPAQUE int tagged(int value)
{
	return value;
}
} // namespace geometry

int main()
{
	using namespace geometry;
	return operators(Point(1) + Point(2)) + twice(3) + tagged(-9);
}
