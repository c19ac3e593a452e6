/// The interrupted instruction, from a signal handler's ucontext_t.
#pragma once

#include <ucontext.h>

#if defined(__x86_64__)
#define PC_OF(context) ((context)->uc_mcontext.gregs[REG_RIP])
#elif defined(__i386__)
#define PC_OF(context) ((context)->uc_mcontext.gregs[REG_EIP])
#elif defined(__arm__)
#define PC_OF(context) ((context)->uc_mcontext.arm_pc)
#elif defined(__riscv)
#define PC_OF(context) ((context)->uc_mcontext.__gregs[REG_PC])
#else
#define PC_OF(context) ((context)->uc_mcontext.pc)
#endif
