#include "analysis/body.h"

#include "arch/emulation.h"

enum {
	MOST_INSTRUCTIONS = 1 << 18,
	MOST_SWITCH_CASES = 4096,
	ENOUGH_TO_BE_CODE = 16,
};

/// A call or a jump that goes through a register by way of a thunk.
struct thunk_use {
	uint64_t address;
	int reg;
	bool is_call;
};

struct walk {
	struct objfile *objfile;
	struct function *function;
	struct body *body;
	uint64_t entry_site;
	struct range extent; ///< Empty if unknown.
	// The sizes of the instructions taken so far: in an array for a known extent, and else by
	// address.
	uint8_t *extent_sizes;
	struct map sizes;
	size_t taken;
	VEC(uint64_t) pending;
	VEC(struct insn) block, table_users;
	VEC(struct thunk_use) thunk_uses;
	bool returns, jumps_indirectly;
};

static bool is_inside(struct walk *walk, uint64_t address)
{
	if (walk->extent.end)
		return range_has(walk->extent, address);
	if (address == walk->function->address)
		return true;
	struct objfile *objfile = walk->objfile;
	const struct function *other = objfile_function_at(objfile, address);
	if ((other && other->kind != SYMBOL_LABEL) || !objfile_has_code_at(objfile, address) ||
	    objfile_has_plt_at(objfile, address))
		return false;
	return objfile_function_around(objfile, address) ==
	       objfile_function_around(objfile, walk->function->address);
}

static uint64_t size_at(const struct walk *walk, uint64_t address)
{
	return range_has(walk->extent, address) && walk->extent_sizes
		       ? walk->extent_sizes[address - walk->extent.start]
		       : map_get(&walk->sizes, address);
}

static void add(struct walk *walk, enum finding_kind kind, uint64_t address, uint64_t target)
{
	VEC_PUSH(&walk->body->findings, (struct finding){ address, target, kind, false });
}

struct function *body_import_used_by(struct objfile *objfile, const struct insn *insn)
{
	if (insn->kind == INSN_CALL)
		return objfile_import_behind(objfile, insn->target);
	if (insn->pc_relative)
		return objfile_import_at(objfile, insn->target);
	bool searches = objfile->arch->branch_slot && objfile->imports.count;
	return searches ? objfile_import_at(objfile,
					    objfile->arch->branch_slot(&objfile->text, insn))
			: NULL;
}

static void leave(struct walk *walk, uint64_t from, uint64_t to)
{
	const struct function *import = objfile_import_behind(walk->objfile, to);
	walk->returns |= !import || !import->never_returns;
	walk->function->traits |= STEP_TAIL_CALLS;
	add(walk, FOUND_JUMP_OUT, from, to);
}

/// Notes the thunk at `address`, if there is one. `user` leads to it, or is its first instruction.
static void take_thunk(struct walk *walk, const struct insn *user, uint64_t address)
{
	int thunk = emulate_thunk(walk->objfile->arch, &walk->objfile->text, address);
	bool is_inline = user->address == address;
	if (thunk == THUNK_NONE)
		return;
	walk->returns |= is_inline;
	if (is_inline)
		add(walk, FOUND_THUNK, address, 0);
	if (thunk == THUNK_RETURNS)
		return;
	walk->function->traits |= is_inline ? STEP_TAIL_CALLS : 0;

	VEC_PUSH(&walk->thunk_uses,
		 (struct thunk_use){ user->address, thunk, user->kind == INSN_CALL && !is_inline });
}

static void take_branch(struct walk *walk, const struct insn *insn)
{
	objfile_add_edge(walk->objfile, insn->address, insn->target);
	if (insn->target == walk->function->address || insn->target == walk->entry_site)
		walk->function->traits |= STEP_LOOPS;
	bool is_bridged = !walk->extent.end &&
			  emulate_veneer(walk->objfile->arch, &walk->objfile->text, insn->target);
	if (!is_bridged && is_inside(walk, insn->target))
		VEC_PUSH(&walk->pending, insn->target);
	else
		leave(walk, insn->address, insn->target);
	if (insn->kind == INSN_JUMP && !is_inside(walk, insn->target))
		take_thunk(walk, insn, insn->target);
}

