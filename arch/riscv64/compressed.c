/// The two-byte instructions of the C extension.
#include "arch/riscv64/riscv64.h"

/// Stand for any instruction that writes `rd`, and any that writes no general register.
#define SOME_WRITE(rd, rs1, rs2) rv_r(RV_OP_32, rd, rs1, rs2)
#define NO_WRITE(rs1, rs2) rv_r(RV_STORE_FLOAT, 0, rs1, rs2)

/// For bits 12 down to 2 of an instruction, the bit of the immediate that each holds, if any.
typedef int8_t scatter[11];
enum { NO = -1 };

static const scatter small = { 5, NO, NO, NO, NO, NO, 4, 3, 2, 1, 0 };
static const scatter upper = { 17, NO, NO, NO, NO, NO, 16, 15, 14, 13, 12 };
static const scatter stack_address = { 5, 4, 9, 8, 7, 6, 2, 3, NO, NO, NO };
static const scatter stack_step = { 9, NO, NO, NO, NO, NO, 4, 6, 8, 7, 5 };
static const scatter double_offset = { 5, 4, 3, NO, NO, NO, 7, 6, NO, NO, NO };
static const scatter stack_load = { 5, NO, NO, NO, NO, NO, 4, 3, 8, 7, 6 };
static const scatter stack_store = { 5, 4, 3, 8, 7, 6, NO, NO, NO, NO, NO };
static const scatter branch_offset = { 8, 4, 3, NO, NO, NO, 7, 6, 2, 1, 5 };
static const scatter jump_offset = { 11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5 };

static uint32_t gather(uint32_t half, const scatter places)
{
	uint32_t value = 0;
	for (unsigned i = 0; i < sizeof(scatter); i++) {
		if (places[i] != NO)
			value |= field(half, 12 - i, 12 - i) << places[i];
	}
	return value;
}

static int64_t gather_signed(uint32_t half, const scatter places)
{
	return sign_extend(gather(half, places), (unsigned)places[0] + 1);
}

uint16_t rv_compressed_jump(int64_t offset)
{
	uint32_t half = RV_C_J;
	for (unsigned i = 0; i < sizeof(scatter); i++)
		half |= (uint32_t)flag((uint32_t)offset, (unsigned)jump_offset[i]) << (12 - i);
	return (uint16_t)half;
}

/// One of the eight registers that three bits from `low` up can name.
static unsigned popular(uint32_t half, unsigned low)
{
	return 8 + field(half, low + 2, low);
}

static uint32_t expand_quadrant_0(uint32_t half)
{
	enum { ADDI4SPN, FLD, LW, LD, NARROW, FSD, SW, SD };
	unsigned data = popular(half, 2), base = popular(half, 7);
	uint32_t offset = gather(half, stack_address);
	switch (field(half, 15, 13)) {
	case ADDI4SPN:
		return offset ? rv_i(RV_ADDI, data, RV_SP, offset) : 0;
	case LW:
		return SOME_WRITE(data, base, 0);
	case LD:
		return rv_i(RV_LD, data, base, gather(half, double_offset));
	case NARROW: // Zcb's loads and stores of bytes and halves.
		return flag(half, 12)	? 0
		       : flag(half, 11) ? NO_WRITE(base, data)
					: SOME_WRITE(data, base, 0);
	case SD:
		return rv_s(RV_SD, base, data, gather(half, double_offset));
	default:
		return NO_WRITE(base, data);
	}
}

static uint32_t expand_upper(uint32_t half)
{
	unsigned rd = rv_rd(half);
	if (!gather(half, small)) // Zcmop has the odd registers up to 15.
		return rd % 2 && rd < 16 ? NO_WRITE(rd, 0) : 0;
	return rd == RV_SP ? rv_i(RV_ADDI, RV_SP, RV_SP, gather_signed(half, stack_step))
			   : rv_u(RV_LUI, rd, gather_signed(half, upper));
}

static uint32_t expand_quadrant_1(uint32_t half)
{
	enum { ADDI, ADDIW, LI, LUI, ARITHMETIC, J };
	unsigned rd = rv_rd(half);
	switch (field(half, 15, 13)) {
	case ADDI:
		return rv_i(RV_ADDI, rd, rd, gather_signed(half, small));
	case ADDIW:
		return rd ? SOME_WRITE(rd, rd, 0) : 0;
	case LI:
		return rv_i(RV_ADDI, rd, RV_ZERO, gather_signed(half, small));
	case LUI:
		return expand_upper(half);
	case ARITHMETIC:
		return SOME_WRITE(popular(half, 7), popular(half, 7), popular(half, 2));
	case J:
		return rv_j(RV_ZERO, gather_signed(half, jump_offset));
	default: // BEQZ and BNEZ
		return rv_b(RV_BRANCH | field(half, 13, 13) << 12, popular(half, 7), RV_ZERO,
			    gather_signed(half, branch_offset));
	}
}

/// JR, MV, EBREAK, JALR and ADD.
static uint32_t expand_register_pair(uint32_t half)
{
	unsigned first = rv_rd(half), second = field(half, 6, 2);
	bool variant = flag(half, 12);
	if (second)
		return variant ? rv_r(RV_ADD, first, first, second)
			       : rv_i(RV_ADDI, first, second, 0);
	if (first)
		return rv_i(RV_JALR, variant ? RV_RA : RV_ZERO, first, 0);
	return variant ? RV_EBREAK : 0;
}

static uint32_t expand_quadrant_2(uint32_t half)
{
	enum { SLLI, FLDSP, LWSP, LDSP, REGISTER_PAIR, FSDSP, SWSP, SDSP };
	unsigned rd = rv_rd(half);
	switch (field(half, 15, 13)) {
	case SLLI:
		return SOME_WRITE(rd, rd, 0);
	case LWSP:
		return rd ? SOME_WRITE(rd, RV_SP, 0) : 0;
	case LDSP:
		return rd ? rv_i(RV_LD, rd, RV_SP, gather(half, stack_load)) : 0;
	case REGISTER_PAIR:
		return expand_register_pair(half);
	case SDSP:
		return rv_s(RV_SD, RV_SP, field(half, 6, 2), gather(half, stack_store));
	default:
		return NO_WRITE(RV_SP, field(half, 6, 2));
	}
}

uint32_t rv_expand(uint16_t half)
{
	switch (half & 3) {
	case 0:
		return expand_quadrant_0(half);
	case 1:
		return expand_quadrant_1(half);
	default:
		return expand_quadrant_2(half);
	}
}
