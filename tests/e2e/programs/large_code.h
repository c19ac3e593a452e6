/// With -include, makes a program's code larger than riscv64's JAL reaches.
#pragma once

#define LARGE_CODE

#ifndef __ASSEMBLER__
__asm__(".pushsection .large, \"ax\"; .skip 3 << 20; .popsection");
#endif
