#include "unwind/backtrace.h"

#include "arch/emulation.h"
#include "symbols/frame.h"

#include <string.h>

enum { LINE = 4096, MOST_INSNS = 20000, MOST_CASES = 256 };

/// What a register holds at a function's entry, when that is emulated.
#define ENTRY_VALUE(number) (EMULATION_STACK + 0x10000 + (uint64_t)(number)*16)

struct line {
	size_t size;
	uint8_t bytes[LINE + 2 * INSN_MAX_SIZE];
};

struct backtracer {
	const struct probes *probes;
	const struct arch *arch;
	struct text_view text; ///< Of the target's memory, so that the vDSO is in it too.
	struct map lines;
};

static const uint8_t *view_bytes(void *context, uint64_t address, size_t *size)
{
	struct backtracer *backtracer = context;
	uint64_t start = align_down(address, LINE);
	struct line *line = map_get_pointer(&backtracer->lines, start);
	if (!line) {
		line = NEW(struct line);
		line->size = journal_read(&backtracer->probes->journal, start, line->bytes,
					  sizeof(line->bytes));
		map_put_pointer(&backtracer->lines, start, line);
	}
	*size = line->size - MIN(line->size, address - start);
	return *size ? line->bytes + (address - start) : NULL;
}

static bool read_bytes(void *context, uint64_t address, void *out, size_t size)
{
	size_t left;
	const uint8_t *bytes = view_bytes(context, address, &left);
	if (bytes && left >= size)
		memcpy(out, bytes, size);
	return bytes && left >= size;
}

void backtracer_copy(struct backtracer *backtracer, struct range range)
{
	size_t size;
	for (uint64_t start = align_down(range.start, LINE); start < range.end; start += LINE)
		view_bytes(backtracer, start, &size);
}

size_t backtracer_read(void *backtracer, void *to, uint64_t from, size_t size)
{
	size_t done = 0, left;
	for (const uint8_t *bytes;
	     done < size && (bytes = view_bytes(backtracer, from + done, &left)); done += left) {
		left = MIN(left, size - done);
		memcpy((uint8_t *)to + done, bytes, left);
	}
	return done;
}

static bool read_word(void *context, uint64_t address, uint64_t *out)
{
	const struct backtracer *backtracer = context;
	*out = 0;
	return read_bytes(context, address, out, backtracer->arch->word_size);
}

static uint64_t view_pointer(void *context, uint64_t address)
{
	uint64_t value;
	return read_word(context, address, &value) ? value : 0;
}

static bool read_nothing(void *context, uint64_t address, uint64_t *out)
{
	return false;
}

struct backtracer *backtracer_new(const struct probes *probes)
{
	struct backtracer *backtracer = NEW(struct backtracer);
	*backtracer = (struct backtracer){
		.probes = probes,
		.arch = probes->arch,
		.text = { probes->decoder, view_bytes, view_pointer, backtracer, 0 },
	};
	return backtracer;
}

void backtracer_free(struct backtracer *backtracer)
{
	MAP_EACH(slot, &backtracer->lines)
		free(map_slot_pointer(slot));
	map_deinit(&backtracer->lines);
	free(backtracer);
}

/// A search of every path through some code.
struct search {
	struct backtracer *backtracer;
	const struct machine_frame *frame;
	struct machine_frame caller;
	bool found;
	struct range bounds;
	struct map seen;
	VEC(struct code_path {
		uint64_t address;
		struct emulation state;
	}) paths;
	/// Sees the state before each instruction. Returns whether the search is over.
	bool (*visit)(struct search *search, const struct insn *insn,
		      const struct emulation *state);
};

static void branch_off(struct search *search, uint64_t address, const struct emulation *state)
{
	if (range_has(search->bounds, address) && !map_get(&search->seen, address))
		VEC_PUSH(&search->paths, (struct code_path){ address, *state });
}

