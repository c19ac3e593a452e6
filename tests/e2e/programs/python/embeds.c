// A program with the interpreter in a library. It takes the address of None, so it has a copy.
#include <stdio.h>

extern char python_none __asm__("_Py_NoneStruct");
void Py_Initialize(void);
int PyRun_SimpleString(const char *text);

static void run(void)
{
	PyRun_SimpleString("def inside(value): return value\ninside(None)");
}

int main(void)
{
	Py_Initialize();
	run();
	printf("%d\n", python_none != 0);
}
