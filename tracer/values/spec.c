#include "values/spec.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MOST_STACK_WORDS = 100, X87_BITS = 80 };

static struct type scalar(enum type_kind kind, uint32_t size)
{
	return (struct type){ .kind = (uint8_t)kind, .size = size, .alignment = size };
}

static bool is_floating(const struct type *type)
{
	return type->kind == TYPE_FLOAT || type->kind == TYPE_X87;
}

struct type spec_format_type(const struct convention *convention, struct value_format format,
			     uint32_t size)
{
	uint32_t word = convention->word_size, given = format.bits ? format.bits / 8u : size;
	switch (format.letter) {
	case 'd':
		return given ? scalar(TYPE_SIGNED, given) : scalar(TYPE_DECIMAL_WORD, word);
	case 'i':
	case 'u':
	case 'x':
	case 'o':
		return scalar(format.letter == 'i'   ? TYPE_SIGNED
			      : format.letter == 'u' ? TYPE_UNSIGNED
			      : format.letter == 'x' ? TYPE_HEX
						     : TYPE_OCTAL,
			      given ? given : word);
	case 'c':
		return scalar(TYPE_CHAR, format.bits ? given : 1);
	case 'f':
		return format.bits == X87_BITS ? convention_long_double(convention)
					       : scalar(TYPE_FLOAT, given ? given : 8);
	case 'S': // libstdc++'s std::string, or Go's.
		return (struct type){ TYPE_TEXT, .by_reference = true, .size = 2 * word,
				      .alignment = word, .length_offset = word };
	default:
		return scalar(format.letter == 's' ? TYPE_STRING
			      : format.letter	   ? TYPE_POINTER
						   : TYPE_WORD,
			      word);
	}
}

struct placement spec_place_by_index(const struct spec_target *target, const struct type *type,
				     unsigned index)
{
	const struct convention *convention = target->convention;
	SCOPED(signature) struct signature *signature = signature_new(convention->word_size);
	uint32_t own = signature_add_type(signature, *type);
	uint32_t earlier = is_floating(type)
				   ? own
				   : signature_scalar(signature, TYPE_WORD, convention->word_size);
	unsigned count = MIN(index, SIGNATURE_MAX_PARAMETERS);
	for (unsigned i = 1; i <= count; i++)
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ .type = i == count ? own : earlier });
	signature->has_result = !index;
	signature->result.type = own;

	struct call_placement call;
	struct prototype prototype = { signature, target->dialect,
				       .go_release = target->go_release };
	convention_place(convention, &prototype, &call);
	// Results on Go's stack lie after the arguments, whose size is not known.
	call.result.is_known &= call.result.pieces[0].kind == PIECE_REGISTER;
	if (!index)
		return call.result;
	// So far along, every argument is on the stack.
	struct placement placement = call.parameters[count - 1];
	placement.pieces[0].where +=
		(uint64_t)(index - count) *
		align_up(signature_type(signature, earlier)->size, convention->word_size);
	return placement;
}

/// `REGISTER`, or `stack+N` for the Nth word of the stack arguments. Unknown if it is neither.
static struct placement named_place(const struct convention *convention, const char *name,
				    uint32_t size)
{
	struct piece piece;
	if (!strncasecmp(name, "stack", strlen("stack"))) {
		char *end;
		name += strlen("stack") + (name[strlen("stack")] == '+');
		uint64_t index = strtoul(name, &end, 10) - 1;
		return isdigit((unsigned char)*name) && !*end && index < MOST_STACK_WORDS
			       ? placement_of(PIECE_STACK, index * convention->word_size, size)
			       : (struct placement){ 0 };
	}
	if (!convention_find_register(convention, name, strlen(name), &piece))
		return (struct placement){ 0 };
	struct placement placement = placement_of(PIECE_REGISTER, piece.where, size);
	placement.pieces[0].skipped = piece.skipped;
	placement.has_gaps = true;
	return placement;
}

bool spec_item_is_plain(const struct spec_item *item, bool is_result)
{
	return !item->path.steps.count &&
	       (is_result ? item->path.root == ROOT_RESULT : item->path.number);
}