static void branch_to_cases(struct search *search, const struct insn *insn,
			    const struct emulation *state)
{
	const struct backtracer *backtracer = search->backtracer;
	for (size_t i = 0; backtracer->arch->sure_switch_target && i < MOST_CASES; i++) {
		uint64_t target = backtracer->arch->sure_switch_target(&backtracer->text, insn, i);
		if (!target)
			break;
		branch_off(search, target, state);
	}
}

static bool is_data(const struct probes *probes, uint64_t address)
{
	const struct module *module = probes_module_at(probes, address);
	return module && objfile_has_data_at(module->objfile, address - module->bias);
}

/// What is conditional is taken not to happen, unless it is a branch, or leads up to a return.
static bool follow(struct search *search, struct code_path *path)
{
	const struct backtracer *backtracer = search->backtracer;
	struct insn insn = { 0 };
	struct emulation if_taken = path->state;
	while (range_has(search->bounds, path->address) && !map_get(&search->seen, path->address)) {
		uint8_t guard = insn.next_guard;
		bool after_conditional = insn.conditional;
		map_put(&search->seen, path->address, 1);
		if (!text_decode(backtracer->arch, &backtracer->text, path->address, &insn) ||
		    insn.unlikely)
			return false;
		if (guard)
			backtracer->arch->apply_guard(&insn, guard);
		if (insn.conditional && !after_conditional)
			if_taken = path->state;
		if (search->visit(search, &insn,
				  insn.conditional && insn.kind == INSN_RETURN ? &if_taken
									       : &path->state))
			return true;
		if (insn.kind == INSN_BRANCH || insn.kind == INSN_JUMP)
			branch_off(search, insn.target, &path->state);
		else if (insn.kind == INSN_JUMP_INDIRECT)
			branch_to_cases(search, &insn, &path->state);
		path->address = insn_end(&insn);
		if (insn_stops_flow(&insn) || search->seen.count > MOST_INSNS ||
		    (insn_is_call(&insn) && is_data(backtracer->probes, path->address)))
			return false;
		emulation_step(insn.conditional ? &if_taken : &path->state, &insn);
	}
	return false;
}

static bool run_search(struct search *search, uint64_t start, const struct emulation *state)
{
	branch_off(search, start, state);
	while (search->paths.count) {
		struct code_path path = search->paths.items[--search->paths.count];
		if (follow(search, &path))
			break;
	}
	VEC_FREE(&search->paths);
	map_deinit(&search->seen);
	return search->found;
}

/// Takes `caller` as the answer, if a call has made it.
static bool propose(struct search *search, struct machine_frame caller)
{
	const struct arch *arch = search->backtracer->arch;
	uint64_t sp = caller.general[arch->sp_number],
		 own = search->frame->general[arch->sp_number];
	struct insn call;
	caller.pc &= ~arch->signature_bits;
	if (sp < own || (sp == own && !search->frame->interrupted) ||
	    !probes_call_before(search->backtracer->probes, caller.pc, &call))
		return false;
	search->caller = caller;
	search->found = true;
	return true;
}

static bool visit_return(struct search *search, const struct insn *insn,
			 const struct emulation *before)
{
	const struct arch *arch = before->arch;
	// A tail call says as much as a return, but a switch looks the same.
	bool returns = insn->kind == INSN_RETURN;
	if (!returns && (insn->kind != INSN_JUMP_INDIRECT || search->found || !arch->link_register))
		return false;
	struct emulation state = *before;
	emulation_step(&state, insn);
	struct machine_frame caller = { .pc = emulation_value(
						&state, returns ? EFFECT_PC : arch->link_number) };
	for (unsigned i = 0; i < FRAME_REGISTERS; i++) {
		if (emulation_knows(&state, i) &&
		    (i == arch->sp_number || (arch->preserved >> i & 1)))
			frame_set_register(&caller, i, state.values[i]);
	}
	return propose(search, caller) && returns;
}

