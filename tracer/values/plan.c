#include "values/plan.h"

enum {
	TEXT_OVERHEAD = CAPTURED_TEXT_HEADER + 1, ///< With the byte that is read beyond the limit.
	PRINTF_ROOM = 256,			  ///< Besides the text of a few strings.
	PRINTF_STRINGS = 4,
};

struct planner {
	const struct plan_options *options;
	const struct signature *signature;
	struct capture_plan header;
	VEC(struct capture_op) ops;
	size_t variables_size;
	unsigned pushed; ///< Bytes between the stack pointer and the first stack argument.
};

/// A register's room in struct capture_registers.
struct register_slot {
	size_t offset, size; ///< The size is 0 if it has none.
	uint8_t needs;
	uint32_t general_mask;
};

static struct register_slot find_register(const struct convention *convention, uint64_t number)
{
	const struct capture_registers *all = NULL;
	uint64_t vector = number - convention->first_vector, x87 = number - convention->first_x87;
	if (vector < convention->vector_argument_count)
		return (struct register_slot){ offsetof(struct capture_registers, vector) +
						       16 * vector,
					       convention->first_single ? 8 : 16,
					       CAPTURE_NEEDS_VECTOR, 0 };
	if (convention->first_x87 && x87 < COUNT(all->x87))
		return (struct register_slot){ offsetof(struct capture_registers, x87) + 16 * x87,
					       16, x87 ? CAPTURE_NEEDS_ST1 : CAPTURE_NEEDS_ST0, 0 };
	if (number < convention->general_count)
		return (struct register_slot){ 8 * number, convention->word_size, 0,
					       UINT32_C(1) << number };
	return (struct register_slot){ 0 };
}

static struct register_slot use_register(struct planner *planner, uint64_t number)
{
	struct register_slot slot = find_register(planner->options->convention, number);
	planner->header.needs |= slot.needs;
	planner->header.general_mask |= slot.general_mask;
	return slot;
}

static uint16_t use_stack_pointer(struct planner *planner)
{
	return (uint16_t)use_register(planner, planner->options->convention->stack_pointer).offset;
}

static void aim_at_stack(struct planner *planner, uint64_t offset, struct capture_op *op)
{
	op->from = use_stack_pointer(planner);
	op->operand = planner->pushed + offset;
}

/// Completes `op`, whose place in the output is set. Returns how many bytes it will fill.
static uint32_t plan_piece(struct planner *planner, const struct placement *placement,
			   const struct piece *piece, struct capture_op op)
{
	bool is_indirect = placement->is_indirect;
	if (piece->kind == PIECE_STACK) {
		op.code = is_indirect ? CAPTURE_INDIRECT : CAPTURE_MEMORY;
		aim_at_stack(planner, piece->where, &op);
	} else if (piece->kind == PIECE_REGISTER) {
		struct register_slot slot = use_register(planner, piece->where);
		if (slot.size <= piece->skipped)
			return 0;
		op.code = is_indirect ? CAPTURE_MEMORY : CAPTURE_REGISTER;
		op.from = (uint16_t)(slot.offset + piece->skipped);
		if (!is_indirect)
			op.size = (uint16_t)MIN(op.size, slot.size - piece->skipped);
	} else if (piece->kind == PIECE_MEMORY || piece->kind == PIECE_VARIABLE) {
		bool has_base = piece->kind == PIECE_MEMORY;
		op.code = is_indirect ? CAPTURE_INDIRECT : CAPTURE_MEMORY;
		op.from = has_base ? (uint16_t)use_register(planner, piece->base).offset
				   : CAPTURE_NO_BASE;
		op.operand = piece->where + (has_base ? 0 : planner->options->bias);
	} else if (piece->kind == PIECE_SLOT) {
		op.code = CAPTURE_SLOT;
		op.from = piece->base;
		op.operand = piece->where;
	} else if (!is_indirect) {
		op.code = CAPTURE_CONSTANT;
		op.operand =
			piece->where + (piece->kind == PIECE_ADDRESS ? planner->options->bias : 0);
		op.size = (uint16_t)MIN(op.size, sizeof(op.operand));
	} else {
		return 0;
	}
	VEC_PUSH(&planner->ops, op);
	return op.size;
}

