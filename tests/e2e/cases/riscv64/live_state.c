// Every register is the same on both sides of an entry and of a return. The first round meets
// breakpoints, later ones jumps.
//
// compile: gcc -O1
// compile: gcc -O1 -include large_code.h
//
// record: -F main --no-libcall
// count: keeps_registers=50 does_nothing=50
#define VECTOR_SIZE 8
#define FLAGS 0
#define RESERVED 0x17 // zero, ra, sp and tp.
#include "kept_registers.h"