static void take_call(struct walk *walk, const struct insn *insn)
{
	struct objfile *objfile = walk->objfile;
	const struct function *import = body_import_used_by(objfile, insn);
	if (insn->kind == INSN_CALL_INDIRECT) {
		if (!insn->to_kernel)
			add(walk, import ? FOUND_LIBRARY_CALL : FOUND_INDIRECT_CALL, insn->address,
			    import ? import->address : insn->target);
	} else if (insn->target != insn_end(insn)) {
		const struct function *callee = objfile_function_before(objfile, insn->target);
		bool listed = callee && callee->address == insn->target && callee->size &&
			      callee->kind != SYMBOL_LABEL;
		if (import ? !import->stub || !objfile_has_plt_at(objfile, insn->target) : !listed)
			add(walk, FOUND_CALL, insn->address, insn->target);
		else if (!walk->extent.end)
			add(walk, FOUND_LISTED_CALL, insn->address, insn->target);
		if (!import && !listed)
			take_thunk(walk, insn, insn->address);
		if (!import && (!listed || callee->kind == SYMBOL_GLUE))
			take_thunk(walk, insn, insn->target);
	}
	if (!insn->conditional &&
	    ((import && import->never_returns) || objfile_has_data_at(objfile, insn_end(insn))))
		return;
	objfile_mark_flow(objfile, insn_end(insn), FLOW_ENTRY | FLOW_RETURN);
	if (!is_inside(walk, insn_end(insn)))
		return;
	VEC_PUSH(&walk->pending, insn_end(insn));
	if (!insn->to_kernel)
		add(walk, FOUND_RETURN_ADDRESS, insn_end(insn),
		    import		      ? import->address
		    : insn->kind == INSN_CALL ? insn->target
					      : 0);
}

/// Returns whether the jump is known to go through a table, and nowhere else.
static bool take_switch(struct walk *walk, const struct insn *insn)
{
	struct objfile *objfile = walk->objfile;
	size_t count = 0;
	for (; objfile->arch->sure_switch_target && count < MOST_SWITCH_CASES; count++) {
		uint64_t target = objfile->arch->sure_switch_target(&objfile->text, insn, count);
		if (!target || !is_inside(walk, target))
			break;
		objfile_mark_flow(objfile, target, FLOW_ENTRY);
		VEC_PUSH(&walk->pending, target);
	}
	return count;
}

static void take_indirect_jump(struct walk *walk, const struct insn *insn)
{
	if (take_switch(walk, insn))
		return;
	const struct function *library = body_import_used_by(walk->objfile, insn);
	walk->function->traits |= STEP_TAIL_CALLS;
	walk->returns = true;
	walk->jumps_indirectly |= !insn->pc_relative && !library;
	add(walk, library ? FOUND_LIBRARY_JUMP : FOUND_INDIRECT_JUMP, insn->address,
	    library		? library->address
	    : insn->pc_relative ? insn->target
				: 0);
}

static void mark_atomic(struct objfile *objfile, struct insn insn)
{
	for (int i = 0; i < LONGEST_ATOMIC_SEQUENCE && insn.exclusive != EXCLUSIVE_STORE; i++) {
		if (insn_stops_flow(&insn) || insn_is_call(&insn) ||
		    !objfile_decode(objfile, insn_end(&insn), &insn))
			return;
		objfile_mark_flow(objfile, insn.address, FLOW_ATOMIC);
	}
}

static void take(struct walk *walk, const struct insn *insn)
{
	const struct arch *arch = walk->objfile->arch;
	if (insn->guard)
		map_put(&walk->objfile->guards, insn->address, insn->guard);
	if (insn->exclusive == EXCLUSIVE_LOAD)
		mark_atomic(walk->objfile, *insn);
	if (insn->binds_next)
		objfile_mark_flow(walk->objfile, insn_end(insn), FLOW_ATOMIC);
	if (arch->loads_syscall_number &&
	    (arch->loads_syscall_number(insn, arch->syscall_number(SYSCALL_SIGACTION)) ||
	     arch->loads_syscall_number(insn, arch->syscall_number(SYSCALL_SIGPROCMASK))))
		add(walk, FOUND_SIGNAL_CALL, insn->address, 0);
	walk->body->makes_syscalls |= insn->kind == INSN_SYSCALL;
	walk->taken++;
	if (walk->extent_sizes)
		walk->extent_sizes[insn->address - walk->extent.start] = insn->size;
	else
		map_put(&walk->sizes, insn->address, insn->size);
	objfile_mark_flow(walk->objfile, insn->address, FLOW_START);
	if (insn_stops_flow(insn))
		objfile_mark_flow(walk->objfile, insn_end(insn), FLOW_DEAD);
	if (insn->kind == INSN_JUMP || insn->kind == INSN_BRANCH) {
		take_branch(walk, insn);
	} else if (insn_is_call(insn)) {
		take_call(walk, insn);
	} else if (insn->kind == INSN_RETURN) {
		walk->returns = true;
		add(walk, FOUND_RETURN, insn->address, 0);
	} else if ((insn->kind == INSN_TRAP || insn->kind == INSN_HALT) && walk->extent.end &&
		   is_inside(walk, insn_end(insn))) {
		VEC_PUSH(&walk->pending, insn_end(insn)); // A handler may return to here.
	} else {
		if (insn->kind == INSN_JUMP_INDIRECT)
			take_indirect_jump(walk, insn);
		if (insn->target)
			VEC_PUSH(&walk->table_users, *insn);
	}
}

