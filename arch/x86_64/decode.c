/// Instructions from bytes. capstone says what an instruction is and how long. The position of
/// its ModRM byte is worked out here, as is the length of the newer encodings that capstone 4
/// does not know.
#include "arch/x86_64/x86_64.h"

#include "arch/x86_64/capstone_api.h"
#include "base/cursor.h"

#include <stdlib.h>
#include <string.h>

enum { VEX3 = 0xc4, VEX2 = 0xc5, EVEX = 0x62, XOP = 0x8f, MAP_0F38 = 0x38, MAP_0F3A = 0x3a };

/// APX has a prefix of two bytes, and an EVEX map for the older integer instructions.
enum { REX2 = 0xd5, MAP_PROMOTED = 4, MAP_MSR = 7 };

enum { ANSWER_BITS = 14 };

/// What capstone has said of the instructions that start with some bytes.
struct answer {
	uint64_t start; ///< Those bytes, below their count.
	uint16_t id;
	uint8_t length;
};

struct decoder {
	csh handle;
	cs_insn *insn;
	bool legacy;
	struct answer answers[1 << ANSWER_BITS];
};

/// Where the parts of an instruction lie.
struct shape {
	size_t opcode_at, operand_at; ///< The latter is 0 without a ModRM byte.
	unsigned map; ///< 0 for one-byte opcodes, 1 for 0F, 2 for 0F 38, 3 for 0F 3A.
	bool vector, has_rex2;
};

static struct decoder *decoder_new(bool legacy)
{
	struct decoder *decoder = NEW(struct decoder);
	decoder->legacy = legacy;
	if (!capstone_open(legacy ? CS_MODE_32 : CS_MODE_64, &decoder->handle)) {
		free(decoder);
		return NULL;
	}
	decoder->insn = cs_malloc(decoder->handle);
	return decoder;
}

struct decoder *x86_decoder_new(void)
{
	return decoder_new(false);
}

struct decoder *x86_legacy_decoder_new(void)
{
	return decoder_new(true);
}

