/// Tells data from code where a stripped file has no mapping symbols. It is asked what follows a
/// call that may never return. A wrong "data" only costs a return its probe, so a sweep will do.
#include "arch/arm/arm.h"

#include <stdlib.h>

enum { PAGE = 4096, WINDOW = 3 * PAGE, CACHED_PAGES = 64 };

/// A load reaches one page either way, so a page's literals are known from it and its neighbours.
struct swept_page {
	const uint8_t *key; ///< Where the page's bytes are, plus the mode bit.
	uint8_t is_literal[WINDOW / 4 / 8];
};

struct decoder {
	struct swept_page pages[CACHED_PAGES];
};

struct decoder *arm_decoder_new(void)
{
	return NEW(struct decoder);
}

void arm_decoder_free(struct decoder *decoder)
{
	free(decoder);
}

struct sweep {
	struct swept_page *page;
	uint32_t start;	    ///< Of the window.
	uint16_t fresh[64]; ///< The words that were marked since the last branch.
	size_t fresh_count;
	uint32_t last_bound;
};

static bool is_marked(const struct swept_page *page, uint32_t offset)
{
	return offset < WINDOW && flag(page->is_literal[offset / 32], offset / 4 % 8);
}

static void flip(struct swept_page *page, uint32_t offset)
{
	page->is_literal[offset / 32] ^= (uint8_t)(1 << offset / 4 % 8);
}

static void mark(struct sweep *sweep, uint32_t address, uint32_t size)
{
	for (uint32_t offset = address - sweep->start; offset < WINDOW && size; offset += 4) {
		size -= MIN(size, 4);
		if (is_marked(sweep->page, offset))
			continue;
		flip(sweep->page, offset);
		if (sweep->fresh_count < COUNT(sweep->fresh))
			sweep->fresh[sweep->fresh_count++] = (uint16_t)offset;
	}
}

/// Returns the size of a table that follows the instruction.
static uint32_t take(struct sweep *sweep, const struct arm_op *op)
{
	bool branches =
		(op->kind >= OP_JUMP && op->kind <= OP_TABLE) || flag(arm_written(op), ARM_PC);
	// What runs into nonsense was itself data.
	while (op->kind == OP_INVALID && sweep->fresh_count)
		flip(sweep->page, sweep->fresh[--sweep->fresh_count]);
	if (op->kind == OP_COMPARE)
		sweep->last_bound = op->imm;
	else if (arm_is_pc_relative(op) && op->kind == OP_LOAD)
		mark(sweep, op->imm, op->size);
	else if (arm_is_pc_relative(op) && op->kind == OP_SUM && op->rd != ARM_LR &&
		 op->imm % 4 == 0)
		mark(sweep, op->imm, 4);
	if (branches)
		sweep->fresh_count = 0;
	bool has_table = op->kind == OP_TABLE && op->from_pc && sweep->last_bound < PAGE / 4;
	return has_table ? (uint32_t)align_up((uint64_t)(sweep->last_bound + 1) * op->size, 2) : 0;
}

/// The lowest address from `start` up to `address` that lies in the same segment as that.
static uint64_t segment_start(const struct text_view *text, uint64_t start, uint64_t address)
{
	for (uint64_t end = address; start < end;) {
		uint64_t middle = align_down(start + (end - start) / 2, 4);
		size_t size;
		if (text->bytes(text->context, middle, &size) && size > address - middle)
			end = middle;
		else
			start = middle + 4;
	}
	return start;
}

static void sweep_page(const struct text_view *text, uint64_t address, struct swept_page *page)
{
	uint64_t own = align_down(address, PAGE), mode = address & 1;
	struct sweep sweep = { page, .start = (uint32_t)(own - PAGE) };
	memset(page->is_literal, 0, sizeof(page->is_literal));
	uint64_t at = segment_start(text, own - MIN(own, PAGE), align_down(address, 4));
	struct arm_op op;
	while (at < own + WINDOW - PAGE) {
		if (is_marked(page, (uint32_t)at - sweep.start))
			at = align_down(at, 4) + 4;
		else if (arm_op_at(text, at + mode, &op))
			at += op.length + take(&sweep, &op);
		else
			break;
	}
}

static bool is_loaded(const struct text_view *text, const uint8_t *bytes, uint64_t address)
{
	struct swept_page *page = &text->decoder->pages[address / PAGE % CACHED_PAGES];
	const uint8_t *key = bytes - (address & (PAGE - 2)) + (address & 1);
	if (page->key != key)
		sweep_page(text, address, page);
	page->key = key;
	return is_marked(page, PAGE + address % PAGE);
}

/// Whether Thumb code gives way to a function in ARM code here.
static bool starts_arm_code(const uint8_t *bytes, size_t size)
{
	// Read as Thumb, these would be a short instruction and a push, or a row of jumps.
	enum { PUSH = 0xe92d, PUSH_ONE = 0xe52d, WORDS = 4 };
	unsigned like_arm = 0;
	for (size_t i = 0; i < WORDS && 4 * i + 4 <= size; i++) {
		unsigned top = bytes[4 * i + 3];
		like_arm |= (unsigned)((top >= 0xe0 && top <= 0xe5) || top == 0xf5) << i;
	}
	uint32_t upper = size < 4 ? 0 : word_at(bytes) >> 16;
	return upper == PUSH || upper == PUSH_ONE ||
	       (like_arm % 2 && __builtin_popcount(like_arm) >= WORDS - 1);
}

/// Whether `address` is one of libgcc's switch functions, which find a table at their return
/// address.
static bool reads_table(const struct text_view *text, uint64_t address)
{
	struct arm_op first, second;
	return arm_op_at(text, address, &first) && first.kind == OP_STORE_MANY && first.list <= 3 &&
	       arm_op_at(text, address + first.length, &second) && second.kind == OP_SUM &&
	       second.rd == 1 && second.rn == ARM_LR;
}

bool arm_is_literal(const struct text_view *text, uint64_t address)
{
	size_t size;
	const uint8_t *bytes = text->bytes(text->context, address & ~UINT64_C(1), &size);
	if (!bytes)
		return false;
	if (is_loaded(text, bytes, address))
		return true;
	struct arm_op call, next;
	if (!arm_op_at(text, address - 4, &call) || call.kind != OP_CALL ||
	    call.condition != ARM_ALWAYS)
		return false;
	if (address & 1)
		return reads_table(text, call.imm) ||
		       (address % 4 == 1 && starts_arm_code(bytes, size));
	// A call leaves the flags in no known state, so a condition shows that this is not ARM
	// code.
	return !arm_read(bytes, size, address, &next) || next.condition != ARM_ALWAYS;
}
