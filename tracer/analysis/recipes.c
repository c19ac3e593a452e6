#include "analysis/recipes.h"

struct recipe *recipes_make(struct inventory *inventory, const struct function_at_home *home)
{
	const struct function *function = home->function;
	struct objfile *code = home->code;
	const struct symbol *found = NULL;
	if (code && !function->event && !function->interpreted) {
		uint64_t address = function->is_import
					   ? image_lookup_export(code->image, function->name)
					   : function->address;
		objfile_load_functions(code);
		found = image_symbol_at(code->image, arch_bytes_at(code->arch, address));
	}
	struct symbol symbol = found ? *found : (struct symbol){ 0 };
	// Its types are those of the name that is shown.
	symbol.name = symbol.name ? function->name : NULL;
	symbol.is_local &= !found || !aliases_names_ifunc(function);
	SCOPED(vec) test_list tests = filter_tests(&inventory->filter, function->marks);
	const struct image_header *header = image_header(function->objfile->image);
	struct recipe_subject subject = {
		.is_library_call = function->is_import,
		.image = code && !function->interpreted ? code->image : NULL,
		.symbol = found ? &symbol : NULL,
		.bias = home->bias,
		.interpreted = function->interpreted,
		.tests = tests.items,
		.test_count = tests.count,
		.files = home->files,
		.file_count = function->interpreted ? 0 : home->file_count,
		.convention = convention_for(header->machine, header->soft_float),
	};
	if (function->event)
		return recipe_for_usdt(inventory->values, &subject, function->event);
	SCOPED(naming) struct naming naming = inventory_naming(inventory, function);
	subject.name = naming.name;
	return recipe_for(inventory->values, &subject);
}

bool recipes_need_check(const struct inventory *inventory)
{
	return inventory->values &&
	       (inventory->filter.has_conditions || value_rules_have_paths(inventory->values));
}

struct trial {
	struct inventory *inventory;
	VEC(struct loaded_file) files;
	unsigned count;
};

static bool is_in_doubt(struct inventory *inventory, const struct function *function)
{
	SCOPED(vec) test_list tests = filter_tests(&inventory->filter, function->marks);
	SCOPED(naming) struct naming naming = inventory_naming(inventory, function);
	VEC_EACH(test, &tests) {
		if (!(*test)->fate.has_served)
			return true;
	}
	return value_rules_are_in_doubt(inventory->values, &naming.name);
}

static struct objfile *find_definer(const struct inventory *inventory, const char *name)
{
	VEC_EACH(objfile, &inventory->objfiles) {
		if (image_lookup_export((*objfile)->image, name))
			return *objfile;
	}
	return NULL;
}

/// A pattern may match every function, and reading the types of each would take long.
enum { MOST_TRIALS = 2000 };

static void try_function(void *context, struct function *function)
{
	struct trial *trial = context;
	struct inventory *inventory = trial->inventory;
	if (!function->selected || trial->count == MOST_TRIALS || !is_in_doubt(inventory, function))
		return;
	trial->count++;
	struct objfile *code =
		function->is_import ? find_definer(inventory, function->name) : function->objfile;
	// Its library may be one that only the loader can find.
	if (!code)
		return;
	struct function_at_home home = { function, code, 0, trial->files.items,
					 trial->files.count };
	SCOPED(recipe) struct recipe *recipe = recipes_make(inventory, &home);
	free((void *)filter_rules(&inventory->filter, function->marks,
				  recipe ? recipe->signature : NULL)
		     .rules);
}

struct error *recipes_check(struct inventory *inventory)
{
	struct trial trial = { .inventory = inventory };
	for (int pass = 0; pass < 2; pass++) {
		VEC_EACH(objfile, &inventory->objfiles) {
			if ((*objfile)->is_program == !pass)
				VEC_PUSH(&trial.files, (struct loaded_file){ (*objfile)->image, 0,
									     (*objfile)->name });
		}
	}
	VEC_EACH(objfile, &inventory->objfiles)
		inventory_each_candidate(*objfile, try_function, &trial);
	VEC_FREE(&trial.files);
	if (trial.count == MOST_TRIALS)
		return NULL;
	TRY(value_rules_check(inventory->values));
	return filter_check_conditions(&inventory->filter);
}
