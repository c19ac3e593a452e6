/// .ARM.exidx and .ARM.extab, as the Exception Handling ABI for the Arm Architecture defines them.
/// An entry holds until the next one, and linkers merge neighbours that are alike.
#include "symbols/frame_private.h"

enum { SP = 13, LR = 14, PC = 15 };
enum { ENTRY_SIZE = 8, CANNOT_UNWIND = 1, MAX_OPCODES = 64, PROLOGUE_SIZE = 64 };

#define IS_COMPACT UINT32_C(0x80000000)

struct entry {
	struct range code;
	uint64_t exception_table; ///< The LSDA's address, or 0.
	uint8_t opcodes[MAX_OPCODES];
	size_t count;
};

static uint32_t word_at(const struct image *image, uint64_t address)
{
	struct cursor cursor = image_cursor(image, address);
	return (uint32_t)cursor_unsigned(&cursor, 4);
}

/// Follows the 31-bit offset that is stored at `address`.
static uint64_t target_at(const struct image *image, uint64_t address)
{
	uint32_t offset = word_at(image, address) & ~IS_COMPACT;
	return (uint32_t)(address + (offset | (offset << 1 & IS_COMPACT)));
}

static size_t entry_count(const struct image *image)
{
	if (image->header.machine != EM_ARM || image->header.big_endian)
		return 0;
	struct cursor table = image_cursor(image, image->exidx_segment.p_vaddr);
	return (size_t)MIN(image->exidx_segment.p_filesz, cursor_left(&table)) / ENTRY_SIZE;
}

static uint64_t entry_start(const struct image *image, size_t index)
{
	return image_code_address(
		image, target_at(image, image->exidx_segment.p_vaddr + index * ENTRY_SIZE));
}

/// Opcodes are packed into words from the top byte down.
static void add_opcodes(struct entry *entry, uint32_t word, unsigned count)
{
	while (count-- && entry->count < MAX_OPCODES)
		entry->opcodes[entry->count++] = (uint8_t)(word >> 8 * count);
}

/// False if the code cannot be unwound, which is all that linkers say of code with no tables.
static bool read_entry(const struct image *image, size_t index, struct entry *out)
{
	uint64_t start = entry_start(image, index);
	uint64_t at = image->exidx_segment.p_vaddr + index * ENTRY_SIZE + 4;
	const struct range *code = image_code_at(image, start);
	uint32_t word = word_at(image, at);
	if (!code || word == CANNOT_UNWIND)
		return false;
	*out = (struct entry){ .code = { start, code->end } };
	if (index + 1 < entry_count(image))
		out->code.end = MIN(code->end, entry_start(image, index + 1));

	if (!(word & IS_COMPACT)) {
		at = target_at(image, at);
		word = word_at(image, at);
	}
	unsigned more_words = 0, model = word >> 24 & 0x7f;
	if (!(word & IS_COMPACT)) {
		// After a personality routine, gcc and LLVM put opcodes and then the LSDA.
		at += 4;
		word = word_at(image, at);
		more_words = word >> 24;
		out->exception_table = at + 4 + 4 * more_words;
		add_opcodes(out, word, 3);
	} else if (model == 0) {
		add_opcodes(out, word, 3);
	} else if (model <= 2) {
		more_words = word >> 16 & 0xff;
		add_opcodes(out, word, 2);
	} else {
		return false;
	}
	for (unsigned i = 1; i <= more_words; i++)
		add_opcodes(out, word_at(image, at + 4 * i), 4);
	return true;
}

static bool find_entry(const struct image *image, uint64_t address, struct entry *out)
{
	size_t low = COUNT_WHILE(entry_count(image), i, entry_start(image, i) <= address);
	return low && read_entry(image, low - 1, out) && range_has(out->code, address);
}

uint64_t exidx_exception_table(const struct image *image, uint64_t address, uint64_t *function)
{
	struct entry entry;
	if (!find_entry(image, address, &entry))
		return 0;
	*function = entry.code.start;
	return entry.exception_table;
}

struct operation {
	enum { FINISH, MOVE_SP, COPY_TO_SP, POP, REFUSE } kind;
	uint32_t operand; ///< A distance, a register, or a bit for each register.
};

/// The room that other registers take is only stepped over.
static struct operation read_coprocessor_pop(uint8_t opcode, struct cursor *code)
{
	// The older instruction for saving VFP registers stores one word more.
	if (opcode == 0xb3 || opcode == 0xc8 || opcode == 0xc9 || opcode == 0xc6) {
		uint32_t count = (cursor_unsigned(code, 1) & 15) + 1;
		return (struct operation){ MOVE_SP, 8 * count + (opcode == 0xb3 ? 4 : 0) };
	}
	unsigned group = opcode & ~7U, count = (opcode & 7U) + 1;
	if (group == 0xb8 || group == 0xd0)
		return (struct operation){ MOVE_SP, 8 * count + (group == 0xb8 ? 4 : 0) };
	return (struct operation){ REFUSE, 0 };
}

static struct operation read_operation(struct cursor *code)
{
	uint8_t opcode = (uint8_t)cursor_unsigned(code, 1);
	if (code->failed || opcode == 0xb0)
		return (struct operation){ FINISH, 0 };
	if (opcode < 0x80) {
		uint32_t distance = 4 * (opcode & 0x3fU) + 4;
		return (struct operation){ MOVE_SP, opcode < 0x40 ? distance : -distance };
	}
	if (opcode < 0x90) {
		uint32_t mask = ((opcode & 15U) << 8 | (uint32_t)cursor_unsigned(code, 1)) << 4;
		return (struct operation){ mask ? POP : REFUSE, mask };
	}
	if (opcode < 0xa0)
		return (struct operation){ COPY_TO_SP, opcode & 15U };
	if (opcode < 0xb0) {
		uint32_t from_r4 = ((2U << (opcode & 7)) - 1) << 4;
		return (struct operation){ POP, from_r4 | (opcode & 8 ? 1U << LR : 0) };
	}
	if (opcode == 0xb1)
		return (struct operation){ POP, cursor_unsigned(code, 1) & 15 };
	if (opcode == 0xb2)
		return (struct operation){ MOVE_SP, 0x204 + 4 * (uint32_t)cursor_uleb(code) };
	return read_coprocessor_pop(opcode, code);
}

