#include "patch/explore.h"

#include "analysis/body.h"
#include "analysis/go.h"
#include "arch/emulation.h"
#include "patch/arming.h"
#include "patch/modules.h"
#include "patch/signal_calls.h"
#include "patch/sites.h"

enum {
	MOST_JUMPS_FOLLOWED = 8,
	MOST_RETURN_KINDS = 1 << 20,
	EXPLORED = 1,
	CLIMBED = 2,
};

static void apply_findings(struct probes *probes, const struct module *module,
			   struct function *function, unsigned how, int depth);

static void found_call(struct probes *probes, const struct module *module, uint64_t target)
{
	struct objfile *objfile = module->objfile;
	uint64_t beyond = emulate_veneer(objfile->arch, &objfile->text, target);
	if (beyond && !objfile_has_plt_at(objfile, target))
		target = beyond;
	struct function *import = objfile_import_behind(objfile, target);
	if (import)
		arming_import(probes, objfile_entry_site(objfile, target) + module->bias, import,
			      DO_LIBRARY_JUMP);
	else if (objfile->traced && body_looks_like_code(objfile, target))
		arming_function(probes, module,
				inventory_called(probes->inventory, objfile, target));
}

static void found_jump_out(struct probes *probes, const struct module *module,
			   const struct function *from, uint64_t target, unsigned how, int depth)
{
	struct objfile *objfile = module->objfile;
	if (objfile_has_plt_at(objfile, target))
		return;
	struct function *around = objfile_function_around(objfile, target);
	if (around && (around->kind == SYMBOL_FRAGMENT || (how & CLIMBED)))
		apply_findings(probes, module, around, how, depth + 1);
	else if (!around && from->kind == SYMBOL_FUNCTION)
		found_call(probes, module, target);
}

static void apply_findings(struct probes *probes, const struct module *module,
			   struct function *function, unsigned how, int depth)
{
	struct objfile *objfile = module->objfile;
	uint64_t start = function->address + module->bias, done = map_get(&probes->explored, start);
	if ((done & how) == how || depth > MOST_JUMPS_FOLLOWED)
		return;
	map_put(&probes->explored, start, done | how);
	bool watch_branches = objfile->traced && objfile->sparse;
	VEC_EACH(finding, &body_of(function)->findings) {
		uint64_t address = finding->address + module->bias;
		switch (finding->kind) {
		case FOUND_CALL:
			found_call(probes, module, finding->target);
			break;
		case FOUND_LISTED_CALL:
		case FOUND_RETURN_ADDRESS:
		case FOUND_THUNK:
			break;
		case FOUND_JUMP_OUT:
			found_jump_out(probes, module, function, finding->target, how, depth);
			break;
		case FOUND_LIBRARY_CALL:
		case FOUND_LIBRARY_JUMP:
			arming_import(probes, address, objfile_import_at(objfile, finding->target),
				      finding->kind == FOUND_LIBRARY_CALL ? DO_LIBRARY_CALL
									  : DO_LIBRARY_JUMP);
			break;
		case FOUND_INDIRECT_JUMP:
			// A switch in a function of known size leads nowhere new.
			if (watch_branches && !(function->size && function->body->has_switch))
				site_add(probes, address, (struct action){ .kind = DO_INDIRECT });
			break;
		case FOUND_SIGNAL_CALL:
			signal_calls_arm_after(probes, function, address);
			break;
		case FOUND_INDIRECT_CALL:
		case FOUND_RETURN:
			if (watch_branches &&
			    (finding->kind == FOUND_INDIRECT_CALL || (how & CLIMBED)))
				site_add(probes, address, (struct action){ .kind = DO_INDIRECT });
			break;
		}
	}
}

void explore_call(struct probes *probes, uint64_t address)
{
	const struct module *module = probes_module_at(probes, address);
	if (module && module->objfile->traced && !site_at(probes, address))
		found_call(probes, module, address - module->bias);
}

void explore_code(struct probes *probes, uint64_t address, bool climb)
{
	const struct module *module = probes_module_at(probes, address);
	if (!module || !(module->objfile->traced || module->objfile->must_explore))
		return;
	struct objfile *objfile = module->objfile;
	uint64_t at = address - module->bias;
	const struct site *site = site_at(probes, address);
	if (objfile_has_code_at(objfile, at) && !objfile_has_plt_at(objfile, at) &&
	    (climb || !site || !site->unprepared))
		apply_findings(probes, module, body_decode_around(objfile, at),
			       EXPLORED | (climb ? CLIMBED : 0), 0);
}