/// Runs the function on from where it is, to its return.
static bool step_by_epilogue(struct backtracer *backtracer, struct machine_frame *frame)
{
	struct search search = { backtracer, frame, .bounds = { 0, UINT64_MAX },
				 .visit = visit_return };
	struct emulation state = { backtracer->arch, &backtracer->text, read_word,
				   .context = backtracer };
	for (unsigned i = 0; i < FRAME_REGISTERS; i++) {
		if (frame->known >> i & 1)
			emulation_set(&state, i, frame->general[i]);
	}
	if ((!frame->interrupted && is_data(backtracer->probes, frame->pc)) ||
	    !run_search(&search, frame->pc, &state))
		return false;
	*frame = search.caller;
	return true;
}

/// The real stack pointer at the function's entry, by that or the frame pointer. 0 if unknown.
static uint64_t entry_sp(const struct machine_frame *frame, const struct emulation *state)
{
	enum { LARGEST_FRAME = 1 << 24 };
	const struct arch *arch = state->arch;
	for (unsigned i = 0; i <= FRAME_REGISTERS; i++) {
		unsigned number = i ? i - 1 : arch->sp_number;
		uint64_t depth = EMULATION_STACK - emulation_value(state, number);
		if ((!i || (arch->preserved >> number & 1)) && (frame->known >> number & 1) &&
		    depth < LARGEST_FRAME)
			return frame->general[number] + depth;
	}
	return 0;
}

/// What register `number` held at the function's entry.
static bool recover(const struct search *search, const struct emulation *state, uint64_t sp,
		    unsigned number, uint64_t *out)
{
	for (size_t i = 0; i < state->store_count; i++) {
		const struct emulated_store *store = &state->stores[i];
		if (store->known && store->value == ENTRY_VALUE(number))
			return read_word(search->backtracer,
					 sp - (EMULATION_STACK - store->address), out);
	}
	*out = search->frame->general[number];
	return emulation_value(state, number) == ENTRY_VALUE(number) &&
	       (search->frame->known >> number & 1);
}

static bool visit_frame(struct search *search, const struct insn *insn,
			const struct emulation *state)
{
	const struct machine_frame *frame = search->frame;
	const struct arch *arch = state->arch;
	if ((frame->interrupted ? insn->address : insn_end(insn)) != frame->pc)
		return false;
	uint64_t sp = entry_sp(frame, state), value;
	struct machine_frame caller = { 0 };
	frame_set_register(&caller, arch->sp_number, sp + arch->call_push);
	for (unsigned i = 0; i < FRAME_REGISTERS; i++) {
		if ((arch->preserved >> i & 1) && recover(search, state, sp, i, &value))
			frame_set_register(&caller, i, value);
	}
	if (sp && (arch->link_register ? recover(search, state, sp, arch->link_number, &caller.pc)
				       : read_word(search->backtracer, sp, &caller.pc)))
		propose(search, caller);
	return true;
}

/// Runs the function from its entry to where it is. This serves one that never returns.
static bool step_by_prologue(struct backtracer *backtracer, struct range code,
			     struct machine_frame *frame)
{
	const struct arch *arch = backtracer->arch;
	struct search search = { backtracer, frame, .bounds = code, .visit = visit_frame };
	struct emulation state = { arch, &backtracer->text, .read = read_nothing };
	for (unsigned i = 0; i < FRAME_REGISTERS; i++) {
		if ((arch->preserved >> i & 1) || (arch->link_register && i == arch->link_number))
			emulation_set(&state, i, ENTRY_VALUE(i));
	}
	emulation_set(&state, arch->sp_number, EMULATION_STACK);
	if (!run_search(&search, code.start, &state))
		return false;
	*frame = search.caller;
	return true;
}

static bool lowers_stack(const struct backtracer *backtracer, uint64_t address)
{
	const struct arch *arch = backtracer->arch;
	struct emulation state = { arch, &backtracer->text, .read = read_nothing };
	struct insn insn;
	if (!text_decode(arch, &backtracer->text, address, &insn) || insn.kind != INSN_PLAIN)
		return false;
	emulation_set(&state, arch->sp_number, EMULATION_STACK);
	emulation_step(&state, &insn);
	return emulation_knows(&state, arch->sp_number) &&
	       state.values[arch->sp_number] < EMULATION_STACK;
}