struct placement spec_item_place(const struct spec_item *item, const struct spec_target *target,
				 struct type *type)
{
	struct value_format format = item->path.format;
	format.letter = item->path.root == ROOT_FLOAT_ARGUMENT ? 'f' : format.letter;
	*type = spec_format_type(target->convention, format, 0);
	if (!item->place)
		return spec_place_by_index(target, type, item->path.number);
	struct placement placement = named_place(target->convention, item->place, type->size);
	placement.is_indirect = type->by_reference;
	return placement;
}

static struct error *parse_item(struct reading_place *place, bool is_result,
				const struct convention *convention, struct spec_item *item)
{
	const struct path *path = &item->path;
	TRY(path_parse(place, &item->path));
	if (path->root >= ROOT_TIME)
		return error_new("%s is no value of the program's; a parameter of that name is $%s",
				 path->name, path->name);
	if (!is_result && path_uses_result(path))
		return error_new("retval is known only at the return; use -R");
	if (path->format.bits == X87_BITS && !convention->first_x87)
		return error_new("only x86 has floats of 80 bits");
	if (is_result || !spec_item_is_plain(item, false) || !place_accept(place, "%"))
		return NULL;
	item->place = text_copy_n(place->at, strcspn(place->at, ","));
	if (!named_place(convention, item->place, 1).is_known)
		return place_fail(place, "a register or stack+N");
	place->at += strlen(item->place);
	return NULL;
}

/// The length of the first of `items` if it can only be a library's name, such as `libz-1.2.so`.
static size_t library_length(const char *items)
{
	SCOPED(heap) char *first = text_copy_n(items, strcspn(items, ","));
	const char *suffix = strstr(first, ".so");
	return suffix && strchr(".", suffix[strlen(".so")]) && strchr(first, '-') &&
			       !strstr(first, "->")
		       ? strlen(first)
		       : 0;
}

/// Takes a word that may be a file's name and can be no path, such as `my-prog`, as a name. It is
/// then a module if such a file is loaded, and else refused as any unknown name is.
static bool take_file_name(struct reading_place *place, struct path *out)
{
	SCOPED(heap) char *word = text_copy_n(place->at, strcspn(place->at, ","));
	bool has_sign = false;
	for (const char *at = word; *at; at++) {
		has_sign |= *at == '-' || *at == '+';
		if (!isalnum((unsigned char)*at) && !strchr("_.-+", *at))
			return false;
	}
	struct reading_place trial = { word, word };
	SCOPED(path) struct path path = { 0 };
	SCOPED(error) struct error *error = path_parse(&trial, &path);
	bool is_value = path.root >= ROOT_ARGUMENT && path.root <= ROOT_RESULT;
	if (!has_sign || !isalnum((unsigned char)*word) || is_value || (!error && !*trial.at))
		return false;
	place->at += strlen(word);
	*out = (struct path){ text_copy(word), text_copy(word), ROOT_NAME,
			      .name = text_copy(word) };
	return true;
}

static struct error *parse(const char *text, const struct convention *convention,
			   struct value_spec *out)
{
	const char *at = expression_last_at(text);
	size_t library = at ? library_length(at + 1) : 0;
	at = library ? at + 1 + library : at;
	out->pattern = at ? text_copy_n(text, (size_t)(at - text)) : text_copy(text);
	if (!out->pattern[0])
		return place_fail(&(struct reading_place){ text, text }, "a function");
	if (!at || !*at)
		return NULL;
	struct reading_place place = { text, at + 1 };
	do {
		if (out->items.count == SIGNATURE_MAX_PARAMETERS)
			return place_fail(&place, "no more than 32 values");
		VEC_PUSH(&out->items, (struct spec_item){ 0 });
		if (out->items.count > 1 || !take_file_name(&place, &out->items.items->path))
			TRY(parse_item(&place, out->is_result, convention, &VEC_LAST(&out->items)));
	} while (place_accept(&place, ","));
	return *place.at ? place_fail(&place, "a comma") : NULL;
}

struct error *value_spec_parse(const char *text, bool is_result,
			       const struct convention *convention, struct value_spec *out)
{
	out->is_result = is_result;
	return error_wrap(parse(text, convention, out), "%s %.200s", is_result ? "-R" : "-A", text);
}

void value_spec_deinit(struct value_spec *spec)
{
	VEC_EACH(item, &spec->items) {
		path_deinit(&item->path);
		free(item->place);
		free(item->fate.problem);
	}
	free(spec->pattern);
	VEC_FREE(&spec->items);
}
