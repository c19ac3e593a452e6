// Every register and flag is the same on both sides of an entry and of a return. The first round
// meets breakpoints, later ones jumps.
//
// compile: gcc -O1
//
// record: -F main --no-libcall
// count: keeps_registers=50 does_nothing=50
#define VECTOR_SIZE 16
#define FLAGS 0xf0000000
#define RESERVED 0xc0000000 // The link register and the stack pointer.
#include "kept_registers.h"
