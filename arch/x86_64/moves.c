/// x86-64 instructions as moves, from capstone's details.
#include "arch/moves.h"
#include "arch/x86_64/capstone_api.h"

#include <stdlib.h>

enum { RBX = 3, RBP = 6, RSP = 7, R8 = 8, XMM0 = 17, NONE = MOVE_REGISTERS - 1 };

struct move_reader {
	csh handle;
	cs_insn *insn;
};

static struct move_reader *open_reader(void)
{
	csh handle;
	if (!capstone_open(CS_MODE_64, &handle))
		return NULL;
	cs_option(handle, CS_OPT_DETAIL, CS_OPT_ON);
	return mem_copy(&(struct move_reader){ handle, cs_malloc(handle) },
			sizeof(struct move_reader));
}

static void close_reader(struct move_reader *reader)
{
	cs_free(reader->insn, 1);
	cs_close(&reader->handle);
	free(reader);
}

static uint8_t number_of(unsigned reg)
{
	static const uint16_t older[][5] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
	};
	static const uint16_t newer[] = { X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B };
	static const uint16_t vectors[] = { X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0 };
	for (size_t i = 0; reg && i < COUNT(older) * COUNT(*older); i++) {
		if (older[i / COUNT(*older)][i % COUNT(*older)] == reg)
			return (uint8_t)(i / COUNT(*older));
	}
	for (size_t i = 0; i < COUNT(newer); i++) {
		if (reg - newer[i] < 8)
			return (uint8_t)(R8 + reg - newer[i]);
	}
	for (size_t i = 0; i < COUNT(vectors); i++) {
		if (reg - vectors[i] < 16)
			return (uint8_t)(XMM0 + reg - vectors[i]);
	}
	return NONE;
}

static struct move_place place_of(const cs_x86_op *operand)
{
	bool is_high = operand->reg == X86_REG_AH || operand->reg == X86_REG_BH ||
		       operand->reg == X86_REG_CH || operand->reg == X86_REG_DH;
	if (operand->type == X86_OP_REG && !is_high && number_of(operand->reg) != NONE)
		return (struct move_place){ PLACE_REGISTER, number_of(operand->reg), operand->size,
					    0 };
	const x86_op_mem *memory = &operand->mem;
	if (operand->type == X86_OP_MEM && !memory->index && !memory->segment &&
	    number_of(memory->base) != NONE)
		return (struct move_place){ PLACE_MEMORY, number_of(memory->base), operand->size,
					    memory->disp };
	return (struct move_place){ PLACE_OTHER, .size = operand->size };
}

/// The most bytes that the instruction copies from its second operand to its first, or 0.
static uint8_t copied_size(unsigned id)
{
	switch (id) {
	case X86_INS_MOVSS:
	case X86_INS_VMOVSS:
		return 4;
	case X86_INS_MOV:
	case X86_INS_MOVZX:
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
	case X86_INS_MOVSD:
	case X86_INS_VMOVSD:
	case X86_INS_MOVD:
	case X86_INS_VMOVD:
	case X86_INS_MOVQ:
	case X86_INS_VMOVQ:
	case X86_INS_MOVLPS:
	case X86_INS_VMOVLPS:
	case X86_INS_MOVLPD:
	case X86_INS_VMOVLPD:
		return 8;
	case X86_INS_MOVAPS:
	case X86_INS_VMOVAPS:
	case X86_INS_MOVAPD:
	case X86_INS_VMOVAPD:
	case X86_INS_MOVUPS:
	case X86_INS_VMOVUPS:
	case X86_INS_MOVUPD:
	case X86_INS_VMOVUPD:
	case X86_INS_MOVDQA:
	case X86_INS_VMOVDQA:
	case X86_INS_MOVDQU:
	case X86_INS_VMOVDQU:
		return 16;
	default:
		return 0;
	}
}

static void add(struct moves *out, struct move move)
{
	out->of[out->count++] = move;
}

static struct move add_to(struct move_place reg, int64_t amount)
{
	return (struct move){ MOVE_ADD, reg, { PLACE_REGISTER, reg.reg, 8, amount } };
}

