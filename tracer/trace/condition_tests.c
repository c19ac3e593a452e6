/// condition_compile(): from comparisons and a signature to tests of captured bytes.
#include "trace/condition.h"
#include "trace/lookup.h"

#include <string.h>

enum { MOST_NAMES_LISTED = 24 };

/// One comparison, and the value that it has found.
struct subject {
	const struct signature *signature;
	const struct condition_test *given;
	const struct type *type;
	const struct value_layout *layout;
	struct value_test *test;
};

static struct error *refuse(const struct subject *subject, const char *why)
{
	return error_new("%s %s", subject->given->path.label, why);
}

static void set_integer(struct value_test *test, uint64_t number, bool is_negative)
{
	test->operand = number;
	test->is_negative = is_negative;
}

static const char *name_of_constant(const struct subject *subject, uint32_t index)
{
	const struct signature *signature = subject->signature;
	const struct type *type = subject->type;
	return type->kind == TYPE_VARIANTS ? signature->members.items[type->first + index].name
					   : signature->constants.items[type->first + index].name;
}

/// The index of the enumerator or variant that the operand names, with or without its scope.
static struct error *find_constant(const struct subject *subject, uint32_t *out)
{
	const char *wanted = subject->given->text, *colon = strrchr(wanted, ':');
	const struct type *type = subject->type;
	bool has_names =
		type->kind == TYPE_ENUM || type->kind == TYPE_FLAGS || type->kind == TYPE_VARIANTS;
	if (!has_names || !type->count)
		return error_new("%s is no enum, so it is never %s%s", subject->given->path.label,
				 wanted,
				 type_has_text(type) ? "; put text in quotes"
						     : "; the right side is a constant");
	SCOPED(buffer) struct buffer names = { 0 };
	for (*out = 0; *out < type->count; ++*out) {
		const char *name = name_of_constant(subject, *out);
		if (!strcmp(name, colon ? colon + 1 : wanted))
			return NULL;
		if (*out <= MOST_NAMES_LISTED)
			buffer_printf(&names, "%s%s", *out ? ", " : "",
				      *out < MOST_NAMES_LISTED ? name : "...");
	}
	return error_new("%s is never %s; it can be %s", subject->given->path.label, wanted,
			 buffer_text(&names));
}

static struct error *take_name(const struct subject *subject)
{
	static const char *const words[] = { "true", "false", "NULL", "nullptr", "nil" };
	uint32_t index = 0;
	SCOPED(error) struct error *error = find_constant(subject, &index);
	for (size_t i = 0; error && i < COUNT(words); i++) {
		if (!strcmp(subject->given->text, words[i])) {
			set_integer(subject->test, !i, false);
			return NULL;
		}
	}
	if (error)
		return TAKE(error);
	const struct type *type = subject->type;
	uint64_t value = subject->signature->constants.items[type->first + index].value;
	value = type->is_signed ? (uint64_t)sign_extend(value, 8 * (size_t)type->size) : value;
	set_integer(subject->test, value, type->is_signed && (int64_t)value < 0);
	return NULL;
}

static struct error *compare_integer(const struct subject *subject)
{
	const struct condition_test *given = subject->given;
	const struct type *type = subject->type;
	struct value_test *test = subject->test;
	test->kind = type->kind == TYPE_WORD || type->kind == TYPE_DECIMAL_WORD ? TEST_WORD
		     : type->kind == TYPE_SIGNED || type->is_signed		? TEST_SIGNED
										: TEST_UNSIGNED;
	if (type->shape == SHAPE_BIT && !test->bit_size)
		test->bit_size = 1;
	if (given->kind == OPERAND_NAME)
		return take_name(subject);
	if (given->kind == OPERAND_INTEGER)
		set_integer(test, given->number, given->is_negative);
	else if (given->is_character)
		set_integer(test, (uint8_t)given->text[0], false);
	else
		return refuse(subject, given->kind == OPERAND_TEXT
					       ? "is no text; for a pointer to some, add /s"
					       : "is an integer");
	return NULL;
}

