#include "symbols/frame_private.h"
#include "symbols/frame_rules.h"

static uint64_t to_word(const struct unwinding *unwinding, uint64_t value)
{
	return unwinding->image->header.word_size == 4 ? (uint32_t)value : value;
}

uint64_t unwinding_register(struct unwinding *unwinding, uint64_t number)
{
	const struct machine_frame *frame = unwinding->frame;
	uint8_t counter = unwinding->image->machine->program_counter;
	if (counter && number == counter)
		return frame->pc;
	if (number < FRAME_REGISTERS && frame->known >> number & 1)
		return frame->general[number];
	unwinding->is_lost = true;
	return 0;
}

uint64_t unwinding_read(struct unwinding *unwinding, uint64_t address, size_t size)
{
	const struct frame_source *source = unwinding->source;
	uint8_t bytes[sizeof(uint64_t)];
	if (size > sizeof(bytes) ||
	    !source->read(source->context, to_word(unwinding, address), bytes, size)) {
		unwinding->is_lost = true;
		return 0;
	}
	struct cursor cursor = cursor_over(bytes, size);
	return cursor_unsigned(&cursor, size);
}

void unwinding_set(struct unwinding *unwinding, unsigned number, uint64_t value)
{
	frame_set_register(&unwinding->caller, number, to_word(unwinding, value));
}

static uint64_t evaluate(struct unwinding *unwinding, const struct frame_rule *rule,
			 const uint64_t *cfa)
{
	return unwinding_evaluate(unwinding, cursor_over(rule->expression, rule->expression_size),
				  cfa);
}

/// The caller's value of register `number`.
static uint64_t apply_rule(struct unwinding *unwinding, const struct frame_rule *rule,
			   uint64_t number, uint64_t cfa)
{
	size_t word = unwinding->image->header.word_size;
	switch (rule->kind) {
	case RULE_UNCHANGED:
		return unwinding_register(unwinding, number);
	case RULE_AT_OFFSET:
		return unwinding_read(unwinding, cfa + rule->operand, word);
	case RULE_IS_OFFSET:
		return cfa + rule->operand;
	case RULE_IN_REGISTER:
		return unwinding_register(unwinding, rule->operand);
	case RULE_AT_EXPRESSION:
		return unwinding_read(unwinding, evaluate(unwinding, rule, &cfa), word);
	case RULE_IS_EXPRESSION:
		return evaluate(unwinding, rule, &cfa);
	default:
		unwinding->is_lost = true;
		return 0;
	}
}

static enum frame_step fde_step(struct unwinding *unwinding, const struct fde *fde)
{
	const struct machine *machine = unwinding->image->machine;
	// Where there is a link register, the kernel's rules for its trampoline are placeholders.
	if (fde->signal_frame && !machine->pushed_by_call)
		return FRAME_NO_RULES;
	struct frame_row row;
	if (!fde_row_at(fde, unwinding->address + (fde->code.start & machine->mode_bits), &row))
		return FRAME_LOST;
	if (row.return_address.kind == RULE_UNDEFINED)
		return FRAME_OUTERMOST;

	uint64_t cfa = row.cfa_register == UINT64_MAX
			       ? evaluate(unwinding, &row.cfa_expression, NULL)
			       : unwinding_register(unwinding, row.cfa_register) + row.cfa_offset;
	unwinding->caller.pc =
		apply_rule(unwinding, &row.return_address, fde->return_register, cfa);
	unwinding->caller.interrupted = fde->signal_frame;
	if (unwinding->is_lost)
		return FRAME_LOST;

	unwinding_set(unwinding, machine->stack_pointer, cfa);
	for (unsigned i = 0; i < FRAME_REGISTERS; i++) {
		if (row.general[i].kind == RULE_UNCHANGED)
			continue;
		// A register that is lost matters only if a later frame needs it.
		unwinding_set(unwinding, i, apply_rule(unwinding, &row.general[i], i, cfa));
		if (unwinding->is_lost)
			unwinding->caller.known &= ~(UINT32_C(1) << i);
		unwinding->is_lost = false;
	}
	return FRAME_STEPPED;
}

/// .ARM.exidx comes last, as it holds only between a function's prologue and its epilogue.
static enum frame_step step_by_any_rules(struct unwinding *unwinding)
{
	struct image *image = unwinding->image;
	enum frame_step step = go_step(unwinding);
	if (step != FRAME_NO_RULES)
		return step;
	struct fde fde;
	if (image_find_fde(image, unwinding->address, &fde) ||
	    image_find_debug_fde(image, unwinding->address, &fde))
		return fde_step(unwinding, &fde);
	return exidx_step(unwinding);
}

enum frame_step image_step_frame(struct image *image, const struct frame_source *source,
				 struct machine_frame *frame)
{
	const struct machine *machine = image->machine;
	if (!machine || image->header.big_endian)
		return FRAME_NO_RULES;
	// A call that ends its function returns to an address outside it.
	uint64_t address =
		image_code_address(image, frame->pc) - source->bias - !frame->interrupted;
	struct unwinding unwinding = { image, source, frame, address, .caller = *frame };
	struct machine_frame *caller = &unwinding.caller;
	caller->interrupted = false;
	enum frame_step step = step_by_any_rules(&unwinding);
	if (step != FRAME_STEPPED || unwinding.is_lost)
		return unwinding.is_lost ? FRAME_LOST : step;

	caller->pc = to_word(&unwinding, caller->pc & ~source->signature_bits);
	if (!caller->pc)
		return FRAME_OUTERMOST;
	// The call has overwritten the link register. Stacks grow down, but for a signal's own.
	unsigned sp = machine->stack_pointer;
	if (!caller->interrupted) {
		if (!machine->pushed_by_call)
			caller->known &= ~(UINT32_C(1) << machine->link_register);
		if (caller->general[sp] < frame->general[sp] ||
		    (caller->general[sp] == frame->general[sp] && !frame->interrupted))
			return FRAME_LOST;
	}
	*frame = *caller;
	return FRAME_STEPPED;
}
