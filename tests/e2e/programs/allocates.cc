/// Calls the C++ library, which calls the C library.
int main()
{
	int *number = new int(0);
	int status = *number;
	delete number;
	return status;
}
