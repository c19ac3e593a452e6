/// CPython, whose calls are seen at the handlers of its opcodes. docs/python.md has the method.
#include "runtime/python.h"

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
		    python_find_frame_pointer(stop, frame.address, &site))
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
