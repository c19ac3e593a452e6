// The C++ library throws through a program that has no names, and whose unwinder is traced too.
//
// compile: g++ -O2 -static -s
// compile: g++ -O0 -static-pie -s
//
// record: -F main -D 2
// tree: main { sub sub sub }
//
// record:
// count: main=1
// part: sub[unwound] {
#include <stdexcept>
#include <vector>

#include "test.h"

OPAQUE static void look_up(size_t index)
{
	try {
		std::vector<int> squares{ 0, 1, 4 };
		SAY("%d\n", squares.at(index));
	} catch (const std::out_of_range &error) {
		SAY("%s\n", error.what());
	}
}

int main()
{
	look_up(7);
	look_up(2);
	look_up(9);
}