/// Decodes from `address` to the next call or jump into `block`. False if that is not all code.
static bool read_block(struct walk *walk, uint64_t address)
{
	walk->block.count = 0;
	struct insn insn = { 0 };
	for (bool padding = false; !size_at(walk, address) && is_inside(walk, address);) {
		uint8_t guard = insn.next_guard;
		if (padding && objfile_has_data_at(walk->objfile, address))
			return false;
		if (!objfile_decode(walk->objfile, address, &insn) || insn.unlikely ||
		    (walk->extent.end && insn_end(&insn) > walk->extent.end))
			return false;
		if (guard && !insn.guard)
			walk->objfile->arch->apply_guard(&insn, guard);
		padding = insn.kind == INSN_NOP && (padding || !walk->block.count);
		VEC_PUSH(&walk->block, insn);
		if (insn_stops_flow(&insn) || insn_is_call(&insn))
			break;
		address = insn_end(&insn);
	}
	return true;
}

static bool is_all_padding(const struct walk *walk)
{
	VEC_EACH(insn, &walk->block) {
		if (insn->kind != INSN_NOP && insn->kind != INSN_TRAP)
			return false;
	}
	return true;
}

static void follow(struct walk *walk)
{
	while (walk->pending.count && walk->taken < MOST_INSTRUCTIONS) {
		uint64_t address = walk->pending.items[--walk->pending.count];
		if (!read_block(walk, address)) {
			// After a call, that may be data, unless the function is known to go on.
			// Anywhere else it is code that we cannot read.
			walk->returns |= (walk->extent.end && !walk->objfile->arch->is_literal) ||
					 !(objfile_flow(walk->objfile, address) & FLOW_ENTRY) ||
					 address == walk->function->address;
			continue;
		}
		VEC_EACH(insn, &walk->block)
			take(walk, insn);
		const struct insn *last = walk->block.count ? &VEC_LAST(&walk->block) : NULL;
		if (last && !insn_stops_flow(last) && !insn_is_call(last) &&
		    !is_inside(walk, insn_end(last)) && !is_all_padding(walk))
			leave(walk, 0, insn_end(last));
	}
	walk->returns |= walk->pending.count > 0;
}

/// Where compilers put data among the instructions, only mapping symbols tell the two apart.
/// Returns how many bytes to pass over at `address`, which no branch has reached.
static uint64_t data_size_at(const struct walk *walk, uint64_t address)
{
	const struct arch *arch = walk->objfile->arch;
	struct range extent;
	if (!arch->is_literal)
		return 0;
	enum code_kind kind = image_code_kind(walk->objfile->image, address, &extent);
	if (kind == CODE_UNMARKED)
		return walk->extent.end - address;
	return kind == (address & arch->mode_bit ? CODE_THUMB : CODE_PLAIN)
		       ? 0
		       : align_up(extent.end - arch_bytes_at(arch, address), 2);
}

/// Whether the code that was not reached decodes exactly into the gaps that it leaves.
static bool gaps_are_code(struct walk *walk)
{
	struct insn insn;
	for (uint64_t address = walk->extent.start; address < walk->extent.end;) {
		uint64_t size = size_at(walk, address);
		if (!size && !(size = data_size_at(walk, address))) {
			if (!objfile_decode(walk->objfile, address, &insn) || insn.unlikely ||
			    insn_end(&insn) > walk->extent.end)
				return false;
			for (size = 1; size < insn.size; size++) {
				if (size_at(walk, address + size))
					return false;
			}
		}
		address += size;
	}
	return true;
}

/// Switch cases and landing pads have no branch that leads to them.
static void follow_gaps(struct walk *walk)
{
	struct insn insn;
	for (uint64_t address = walk->extent.start; address < walk->extent.end;) {
		uint64_t size = size_at(walk, address);
		if (!size && !(size = data_size_at(walk, address)) &&
		    objfile_decode(walk->objfile, address, &insn)) {
			size = insn.size;
			if (insn.kind != INSN_NOP && insn.kind != INSN_TRAP) {
				walk->body->has_switch |= walk->jumps_indirectly;
				objfile_mark_flow(walk->objfile, address, FLOW_ENTRY);
				VEC_PUSH(&walk->pending, address);
				follow(walk);
			}
		}
		address += MAX(size, 1);
	}
}

