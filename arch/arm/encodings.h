/// The instructions that generated code uses, with their operands zero. The WIDE ones are the same
/// in both sets. A 32-bit Thumb instruction has its first halfword uppermost.
#pragma once

#define A32_ADD 0xe0800000u
#define A32_SUB 0xe0400000u
#define A32_MOV 0xe1a00000u
#define A32_MOV_IMMEDIATE 0xe3a00000u
#define A32_ORR_IMMEDIATE 0xe3800000u
#define A32_LDR_UP 0xe5900000u
#define A32_LDR_DOWN 0xe5100000u
#define A32_STR_SP 0xe58d0000u
#define A32_SUB_SP_4 0xe24dd004u
#define A32_POP_PC 0xe49df004u
#define A32_B 0xea000000u
#define A32_B_IF 0x0a000000u
#define A32_BL 0xeb000000u
#define A32_BX 0xe12fff10u
#define A32_SVC 0xef000000u

#define WIDE_PUSH 0xe92d0000u
#define WIDE_POP 0xe8bd0000u

#define T16_MOV 0x4600u
#define T16_BX 0x4700u
#define T16_STR_SP 0x9000u
#define T16_SUB_SP_4 0xb081u
#define T16_CBZ 0xb100u
#define T16_PUSH 0xb400u
#define T16_POP 0xbc00u
#define T16_POP_PC 0xbd00u
#define T16_NOP 0xbf00u
#define T16_IT_ONE 0xbf08u
#define T16_B_IF 0xd000u
#define T16_SVC 0xdf00u

#define T32_ADD 0xeb000000u
#define T32_SUB 0xeba00000u
#define T32_ORR_1 0xf0400001u
#define T32_MOVW 0xf2400000u
#define T32_MOVT 0xf2c00000u
#define T32_LDRB 0xf8900000u
#define T32_LDRH 0xf8b00000u
#define T32_LDR_UP 0xf8d00000u
#define T32_LDR_DOWN 0xf8500c00u
#define T32_B 0xf0009000u
#define T32_BLX 0xf000c000u
