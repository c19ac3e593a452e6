#include "unwind/leaf.h"

#include "analysis/body.h"

/// How far above the stack pointer the caller's own return address is sought.
enum { FARTHEST = 8192 };

struct inquiry {
	const struct probes *probes;
	struct backtracer *backtracer;
	const struct machine_frame *frame;
	const struct function *leaf;
	uint64_t answer;
	bool is_ambiguous;
};

static uint64_t word_at(const struct inquiry *inquiry, uint64_t address)
{
	uint64_t word = 0;
	backtracer_read(inquiry->backtracer, &word, address, inquiry->probes->arch->word_size);
	return word;
}

/// The function that a call of `target` reaches, which may be a stub or a GOT slot. `*module` is
/// the caller's, and becomes that function's.
static struct function *callee_at(const struct inquiry *inquiry, const struct module **module,
				  uint64_t target)
{
	struct objfile *objfile = (*module)->objfile;
	const struct function *import = objfile_import_behind(objfile, target);
	import = import ? import : objfile_import_at(objfile, target);
	target = import ? word_at(inquiry, import->address + (*module)->bias)
			: target + (*module)->bias;
	*module = probes_module_at(inquiry->probes, target);
	return *module ? objfile_function_around((*module)->objfile, target - (*module)->bias)
		       : NULL;
}

/// Whether, with `link` in the link register, the caller would return to `outer`.
static bool leads_to(const struct inquiry *inquiry, uint64_t link, uint64_t outer)
{
	struct machine_frame frame = *inquiry->frame;
	frame_set_register(&frame, inquiry->probes->arch->link_number, link);
	return backtracer_step(inquiry->backtracer, &frame) && frame.pc == link &&
	       backtracer_step(inquiry->backtracer, &frame) && frame.pc == outer;
}

/// If `outer` follows a call, tries each place at which that callee calls the leaf.
static void try_word(struct inquiry *inquiry, uint64_t outer)
{
	const struct module *module = probes_module_at(inquiry->probes, outer);
	struct insn call;
	if (!module || !probes_call_before(inquiry->probes, outer, &call) || call.kind != INSN_CALL)
		return;
	struct function *caller = callee_at(inquiry, &module, call.target - module->bias);
	if (!caller)
		return;
	VEC_EACH(finding, &body_of(caller)->findings) {
		const struct module *callees = module;
		uint64_t link = finding->address + module->bias;
		if (finding->kind != FOUND_RETURN_ADDRESS || !finding->target ||
		    callee_at(inquiry, &callees, finding->target) != inquiry->leaf ||
		    !leads_to(inquiry, link, outer))
			continue;
		inquiry->is_ambiguous |= inquiry->answer && inquiry->answer != link;
		inquiry->answer = link;
	}
}

uint64_t leaf_return_address(const struct probes *probes, struct backtracer *backtracer,
			     const struct machine_frame *frame)
{
	const struct arch *arch = probes->arch;
	const struct module *module = probes_module_at(probes, frame->pc);
	struct inquiry inquiry = {
		probes, backtracer, frame,
		.leaf = module ? objfile_function_around(module->objfile, frame->pc - module->bias)
			       : NULL
	};
	uint64_t sp = frame->general[arch->sp_number];
	for (uint64_t at = sp; inquiry.leaf && at < sp + FARTHEST; at += arch->word_size)
		try_word(&inquiry, word_at(&inquiry, at) & ~arch->signature_bits);
	return inquiry.is_ambiguous ? 0 : inquiry.answer;
}