/// A wrong guess here costs only speed: it keeps a jump patch off that place.
static void mark_switch_cases(struct walk *walk)
{
	struct objfile *objfile = walk->objfile;
	VEC_EACH(user, &walk->table_users) {
		for (size_t i = 0; i < MOST_SWITCH_CASES; i++) {
			uint64_t target = objfile->arch->switch_target(&objfile->text, user, i);
			if (!objfile_has_code_at(objfile, target))
				break;
			if (is_inside(walk, target))
				objfile_mark_flow(objfile, target, FLOW_ENTRY);
		}
	}
}

/// The only instruction that can run just before the one at `address`, or 0.
static uint64_t sole_predecessor(const struct walk *walk, uint64_t address)
{
	unsigned flow = objfile_flow(walk->objfile, address);
	const struct edge *edge = objfile_next_edge(walk->objfile, address, NULL);
	if (flow & FLOW_ENTRY)
		return 0;
	for (uint64_t size = 1; size <= INSN_MAX_SIZE && !(flow & FLOW_DEAD); size++) {
		if (size_at(walk, address - size) == size)
			return edge ? 0 : address - size;
	}
	return edge && !edge->next ? edge->from : 0;
}

/// The import whose address the code before `use` has put in its register, or NULL.
static const struct function *import_loaded_for(const struct walk *walk,
						const struct thunk_use *use)
{
	enum { MOST_BETWEEN = 12 };
	struct objfile *objfile = walk->objfile;
	struct insn insn = { .address = use->address };
	for (int i = 0; i < MOST_BETWEEN &&
			objfile_decode(objfile, sole_predecessor(walk, insn.address), &insn) &&
			insn.address && !insn_is_call(&insn);
	     i++) {
		struct effect effects[INSN_MAX_EFFECTS];
		for (size_t j = objfile->arch->effects(&objfile->text, &insn, effects); j--;) {
			if (effects[j].kind != EFFECT_STORE && effects[j].reg == use->reg)
				return insn.pc_relative ? objfile_import_at(objfile, insn.target)
							: NULL;
		}
	}
	return NULL;
}

const struct body *body_of(struct function *function)
{
	if (function->body)
		return function->body;
	struct objfile *objfile = function->objfile;
	struct walk walk = { .objfile = objfile, .function = function, .body = NEW(struct body) };
	if (function->size)
		walk.extent =
			(struct range){ function->address, function->address + function->size };
	if (function->size && function->size <= MOST_INSTRUCTIONS)
		walk.extent_sizes = mem_zeroed(function->size, 1);
	walk.entry_site = objfile_entry_site(objfile, function->address);
	objfile_mark_flow(objfile, function->address, FLOW_ENTRY);
	VEC_PUSH(&walk.pending, function->address);
	follow(&walk);

	bool catches = walk.body->catches =
		image_has_exception_table(objfile->image, function->address);
	bool has_side_doors = walk.jumps_indirectly || catches || function->kind == SYMBOL_FRAGMENT;
	if (function->size && has_side_doors && gaps_are_code(&walk))
		follow_gaps(&walk);
	if (walk.jumps_indirectly)
		mark_switch_cases(&walk);
	VEC_EACH(use, &walk.thunk_uses) {
		const struct function *import = import_loaded_for(&walk, use);
		if (import)
			add(&walk, use->is_call ? FOUND_LIBRARY_CALL : FOUND_LIBRARY_JUMP,
			    use->address, import->address);
	}
	walk.body->has_switch |= walk.jumps_indirectly && !function->size;
	function->never_returns = !walk.returns && !catches;

	free(walk.extent_sizes);
	map_deinit(&walk.sizes);
	VEC_FREE(&walk.pending);
	VEC_FREE(&walk.block);
	VEC_FREE(&walk.thunk_uses);
	VEC_FREE(&walk.table_users);
	function->body = walk.body;
	return function->body;
}

void body_free(struct body *body)
{
	if (body)
		VEC_FREE(&body->findings);
	free(body);
}

struct function *body_decode_around(struct objfile *objfile, uint64_t address)
{
	struct function *function = objfile_has_plt_at(objfile, address)
					    ? NULL
					    : objfile_function_around(objfile, address);
	if (function)
		body_of(function);
	if (!function || !(objfile_flow(objfile, address) & FLOW_START)) {
		function = objfile_fragment(objfile, address);
		body_of(function);
	}
	return function;
}

bool body_looks_like_code(struct objfile *objfile, uint64_t address)
{
	const struct function *around = objfile_function_around(objfile, address);
	struct insn insn;
	for (int i = 0; i < ENOUGH_TO_BE_CODE; i++) {
		if (!objfile_decode(objfile, address, &insn) || insn.unlikely)
			return false;
		address = insn_end(&insn);
		if (around && address >= around->address + around->size)
			return address == around->address + around->size;
		if (insn_stops_flow(&insn) || insn_is_call(&insn))
			break;
	}
	return true;
}
