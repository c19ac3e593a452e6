// Data among the code is never patched: tables after short functions, bytes that look like
// padding or calls, and text after a call that does not return there.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// count: check_data=30 has_no_size=30 is_tiny=30 passes_text=30 takes_text=30
#include "test.h"

extern const unsigned char like_padding[16], like_calls[10], typed_table[8];

int has_no_size(int), is_tiny(int);
const char *passes_text(void);

OPAQUE void check_data(void)
{
	for (int i = 0; i < 16; i++)
		CHECK(like_padding[i] == (i < 8 ? 0x90 : 0xcc));
	for (int i = 0; i < 10; i++)
		CHECK(like_calls[i] == (i % 5 ? 0 : 0xe8));
	for (int i = 0; i < 8; i++)
		CHECK(typed_table[i] == i * i);
}

int main(void)
{
	for (int i = 0; i < 30; i++) {
		CHECK(has_no_size(i) == i + 2);
		CHECK(is_tiny(i) == i);
		CHECK(!strcmp(passes_text(), "inline text"));
		check_data();
	}
	return 0;
}
