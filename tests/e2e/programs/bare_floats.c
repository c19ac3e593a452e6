/// Passes floating-point values on ARM. It needs no C library, so it links for either convention.

__attribute__((noipa)) double pick(int first, float second, double third, int fourth)
{
	return third;
}

static double (*volatile indirectly)(int, float, double, int) = pick;

void _start(void)
{
	for (int i = 0; i < 3; i++)
		indirectly(1, 2.5f, 3.25, 4);
	__asm__ volatile("movs r0, #0; movs r7, #1; svc #0"); // exit(0)
}