/// Copies `size` bytes to `start` in the output. Returns a bit for each that is not available.
static uint64_t plan_bytes(struct planner *planner, const struct placement *placement,
			   uint8_t index, uint16_t start, uint32_t size)
{
	uint64_t wanted = 0, filled = 0;
	for (size_t i = 0; placement->is_known && i < placement->count; i++) {
		const struct piece *piece = &placement->pieces[i];
		if (piece->offset >= size || !piece->size)
			continue;
		uint32_t part =
			placement->is_indirect ? size : MIN(piece->size, size - piece->offset);
		struct capture_op op = { .value = index,
					 .to = (uint16_t)(start + piece->offset),
					 .size = (uint16_t)part };
		wanted |= byte_mask(piece->offset, part);
		filled |= byte_mask(piece->offset, plan_piece(planner, placement, piece, op));
	}
	uint64_t absent = (placement->has_gaps ? byte_mask(0, size) : wanted) & ~filled;
	absent |= placement->unwritten & byte_mask(0, size);
	if (!placement->is_known || (absent && !filled))
		VEC_PUSH(&planner->ops,
			 (struct capture_op){ .code = CAPTURE_MISSING, .value = index });
	return placement->is_known ? absent : byte_mask(0, size);
}

/// The key of the word at `offset` in what the op keeps.
static uint16_t key_at(const struct reading_op *op, unsigned offset)
{
	return (uint16_t)(op->key + offset * 4099);
}

/// At the entry, keeps what the op will read at the return. Marks in its place what cannot be.
static void plan_keep(struct planner *planner, struct reading_op *op)
{
	uint16_t start = planner->signature->entry.fixed_size;
	op->place.unwritten = plan_bytes(planner, &op->place, CAPTURE_NO_VALUE, start, op->op.size);
	planner->variables_size = MAX(planner->variables_size, VALUE_MAX_SIZE);
	planner->header.shares_kept |= !!op->key;
	for (unsigned at = 0; at < op->op.size; at += sizeof(uint64_t))
		VEC_PUSH(&planner->ops,
			 (struct capture_op){ CAPTURE_KEEP, CAPTURE_NO_VALUE, key_at(op, at),
					      (uint16_t)(start + at), (uint16_t)planner->pushed,
					      use_stack_pointer(planner) });
}

static uint64_t plan_recall(struct planner *planner, const struct reading_op *op, uint8_t index,
			    uint16_t to)
{
	planner->header.shares_kept |= !!op->key;
	for (unsigned at = 0; at < op->op.size; at += sizeof(uint64_t))
		VEC_PUSH(&planner->ops,
			 (struct capture_op){ CAPTURE_RECALL, index, (uint16_t)(to + at),
					      key_at(op, at),
					      (uint16_t)MIN(op->op.size - at, sizeof(uint64_t)),
					      use_stack_pointer(planner) });
	return op->place.unwritten;
}

/// Where an offset in a reading's ops lies in the output.
static uint16_t place_in_output(struct planner *planner, const struct value_layout *layout,
				size_t index, uint16_t offset)
{
	if (offset < READING_VARIABLES)
		return (uint16_t)(layout->offsets[index] + offset);
	offset -= READING_VARIABLES;
	planner->variables_size = MAX(planner->variables_size, offset + sizeof(uint64_t));
	return (uint16_t)(layout->fixed_size + offset);
}

/// Returns the bytes of the value that are not available.
static uint64_t plan_reading(struct planner *planner, const struct value_layout *layout,
			     uint8_t index, const reading *ops)
{
	uint64_t absent = 0;
	VEC_EACH(given, ops) {
		struct capture_op op = given->op;
		// A guard has other uses for these.
		if (op.code != CAPTURE_GUARD) {
			op.value = index;
			op.to = place_in_output(planner, layout, index, op.to);
		}
		op.from = place_in_output(planner, layout, index, op.from);
		uint64_t lacking =
			given->origin == FROM_ENTRY ? plan_recall(planner, given, index, op.to)
			: given->origin == FROM_PLACE
				? plan_bytes(planner, &given->place, index, op.to, op.size)
				: 0;
		if (given->op.to < READING_VARIABLES && lacking != byte_mask(0, op.size))
			absent |= lacking << given->op.to;
		else if (lacking)
			VEC_PUSH(&planner->ops,
				 (struct capture_op){ CAPTURE_MISSING, .value = index });
		if (given->origin == FROM_OP)
			VEC_PUSH(&planner->ops, op);
	}
	return absent;
}

