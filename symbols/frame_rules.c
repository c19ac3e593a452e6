#include "symbols/frame_rules.h"

#include <dwarf.h>

enum { OPERAND_MASK = 0x3f, MAX_REMEMBERED = 8 };

struct interpreter {
	const struct fde *fde;
	uint64_t location;
	struct frame_row *row;
	struct frame_row initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static void set_rule(struct interpreter *run, uint64_t number, struct frame_rule rule)
{
	if (number == run->fde->return_register)
		run->row->return_address = rule;
	if (number < FRAME_REGISTERS)
		run->row->general[number] = rule;
}

static void set_offset(struct interpreter *run, uint64_t number, enum rule_kind kind,
		       uint64_t factored)
{
	uint64_t offset = factored * (uint64_t)run->fde->data_alignment;
	set_rule(run, number, (struct frame_rule){ kind, .operand = offset });
}

static void restore_rule(struct interpreter *run, uint64_t number)
{
	if (number == run->fde->return_register)
		set_rule(run, number, run->initial.return_address);
	else if (number < FRAME_REGISTERS)
		set_rule(run, number, run->initial.general[number]);
}

static struct frame_rule read_expression(struct cursor *code, enum rule_kind kind)
{
	uint64_t size = cursor_uleb(code);
	const uint8_t *bytes = cursor_bytes(code, size);
	return (struct frame_rule){ kind, bytes ? (uint32_t)size : 0, .expression = bytes };
}

static bool step_register_rule(struct interpreter *run, uint8_t opcode, struct cursor *code)
{
	uint64_t number = cursor_uleb(code);
	switch (opcode) {
	case DW_CFA_offset_extended:
		set_offset(run, number, RULE_AT_OFFSET, cursor_uleb(code));
		return true;
	case DW_CFA_offset_extended_sf:
		set_offset(run, number, RULE_AT_OFFSET, (uint64_t)cursor_sleb(code));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_offset(run, number, RULE_AT_OFFSET, -cursor_uleb(code));
		return true;
	case DW_CFA_val_offset:
		set_offset(run, number, RULE_IS_OFFSET, cursor_uleb(code));
		return true;
	case DW_CFA_val_offset_sf:
		set_offset(run, number, RULE_IS_OFFSET, (uint64_t)cursor_sleb(code));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(run, number);
		return true;
	case DW_CFA_same_value:
		set_rule(run, number, (struct frame_rule){ .kind = RULE_UNCHANGED });
		return true;
	case DW_CFA_undefined:
		set_rule(run, number, (struct frame_rule){ .kind = RULE_UNDEFINED });
		return true;
	case DW_CFA_register:
		set_rule(run, number,
			 (struct frame_rule){ RULE_IN_REGISTER, .operand = cursor_uleb(code) });
		return true;
	case DW_CFA_expression:
		set_rule(run, number, read_expression(code, RULE_AT_EXPRESSION));
		return true;
	case DW_CFA_val_expression:
		set_rule(run, number, read_expression(code, RULE_IS_EXPRESSION));
		return true;
	default:
		return false;
	}
}

static bool step_extended(struct interpreter *run, uint8_t opcode, struct cursor *code)
{
	struct frame_row *row = run->row;
	uint64_t data_alignment = (uint64_t)run->fde->data_alignment;
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state: // Signatures are taken off every return address.
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(code);
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		run->location += run->fde->code_alignment *
				 cursor_unsigned(code, 1U << (opcode - DW_CFA_advance_loc1));
		return true;
	case DW_CFA_def_cfa:
		row->cfa_register = cursor_uleb(code);
		row->cfa_offset = cursor_uleb(code);
		return true;
	case DW_CFA_def_cfa_sf:
		row->cfa_register = cursor_uleb(code);
		row->cfa_offset = (uint64_t)cursor_sleb(code) * data_alignment;
		return true;
	case DW_CFA_def_cfa_register:
		row->cfa_register = cursor_uleb(code);
		return true;
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = cursor_uleb(code);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = (uint64_t)cursor_sleb(code) * data_alignment;
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_expression = read_expression(code, RULE_IS_EXPRESSION);
		row->cfa_register = UINT64_MAX;
		return true;
	case DW_CFA_remember_state:
		if (run->depth == MAX_REMEMBERED)
			return false;
		run->remembered[run->depth++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!run->depth)
			return false;
		*row = run->remembered[--run->depth];
		return true;
	default:
		return step_register_rule(run, opcode, code);
	}
}

/// Runs `code` until the row for `address` is complete. False if it is not understood.
static bool run_until(struct interpreter *run, struct cursor code, uint64_t address)
{
	while (cursor_left(&code) && run->location <= address) {
		uint8_t opcode = (uint8_t)cursor_unsigned(&code, 1);
		uint8_t operand = opcode & OPERAND_MASK;
		if (opcode - operand == DW_CFA_advance_loc)
			run->location += operand * run->fde->code_alignment;
		else if (opcode - operand == DW_CFA_offset)
			set_offset(run, operand, RULE_AT_OFFSET, cursor_uleb(&code));
		else if (opcode - operand == DW_CFA_restore)
			restore_rule(run, operand);
		else if (!step_extended(run, opcode, &code))
			return false;
	}
	return !code.failed;
}

bool fde_row_at(const struct fde *fde, uint64_t address, struct frame_row *out)
{
	struct interpreter run;
	run.fde = fde;
	run.location = fde->code.start;
	run.depth = 0;
	run.row = out;
	*out = run.initial = (struct frame_row){ .cfa_register = UINT64_MAX };
	if (!run_until(&run, fde->initial_rules, address))
		return false;
	run.initial = *out;
	return run_until(&run, fde->rules, address);
}

bool fde_is_call_entry(const struct fde *fde, const struct machine *machine, uint64_t address)
{
	struct frame_row row;
	if (fde->signal_frame || !fde_row_at(fde, address, &row))
		return false;

	// The CIE alone is no measure: assemblers move a fragment's first rules into a CIE of its
	// own.
	uint64_t pushed = machine->pushed_by_call;
	if (row.cfa_register != machine->stack_pointer || row.cfa_offset != pushed)
		return false;
	if (!pushed)
		return row.return_address.kind == RULE_UNCHANGED;
	return row.return_address.kind == RULE_AT_OFFSET && row.return_address.operand == -pushed;
}
