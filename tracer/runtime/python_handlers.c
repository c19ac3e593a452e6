/// Reads the code of CPython's handlers of opcodes, for how they use the current frame.
#include "runtime/python.h"

#include "arch/emulation.h"
#include "arch/values.h"

/// While a handler is emulated, a value says where it came from, and sums of it and an offset still
/// do. Its register is in the top bits. For what was loaded through one, the offset lies below.
enum { FROM_REGISTER = 48, FROM_OFFSET = 24, NO_OFFSET = 1 << (FROM_OFFSET - 1) };

static bool load_from_stack(void *context, uint64_t address, uint64_t *out)
{
	uint64_t low = address % (UINT64_C(1) << FROM_REGISTER);
	*out = address - low + (low << FROM_OFFSET) + NO_OFFSET;
	return address >> FROM_REGISTER && !(low >> FROM_OFFSET);
}

static uint64_t first_value_of(unsigned number)
{
	return (uint64_t)(number + 1) << FROM_REGISTER | NO_OFFSET;
}

/// The way through a handler on which no condition holds.
struct walk {
	const struct objfile *objfile;
	struct emulation state;
	uint64_t next; ///< 0 at its end.
	unsigned steps;
};

static struct walk walk_from(const struct objfile *objfile, uint64_t address)
{
	struct walk walk = { objfile,
			     { objfile->arch, &objfile->text, .read = load_from_stack },
			     .next = address };
	for (unsigned i = 0; i < objfile->arch->values->convention->general_count; i++)
		emulation_set(&walk.state, i, first_value_of(i));
	return walk;
}

static bool walk_on(struct walk *walk)
{
	enum { MOST_INSNS = 96 };
	struct insn insn;
	if (!walk->next || walk->steps++ == MOST_INSNS ||
	    !objfile_decode(walk->objfile, walk->next, &insn))
		return false;
	emulation_step(&walk->state, &insn);
	walk->next = insn.kind == INSN_JUMP   ? insn.target
		     : insn_stops_flow(&insn) ? 0
					      : insn_end(&insn);
	return true;
}

static const struct emulated_store *last_store(const struct walk *walk)
{
	return &walk->state.stores[MAX(walk->state.store_count, 1) - 1];
}

/// Whether it would tell a frame of its instruction, if that is what it goes to.
static bool is_to_instruction(const struct emulated_store *store)
{
	return store->address % (1 << FROM_OFFSET) == NO_OFFSET + PYTHON_INSTRUCTION;
}

/// Whether the access to `address`, in those terms, is to the frame's header. If so, says how the
/// handler has reached it.
static bool is_in_frame(const struct interpreter_stop *stop, uint64_t frame, uint64_t address,
			struct python_site *site)
{
	const struct probes *probes = stop->probes;
	uint64_t slot = (address >> FROM_OFFSET) % (1 << FROM_OFFSET);
	unsigned number = (unsigned)(address >> FROM_REGISTER) - 1;
	if (number >= probes->arch->values->convention->general_count ||
	    address % (1 << FROM_OFFSET) - NO_OFFSET >= site->layout.shape.frame_slots)
		return false;
	int32_t offset = slot ? (int32_t)slot - NO_OFFSET : 0;
	uint64_t value = probes->arch->general(stop->regs, number) + (uint64_t)(int64_t)offset;
	if (slot && value - probes->arch->sp(stop->regs) < STACK_NEAR)
		value = memory_read_word(&probes->memory, value, sizeof(value));
	if (value != frame)
		return false;
	site->base = (uint8_t)number;
	site->is_spilled = slot != 0;
	site->offset = offset;
	return true;
}

/// Other places may hold a copy of `frame` by chance. The one that the handler itself uses is right
/// at every hit. It also stores the address of its instruction there.
bool python_find_frame_pointer(const struct interpreter_stop *stop, uint64_t frame,
			       struct python_site *site)
{
	struct walk walk =
		walk_from(stop->runtimes->interpreter,
			  stop->probes->arch->pc(stop->regs) - stop->runtimes->python.bias);
	bool is_found = false;
	while (walk_on(&walk)) {
		const struct emulated_store *store = last_store(&walk);
		is_found |= is_in_frame(stop, frame, walk.state.last_load, site);
		bool stores = is_in_frame(stop, frame, store->address, site);
		is_found |= stores;
		if (stores && is_to_instruction(store)) {
			unsigned number = (unsigned)(store->value >> FROM_REGISTER);
			if (store->known && store->value == first_value_of(number - 1))
				site->instruction = (uint8_t)number;
			break;
		}
	}
	return is_found;
}

static enum python_place place_in_handler(const struct objfile *objfile,
					  const struct python_probe *probe, uint64_t address)
{
	if (address == probe->address)
		return probe->role == PYTHON_ENTER ? PYTHON_BEFORE_OPENING : PYTHON_ELSEWHERE;
	struct walk walk = walk_from(objfile, probe->address);
	unsigned done = 0, telling = 0;
	while (walk_on(&walk)) {
		if (!telling && is_to_instruction(last_store(&walk)))
			telling = walk.steps;
		if (!done && walk.next == address)
			done = walk.steps;
	}
	if (!done)
		return PYTHON_ELSEWHERE;
	if (probe->role == PYTHON_ENTER || probe->role == PYTHON_CATCH)
		return PYTHON_OPENED;
	return done < telling ? PYTHON_CLOSED : PYTHON_LEAVING;
}

/// That ends where the way of a call from Python joins it.
static bool is_in_prologue(const struct objfile *objfile, uint64_t address)
{
	struct walk walk = walk_from(objfile, objfile->python->evaluator);
	while (walk_on(&walk) && !(objfile_flow(objfile, walk.next) & FLOW_TARGET)) {
		if (walk.next == address)
			return true;
	}
	return false;
}

enum python_place python_place_of(const struct runtimes *runtimes, uint64_t pc)
{
	uint64_t address = pc - runtimes->python.bias;
	if (!pc || !range_has(runtimes->interpreter->code, address))
		return PYTHON_OUTSIDE;
	if (is_in_prologue(runtimes->interpreter, address))
		return PYTHON_IN_PROLOGUE;
	SCOPED(vec) python_probe_list probes = python_find_handlers(runtimes->interpreter);
	// One handler may run on into another, whose probe then comes again.
	enum python_place place = PYTHON_ELSEWHERE;
	VEC_EACH(probe, &probes) {
		if (probe->role < PYTHON_LEAVE)
			place = MAX(place, place_in_handler(runtimes->interpreter, probe, address));
	}
	return place;
}
