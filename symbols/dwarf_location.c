#include "symbols/dwarf_location.h"

#include "base/cursor.h"

#include <dwarf.h>

/// An unoptimised unit has at most one scalar parameter without a slot for so many with one.
enum { OTHERS_WEIGHT = 8 };

struct expression {
	Dwarf_Attribute *attribute;
	const Dwarf_Op *ops;
	size_t count;
	bool frame_base_is_cfa;		 ///< Any other frame base is set up by the prologue.
	const struct frame_state *state; ///< NULL at the function's entry.
	uint64_t frame_base;		 ///< Its value in that frame, or 0.
};

static bool is_register(const Dwarf_Op *op, uint64_t *number)
{
	*number = op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx || (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31);
}

/// Whether `op` pushes a register's value as it is at the entry.
static bool pushes_register(const struct expression *expression, const Dwarf_Op *op,
			    uint64_t *number)
{
	*number = (uint64_t)op->atom - DW_OP_breg0;
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return !op->number;

	Dwarf_Attribute inner;
	Dwarf_Op *ops;
	size_t count;
	return (op->atom == DW_OP_entry_value || op->atom == DW_OP_GNU_entry_value) &&
	       !dwarf_getlocation_attr(expression->attribute, op, &inner) &&
	       !dwarf_getlocation(&inner, &ops, &count) && count == 1 && is_register(ops, number);
}

static bool pushes_constant(const struct expression *expression, const Dwarf_Op *op,
			    struct piece *out)
{
	Dwarf_Attribute address;
	out->kind = PIECE_CONSTANT;
	out->where = op->number;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		out->where = (uint64_t)op->atom - DW_OP_lit0;
		return true;
	}
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return true;
	out->kind = PIECE_ADDRESS;
	if (op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index)
		return !dwarf_getlocation_attr(expression->attribute, op, &address) &&
		       !dwarf_formaddr(&address, &out->where);
	return op->atom == DW_OP_addr;
}

static void add_piece(struct placement *placement, struct piece piece)
{
	if (placement->count < PLACEMENT_MAX_PIECES)
		placement->pieces[placement->count++] = piece;
}

static void add_block(struct placement *placement, const Dwarf_Block *block, uint32_t offset)
{
	struct cursor bytes = cursor_over(block->data, (size_t)MIN(block->length, VALUE_MAX_SIZE));
	for (uint32_t size; (size = (uint32_t)MIN(cursor_left(&bytes), 8)); offset += size)
		add_piece(placement,
			  piece_of(PIECE_CONSTANT, offset, size, cursor_unsigned(&bytes, size)));
}

static bool frame_register(const struct frame_state *state, uint64_t number, uint64_t *out)
{
	bool is_known = number < FRAME_REGISTERS && state->frame->known >> number & 1;
	*out = is_known ? state->frame->general[number] : 0;
	return is_known;
}

/// The number that `op` pushes in a running frame.
static bool pushes_in_frame(const struct expression *expression, const Dwarf_Op *op, uint64_t *out)
{
	struct piece constant;
	if (pushes_constant(expression, op, &constant)) {
		*out = constant.where +
		       (constant.kind == PIECE_ADDRESS ? expression->state->bias : 0);
		return true;
	}
	*out = expression->frame_base;
	bool is_known = op->atom == DW_OP_fbreg || op->atom == DW_OP_call_frame_cfa
				? expression->frame_base
				: op->atom <= DW_OP_breg31 &&
					  frame_register(expression->state,
							 (uint64_t)op->atom - DW_OP_breg0, out);
	*out += op->atom == DW_OP_call_frame_cfa ? 0 : op->number;
	return is_known;
}

static void add_part_in_frame(const struct expression *expression, const Dwarf_Op *ops,
			      size_t count, struct piece piece, struct placement *out)
{
	uint64_t number;
	bool is_in_register = count == 1 && is_register(ops, &number);
	bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;
	bool is_dereferenced =
		count == 2 && ops[1].atom == DW_OP_deref && count == expression->count;
	piece.kind = is_in_register || is_value ? PIECE_CONSTANT : PIECE_VARIABLE;
	if (is_in_register ? frame_register(expression->state, number, &piece.where)
			   : (count == 1 || is_value || is_dereferenced) &&
				     pushes_in_frame(expression, ops, &piece.where)) {
		out->is_indirect = is_dereferenced;
		add_piece(out, piece);
	}
}

