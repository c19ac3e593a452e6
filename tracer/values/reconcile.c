#include "values/reconcile.h"

static bool is_argument_register(const struct convention *convention, uint64_t number)
{
	for (size_t i = 0; i < convention->general_argument_count; i++)
		if (number == convention->general_arguments[i])
			return true;
	return number - convention->first_vector < convention->vector_argument_count;
}

/// DWARF's location, less the registers that only the function itself can have filled.
static struct placement usable_location(const struct convention *convention,
					const struct parameter_location *location)
{
	struct placement usable = location->at_entry;
	usable.count = 0;
	for (size_t i = 0; location->at_entry.is_known && i < location->at_entry.count; i++) {
		struct piece piece = location->at_entry.pieces[i];
		convention_widen_register(convention, &piece);
		if (piece.kind != PIECE_REGISTER || is_argument_register(convention, piece.where))
			usable.pieces[usable.count++] = piece;
	}
	usable.is_known = usable.count;
	return usable;
}

static bool piece_agrees(const struct piece *found, const struct placement *expected)
{
	for (size_t i = 0; i < expected->count; i++) {
		const struct piece *piece = &expected->pieces[i];
		if (found->offset - piece->offset >= piece->size)
			continue;
		uint64_t shift = piece->kind == PIECE_STACK ? found->offset - piece->offset : 0;
		return found->kind == piece->kind && found->where == piece->where + shift &&
		       (found->offset != piece->offset || found->skipped == piece->skipped);
	}
	return true; // Padding.
}

static bool contradicts(const struct placement *found, const struct placement *expected)
{
	if (!found->is_known || !expected->is_known || !expected->count)
		return false;
	for (size_t i = 0; i < found->count; i++)
		if (!piece_agrees(&found->pieces[i], expected))
			return true;
	return found->is_indirect != expected->is_indirect;
}

/// Drops the pieces that callers need not pass, and returns whether there were any.
static bool drop_unpassed(struct placement *placement, uint64_t passed_bytes)
{
	uint8_t kept = 0;
	for (size_t i = 0; i < placement->count; i++) {
		const struct piece *piece = &placement->pieces[i];
		uint32_t size = placement->is_indirect ? 64 : MIN(piece->size, 64);
		if (size && passed_bytes >> piece->offset & UINT64_MAX >> (64 - size))
			placement->pieces[kept++] = *piece;
	}
	bool dropped = kept < placement->count;
	placement->count = kept;
	placement->has_gaps |= dropped;
	return dropped;
}

static bool is_in_registers(const struct placement *placement)
{
	for (size_t i = 0; i < placement->count; i++)
		if (placement->pieces[i].kind != PIECE_REGISTER)
			return false;
	return true;
}

static bool has_same_parts(const struct placement *a, const struct placement *b)
{
	for (size_t i = 0; i < a->count; i++)
		if (a->pieces[i].offset != b->pieces[i].offset ||
		    a->pieces[i].size != b->pieces[i].size)
			return false;
	return a->count == b->count;
}

/// Go's tables give the room that a call takes. If the prototype comes to another, DWARF has left a
/// parameter out. Its locations are then used, but only where they take a value apart as it must
/// be.
static void reconcile_go(const struct convention *convention,
			 const struct described_function *function, struct call_placement *out)
{
	// On 32-bit targets the tables may leave out the padding at the end.
	uint64_t size = align_up(function->arguments_size, convention->word_size);
	if (convention_place_go(convention, &function->prototype, out) == size)
		return;
	function->prototype.signature->variadic = VARIADIC_UNKNOWN;
	for (size_t i = 0; i < function->prototype.signature->parameters.count; i++) {
		struct placement found = function->locations[i].at_entry;
		found.is_known &=
			is_in_registers(&found) && has_same_parts(&found, &out->parameters[i]);
		out->parameters[i] = found;
	}
	out->result.is_known &= is_in_registers(&out->result);
}

void reconcile_placement(const struct convention *convention,
			 const struct described_function *function, struct call_placement *out)
{
	const struct signature *signature = function->prototype.signature;
	if (function->prototype.dialect == DIALECT_GO) {
		reconcile_go(convention, function, out);
		return;
	}
	convention->place(&function->prototype, out);

	bool is_inconsistent = false;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		const struct parameter_location *location = &function->locations[i];
		struct placement found = usable_location(convention, location);
		is_inconsistent |= location->is_firm && contradicts(&found, &out->parameters[i]);
		is_inconsistent |= drop_unpassed(&out->parameters[i], location->passed_bytes);
	}
	is_inconsistent &= function->conformance == CONFORMS_IF_CONSISTENT;

	bool is_changed = is_inconsistent || function->conformance >= CONFORMS_IN_RESULT;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		const struct parameter_location *location = &function->locations[i];
		struct placement found = usable_location(convention, location),
				 *chosen = &out->parameters[i];
		// Under Microsoft's convention, the function itself stores its registers there.
		if (is_inconsistent && found.pieces[0].kind == PIECE_STACK &&
		    chosen->pieces[0].kind == PIECE_REGISTER)
			found.is_known = false;
		if (is_changed || !chosen->is_known)
			*chosen = found;
	}

	// DWARF never locates a result. Only a scalar's place is the same under every convention.
	const struct type *result = signature_type(signature, signature->result.type);
	bool is_scalar = (type_is_integer(result) || result->kind == TYPE_FLOAT) &&
			 result->size <= convention->word_size && !result->by_reference;
	if (function->conformance == CONFORMS_NOT || (is_inconsistent && !is_scalar))
		out->result = (struct placement){ 0 };
}