void explore_prepare(struct probes *probes, const struct site *site)
{
	const struct module *module = probes_module_at(probes, site->address);
	const struct action *own = site_action(site, DOES(ENTER) | DOES(EXPLORE));
	if (own) {
		apply_findings(probes, module, own->function, EXPLORED, 0);
		if (!own->function->name &&
		    probes->arch->is_setjmp(&module->objfile->text, own->function->address))
			site_add(probes, site->address, (struct action){ .kind = DO_SETJMP });
	}
	const struct action *library = site_action(site, DOES_LIBRARY);
	if (library && modules_hide_call(probes, library->function))
		site_remove(probes, site, DOES_LIBRARY);
	site_remove(probes, site, DOES(EXPLORE));
}

static bool is_data_or_its_padding(const struct objfile *objfile, uint64_t address)
{
	struct insn insn;
	return objfile->arch->is_literal &&
	       (objfile_has_data_at(objfile, address) ||
		(objfile_decode(objfile, address, &insn) && insn.kind == INSN_NOP &&
		 objfile_has_data_at(objfile, insn_end(&insn))));
}

static enum return_kind classify(struct probes *probes, uint64_t address)
{
	const struct module *module = probes_module_at(probes, arch_before(probes->arch, address));
	if (module && go_ends_goroutine(module->objfile, address - module->bias))
		return RETURN_PROBED;
	// Decoding may have come by here already.
	unsigned flow = module ? objfile_flow(module->objfile, address - module->bias) : 0;
	bool is_decoded = (flow & FLOW_RETURN) && (flow & FLOW_START);
	struct insn call;
	if (!is_decoded && !probes_call_before(probes, address, &call))
		return RETURN_FOREIGN;
	if (!module)
		return RETURN_UNPROBED;
	// After a call that never returns comes the next function, padding or data.
	struct objfile *objfile = module->objfile;
	uint64_t at = address - module->bias;
	const struct function *caller =
		objfile_function_around(objfile, arch_before(objfile->arch, at));
	const struct function *next = objfile_function_at(objfile, at);
	if ((next && next->kind == SYMBOL_FRAGMENT) || image_is_signal_frame(objfile->image, at))
		return RETURN_FOREIGN; // A trampoline, which follows a call by chance.
	if ((caller && at == caller->address + caller->size) || !objfile_has_code_at(objfile, at) ||
	    is_data_or_its_padding(objfile, at) ||
	    !(is_decoded || body_looks_like_code(objfile, at)))
		return RETURN_UNPROBED;
	return image_landing_pad(objfile->image, at) == at ? RETURN_NEVER : RETURN_PROBED;
}

enum return_kind explore_return_kind(struct probes *probes, const struct function *function,
				     uint64_t address)
{
	uint64_t known = map_get(&probes->return_kinds, address);
	enum return_kind kind = known ? (enum return_kind)(known - 1) : classify(probes, address);
	if (!known) {
		// A JIT compiler makes new return addresses without end.
		if (probes->return_kinds.count == MOST_RETURN_KINDS)
			map_deinit(&probes->return_kinds);
		map_put(&probes->return_kinds, address, kind + 1u);
	}
	return function && function->never_returns && kind != RETURN_FOREIGN ? RETURN_NEVER : kind;
}

static bool add_probe(struct probes *probes, uint64_t address, struct action action)
{
	const struct site *site = site_add(probes, address, action);
	if (!site)
		return false;
	site_promote(probes, site);
	return site_make_passable(probes, site);
}

/// How far the straight code at `address` raises the stack pointer.
static uint8_t arguments_left_at(const struct objfile *objfile, uint64_t address)
{
	enum { MOST_INSNS = 8 };
	const struct arch *arch = objfile->arch;
	struct emulation state = { .arch = arch, .text = &objfile->text };
	emulation_set(&state, arch->sp_number, EMULATION_STACK);
	struct insn insn;
	for (int i = 0;
	     i < MOST_INSNS && objfile_decode(objfile, address, &insn) && insn.kind == INSN_PLAIN;
	     i++) {
		emulation_step(&state, &insn);
		uint64_t raised = emulation_value(&state, arch->sp_number) - EMULATION_STACK;
		if (raised)
			return raised <= arch->callee_pops ? (uint8_t)raised : 0;
		address = insn_end(&insn);
	}
	return 0;
}

