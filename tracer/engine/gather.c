#include "engine/gather.h"

#include <string.h>

static bool starts_pointer(const struct value_layout *layout, size_t offset)
{
	VEC_EACH(pointer, &layout->pointers) {
		if (*pointer == offset)
			return true;
	}
	return false;
}

struct gather gather_for(const struct arch_fast *fast, const struct capture_plan *plan,
			 bool is_entry, const struct value_layout *layout)
{
	const uint8_t *held = is_entry ? fast->argument_registers : fast->result_registers;
	if (!held || !plan || !plan->is_plain || plan->op_count > RECORD_ARGUMENT_WORDS)
		return (struct gather){ 0 };
	struct gather gather = { (uint8_t)plan->op_count, (uint8_t)plan->fixed_size, 0, { { 0 } } };
	size_t pointers = 0;
	for (size_t i = 0; i < plan->op_count; i++) {
		const struct capture_op *op = &plan->ops[i];
		const uint8_t *word = memchr(
			held, op->from / 8, is_entry ? RECORD_ARGUMENT_WORDS : RECORD_RESULT_WORDS);
		if (!word || op->from % 8)
			return (struct gather){ 0 };
		gather.copies[i].from = (uint8_t)(8 * (word - held));
		gather.copies[i].to = (uint8_t)op->to;
		if (layout && starts_pointer(layout, op->to)) {
			gather.pointers |= (uint8_t)(1 << (word - held));
			pointers++;
		}
	}
	return layout && pointers < layout->pointers.count ? (struct gather){ 0 } : gather;
}