static struct error *compare_float(const struct subject *subject)
{
	const struct type *type = subject->type;
	struct value_test *test = subject->test;
	if (subject->given->kind > OPERAND_FLOAT || test->comparison == SHARES_BITS)
		return refuse(subject, "is a float");
	if (type->kind == TYPE_FLOAT && type->size != 4 && type->size != 8)
		return refuse(subject, "is a float of a size that cannot be compared");
	// 0.1 is to equal the float that is shown so.
	float narrow = (float)subject->given->real;
	double wide = type->shape == SHAPE_FLOAT ? narrow : subject->given->real;
	if (type->size == sizeof(narrow))
		memcpy(&test->operand, &narrow, sizeof(narrow));
	else
		memcpy(&test->operand, &wide, sizeof(wide));
	test->kind = type->kind == TYPE_X87 ? TEST_X87 : TEST_FLOAT;
	return NULL;
}

/// A variant with no tag of its own is known by not having the other's.
static struct error *compare_variant(const struct subject *subject)
{
	const struct type *type = subject->type;
	const struct type *tag_type = signature_type(subject->signature, type->element);
	const struct constant *tags = &subject->signature->constants.items[type->first_tag];
	struct value_test *test = subject->test;
	uint32_t index = 0;
	if (subject->given->kind != OPERAND_NAME || test->comparison > UNEQUAL)
		return refuse(subject, "is compared with a variant's name, by == or !=");
	TRY(find_constant(subject, &index));
	if (!tags[index].mask && type->count == 2) {
		index = !index;
		test->comparison = test->comparison == EQUAL ? UNEQUAL : EQUAL;
	}
	if (!tags[index].mask || !tag_type->size || tag_type->size > 8)
		return refuse(subject, "has no tag for that variant; compare it with the others");
	test->kind = TEST_UNSIGNED;
	test->offset += (uint16_t)type->pointer_offset;
	test->size = (uint16_t)tag_type->size;
	test->bit_size = tag_type->shape == SHAPE_BIT;
	test->operand = tags[index].value & UINT64_MAX >> (64 - 8 * test->size);
	return NULL;
}

static struct error *compare_text(const struct subject *subject, size_t room)
{
	const struct type *type = subject->type;
	const struct type *element = signature_type(subject->signature, type->element);
	struct value_test *test = subject->test;
	test->operand = subject->given->length;
	if (test->comparison == SHARES_BITS ||
	    ((type_is_container(type) || type->kind == TYPE_ARRAY) && element->size != 1))
		return refuse(subject, "is no text");
	test->size = (uint16_t)MIN(test->size, room);
	if (type->kind == TYPE_ARRAY) {
		test->kind = TEST_CHARACTERS;
		test->is_cut = test->size < type->size;
		return NULL;
	}
	VEC_EACH(slot, &subject->layout->texts) {
		if (slot->start == test->offset && !slot->guard_count) {
			test->kind = type->kind == TYPE_INLINE_TEXT ? TEST_INLINE_TEXT
				     : type->kind == TYPE_OBJECT    ? TEST_OBJECT_TEXT
								    : TEST_TEXT;
			test->text = (uint8_t)(slot - subject->layout->texts.items);
			test->size = type->kind == TYPE_INLINE_TEXT ? test->size : 0;
			return NULL;
		}
	}
	return refuse(subject, "has no text that was captured");
}

static struct error *compare_object(const struct subject *subject)
{
	const struct condition_test *given = subject->given;
	struct value_test *test = subject->test;
	double real = given->real;
	test->kind = TEST_OBJECT;
	test->size = sizeof(uint64_t);
	test->text = given->kind == OPERAND_FLOAT ? OBJECT_FLOAT : OBJECT_INT;
	set_integer(test, given->number, given->is_negative);
	if (!given->text) {
		test->text = OBJECT_OTHER;
	} else if (given->kind == OPERAND_NAME && !strcmp(given->text, "None")) {
		test->text = OBJECT_NONE;
	} else if (given->kind == OPERAND_NAME) {
		real = !strcmp(given->text, "True");
		set_integer(test, (uint64_t)real, false);
		if (!test->operand && strcmp(given->text, "False") != 0)
			return refuse(subject, "is compared with a number, a text in quotes, "
					       "None, True or False");
	}
	memcpy(test + 1, &real, sizeof(real));
	return NULL;
}