/// Looks back for the prologue of a function that no table lists, such as a loop that never ends.
static bool step_by_search(struct backtracer *backtracer, struct range code,
			   struct machine_frame *frame)
{
	enum { FARTHEST = 16384, MOST_TRIES = 64 };
	const struct arch *arch = backtracer->arch;
	size_t step = arch_trap(arch, frame->pc).size, tries = 0;
	for (uint64_t start = frame->pc - step;
	     frame->pc - start < FARTHEST && start >= code.start && tries < MOST_TRIES;
	     start -= step) {
		if (!lowers_stack(backtracer, start))
			continue;
		tries++;
		struct machine_frame guess = *frame;
		struct insn call;
		if (!step_by_prologue(backtracer,
				      (struct range){ start, start + FARTHEST * UINT64_C(2) },
				      &guess) ||
		    !probes_call_before(backtracer->probes, guess.pc, &call))
			continue;
		// A direct call says where the function really starts.
		if (call.kind == INSN_CALL && call.target <= start &&
		    start - call.target < FARTHEST &&
		    step_by_prologue(backtracer, (struct range){ call.target, code.end }, frame))
			return true;
		// Without a link register, any old return address in the frame would pass.
		if (arch->link_register || call.kind == INSN_CALL_INDIRECT) {
			*frame = guess;
			return true;
		}
	}
	return false;
}

static bool step(struct backtracer *backtracer, struct machine_frame *frame)
{
	const struct arch *arch = backtracer->arch;
	uint64_t inside = frame->interrupted ? frame->pc : arch_before(arch, frame->pc);
	const struct module *module = probes_module_at(backtracer->probes, inside);
	if (!module)
		return step_by_epilogue(backtracer, frame);

	const struct function *function =
		objfile_function_around(module->objfile, inside - module->bias);
	struct range code = { 0 };
	if (function && function->kind != SYMBOL_FRAGMENT)
		code = (struct range){ function->address + module->bias,
				       function->address + module->bias + function->size };
	// ARM's tables hold only at calls.
	bool imprecise = frame->interrupted && arch->mode_bit;
	if (imprecise &&
	    (step_by_epilogue(backtracer, frame) || step_by_prologue(backtracer, code, frame)))
		return true;
	struct frame_source source = { module->bias, arch->signature_bits, read_bytes, backtracer };
	enum frame_step result = image_step_frame(module->objfile->image, &source, frame);
	if (result == FRAME_STEPPED || result == FRAME_OUTERMOST)
		return result == FRAME_STEPPED;
	return step_by_prologue(backtracer, code, frame) || step_by_epilogue(backtracer, frame) ||
	       (!function && step_by_search(backtracer, module->code, frame));
}

bool backtracer_step(struct backtracer *backtracer, struct machine_frame *frame)
{
	return step(backtracer, frame) && frame->pc;
}

struct machine_frame backtrace_first_frame(const struct arch *arch, const struct regs *regs)
{
	struct machine_frame frame = { .pc = arch->pc(regs), .interrupted = true };
	for (unsigned i = 0; i < FRAME_REGISTERS; i++)
		frame_set_register(&frame, i, arch->general(regs, i));
	return frame;
}

void backtracer_walk(struct backtracer *backtracer, const struct regs *regs, size_t most,
		     struct unwound_stack *out)
{
	const struct arch *arch = backtracer->arch;
	struct machine_frame frame = backtrace_first_frame(arch, regs);
	*out = (struct unwound_stack){ 0 };
	do {
		VEC_PUSH(&out->frames,
			 (struct unwound_frame){ frame.pc, frame.general[arch->sp_number],
						 frame.interrupted });
	} while (out->frames.count < most && backtracer_step(backtracer, &frame));
}