/// Adds the part of a value that `count` operations describe, if it can be captured.
static void add_part(const struct expression *expression, const Dwarf_Op *ops, size_t count,
		     struct piece piece, struct placement *out)
{
	if (!count || count > 2)
		return;
	bool is_whole = count == expression->count;
	bool is_value = count == 2 && ops[1].atom == DW_OP_stack_value;
	bool is_dereferenced = count == 2 && ops[1].atom == DW_OP_deref && is_whole;
	Dwarf_Block block;
	if (ops->atom == DW_OP_implicit_value) {
		if (count == 1 &&
		    !dwarf_getlocation_implicit_value(expression->attribute, ops, &block))
			add_block(out, &block, piece.offset);
	} else if (expression->state) {
		add_part_in_frame(expression, ops, count, piece, out);
	} else if (ops->atom == DW_OP_fbreg) {
		if (!expression->frame_base_is_cfa || (int64_t)ops->number < 0 ||
		    (count == 2 && !is_dereferenced))
			return;
		out->is_indirect = is_dereferenced;
		add_piece(out, piece_of(PIECE_STACK, piece.offset, piece.size, ops->number));
	} else if (pushes_register(expression, ops, &piece.where)) {
		out->is_indirect = count == 1 && is_whole;
		if (is_value || out->is_indirect)
			add_piece(out, piece);
	} else if (count == 1 ? is_register(ops, &piece.where)
			      : is_value && pushes_constant(expression, ops, &piece)) {
		add_piece(out, piece);
	}
}

static bool names_a_register(const Dwarf_Op *ops, size_t count)
{
	bool found = false;
	for (const Dwarf_Op *op = ops; op < ops + count; op++)
		found |= (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_bregx) ||
			 op->atom == DW_OP_entry_value || op->atom == DW_OP_GNU_entry_value;
	return found;
}

/// Returns a bit for each byte that has a location, whether or not it could be added to `out`.
/// `*varying` gets those of them that are no constants.
static uint64_t read_expression(const struct expression *expression, uint32_t size,
				struct placement *out, uint64_t *varying)
{
	*varying = 0;
	*out = (struct placement){ .has_gaps = true };
	uint64_t located = 0, offset = 0;
	size_t start = 0;
	for (size_t i = 0; i < expression->count && offset < VALUE_MAX_SIZE; i++) {
		const Dwarf_Op *op = &expression->ops[i];
		if (op->atom == DW_OP_bit_piece) {
			located |= byte_mask(offset, UINT64_MAX);
			break;
		}
		if (op->atom != DW_OP_piece)
			continue;
		uint32_t part = (uint32_t)MIN(op->number, VALUE_MAX_SIZE);
		add_part(expression, expression->ops + start, i - start,
			 piece_of(PIECE_REGISTER, (uint32_t)offset, part, 0), out);
		located |= i > start ? byte_mask(offset, part) : 0;
		*varying |= names_a_register(expression->ops + start, i - start)
				    ? byte_mask(offset, part)
				    : 0;
		offset += part;
		start = i + 1;
	}
	if (!start && expression->count) {
		add_part(expression, expression->ops, expression->count,
			 piece_of(PIECE_REGISTER, 0, size, 0), out);
		located = UINT64_MAX;
		*varying = names_a_register(expression->ops, expression->count) ? UINT64_MAX : 0;
	}
	out->is_known = out->count;
	return located;
}

/// A register's number, SLOT_FROM_CFA, or more for anything else.
static uint64_t frame_base_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	uint64_t number;
	if (!dwarf_attr(function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation(&attribute, &ops, &count) || count != 1)
		return UINT64_MAX;
	return ops->atom == DW_OP_call_frame_cfa ? SLOT_FROM_CFA
	       : is_register(ops, &number)	 ? number
						 : UINT64_MAX;
}

struct frame_slot dwarf_frame_slot(Dwarf_Die *function, Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	Dwarf_Addr unit, start, end;
	if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
	    dwarf_getlocations(&attribute, 0, &unit, &start, &end, &ops, &count) <= 0 || !count ||
	    count > 2 || (count == 2 && ops[1].atom != DW_OP_deref))
		return (struct frame_slot){ 0 };
	uint64_t base = ops->atom == DW_OP_fbreg ? frame_base_of(function)
						 : (uint64_t)ops->atom - DW_OP_breg0;
	bool is_known = base < 32 || (base == SLOT_FROM_CFA && ops->atom == DW_OP_fbreg);
	return (struct frame_slot){ is_known, count == 2, (uint8_t)base, (int64_t)ops->number,
				    start };
}

