// It exports what an interpreter of the version VERSION does, and is none.
#ifndef VERSION
#define VERSION 0x030a00f0
#endif
const unsigned long Py_Version = VERSION;

void PyEval_EvalFrameEx(void)
{
}

void evaluate(void) __asm__("_PyEval_EvalFrameDefault");
void evaluate(void)
{
	PyEval_EvalFrameEx();
}

int main(void)
{
	evaluate();
}
