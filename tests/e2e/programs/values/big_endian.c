// A struct whose members are stored in the other byte order.

#ifdef __clang__
#define BIG_ENDIAN_MEMBERS
#else
#define BIG_ENDIAN_MEMBERS __attribute__((scalar_storage_order("big-endian")))
#endif

struct BIG_ENDIAN_MEMBERS header {
	int length;
	short port;
};

int t_length(int extra, struct header header)
{
	return extra + header.length;
}

int main(void)
{
	return t_length(3, (struct header){ 1, 2 }) - 4;
}