static void count_slots(void *context, Dwarf_Die *subprogram, struct range entry_part)
{
	int *balance = context;
	DIE_EACH_CHILD(child, subprogram) {
		Dwarf_Die type;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter || !die_text(&child, DW_AT_name) ||
		    !die_reference(&child, DW_AT_type, &type) || !dwarf_bytesize(&type) ||
		    (dwarf_tag(&type) != DW_TAG_base_type &&
		     dwarf_tag(&type) != DW_TAG_pointer_type))
			continue;
		struct frame_slot slot = dwarf_frame_slot(subprogram, &child);
		*balance += slot.is_known && !slot.from ? 1 : -OTHERS_WEIGHT;
	}
}

bool dwarf_unit_keeps_slots(struct image *image, Dwarf_Die *function)
{
	Dwarf_Die unit;
	if (!dwarf_diecu(function, &unit, NULL, NULL))
		return false;
	struct map *known = &image->dwarf_index.slot_keepers;
	if (!map_get(known, (uintptr_t)unit.addr)) {
		int balance = 0;
		dwarf_walk_subprograms(image, &unit, count_slots, &balance);
		map_put(known, (uintptr_t)unit.addr, 1 + (balance > 0));
	}
	return map_get(known, (uintptr_t)unit.addr) - 1;
}

static struct entry_location constant_location(Dwarf_Die *parameter, Dwarf_Attribute *attribute,
					       uint32_t size)
{
	struct entry_location location = { .is_from_list = true, .located_bytes = UINT64_MAX };
	Dwarf_Block block;
	uint64_t value;
	if (!dwarf_formblock(attribute, &block))
		add_block(&location.placement, &block, 0);
	else if (die_number(parameter, DW_AT_const_value, &value))
		location.placement = placement_of(PIECE_CONSTANT, value, size);
	location.placement.is_known = location.placement.count;
	location.placement.has_gaps = true;
	return location;
}

struct entry_location dwarf_entry_location(Dwarf_Die *function, uint64_t entry,
					   Dwarf_Die *parameter, uint32_t size)
{
	Dwarf_Attribute attribute;
	if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
		return constant_location(parameter, &attribute, size);
	struct entry_location location = { 0 };
	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return location;

	struct expression expression = { &attribute, .frame_base_is_cfa = frame_base_of(function) ==
									  SLOT_FROM_CFA };
	bool found = false;
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	ptrdiff_t next = 0;
	while ((next = dwarf_getlocations(&attribute, next, &base, &start, &end, &ops,
					  &expression.count)) > 0) {
		struct placement placement;
		expression.ops = ops;
		uint64_t varying;
		location.located_bytes |= read_expression(&expression, size, &placement, &varying);
		// gcc gives an empty range to a parameter that is changed before any instruction.
		if (found || (start != entry && (start > entry || end <= entry)))
			continue;
		found = true;
		location.placement = placement;
		location.bytes_at_entry = varying;
		location.is_from_list = end != (Dwarf_Addr)-1;
	}
	if (next < 0)
		location.located_bytes = UINT64_MAX;
	return location;
}

struct placement dwarf_location_in_frame(Dwarf_Die *function, Dwarf_Die *parameter, uint32_t size,
					 const struct frame_state *state, bool has_slots)
{
	Dwarf_Attribute attribute;
	struct placement placement = { 0 };
	if (dwarf_attr(parameter, DW_AT_const_value, &attribute))
		return constant_location(parameter, &attribute, size).placement;
	if (!dwarf_attr(parameter, DW_AT_location, &attribute))
		return placement;
	struct expression expression = { &attribute, .state = state, .frame_base = state->cfa };
	uint64_t base = frame_base_of(function), varying;
	// In an epilogue the frame pointer is the caller's again.
	if (base != SLOT_FROM_CFA && (!frame_register(state, base, &expression.frame_base) ||
				      expression.frame_base - state->sp > state->cfa - state->sp))
		expression.frame_base = 0;
	Dwarf_Addr unit, start, end;
	Dwarf_Op *ops;
	for (ptrdiff_t next = 0; (next = dwarf_getlocations(&attribute, next, &unit, &start, &end,
							    &ops, &expression.count)) > 0;) {
		expression.ops = ops;
		if (start <= state->address && state->address < end &&
		    (has_slots || end != (Dwarf_Addr)-1))
			read_expression(&expression, size, &placement, &varying);
	}
	return placement;
}
