/// CPython, whose calls are seen at the handlers of its opcodes. docs/python.md has the method.
#include "runtime/python.h"

#include "arch/emulation.h"
#include "arch/values.h"
#include "patch/sites.h"

/// A program that embeds the interpreter may have its own copy, which is then the one in use.
static uint64_t live_variable(const struct probes *probes, const struct module *home,
			      const char *name)
{
	VEC_EACH(module, &probes->modules) {
		uint64_t copy =
			module->objfile->is_program
				? image_find_data_symbol(module->objfile->image, name, true).start
				: 0;
		if (copy)
			return copy + module->bias;
	}
	return image_find_data_symbol(home->objfile->image, name, true).start + home->bias;
}

static bool recognise(struct runtimes *runtimes, const struct probes *probes,
		      const struct module *module)
{
	static const char *const names[PYTHON_OBJECTS] = {
		"_Py_NoneStruct", "PyBool_Type",    "PyLong_Type",  "PyFloat_Type",
		"PyComplex_Type", "PyUnicode_Type", "PyBytes_Type",
	};
	if (!module->objfile->python || runtimes->interpreter)
		return false;
	runtimes->interpreter = module->objfile;
	runtimes->interpreting = &python_runtime;
	runtimes->python.bias = module->bias;
	runtimes->python.code_type = live_variable(probes, module, "PyCode_Type");
	runtimes->python.layout.shape = module->objfile->python->version->shape;
	for (size_t i = 0; i < COUNT(names); i++)
		runtimes->python.layout.objects[i] = live_variable(probes, module, names[i]);
	return true;
}

static void arm(struct runtimes *runtimes, struct probes *probes, const struct module *module)
{
	if (!recognise(runtimes, probes, module))
		return;
	SCOPED(vec) python_probe_list list = python_find_probes(module->objfile);
	VEC_EACH(probe, &list) {
		struct action action = { .function = module->objfile->all_interpreted,
					 .kind = DO_INTERPRET,
					 .argument = (uint8_t)probe->role };
		if (!site_add(probes, probe->address + module->bias, action) &&
		    action.function->level != LEVEL_OFF)
			runtimes->obstacle = "its code cannot be patched";
	}
}

static void forget(struct runtimes *runtimes, struct probes *probes)
{
	const struct objfile *objfile = runtimes->interpreter;
	const struct module *module =
		objfile ? probes_module_at(probes, objfile->code.start + runtimes->python.bias)
			: NULL;
	if (!module || module->objfile != objfile)
		runtimes->interpreter = NULL;
}

/// While a handler is emulated, a value says where it came from, and sums of it and an offset still
/// do. Its register is in the top bits. For what was loaded through one, the offset lies below.
enum { FROM_REGISTER = 48, FROM_OFFSET = 24, NO_OFFSET = 1 << (FROM_OFFSET - 1) };

static bool load_from_stack(void *context, uint64_t address, uint64_t *out)
{
	uint64_t low = address % (UINT64_C(1) << FROM_REGISTER);
	*out = address - low + (low << FROM_OFFSET) + NO_OFFSET;
	return address >> FROM_REGISTER && !(low >> FROM_OFFSET);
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

static uint64_t first_value_of(unsigned number)
{
	return (uint64_t)(number + 1) << FROM_REGISTER | NO_OFFSET;
}

/// Other places may hold a copy of `frame` by chance. The one that the handler itself uses is right
/// at every hit. It also stores the address of its instruction there.
static bool find_frame_pointer(const struct interpreter_stop *stop, uint64_t frame,
			       uint64_t address, struct python_site *site)
{
	enum { MOST_INSNS = 96 };
	const struct objfile *objfile = stop->runtimes->interpreter;
	struct emulation state = { objfile->arch, &objfile->text, .read = load_from_stack };
	for (unsigned i = 0; i < objfile->arch->values->convention->general_count; i++)
		emulation_set(&state, i, first_value_of(i));
	struct insn insn;
	bool is_found = false;
	for (int i = 0; i < MOST_INSNS && objfile_decode(objfile, address, &insn); i++) {
		emulation_step(&state, &insn);
		const struct emulated_store *store = &state.stores[MAX(state.store_count, 1) - 1];
		is_found |= is_in_frame(stop, frame, state.last_load, site);
		bool stores = is_in_frame(stop, frame, store->address, site);
		is_found |= stores;
		if (stores &&
		    store->address % (1 << FROM_OFFSET) == NO_OFFSET + PYTHON_INSTRUCTION) {
			unsigned number = (unsigned)(store->value >> FROM_REGISTER);
			if (store->known && store->value == first_value_of(number - 1))
				site->instruction = (uint8_t)number;
			break;
		}
		if (insn_stops_flow(&insn) && insn.kind != INSN_JUMP)
			break;
		address = insn.kind == INSN_JUMP ? insn.target : insn_end(&insn);
	}
	return is_found;
}

static const struct step_details *prepare(const struct interpreter_stop *stop,
					  const struct action *action)
{
	struct runtimes *runtimes = stop->runtimes;
	const struct arch *arch = stop->probes->arch;
	const struct convention *convention = arch->values->convention;
	struct python_site site = { { sizeof(site),
				      .rules_size = sizeof(site) - sizeof(site.details) },
				    runtimes->python.layout,
				    stop->code_table,
				    .base = convention->general_arguments[0],
				    .role = action->argument };
	uint64_t sp = arch->sp(stop->regs);
	struct interpreted_frame frame;
	if (site.role == PYTHON_COMPILED) {
		runtimes->obstacle = "its JIT compiler is on; set PYTHON_JIT=0";
	} else if (site.role < PYTHON_LEAVE) {
		if (python_current_frame(runtimes, &stop->probes->memory, stop->tid, sp, &frame) &&
		    frame.anchor - sp < STACK_NEAR &&
		    find_frame_pointer(stop, frame.address,
				       arch->pc(stop->regs) - runtimes->python.bias, &site))
			site.anchor = frame.anchor - sp;
		else
			runtimes->obstacle = "its frames are not where they should be";
	}
	return runtimes->obstacle ? NULL
				  : intern(&stop->probes->inventory->interned, &site, sizeof(site));
}

const struct runtime python_runtime = { .recognise = recognise,
					.arm = arm,
					.forget = forget,
					.prepare = prepare,
					.find_frames = python_find_frames,
					.describe = python_describe };