/// `room` is how much of the value is captured from the part's start on.
static struct error *compare(const struct subject *subject, size_t room)
{
	const struct type *type = subject->type;
	struct value_test *test = subject->test;
	bool is_pointer = type->shape == SHAPE_INTERFACE || type_is_followed(type) ||
			  type->shape == SHAPE_BOX || type->shape == SHAPE_SLICE;
	if (subject->given->kind == OPERAND_TEXT &&
	    (type_has_text(type) || type->kind == TYPE_ARRAY))
		return compare_text(subject, room);
	if (type->kind == TYPE_OBJECT)
		return compare_object(subject);
	if (type->kind == TYPE_FLOAT || type->kind == TYPE_X87)
		return compare_float(subject);
	if (type->kind == TYPE_VARIANTS)
		return compare_variant(subject);
	if (is_pointer)
		test->size = subject->signature->word_size;
	// Its missing bit says only that what it points at could not be read.
	if (type_is_followed(type))
		test->index = TEST_ALWAYS_THERE;
	if (is_pointer || (type_is_integer(type) && test->size && test->size <= 8))
		return compare_integer(subject);
	return refuse(subject, type_has_text(type)
				       ? "is text; put what it is compared with in quotes"
				       : "is no number or text; name a part of it");
}

static struct error *make_test(const struct condition_test *given, const char *functions,
			       const struct signature *signature, struct value_test *test)
{
	const struct path *path = &given->path;
	struct found_value found;
	if (path->root == ROOT_TIME) {
		test->source = TEST_TIME;
		test->kind = TEST_UNSIGNED;
		test->size = sizeof(uint64_t);
		test->operand = given->number;
		return NULL;
	}
	if (!signature || !lookup_path(signature, path, false, &found))
		return error_new("%s is not recorded; record with %s '%s@%s'", path->label,
				 path_uses_result(path) ? "-R" : "-A", functions, path->text);
	const struct parameter *value = signature_value(signature, found.side, found.index);
	const struct subject subject = { signature, given, signature_type(signature, found.type),
					 signature_layout(signature, found.side), test };
	size_t captured = signature_captured_size(signature, value->type);
	size_t start = subject.layout->offsets[found.index];
	test->source = found.side == VALUES_RESULT ? TEST_RESULTS : TEST_ARGUMENTS;
	test->index = (uint8_t)found.index;
	test->fixed_size = subject.layout->fixed_size;
	test->offset = (uint16_t)(start + found.offset);
	test->size = (uint16_t)(found.bit_size ? (found.skipped + found.bit_size + 7u) / 8
					       : MIN(subject.type->size, VALUE_MAX_SIZE));
	test->skipped = found.skipped;
	test->bit_size = found.bit_size;
	TRY(compare(&subject, captured - MIN(captured, found.offset)));
	size_t offset = test->offset - start, size = test->kind == TEST_X87 ? 10 : test->size;
	if (offset + MAX(size, 1) > captured || value->absent_bytes & byte_mask(offset, size))
		return refuse(&subject, "is not available");
	return NULL;
}

static size_t size_of(const struct condition_test *test)
{
	return sizeof(struct value_test) + (test->automaton ? automaton_size(test->automaton)
					    : test->kind == OPERAND_TEXT ? align_up(test->length, 8)
									 : sizeof(double));
}

static uint16_t offset_of(const struct condition *condition, unsigned index)
{
	size_t offset = 0;
	for (unsigned i = 0; i < index && index < TEST_FAILS; i++)
		offset += size_of(&condition->tests.items[i]);
	return (uint16_t)(index < TEST_FAILS ? offset : index);
}

void condition_compile(struct condition *condition, const char *functions,
		       const struct signature *signature, struct buffer *out)
{
	VEC_EACH(given, &condition->tests) {
		// Rules are compared by their bytes.
		struct value_test *test =
			memset(buffer_reserve(out, size_of(given)), 0, size_of(given));
		out->size += size_of(given);
		test->comparison = (uint8_t)given->comparison;
		test->if_true = offset_of(condition, given->if_true);
		test->if_false = offset_of(condition, given->if_false);
		if (given->automaton)
			memcpy(test + 1, given->automaton, automaton_size(given->automaton));
		else if (given->kind == OPERAND_TEXT)
			memcpy(test + 1, given->text, given->length);
		struct error *error = make_test(given, functions, signature, test);
		if (error)
			test->kind = TEST_NOTHING;
		path_fate_note(&given->fate, error);
	}
}
