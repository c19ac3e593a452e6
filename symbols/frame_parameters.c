#include "symbols/frame_parameters.h"

#include "symbols/dwarf_location.h"
#include "symbols/dwarf_parameters.h"
#include "symbols/dwarf_types.h"

#include <dwarf.h>

/// A location for the whole function holds only once the prologue has run.
static bool is_in_prologue(Dwarf_Die *function, const struct frame_state *state)
{
	Dwarf_Addr *ends = NULL;
	int count = state->frame->interrupted ? dwarf_entry_breakpoints(function, &ends) : 0;
	bool is_before = state->frame->interrupted && (count <= 0 || state->address < ends[0]);
	free(ends);
	return is_before;
}

/// Makes the place of a reference that of its target.
static void follow(struct placement *place)
{
	struct piece *piece = place->pieces;
	place->is_known &= place->count == 1 && !place->is_indirect;
	place->is_indirect = piece->kind == PIECE_VARIABLE;
	piece->kind = PIECE_VARIABLE;
	piece->size = VALUE_MAX_SIZE;
}

struct signature *image_frame_parameters(struct image *image, const struct frame_state *state,
					 size_t level, struct placement *places)
{
	Dwarf_Die function, scope, unit;
	bool found = !image->header.big_endian &&
		     image_scope_at(image, state->address, level, &function, &scope);
	int language =
		found && dwarf_diecu(&function, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
	image_report_damage(image);
	if (!found || language == DW_LANG_Mips_Assembler)
		return NULL;
	struct signature *signature = signature_new(image->header.word_size);
	struct type_importer importer = { image, signature, .is_rust = language == DW_LANG_Rust,
					  .is_go = language == DW_LANG_Go };
	struct parameter_list list = die_source_parameters(&scope);
	bool has_slots = !is_in_prologue(&function, state);
	for (Dwarf_Die *die = list.dies; die < list.dies + list.count; die++) {
		const char *name = die_text(die, DW_AT_name);
		// Go lists its results and its dictionary too.
		if (importer.is_go &&
		    (die_flag(die, DW_AT_variable_parameter) || (name && *name == '.')))
			continue;
		uint32_t target = import_referenced_text(&importer, die);
		uint32_t index = target ? target : import_type_of(&importer, die);
		const struct type *type = signature_type(signature, index);
		struct placement *place = &places[signature->parameters.count];
		*place = dwarf_location_in_frame(&function, die,
						 target ? signature->word_size : type->size, state,
						 has_slots);
		if (target)
			follow(place);
		// Some compilers give the pointer's place as the object's.
		else if (type->by_reference && place->pieces[0].kind != PIECE_VARIABLE)
			place->is_known = false;
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_copy(name ? name : ""), .type = index });
	}
	signature->variadic = list.is_variadic || list.is_cut ? VARIADIC_UNKNOWN : VARIADIC_NONE;
	map_deinit(&importer.imported);
	return signature;
}
