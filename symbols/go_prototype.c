/// A Go function's parameters and results. Go's DWARF lists both as parameters. It may leave out
/// the dictionary of a generic function and, in older releases, parameters that have no name.
#include "symbols/dwarf_location.h"
#include "symbols/dwarf_types.h"
#include "symbols/prototype.h"

#include <dwarf.h>
#include <string.h>

/// 1 + the index of the parameter before which a generic function has its dictionary, or 0.
static uint8_t dictionary_position(const char *name, unsigned release)
{
	// Closures within it take theirs from their context.
	const char *shapes_end = strrchr(name, ']');
	if (!shapes_end || !strstr(name, "[go.shape."))
		return 0;
	const char *method = strchr(shapes_end, '.');
	if (method && (strchr(method + 1, '.') || !strncmp(method, ".func", 5)))
		return 0;
	return method && release >= 20 ? 2 : 1;
}

static void set_results(struct signature *signature, struct member *results, size_t count)
{
	signature->has_result = count;
	if (count < 2) {
		signature->result.type = count ? results[0].type : 0;
		return;
	}
	struct type tuple = { TYPE_STRUCT, .shape = SHAPE_TUPLE, .alignment = 1,
			      .first = (uint32_t)signature->members.count,
			      .count = (uint32_t)count };
	for (size_t i = 0; i < count; i++) {
		VEC_PUSH(&signature->members,
			 (struct member){ text_copy(""), results[i].type, 8 * tuple.size, 0 });
		tuple.size += MIN(signature_type(signature, results[i].type)->size, VALUE_MAX_SIZE);
	}
	signature->result.type = signature_add_type(signature, tuple);
}

/// Some releases list a result twice.
static bool is_repeated(const struct member *results, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (name[0] && strcmp(name, "_") != 0 && !strcmp(results[i].name, name))
			return true;
	return false;
}

bool describe_go_function(struct image *image, Dwarf_Die *die, uint64_t entry,
			  struct described_function *out)
{
	struct go_function function;
	if (!image_go_function(image, entry, &function) || function.is_assembly ||
	    function.is_abi_wrapper)
		return false;
	struct signature *signature = signature_new(image->header.word_size);
	const char *name = die_text(die, DW_AT_name);
	unsigned release = image_go(image)->release;
	*out = (struct described_function){
		.prototype = { signature, DIALECT_GO, .go_release = release,
			       .dictionary = name ? dictionary_position(name, release) : 0 },
		.arguments_size = function.arguments_size,
	};

	struct type_importer importer = { image, signature, .is_go = true };
	struct member results[SIGNATURE_MAX_PARAMETERS];
	size_t result_count = 0;
	DIE_EACH_CHILD(child, die) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		name = die_text(&child, DW_AT_name);
		name = name ? name : "";
		if (out->prototype.dictionary && !strcmp(name, ".dict"))
			continue;
		uint32_t type = import_type_of(&importer, &child);
		if (die_flag(&child, DW_AT_variable_parameter)) {
			if (result_count == COUNT(results) ||
			    is_repeated(results, result_count, name))
				continue;
			out->types.results[result_count] = source_type_of(&importer, &child);
			out->types.result_names[result_count] = name;
			results[result_count++] = (struct member){ (char *)name, type, 0, 0 };
		} else if (signature->parameters.count == SIGNATURE_MAX_PARAMETERS) {
			signature->variadic = VARIADIC_UNKNOWN;
		} else {
			uint32_t size = signature_type(signature, type)->size;
			out->types.parameters[signature->parameters.count] =
				source_type_of(&importer, &child);
			out->locations[signature->parameters.count].at_entry =
				dwarf_entry_location(die, entry, &child, size).placement;
			VEC_PUSH(&signature->parameters,
				 (struct parameter){ text_copy(name[0] == '~' ? "_" : name),
						     .type = type });
		}
	}
	out->types.result_count = result_count;
	set_results(signature, results, result_count);
	map_deinit(&importer.imported);
	return true;
}
