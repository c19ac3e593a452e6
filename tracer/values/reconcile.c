#include "values/reconcile.h"

#include "values/epilogue.h"
#include "values/prologue.h"
#include "values/usage.h"

/// DWARF's location, less the registers that only the function itself can have filled.
static struct placement usable_location(const struct convention *convention,
					const struct parameter_location *location)
{
	struct placement usable = location->at_entry;
	usable.count = 0;
	for (size_t i = 0; location->at_entry.is_known && i < location->at_entry.count; i++) {
		struct piece piece = location->at_entry.pieces[i];
		convention_widen_register(convention, &piece);
		if (piece.kind != PIECE_REGISTER ||
		    convention_is_argument_register(convention, piece.where))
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

/// One thing that DWARF leaves open. A *reading* is a set of them, taken the other way.
struct doubt {
	enum { FIRST_WORD_UNSEEN, SECOND_WORD_UNSEEN, PASSING, AS_C } kind;
	size_t value; ///< A parameter's index, or their count for the result.
};

enum { MOST_DOUBTS = 8 };

/// The places that one reading gives.
struct candidate {
	struct call_placement placement;
	bool is_plainest, is_unlikely;
	bool is_kept;
};

struct judge {
	const struct convention *convention;
	const struct described_function *function;
	struct code_reader code;
	struct prologue prologue;
	VEC(struct candidate) candidates;
};

static void judge_cleanup(struct judge *judge)
{
	code_reader_cleanup(&judge->code);
	VEC_FREE(&judge->candidates);
}

static struct parameter *value_at(struct signature *signature, size_t index)
{
	return index < signature->parameters.count ? &signature->parameters.items[index]
						   : &signature->result;
}

/// `reading` has a bit for each of `doubts`.
static struct candidate place(const struct judge *judge, const struct doubt *doubts,
			      unsigned reading)
{
	struct prototype prototype = judge->function->prototype;
	struct signature *signature = prototype.signature;
	struct candidate candidate = { .is_plainest = !reading };
	size_t type_count = signature->types.count;
	uint32_t own_types[SIGNATURE_MAX_PARAMETERS + 1] = { 0 };
	for (size_t i = 0; i <= signature->parameters.count; i++)
		own_types[i] = value_at(signature, i)->type;
	for (; reading; reading &= reading - 1) {
		const struct doubt *doubt = &doubts[__builtin_ctz(reading)];
		struct parameter *value = value_at(signature, doubt->value);
		struct type other = *signature_type(signature, value->type);
		if (doubt->kind == AS_C) {
			prototype.dialect = DIALECT_C;
		} else if (doubt->kind == PASSING && other.kind == TYPE_POINTER) {
			other = (struct type){ TYPE_STRUCT, .alignment = 1 };
		} else if (doubt->kind == PASSING) {
			other.by_reference ^= other.is_passing_doubtful;
		} else if (judge->function->may_have_unseen) {
			other.unseen |= 1 << doubt->kind;
			candidate.is_unlikely |= !prototype.is_llvm && !other.has_odd_hole;
		}
		value->type = signature_add_type(signature, other);
	}
	judge->convention->place(&prototype, &candidate.placement);
	for (size_t i = 0; i <= signature->parameters.count; i++) {
		struct placement *found = i < signature->parameters.count
						  ? &candidate.placement.parameters[i]
						  : &candidate.placement.result;
		// A pointer that takes no bytes has no value to show.
		found->is_known &= found->count ||
				   signature_type(signature, own_types[i])->kind != TYPE_POINTER;
		value_at(signature, i)->type = own_types[i];
	}
	signature->types.count = type_count;
	return candidate;
}

static bool are_equal(const struct placement *a, const struct placement *b)
{
	return a->is_known == b->is_known && a->is_hidden == b->is_hidden &&
	       a->is_indirect == b->is_indirect && has_same_parts(a, b) && !contradicts(a, b);
}

static bool is_new(const struct judge *judge, const struct call_placement *placement)
{
	VEC_EACH(known, &judge->candidates) {
		bool is_same = are_equal(&known->placement.result, &placement->result);
		for (size_t i = 0; i < judge->function->prototype.signature->parameters.count; i++)
			is_same &= are_equal(&known->placement.parameters[i],
					     &placement->parameters[i]);
		if (is_same)
			return false;
	}
	return true;
}

/// Unoptimised code stores the address of its result too, though that has no parameter.
static bool has_address_as_stored(const struct judge *judge, const struct call_placement *placement)
{
	const struct described_function *function = judge->function;
	const struct prototype *prototype = &function->prototype;
	uint64_t first = UINT64_C(1) << judge->convention->general_arguments[0];
	bool takes_address = placement->result.is_indirect && !prototype->result_is_reference;
	bool is_stored = judge->prologue.stored & first;
	if (!judge->prologue.is_read || prototype->signature->variadic ||
	    !placement->result.is_known)
		return true;
	if (takes_address)
		return is_stored || prototype->is_llvm;
	bool is_explained = placement->general_used || function->has_hidden_parameters;
	for (size_t i = 0; i < prototype->signature->parameters.count; i++)
		is_explained |= !placement->parameters[i].is_known;
	return !is_stored || is_explained;
}

static bool fits_arguments(const struct judge *judge, const struct call_placement *placement,
			   bool heeds_dwarf)
{
	const struct described_function *function = judge->function;
	for (size_t i = 0; i < function->prototype.signature->parameters.count; i++) {
		const struct parameter_location *location = &function->locations[i];
		const struct placement *stored = &judge->prologue.parameters[i];
		struct placement found = usable_location(judge->convention, location);
		if (stored->is_known ? contradicts(stored, &placement->parameters[i])
				     : heeds_dwarf && location->is_firm &&
					       contradicts(&found, &placement->parameters[i]))
			return false;
	}
	return has_address_as_stored(judge, placement);
}

/// Keeps the candidates that are so marked, unless that would leave none. Returns whether any is.
static bool narrow(struct judge *judge)
{
	size_t kept = 0;
	VEC_EACH(candidate, &judge->candidates) {
		if (candidate->is_kept)
			judge->candidates.items[kept++] = *candidate;
	}
	judge->candidates.count = kept ? kept : judge->candidates.count;
	return kept;
}

/// Adds each reading that gives other places. Returns false if there are too many.
static bool find_candidates(struct judge *judge)
{
	struct signature *signature = judge->function->prototype.signature;
	VEC_PUSH(&judge->candidates, place(judge, NULL, 0));
	struct doubt doubts[MOST_DOUBTS + 1] = { { .kind = AS_C } };
	size_t count = judge->function->may_be_c;
	for (size_t i = 0; i <= signature->parameters.count; i++) {
		const struct type *type = signature_type(signature, value_at(signature, i)->type);
		bool is_plain = type->kind < TYPE_STRUCT && !type->is_passing_doubtful;
		for (int kind = 0; kind < AS_C && !is_plain; kind++) {
			doubts[count] = (struct doubt){ kind, i };
			struct candidate candidate = place(judge, doubts + count, 1);
			count += is_new(judge, &candidate.placement);
			if (count > MOST_DOUBTS)
				return false;
		}
	}
	for (unsigned reading = 1; reading < 1U << count; reading++) {
		struct candidate candidate = place(judge, doubts, reading);
		if (is_new(judge, &candidate.placement))
			VEC_PUSH(&judge->candidates, candidate);
	}
	return true;
}

static void sift_by_registers(struct judge *judge, bool has_own_parameters)
{
	const struct convention *convention = judge->convention;
	const struct described_function *function = judge->function;
	struct epilogue epilogue;
	epilogue_read(&judge->code, function->code, &epilogue);
	VEC_EACH(candidate, &judge->candidates) {
		candidate->is_kept = true;
		for (size_t i = candidate->placement.general_used;
		     i < convention->general_argument_count; i++)
			candidate->is_kept &=
				!(epilogue.live_in >> convention->general_arguments[i] & 1);
	}
	if (has_own_parameters && !function->prototype.signature->variadic)
		narrow(judge);
	VEC_EACH(candidate, &judge->candidates)
		candidate->is_kept = epilogue_allows(&epilogue, &candidate->placement.result,
						     function->is_unoptimised);
	narrow(judge);
	// A register that is set to no other end speaks for the reading that has a use for it.
	uint64_t unexplained = epilogue.left;
	VEC_EACH(candidate, &judge->candidates)
		unexplained &= candidate->is_unlikely
				       ? UINT64_MAX
				       : ~placement_registers(&candidate->placement.result);
	VEC_EACH(candidate, &judge->candidates)
		candidate->is_unlikely &=
			!(placement_registers(&candidate->placement.result) & unexplained);
}

/// Leaves the readings that the evidence allows. Returns false if the arguments fit none.
static bool sift_candidates(struct judge *judge, bool has_own_parameters)
{
	const struct described_function *function = judge->function;
	bool heeds_dwarf = function->conformance != CONFORMS || judge->candidates.count > 1;
	VEC_EACH(candidate, &judge->candidates)
		candidate->is_kept = !has_own_parameters ||
				     fits_arguments(judge, &candidate->placement, heeds_dwarf);
	bool fits_any = narrow(judge);
	if (judge->candidates.count > 1 && judge->code.moves)
		sift_by_registers(judge, has_own_parameters);
	VEC_EACH(candidate, &judge->candidates)
		candidate->is_kept =
			!candidate->is_unlikely || !judge->candidates.items->is_plainest;
	narrow(judge);
	return fits_any;
}

/// What all the candidates agree on.
static void merge_candidates(const struct judge *judge, struct call_placement *out)
{
	*out = judge->candidates.items[0].placement;
	VEC_EACH(candidate, &judge->candidates) {
		const struct call_placement *other = &candidate->placement;
		out->result.is_known &= are_equal(&out->result, &other->result);
		for (size_t i = 0; i < judge->function->prototype.signature->parameters.count; i++)
			out->parameters[i].is_known &=
				are_equal(&out->parameters[i], &other->parameters[i]);
	}
}

/// Where the code or DWARF shows a parameter to be. `expected` is the convention's place.
static struct placement observe(const struct judge *judge, size_t index,
				const struct placement *expected, bool is_inconsistent)
{
	const struct signature *signature = judge->function->prototype.signature;
	const struct type *type =
		signature_type(signature, signature->parameters.items[index].type);
	if (judge->prologue.parameters[index].is_known)
		return judge->prologue.parameters[index];
	if (type->kind == TYPE_STRUCT && !type->count && !type->is_cut)
		return (struct placement){ .is_known = true };
	struct placement found =
		usable_location(judge->convention, &judge->function->locations[index]);
	// Under Microsoft's convention, the function itself stores its registers there.
	if (is_inconsistent && found.pieces[0].kind == PIECE_STACK &&
	    expected->pieces[0].kind == PIECE_REGISTER)
		found.is_known = false;
	return found;
}

static bool is_read_by_callers(const struct judge *judge, const struct placement *result)
{
	uint64_t read = 0;
	for (size_t i = 0; i < judge->function->call_count; i++)
		read |= registers_read_at(&judge->code, judge->function->return_addresses[i]);
	return result->is_hidden || !(placement_registers(result) & ~read);
}

void reconcile_placement(const struct convention *convention, struct image *image,
			 const struct described_function *function, struct call_placement *out)
{
	const struct signature *signature = function->prototype.signature;
	if (function->prototype.dialect == DIALECT_GO) {
		reconcile_go(convention, function, out);
		return;
	}
	SCOPED(judge)
	struct judge judge = { convention, function, .code = code_reader_open(convention, image) };
	prologue_read(&judge.code, function, &judge.prologue);
	bool has_own_parameters =
		function->conformance < CONFORMS_IN_RESULT && !function->has_hidden_parameters;
	bool is_inconsistent =
		!find_candidates(&judge) || !sift_candidates(&judge, has_own_parameters);
	merge_candidates(&judge, out);

	for (size_t i = 0; i < signature->parameters.count; i++)
		is_inconsistent |=
			drop_unpassed(&out->parameters[i], function->locations[i].passed_bytes) &&
			function->conformance == CONFORMS_IF_CONSISTENT && has_own_parameters;
	for (size_t i = 0; i < signature->parameters.count; i++) {
		if (is_inconsistent || !has_own_parameters || !out->parameters[i].is_known)
			out->parameters[i] =
				observe(&judge, i, &out->parameters[i], is_inconsistent);
	}

	if (function->is_seen_by_callers)
		usage_drop_unread(&judge.code, function, out);

	// DWARF never locates a result. Only a scalar's place is the same under every convention.
	const struct type *result = signature_type(signature, signature->result.type);
	bool is_scalar = function->prototype.result_is_reference ||
			 ((type_is_integer(result) || result->kind == TYPE_FLOAT) &&
			  result->size <= convention->word_size && !result->by_reference);
	if (function->conformance == CONFORMS_NOT || (is_inconsistent && !is_scalar) ||
	    (function->result_needs_reader && !is_read_by_callers(&judge, &out->result)))
		out->result = (struct placement){ 0 };
}