static void plan_values(struct planner *planner, struct signature *signature, enum value_side side,
			const struct placement *placements, const struct readings *readings)
{
	const struct value_layout *layout = signature_layout(signature, side);
	planner->header.compared = readings->compared[side];
	for (size_t i = 0; i < signature_value_count(signature, side); i++) {
		struct parameter *value = (struct parameter *)signature_value(signature, side, i);
		const reading *ops = &readings->sides[side][i];
		value->absent_bytes =
			ops->count ? plan_reading(planner, layout, (uint8_t)i, ops)
				   : plan_bytes(planner, &placements[i], (uint8_t)i,
						layout->offsets[i],
						signature_captured_size(signature, value->type));
	}
	// A pointer that turned out to be absent has no text.
	signature_lay_out(signature);
}

/// Returns the most bytes that the texts take. Each leaves room for the headers of the rest.
static size_t plan_texts(struct planner *planner, const struct value_layout *layout,
			 size_t kept_free)
{
	size_t left = layout->texts.count, most = 0;
	VEC_EACH(text, &layout->texts) {
		uint8_t code = text->kind == TYPE_STRING     ? CAPTURE_STRING
			       : text->kind == TYPE_OBJECT   ? CAPTURE_OBJECT
			       : text->kind != TYPE_TEXT     ? CAPTURE_INLINE_TEXT
			       : text->shape == SHAPE_SPAN   ? CAPTURE_SPAN
			       : text->shape == SHAPE_BOX    ? CAPTURE_BOX
			       : text->shape == SHAPE_PADDED ? CAPTURE_PADDED
							     : CAPTURE_TEXT;
		for (const struct text_guard *guard = text->guards;
		     guard < text->guards + text->guard_count; guard++)
			VEC_PUSH(&planner->ops,
				 (struct capture_op){ CAPTURE_GUARD, guard->is_negated,
						      guard->count, guard->at, guard->size,
						      guard->low });
		VEC_PUSH(&planner->ops,
			 (struct capture_op){ code, text->value, text->length, text->pointer,
					      text->kind == TYPE_TEXT ? text->unit : text->start,
					      --left * TEXT_OVERHEAD + kept_free });
		most += TEXT_OVERHEAD + (planner->header.compared >> text->value & 1
						 ? COMPARED_TEXT_SIZE
						 : planner->header.string_size);
	}
	return most;
}

static void plan_printf(struct planner *planner, const struct call_placement *placement)
{
	const struct convention *convention = planner->options->convention;
	struct capture_variadic *variadic = &planner->header.variadic;
	for (size_t i = placement->general_used; i < convention->general_argument_count; i++) {
		variadic->general[variadic->general_count++] = convention->general_arguments[i];
		use_register(planner, convention->general_arguments[i]);
	}
	variadic->next_vector = placement->vector_used;
	if (convention->variadic_uses_vectors) {
		variadic->vector_count = convention->vector_argument_count;
		use_register(planner, convention->first_vector);
	}
	variadic->max_alignment = convention->max_alignment;
	struct type long_double = convention_long_double(convention);
	variadic->long_double_size = (uint8_t)long_double.size;
	variadic->long_double_item = long_double.kind == TYPE_X87 ? PRINTF_X87
				     : long_double.size == 8	  ? PRINTF_DOUBLE
								  : PRINTF_QUAD;
	variadic->stack_pointer = convention->stack_pointer;
	variadic->stack_offset = planner->pushed + placement->stack_used;
	use_stack_pointer(planner);

	size_t format = planner->signature->parameters.count - 1;
	while (format && planner->signature->parameters.items[format].is_path)
		format--;
	VEC_PUSH(&planner->ops,
		 (struct capture_op){ .code = CAPTURE_PRINTF,
				      .from = planner->signature->entry.offsets[format] });
}

static struct planner planner_start(const struct signature *signature,
				    const struct plan_options *options, unsigned pushed)
{
	return (struct planner){
		.options = options,
		.signature = signature,
		.header.word_size = signature->word_size,
		.header.string_size = (uint16_t)MIN(options->string_size, CAPTURED_MAX_SIZE),
		.pushed = pushed,
	};
}

static bool is_plain(const struct planner *planner, size_t fixed_size)
{
	size_t filled = 1;
	VEC_EACH(op, &planner->ops) {
		if (op->code != CAPTURE_REGISTER || op->size > 8 || op->to != filled)
			return false;
		filled += op->size;
	}
	return filled == fixed_size;
}

