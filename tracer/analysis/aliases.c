#include "analysis/aliases.h"

#include "arch/emulation.h"

#include <string.h>

static void add_choice(struct objfile *objfile, uint64_t address, const char *name)
{
	const struct function *function = address ? objfile_function_at(objfile, address) : NULL;
	if (function && function->kind == SYMBOL_FUNCTION)
		VEC_PUSH(&objfile->ifunc_choices, (struct ifunc_choice){ address, name });
}

/// A resolver takes the address of each function that it may pick.
static void read_resolver(void *context, const char *name, struct range code)
{
	struct objfile *objfile = context;
	struct emulation state = { .arch = objfile->arch, .text = &objfile->text };
	struct insn insn;
	for (uint64_t at = code.start; at < code.end && objfile_decode(objfile, at, &insn);
	     at = insn_end(&insn)) {
		if (insn.pc_relative && insn.kind == INSN_PLAIN)
			add_choice(objfile, insn.target, name);
		struct emulation before = state;
		emulation_step(&state, &insn);
		for (unsigned reg = 0; reg < EFFECT_PC; reg++) {
			// On aarch64 a page's address comes first, and may be some function's.
			uint64_t value = emulation_value(&state, reg);
			if (value != emulation_value(&before, reg) && !insn.pc_relative)
				add_choice(objfile, value, name);
		}
	}
}

static int compare_choices(const void *a, const void *b)
{
	return COMPARE(((const struct ifunc_choice *)a)->address,
		       ((const struct ifunc_choice *)b)->address);
}

static void add_name(const char *name, const char *except, alias_list *out)
{
	for (size_t i = 0; i < out->count; i++) {
		if (!strcmp(out->items[i], name))
			return;
	}
	if (!except || strcmp(name, except) != 0)
		VEC_PUSH(out, name);
}

/// A library's IFUNCs are called through imports, which have their names already.
static void add_ifuncs(const struct function *function, alias_list *out)
{
	struct objfile *objfile = function->objfile;
	if (objfile->is_program && !objfile->ifuncs_read) {
		objfile->ifuncs_read = true;
		image_each_ifunc(objfile->image, read_resolver, objfile);
		VEC_SORT(&objfile->ifunc_choices, compare_choices);
	}
	const struct ifunc_choice *all = objfile->ifunc_choices.items;
	size_t count = objfile->ifunc_choices.count;
	for (size_t i = COUNT_WHILE(count, j, all[j].address < function->address);
	     i < count && all[i].address == function->address; i++)
		add_name(all[i].name, function->name, out);
}

void aliases_of(const struct function *function, alias_list *out)
{
	enum { MOST_ALIASES = 1024 };
	if (function->is_import || function->event || function->interpreted)
		return;
	const char *names[MOST_ALIASES];
	size_t count = image_names_at(function->objfile->image, function_start(function), names,
				      COUNT(names));
	for (size_t i = 0; i < count; i++)
		add_name(names[i], function->name, out);
	add_ifuncs(function, out);
}

bool aliases_names_ifunc(const struct function *function)
{
	const struct objfile *objfile = function->objfile;
	VEC_EACH(choice, &objfile->ifunc_choices) {
		if (choice->address == function->address && choice->name == function->name)
			return true;
	}
	return false;
}