/// Only a signal trampoline restores both of these.
static bool is_whole_context(uint32_t mask)
{
	return mask >> PC & 1 && mask >> SP & 1;
}

static void pop(struct unwinding *unwinding, uint32_t mask)
{
	enum { THUMB_STATE = 1 << 5 };
	struct machine_frame *caller = &unwinding->caller;
	uint64_t at = caller->general[SP];
	for (unsigned i = 0; i <= PC; i++) {
		if (mask >> i & 1) {
			unwinding_set(unwinding, i, unwinding_read(unwinding, at, 4));
			at += 4;
		}
	}
	if (!(mask >> SP & 1))
		unwinding_set(unwinding, SP, at);
	// In the kernel's frame, the status register follows the pc.
	if (is_whole_context(mask)) {
		caller->interrupted = true;
		caller->general[PC] |= !!(unwinding_read(unwinding, at, 4) & THUMB_STATE);
	}
}

enum frame_step exidx_step(struct unwinding *unwinding)
{
	struct entry entry;
	if (!find_entry(unwinding->image, unwinding->address, &entry))
		return FRAME_NO_RULES;
	struct machine_frame *caller = &unwinding->caller;
	bool has_started = !unwinding->frame->interrupted || unwinding->address != entry.code.start;
	struct cursor code = cursor_over(entry.opcodes, has_started ? entry.count : 0);
	unsigned returns_to = LR;
	for (struct operation next; (next = read_operation(&code)).kind != FINISH;) {
		if (next.kind == REFUSE)
			return FRAME_NO_RULES;
		if (next.kind == POP) {
			pop(unwinding, next.operand);
			returns_to = next.operand >> PC & 1 ? PC : returns_to;
		} else if (next.kind == MOVE_SP) {
			unwinding_set(unwinding, SP, caller->general[SP] + next.operand);
		} else if (caller->known >> next.operand & 1) {
			unwinding_set(unwinding, SP, caller->general[next.operand]);
		} else {
			return FRAME_LOST;
		}
	}
	caller->pc = caller->general[returns_to];
	return caller->known >> returns_to & 1 ? FRAME_STEPPED : FRAME_LOST;
}

static uint32_t popped_registers(const struct entry *entry)
{
	uint32_t mask = 0;
	struct cursor code = cursor_over(entry->opcodes, entry->count);
	for (struct operation next; (next = read_operation(&code)).kind != FINISH;)
		mask |= next.kind == POP ? next.operand : 0;
	return mask;
}

bool exidx_is_signal_frame(const struct image *image, uint64_t address)
{
	struct entry entry;
	return find_entry(image, address, &entry) && is_whole_context(popped_registers(&entry));
}

/// The registers that the ARM instruction pushes, if any.
static uint32_t arm_pushes(uint32_t instruction)
{
	if (instruction >> 16 == 0xe92d) // stmdb sp!, {...}
		return instruction & 0xffff;
	return (instruction & 0xffff0fff) == 0xe52d0004 ? 1U << (instruction >> 12 & 15) : 0;
}

static uint32_t thumb_pushes(uint16_t first, uint16_t second)
{
	if ((first & 0xfe00) == 0xb400) // push {r0-r7, lr}
		return (first & 0xffU) | (first & 0x100 ? 1U << LR : 0);
	return first == 0xe92d ? second : 0;
}

/// The table does not say which instruction set a function is in. It is the one in which the
/// prologue pushes what the entry pops.
static enum code_kind prologue_kind(const struct image *image, const struct entry *entry)
{
	// Compilers push r0 to r3 for alignment too, and may then not list them.
	enum { SAVED_REGISTERS = 0x0ff0 | 1 << LR };
	uint32_t popped = popped_registers(entry);
	uint32_t saved = is_whole_context(popped) ? 0 : popped & SAVED_REGISTERS;
	uint64_t start = entry->code.start, end = MIN(entry->code.end, start + PROLOGUE_SIZE);
	bool is_arm = false, is_thumb = false;
	for (uint64_t at = start; saved && at < end; at += 2) {
		uint32_t word = word_at(image, at);
		is_arm |=
			!(start % 4) && !(at % 4) && (arm_pushes(word) & SAVED_REGISTERS) == saved;
		is_thumb |= (thumb_pushes((uint16_t)word, word >> 16) & SAVED_REGISTERS) == saved;
	}
	return is_arm == is_thumb ? CODE_UNMARKED : is_thumb ? CODE_THUMB : CODE_PLAIN;
}

void exidx_add_functions(struct image *image)
{
	for (size_t i = 0, count = entry_count(image); i < count; i++) {
		struct entry entry;
		enum code_kind kind =
			read_entry(image, i, &entry) ? prologue_kind(image, &entry) : CODE_UNMARKED;
		if (kind != CODE_UNMARKED)
			VEC_PUSH(&image->functions.aliases, (struct alias){
								    .address = entry.code.start,
								    .name = "",
								    .source = SOURCE_EXIDX,
								    .type = STT_FUNC,
								    .binding = STB_LOCAL,
								    .code_kind = kind,
							    });
	}
}