void x86_decoder_free(struct decoder *decoder)
{
	cs_free(decoder->insn, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

static bool is_prefix(uint8_t byte, bool legacy)
{
	static const bool prefixes[256] = {
		[0x26] = true, [0x2e] = true, [0x36] = true, [0x3e] = true,
		[0x64] = true, [0x65] = true, [0x66] = true, [0x67] = true,
		[0xf0] = true, [0xf2] = true, [0xf3] = true
	};
	return (!legacy && (byte & 0xf0) == X86_REX) || prefixes[byte];
}

static bool has_modrm(unsigned map, uint8_t opcode)
{
	// One row for each high nibble, one bit for each low nibble.
	static const uint16_t rows[2][16] = {
		{ 0x0f0f, 0x0f0f, 0x0f0f, 0x0f0f, 0, 0, 0x0a08, 0, 0xffff, 0, 0, 0, 0x00c3, 0xff0f,
		  0, 0xc0c0 },
		{ 0xa00f, 0xffff, 0xff0f, 0, 0xffff, 0xffff, 0xffff, 0xff7f, 0, 0xffff, 0xf838,
		  0xffff, 0x00ff, 0xffff, 0xffff, 0xffff },
	};
	return map > 1 || (rows[map][opcode >> 4] >> (opcode & 15) & 1);
}

/// `bytes` is zero-padded well past the longest instruction.
static struct shape find_shape(const uint8_t *bytes, bool legacy)
{
	struct shape shape = { 0 };
	size_t at = 0;
	while (at < INSN_MAX_SIZE && is_prefix(bytes[at], legacy))
		at++;
	uint8_t first = bytes[at], second = bytes[at + 1];
	bool vector_prefix = first == VEX2 || first == VEX3 || first == EVEX;
	if (legacy && vector_prefix && second < 0xc0) {
		// With a memory operand, these are LDS, LES and BOUND.
		return (struct shape){ .opcode_at = at, .operand_at = at + 1 };
	}
	if (first == REX2 && !legacy) {
		shape = (struct shape){ .opcode_at = at + 2, .map = second >> 7, .has_rex2 = true };
	} else if (first == VEX2) {
		shape = (struct shape){ .opcode_at = at + 2, .map = 1, .vector = true };
	} else if (first == VEX3 || (first == XOP && (second & 0x1f) >= 8)) {
		shape = (struct shape){ .opcode_at = at + 3, .map = second & 0x1f, .vector = true };
	} else if (first == EVEX) {
		shape = (struct shape){ .opcode_at = at + 4, .map = second & 7, .vector = true };
	} else if (first == X86_ESCAPE && (second == MAP_0F38 || second == MAP_0F3A)) {
		shape = (struct shape){ .opcode_at = at + 2, .map = second == MAP_0F38 ? 2 : 3 };
	} else {
		shape.map = first == X86_ESCAPE;
		shape.opcode_at = at + shape.map;
	}
	if (has_modrm(shape.map, bytes[shape.opcode_at]))
		shape.operand_at = shape.opcode_at + 1;
	return shape;
}

static size_t operand_size(const uint8_t *modrm)
{
	unsigned mod = modrm[0] >> 6, rm = modrm[0] & 7;
	if (mod == 3)
		return 1;
	bool has_sib = rm == X86_SP;
	bool no_base = mod == 0 && (has_sib ? modrm[1] & 7 : rm) == X86_BP;
	return 1 + has_sib + (mod == 1 ? 1 : mod == 2 || no_base ? 4 : 0);
}

static size_t promoted_immediate_size(const uint8_t *bytes, struct shape shape)
{
	enum { OPERAND_16 = 1, WIDE = 0x80, BYTE_GROUP = 0xf6, WORD_GROUP = 0xf7 };
	static const uint8_t with_byte[] = { 0x24, 0x2c, 0x6b, 0x80, 0x83, 0xc0, 0xc1 };
	uint8_t opcode = bytes[shape.opcode_at], sizes = bytes[shape.opcode_at - 2];
	bool is_test = (bytes[shape.operand_at] >> 3 & 7) <= 1;
	if (opcode == 0x69 || opcode == 0x81 || (opcode == WORD_GROUP && is_test))
		return (sizes & (WIDE | 3)) == OPERAND_16 ? 2 : 4;
	return memchr(with_byte, opcode, sizeof(with_byte)) || (opcode == BYTE_GROUP && is_test);
}

/// The length of a vector or system instruction, none of which branch; 0 for any other.
static size_t regular_size(const uint8_t *bytes, struct shape shape)
{
	static const uint8_t system_groups[] = { 0x01, 0x0d, 0x18, 0x1c, 0x1e, 0xae, 0xc7 };
	static const uint8_t with_immediate[] = { 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6 };
	uint8_t opcode = bytes[shape.opcode_at];
	if (shape.map == MAP_PROMOTED || shape.map == MAP_MSR)
		return shape.operand_at + operand_size(bytes + shape.operand_at) +
		       (shape.map == MAP_MSR ? 4 : promoted_immediate_size(bytes, shape));
	bool known_map = (shape.map >= 1 && shape.map <= 3) || shape.map == 5 || shape.map == 6;
	if (!known_map)
		return 0;
	if (shape.map == 1 && !shape.vector &&
	    !memchr(system_groups, opcode, sizeof(system_groups)))
		return 0;
	if (!shape.operand_at)
		return shape.opcode_at + 1;
	bool immediate = shape.map == 3 ||
			 (shape.map == 1 && memchr(with_immediate, opcode, sizeof(with_immediate)));
	return shape.operand_at + operand_size(bytes + shape.operand_at) + immediate;
}

static int64_t signed_at(const uint8_t *bytes, size_t size)
{
	struct cursor cursor = cursor_over(bytes, size);
	return cursor_signed(&cursor, size);
}

static bool has_prefix(const struct insn *insn, uint8_t prefix)
{
	for (size_t i = 0; i < insn->opcode_at && is_prefix(insn->bytes[i], insn->legacy); i++) {
		if (insn->bytes[i] == prefix)
			return true;
	}
	return false;
}

uint8_t x86_rex(const struct insn *insn)
{
	uint8_t before = insn->opcode_at ? insn->bytes[insn->opcode_at - 1] : 0;
	return !insn->legacy && (before & 0xf0) == X86_REX ? before : 0;
}

struct x86_operand x86_operand(const struct insn *insn)
{
	if (insn->kind == INSN_RETURN)
		return (struct x86_operand){ .in_memory = true, .base = X86_SP, .index = -1 };
	const uint8_t *modrm = insn->bytes + insn->operand_at;
	unsigned rex = x86_rex(insn), mod = modrm[0] >> 6, base = modrm[0] & 7;
	struct x86_operand operand = {
		.in_memory = mod != 3,
		.index = -1,
		.address32 = has_prefix(insn, X86_PREFIX_ADDRESS),
		.segment = has_prefix(insn, X86_SEGMENT_FS)   ? X86_SEGMENT_FS
			   : has_prefix(insn, X86_SEGMENT_GS) ? X86_SEGMENT_GS
							      : 0,
	};
	size_t displacement_at = 1;
	if (operand.in_memory && base == X86_SP) {
		unsigned index = (modrm[1] >> 3 & 7) | (rex & X86_REX_X ? 8 : 0);
		operand.index = (int8_t)(index == X86_SP ? -1 : (int)index);
		operand.scale = modrm[1] >> 6;
		base = modrm[1] & 7;
		displacement_at = 2;
	}
	bool no_base = mod == 0 && base == X86_BP;
	operand.base = (int8_t)(no_base ? -1 : (int)(base | (rex & X86_REX_B ? 8 : 0)));
	operand.pc_relative = insn->pc_relative && !insn->legacy;
	operand.displacement = insn->pc_relative ? (int64_t)insn->target
						 : signed_at(modrm + displacement_at,
							     operand_size(modrm) - displacement_at);
	return operand;
}

static void classify_direct(struct insn *insn, enum insn_kind kind)
{
	size_t size = insn->size - insn->opcode_at - 1u;
	insn->kind = kind;
	insn->target =
		insn_end(insn) + (uint64_t)signed_at(insn->bytes + insn->opcode_at + 1, size);
	if (insn->legacy)
		insn->target = (uint32_t)insn->target;
	insn->unmovable = insn->unlikely = size == 2;
}

static void classify_indirect(struct insn *insn, enum insn_kind kind)
{
	struct x86_operand operand = x86_operand(insn);
	insn->kind = kind;
	if (operand.base < 0 && operand.index >= 0)
		insn->target = (uint64_t)operand.displacement;
	insn->to_kernel = insn->legacy && operand.segment == X86_SEGMENT_GS;
	// A moved call pushes before it reads its operand.
	bool in_push_slot =
		operand.base == X86_SP && (!operand.in_memory || operand.displacement < 0);
	bool narrow = has_prefix(insn, X86_PREFIX_OPERAND) && !(x86_rex(insn) & X86_REX_W);
	insn->unmovable |= narrow || (kind == INSN_CALL_INDIRECT && in_push_slot);
}

static bool is_conditional(struct shape shape, uint8_t opcode)
{
	if (shape.map == 1)
		return (opcode & 0xf0) == X86_JCC_NEAR;
	return !shape.map &&
	       ((opcode & 0xf0) == X86_JCC_SHORT || (opcode >= X86_LOOPNE && opcode <= X86_JRCXZ));
}

static void classify(struct insn *insn, struct shape shape, unsigned id)
{
	if (is_conditional(shape, insn->bytes[insn->opcode_at])) {
		classify_direct(insn, INSN_BRANCH);
		return;
	}
	switch (id) {
	case X86_INS_CALL:
	case X86_INS_JMP:
		if (insn->operand_at)
			classify_indirect(insn, id == X86_INS_CALL ? INSN_CALL_INDIRECT
								   : INSN_JUMP_INDIRECT);
		else
			classify_direct(insn, id == X86_INS_CALL ? INSN_CALL : INSN_JUMP);
		break;
	case X86_INS_RET:
		insn->kind = INSN_RETURN;
		break;
	case X86_INS_NOP:
		insn->kind = INSN_NOP;
		break;
	case X86_INS_SYSCALL:
	case X86_INS_INT:
		insn->kind = INSN_SYSCALL;
		break;
	case X86_INS_INT3:
		insn->kind = INSN_TRAP;
		break;
	case X86_INS_HLT:
	case X86_INS_UD2:
		insn->kind = INSN_HALT;
		break;
	case X86_INS_XBEGIN:
		insn->unmovable = true;
		break;
	case X86_INS_LCALL:
	case X86_INS_LJMP:
	case X86_INS_RETF:
	case X86_INS_RETFQ:
	case X86_INS_IRET:
	case X86_INS_IRETD:
	case X86_INS_IRETQ:
	case X86_INS_SYSENTER:
	case X86_INS_INT1:
		insn->unmovable = insn->unlikely = true;
		break;
	case X86_INS_IN:
	case X86_INS_OUT:
	case X86_INS_INSB:
	case X86_INS_INSW:
	case X86_INS_INSD:
	case X86_INS_OUTSB:
	case X86_INS_OUTSW:
	case X86_INS_OUTSD:
	case X86_INS_CLI:
	case X86_INS_STI:
	case X86_INS_ARPL:
	case X86_INS_BOUND:
	case X86_INS_LDS:
	case X86_INS_LES:
	case X86_INS_INTO:
	case X86_INS_AAA:
	case X86_INS_AAS:
	case X86_INS_DAA:
	case X86_INS_DAS:
		insn->unlikely = true;
		break;
	default:
		insn->unlikely = insn->size == 2 && !insn->bytes[0] && !insn->bytes[1];
	}
}

/// In 32-bit code the encoding of a pc-relative operand stands for an absolute address.
static void find_legacy_operand(struct insn *insn)
{
	struct x86_operand operand = x86_operand(insn);
	insn->unmovable = insn->unlikely = operand.address32;
	if (!operand.in_memory || operand.segment)
		return;
	insn->pc_relative = operand.base < 0 && operand.index < 0;
	// The second may be a switch table, at this distance from the GOT.
	if (insn->pc_relative || (operand.index >= 0 && operand.scale == 2))
		insn->target = (uint32_t)operand.displacement;
}

/// capstone is slow, and what follows the SIB byte changes neither the kind nor the length. So its
/// answers are kept. The length is 0 if it knows no such instruction.
static struct answer identify(struct decoder *decoder, const uint8_t *padded, struct shape shape)
{
	size_t count = shape.opcode_at + 1, left = INSN_MAX_SIZE;
	if (shape.operand_at)
		count += 1 + (padded[count] < 0xc0 && (padded[count] & 7) == X86_SP);
	struct answer answer = { .start = (uint64_t)count << 56 };
	memcpy(&answer.start, padded, MIN(count, 7));
	struct answer *kept = &decoder->answers[answer.start * UINT64_C(0x9e3779b97f4a7c15) >>
						(64 - ANSWER_BITS)];
	if (kept->start == answer.start && count <= 7)
		return *kept;
	uint64_t address = 0;
	if (cs_disasm_iter(decoder->handle, &padded, &left, &address, decoder->insn)) {
		answer.id = (uint16_t)decoder->insn->id;
		answer.length = (uint8_t)decoder->insn->size;
		*kept = answer;
	}
	return answer;
}

/// Asks about the same instruction with a plain REX prefix, which only reaches fewer registers.
static struct answer identify_rex2(struct decoder *decoder, const uint8_t *padded,
				   struct shape shape)
{
	enum { JUMP_ABSOLUTE = 0xa1 };
	size_t start = shape.opcode_at - 2;
	if (!shape.map && padded[shape.opcode_at] == JUMP_ABSOLUTE)
		return (struct answer){ .id = X86_INS_LJMP,
					.length = (uint8_t)(shape.opcode_at + 9) };
	uint8_t plain[2 * INSN_MAX_SIZE];
	memcpy(plain, padded, sizeof(plain));
	plain[start + !shape.map] = X86_REX | (padded[start + 1] & X86_REX_W);
	plain[start + shape.map] = shape.map ? X86_ESCAPE : X86_REX;
	return identify(decoder, plain, shape);
}

bool x86_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
		struct insn *out)
{
	uint8_t padded[2 * INSN_MAX_SIZE] = { 0 };
	size = MIN(size, INSN_MAX_SIZE);
	memcpy(padded, bytes, size);
	struct shape shape = find_shape(padded, decoder->legacy);

	unsigned id = X86_INS_INVALID;
	size_t length = regular_size(padded, shape);
	if (!length) {
		struct answer answer =
			(shape.has_rex2 ? identify_rex2 : identify)(decoder, padded, shape);
		id = answer.id;
		length = answer.length;
	}
	// capstone 4 takes a stray prefix, and UD0 and UD1 without their operands, as instructions.
	size_t least = shape.operand_at ? shape.operand_at + operand_size(padded + shape.operand_at)
					: shape.opcode_at + 1;
	if (length < least || length > size)
		return false;

	*out = (struct insn){
		.address = address,
		.size = (uint8_t)length,
		.opcode_at = (uint8_t)shape.opcode_at,
		.operand_at = (uint8_t)shape.operand_at,
		.legacy = decoder->legacy,
	};
	memcpy(out->bytes, padded, length);
	if (decoder->legacy && shape.operand_at) {
		find_legacy_operand(out);
	} else if (shape.operand_at && (padded[shape.operand_at] & 0xc7) == X86_BP) {
		out->pc_relative = true;
		out->target = insn_end(out) + (uint64_t)signed_at(padded + shape.operand_at + 1, 4);
		out->unmovable = has_prefix(out, X86_PREFIX_ADDRESS);
	}
	if (id != X86_INS_INVALID)
		classify(out, shape, id);
	// Nothing else here can read or write the new registers.
	if (shape.has_rex2 || shape.map == MAP_PROMOTED)
		out->unmovable |= out->pc_relative || out->kind > INSN_NOP;
	return true;
}

bool x86_call_before(struct decoder *decoder, const uint8_t *end, size_t size, uint64_t address,
		     struct insn *out)
{
	// Prefixes do not matter here, so these are all the lengths, the commonest first.
	static const uint8_t lengths[] = { 5, 6, 2, 3, 4, 7 };
	for (size_t i = 0; i < COUNT(lengths); i++) {
		size_t length = lengths[i];
		if (length > size)
			continue;
		const uint8_t *start = end - length;
		if ((*start == X86_CALL || *start == X86_GROUP5) &&
		    x86_decode(decoder, start, length, address - length, out) &&
		    out->size == length && insn_is_call(out))
			return true;
	}
	return false;
}