void explore_landing(struct probes *probes, uint64_t address)
{
	const struct module *module = probes_module_at(probes, address);
	if (!module || !objfile_has_code_at(module->objfile, address - module->bias))
		return;
	uint8_t left = probes->arch->register_arguments
			       ? 0
			       : arguments_left_at(module->objfile, address - module->bias);
	add_probe(probes, address, (struct action){ .kind = DO_LAND, .operand = left });
}

void explore_stop_for_gauges(struct probes *probes, struct function *function, uint64_t address)
{
	if (function->gauges && probes->fast)
		site_add(probes, address,
			 (struct action){ .function = function, .kind = DO_GAUGE });
}

static void arm_exit(struct probes *probes, struct function *leaving, uint64_t address)
{
	if (site_add(probes, address, (struct action){ .kind = DO_EXIT }))
		explore_stop_for_gauges(probes, leaving, address);
}

/// `start` is that of `leaving`, or of code that it jumps to.
static void arm_exits(struct probes *probes, const struct module *module, struct function *leaving,
		      uint64_t start, int depth)
{
	struct objfile *objfile = module->objfile;
	if (map_get(&probes->exits_armed, start + module->bias) || depth > MOST_JUMPS_FOLLOWED ||
	    !objfile_has_code_at(objfile, start))
		return;
	map_put(&probes->exits_armed, start + module->bias, 1);
	// What a library does after the stub is not seen, so the frame ends there.
	if (objfile_has_plt_at(objfile, start) || objfile_import_behind(objfile, start)) {
		arm_exit(probes, leaving, objfile_entry_site(objfile, start) + module->bias);
		return;
	}
	struct function *function = objfile_function_at(objfile, start);
	const struct body *body = body_of(function ? function : body_decode_around(objfile, start));
	VEC_EACH(finding, &body->findings) {
		bool tail_jump = finding->kind == FOUND_INDIRECT_JUMP &&
				 (finding->target || !body->has_switch);
		if (finding->kind == FOUND_RETURN || finding->kind == FOUND_THUNK ||
		    finding->kind == FOUND_LIBRARY_JUMP || tail_jump)
			arm_exit(probes, leaving, finding->address + module->bias);
		else if (finding->kind == FOUND_JUMP_OUT)
			arm_exits(probes, module, leaving, finding->target, depth + 1);
	}
}

static void arm_landing_pad(struct probes *probes, uint64_t return_address)
{
	const struct module *module = probes_module_at(probes, return_address - 1);
	uint64_t pad =
		module ? image_landing_pad(module->objfile->image, return_address - module->bias)
		       : 0;
	// Most pads are never reached, so each stays a breakpoint until it is.
	const struct site *known = pad ? site_at(probes, pad + module->bias) : NULL;
	if (pad && objfile_has_code_at(module->objfile, pad) &&
	    !(known && site_has(known, DOES(LAND))))
		site_add(probes, pad + module->bias, (struct action){ .kind = DO_LAND });
}

enum return_kind explore_watch_return(struct probes *probes, struct function *function,
				      uint64_t address, struct action action)
{
	const struct site *site = site_at(probes, address);
	const struct action *known = site ? site_action(site, DOES(RETURN)) : NULL;
	if (LIKELY(known && site->armed && known->details == action.details &&
		   known->is_on_fiber == action.is_on_fiber && !function->never_returns))
		return RETURN_PROBED;

	enum return_kind kind = explore_return_kind(probes, function, address);
	if (kind != RETURN_FOREIGN && !known)
		arm_landing_pad(probes, address);
	if (kind == RETURN_PROBED && !add_probe(probes, address, action)) {
		kind = RETURN_UNPROBED;
		map_put(&probes->return_kinds, address, kind + 1u);
	}
	VEC_EACH(module, &probes->modules) {
		if (kind >= RETURN_UNPROBED && module->objfile == function->objfile &&
		    !function->is_import)
			arm_exits(probes, module, function, function->address, 0);
	}
	return kind;
}

bool explore_expect_return(struct probes *probes, const struct function *caller, uint64_t bias,
			   uint64_t address, struct action action)
{
	// Decoding has shown that a call comes before it. With no handlers, little else can be
	// amiss.
	bool is_plain = !caller->body->catches && caller->size &&
			!caller->objfile->arch->is_literal &&
			(objfile_flow(caller->objfile, address - bias) & FLOW_START);
	if ((!is_plain && explore_return_kind(probes, NULL, address) != RETURN_PROBED) ||
	    !site_add_as_jump(probes, address, action))
		return false;
	if (!is_plain)
		arm_landing_pad(probes, address);
	return true;
}