static void find_moves(unsigned id, const cs_x86 *x86, struct moves *out)
{
	const struct move_place sp = { PLACE_REGISTER, RSP, 8, 0 },
				top = { PLACE_MEMORY, RSP, 8, 0 };
	struct move_place to = place_of(&x86->operands[0]), from = place_of(&x86->operands[1]);
	bool has_two = x86->op_count == 2, is_word = to.kind == PLACE_REGISTER && to.size == 8;
	bool has_number =
		has_two && to.kind == PLACE_REGISTER && x86->operands[1].type == X86_OP_IMM;
	int64_t number = x86->operands[1].imm;
	if (has_two && copied_size(id)) {
		from.size = MIN(from.size, copied_size(id));
		add(out, (struct move){ MOVE_COPY, to, from });
	} else if (id == X86_INS_PUSH) {
		add(out, add_to(sp, -8));
		add(out, (struct move){ MOVE_COPY, top, to });
	} else if (id == X86_INS_LEA && is_word && from.kind == PLACE_MEMORY) {
		add(out, (struct move){ MOVE_ADD, to, from });
	} else if ((id == X86_INS_ADD || id == X86_INS_SUB) && is_word && has_number) {
		add(out, add_to(to, id == X86_INS_ADD ? number : -number));
	} else if (id == X86_INS_SHR && has_number && number % 8 == 0) {
		add(out, (struct move){ MOVE_SHIFT, to, { .offset = number / 8 } });
	} else if (id == X86_INS_AND && has_number && to.reg == RSP) {
		add(out, (struct move){ MOVE_ALIGN, .to = to });
	} else if (id == X86_INS_AND && has_number && number == 1) {
		from = (struct move_place){ PLACE_REGISTER, to.reg, 1, 0 }; // A bool.
		add(out, (struct move){ MOVE_COPY, to, from });
	} else if (x86->op_count &&
		   (x86->operands[0].access & CS_AC_WRITE ||
		    (to.kind == PLACE_MEMORY && id != X86_INS_CMP && id != X86_INS_TEST &&
		     id != X86_INS_FLD && id != X86_INS_NOP))) {
		// capstone 4 takes some stores for loads.
		add(out, (struct move){ MOVE_COPY, .to = to });
	}
}

static uint64_t mask_of(const uint16_t *regs, size_t count)
{
	uint64_t mask = 0;
	while (count--)
		mask |= UINT64_C(1) << number_of(regs[count]);
	return mask & ~(UINT64_C(1) << NONE);
}

/// These name a register whose value does not matter.
static bool ignores_its_input(unsigned id, const cs_x86 *x86)
{
	const cs_x86_op *first = x86->operands,
			*last = first + (x86->op_count ? x86->op_count - 1 : 0);
	bool cancels = id == X86_INS_XOR || id == X86_INS_SUB || id == X86_INS_SBB ||
		       id == X86_INS_PXOR || id == X86_INS_XORPS || id == X86_INS_XORPD ||
		       id == X86_INS_VPXOR || id == X86_INS_VXORPS || id == X86_INS_VXORPD ||
		       id == X86_INS_PCMPEQD;
	bool overwrites =
		last->type == X86_OP_IMM && ((id == X86_INS_AND && !last->imm) ||
					     (id == X86_INS_OR && (int32_t)last->imm == -1));
	return id == X86_INS_NOP || overwrites || id == X86_INS_PUSH ||
	       (cancels && first->type == X86_OP_REG && last->type == X86_OP_REG &&
		first->reg == last->reg);
}

static bool read_moves(struct move_reader *reader, const uint8_t *bytes, size_t size,
		       uint64_t address, struct moves *out)
{
	cs_insn *insn = reader->insn;
	cs_regs reads, writes;
	uint8_t read_count, write_count;
	if (!cs_disasm_iter(reader->handle, &bytes, &size, &address, insn) ||
	    cs_regs_access(reader->handle, insn, reads, &read_count, writes, &write_count))
		return false;
	const cs_x86 *x86 = &insn->detail->x86;
	*out = (struct moves){ .size = (uint8_t)insn->size,
			       .reads = ignores_its_input(insn->id, x86)
						? 0
						: mask_of(reads, read_count),
			       .writes = mask_of(writes, write_count) };
	if (cs_insn_group(reader->handle, insn, CS_GRP_CALL)) {
		out->flow = GOES_TO_CALLEE;
		out->writes = 0;
		out->callee = x86->op_count && x86->operands->type == X86_OP_IMM
				      ? (uint64_t)x86->operands->imm
				      : 0;
	} else if (cs_insn_group(reader->handle, insn, CS_GRP_RET)) {
		out->flow = GOES_BACK;
	} else if (cs_insn_group(reader->handle, insn, CS_GRP_JUMP) || insn->id == X86_INS_UD2 ||
		   insn->id == X86_INS_INT3) {
		out->flow = GOES_ELSEWHERE;
		out->target = x86->op_count && x86->operands->type == X86_OP_IMM
				      ? (uint64_t)x86->operands->imm
				      : 0;
		out->may_go_on = out->target && insn->id != X86_INS_JMP;
	} else {
		find_moves(insn->id, x86, out);
	}
	for (size_t i = 0; i < x86->op_count && insn->id != X86_INS_LEA && insn->id != X86_INS_NOP;
	     i++) {
		const cs_x86_op *operand = &x86->operands[i];
		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP && out->flow)
			out->slot = insn->address + insn->size + (uint64_t)operand->mem.disp;
		if (operand->type != X86_OP_MEM || operand->mem.base == X86_REG_RIP)
			continue;
		out->has_other_memory |= out->memory.kind || !place_of(operand).kind;
		out->memory = place_of(operand);
	}
	for (const struct move *move = out->of; move < out->of + out->count; move++)
		out->writes |= (uint64_t)(move->to.kind == PLACE_REGISTER) << move->to.reg;
	return true;
}

const struct move_reading x86_64_move_reading = {
	open_reader, close_reader, read_moves, 1 << RBX | 1 << RBP | 1 << RSP | 0xf000 // r12 to r15
};
