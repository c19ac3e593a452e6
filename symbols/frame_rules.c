/// Runs call frame instructions, keeping just enough to tell a function's entry from other code.
#include "symbols/eh_frame.h"

#include <dwarf.h>

enum { OPERAND_MASK = 0x3f, MAX_REMEMBERED = 16 };

enum rule { RULE_UNCHANGED, RULE_ON_STACK, RULE_OTHER };

struct row {
	uint64_t cfa_register, cfa_offset; ///< The register is UINT64_MAX for an expression.
	enum rule return_rule;
	uint64_t return_offset;
};

struct interpreter {
	const struct fde *fde;
	uint64_t location;
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static void set_rule(struct interpreter *run, uint64_t number, enum rule rule, uint64_t factored)
{
	if (number != run->fde->return_register)
		return;
	run->row.return_rule = rule;
	run->row.return_offset = factored * (uint64_t)run->fde->data_alignment;
}

static void restore_rule(struct interpreter *run, uint64_t number)
{
	if (number != run->fde->return_register)
		return;
	run->row.return_rule = run->initial.return_rule;
	run->row.return_offset = run->initial.return_offset;
}

static bool step_register_rule(struct interpreter *run, uint8_t opcode, struct cursor *code)
{
	uint64_t number = cursor_uleb(code);
	switch (opcode) {
	case DW_CFA_offset_extended:
		set_rule(run, number, RULE_ON_STACK, cursor_uleb(code));
		return true;
	case DW_CFA_offset_extended_sf:
		set_rule(run, number, RULE_ON_STACK, (uint64_t)cursor_sleb(code));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_rule(run, number, RULE_ON_STACK, -cursor_uleb(code));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(run, number);
		return true;
	case DW_CFA_same_value:
		set_rule(run, number, RULE_UNCHANGED, 0);
		return true;
	case DW_CFA_undefined:
		set_rule(run, number, RULE_OTHER, 0);
		return true;
	case DW_CFA_register:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_rule(run, number, RULE_OTHER, cursor_uleb(code));
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		cursor_bytes(code, cursor_uleb(code));
		set_rule(run, number, RULE_OTHER, 0);
		return true;
	default:
		return false;
	}
}

static bool step_extended(struct interpreter *run, uint8_t opcode, struct cursor *code)
{
	struct row *row = &run->row;
	uint64_t data_alignment = (uint64_t)run->fde->data_alignment;
	switch (opcode) {
	case DW_CFA_nop:
	case DW_CFA_AARCH64_negate_ra_state:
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
		cursor_bytes(code, cursor_uleb(code));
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
			set_rule(run, operand, RULE_ON_STACK, cursor_uleb(&code));
		else if (opcode - operand == DW_CFA_restore)
			restore_rule(run, operand);
		else if (!step_extended(run, opcode, &code))
			return false;
	}
	return !code.failed;
}

bool fde_is_call_entry(const struct fde *fde, const struct machine *machine, uint64_t address)
{
	if (fde->signal_frame)
		return false;

	struct interpreter run;
	run.fde = fde;
	run.location = fde->code.start;
	run.depth = 0;
	run.row = run.initial = (struct row){ .cfa_register = UINT64_MAX };
	if (!run_until(&run, fde->initial_rules, address))
		return false;
	run.initial = run.row;
	if (!run_until(&run, fde->rules, address))
		return false;

	// The CIE alone is no measure: assemblers move a fragment's first rules into a CIE of its
	// own.
	uint64_t pushed = machine->pushed_by_call;
	if (run.row.cfa_register != machine->stack_pointer || run.row.cfa_offset != pushed)
		return false;
	if (!pushed)
		return run.row.return_rule == RULE_UNCHANGED;
	return run.row.return_rule == RULE_ON_STACK && run.row.return_offset == -pushed;
}