static struct capture_plan *planner_finish(struct planner *planner, size_t fixed_size,
					   size_t varying_size)
{
	struct capture_plan *plan = NULL;
	planner->header.is_plain = is_plain(planner, fixed_size);
	varying_size = MAX(varying_size, planner->variables_size);
	varying_size += planner->header.is_plain ? CAPTURE_PLAIN_SLACK : 0;
	planner->header.op_count = (uint16_t)planner->ops.count;
	planner->header.fixed_size = (uint16_t)fixed_size;
	planner->header.max_size = (uint16_t)MIN(fixed_size + varying_size, CAPTURED_MAX_SIZE);
	if (fixed_size || planner->ops.count) {
		plan = mem_alloc(capture_plan_size(&planner->header));
		*plan = planner->header;
		for (size_t i = 0; i < planner->ops.count; i++)
			plan->ops[i] = planner->ops.items[i];
	}
	VEC_FREE(&planner->ops);
	return plan;
}

static struct capture_plan *plan_entry(struct signature *signature,
				       const struct call_placement *placement,
				       struct readings *readings,
				       const struct plan_options *options)
{
	struct planner planner =
		planner_start(signature, options, options->convention->pushed_by_call);
	plan_values(&planner, signature, VALUES_ARGUMENTS, placement->parameters, readings);
	for (size_t i = 0; i < signature_value_count(signature, VALUES_RESULT); i++) {
		VEC_EACH(op, &readings->sides[VALUES_RESULT][i]) {
			if (op->origin == FROM_ENTRY)
				plan_keep(&planner, op);
		}
	}
	bool is_printf = signature->variadic == VARIADIC_PRINTF;
	size_t varying = plan_texts(&planner, &signature->entry, is_printf);
	if (is_printf) {
		plan_printf(&planner, placement);
		varying += PRINTF_ROOM + PRINTF_STRINGS * planner.header.string_size;
	}
	return planner_finish(&planner, signature->entry.fixed_size, varying);
}

void plans_widen_result(struct signature *signature, const struct convention *convention,
			struct placement *result)
{
	const struct type *type = signature_type(signature, signature->result.type);
	struct piece *piece = &result->pieces[0];
	if (type->kind != TYPE_FLOAT || !convention->first_x87 || !result->count ||
	    piece->kind != PIECE_REGISTER || piece->where != convention->first_x87)
		return;
	struct type wide = convention_long_double(convention);
	wide.shape = type->size == 4 ? SHAPE_FLOAT : SHAPE_DOUBLE;
	signature->result.type = signature_add_type(signature, wide);
	piece->size = wide.size;
}

static struct capture_plan *plan_exit(struct signature *signature,
				      const struct placement *placement,
				      const struct readings *readings,
				      const struct plan_options *options)
{
	struct planner planner = planner_start(signature, options, 0);
	plan_values(&planner, signature, VALUES_RESULT, placement, readings);
	if (signature->exit.errno_offset) {
		planner.header.needs |= CAPTURE_NEEDS_ERRNO;
		VEC_PUSH(&planner.ops, (struct capture_op){ .code = CAPTURE_ERRNO,
							    .to = signature->exit.errno_offset,
							    .size = sizeof(int32_t) });
	}
	size_t varying = plan_texts(&planner, &signature->exit, 0);
	return planner_finish(&planner, signature->exit.fixed_size, varying);
}

void plans_build(struct signature *signature, const struct call_placement *placement,
		 struct readings *readings, const struct plan_options *options,
		 struct capture_plan **entry, struct capture_plan **exit)
{
	struct placement result = placement->result;
	plans_widen_result(signature, options->convention, &result);
	if (signature->has_result && result.is_known && result.is_hidden)
		reading_for_hidden_result(
			&result, signature_captured_size(signature, signature->result.type),
			signature->word_size, readings->sides[VALUES_RESULT]);
	signature_lay_out(signature);
	*entry = plan_entry(signature, placement, readings, options);
	*exit = plan_exit(signature, &result, readings, options);
}

void readings_deinit(struct readings *readings)
{
	for (size_t i = 0; i < SIGNATURE_MAX_PARAMETERS; i++) {
		VEC_FREE(&readings->sides[VALUES_ARGUMENTS][i]);
		VEC_FREE(&readings->sides[VALUES_RESULT][i]);
	}
}
