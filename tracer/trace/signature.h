/// The types of a function's parameters and result, as plain data. A signature alone says how
/// captured bytes are laid out and shown, so a trace replays on any machine. docs/values.md gives
/// the layout and the encoding.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vec.h"
#include "calls/captured.h"

enum {
	SIGNATURE_MAX_PARAMETERS = 32, ///< Later ones are shown as `...`.
	SIGNATURE_MAX_TYPES = 2048,
	SIGNATURE_MAX_CONSTANTS = 8192,
	SIGNATURE_MAX_TEXTS = 32, ///< For each call. Later strings are shown as pointers.
	VALUE_MAX_SIZE = 64,	  ///< A larger value is cut here.
};

/// These numbers are stored in traces, so new kinds go last.
enum type_kind {
	TYPE_UNKNOWN, ///< Nothing is known, not even how it is passed.
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_HEX,
	TYPE_OCTAL,
	TYPE_WORD,	   ///< A register of no known type: decimal if it is small, else hex.
	TYPE_DECIMAL_WORD, ///< The same, always in decimal.
	TYPE_BOOL,
	TYPE_CHAR,
	TYPE_ERROR_NUMBER, ///< 0, or an errno value.
	TYPE_ENUM,
	TYPE_FLAGS,
	TYPE_POINTER,
	TYPE_STRING,  ///< A pointer to text that ends in NUL.
	TYPE_FLOAT,   ///< IEEE 754, of 2, 4, 8 or 16 bytes.
	TYPE_X87,     ///< The 80-bit format, with its padding.
	TYPE_COMPLEX, ///< Two of `element`.
	TYPE_VECTOR,  ///< A SIMD value.
	TYPE_ARRAY,   ///< Only within other types.
	TYPE_STRUCT,  ///< Or a class.
	TYPE_UNION,
	TYPE_TEXT,	  ///< An object that holds a pointer to text and its length.
	TYPE_INLINE_TEXT, ///< The same, or with bit 0 clear short text in place, as in libc++.
	TYPE_OPAQUE,	  ///< Only its size is known.
	TYPE_VARIANTS,	  ///< One of its members, as the tag of type `element` at `pointer_offset`
			  ///< says.
	TYPE_OBJECT,	  ///< A Python object: see enum captured_object.
	TYPE_KIND_COUNT,
};

/// How a kind is shown, where there is a choice. These numbers are stored too.
enum type_shape {
	SHAPE_PLAIN,
	SHAPE_TUPLE,	 ///< A struct of several results, or of members with no names.
	SHAPE_INTERFACE, ///< A struct of a Go type and a pointer to its value.
	SHAPE_SLICE,	 ///< A text object whose length counts scalars of type `element`.
	SHAPE_FLOAT,	 ///< An x87 register that stands for a float.
	SHAPE_DOUBLE,
	SHAPE_HEX,	///< An enum whose other values are best read in hex.
	SHAPE_HANDLER,	///< A pointer that may be SIG_DFL or SIG_IGN.
	SHAPE_LIST,	///< As SHAPE_SLICE, with elements of any type, and no nil.
	SHAPE_SPAN,	///< The same, with a pointer to its end in place of a length.
	SHAPE_BOX,	///< A pointer or a text object that owns one `element`.
	SHAPE_BUFFER,	///< A string that may be no text, and is then shown as a pointer.
	SHAPE_BIT,	///< An integer of which only the lowest bit counts.
	SHAPE_FOLLOWED, ///< A struct of a pointer and what it points at, which may be missing.
	SHAPE_PADDED,	///< A text object whose text may end at a NUL.
	SHAPE_COUNT,
};

struct type {
	uint8_t kind;	   ///< enum type_kind
	uint8_t shape;	   ///< enum type_shape
	bool is_signed;	   ///< For an enum.
	bool is_cut;	   ///< It has members beyond those listed.
	bool by_reference; ///< A class that C++ passes as a pointer. Not stored.
	/// `by_reference` is a guess, or a pointer may be passed in no bytes at all. Not stored.
	bool is_passing_doubtful;
	bool has_odd_hole; ///< It has more padding than alignment explains. Not stored.
	/// What DWARF would not show: a bit for each word whose padding is bit-fields with no name,
	/// or in Rust bit 0 for `repr(C)`. Not stored.
	uint8_t unseen;
	bool is_variant; ///< A struct that is the member of a TYPE_VARIANTS. Not stored.
	uint32_t size;
	uint32_t alignment;			///< Not stored.
	uint32_t element;			///< Of a complex, vector, array or slice.
	uint32_t first, count;			///< Its members or constants in the signature.
	uint32_t pointer_offset, length_offset; ///< In a text object.
	uint32_t first_tag; ///< Of variants: a constant for each. One with no mask takes other
			    ///< values.
};

struct member {
	char *name; ///< "" for a base class or an anonymous member.
	uint32_t type;
	uint32_t bit_offset;
	uint32_t bit_size; ///< 0 unless it is a bit-field.
};

/// An enumerator, or a flag that is present when the bits in `mask` equal `value`.
struct constant {
	char *name;
	uint64_t value, mask;
};

struct parameter {
	char *name; ///< May be "".
	uint32_t type;
	uint64_t absent_bytes; ///< A bit for each byte of the value that the compiler dropped.
	uint64_t only_with;    ///< If not 0, it is shown only when the one before has such a bit.
	uint32_t length_from;  ///< For a string, 1 + the index of the parameter with its length.
	bool is_path;	       ///< Its name is a path, and is always shown.
	bool is_hidden;	       ///< It is captured only for a condition.
};

enum variadic {
	VARIADIC_NONE,
	VARIADIC_UNKNOWN, ///< Shown as `...`.
	VARIADIC_PRINTF,  ///< The last parameter is a format, and what it names is captured.
};

/// Which result says that errno holds the cause of a failure.
enum failing_result { FAILS_SILENTLY, FAILS_WITH_MINUS_ONE, FAILS_WITH_NULL };

enum { TEXT_MAX_GUARDS = 3 };

/// A string that is captured after the values. The offsets are in the captured bytes.
struct text_slot {
	uint8_t kind;  ///< TYPE_STRING, TYPE_TEXT, TYPE_INLINE_TEXT or TYPE_OBJECT.
	uint8_t value; ///< The index of the value that holds it.
	uint8_t unit;  ///< The bytes that its length counts in.
	uint8_t shape; ///< enum type_shape
	uint16_t start, pointer, length;
	uint8_t guard_count;
	struct text_guard guards[TEXT_MAX_GUARDS]; ///< One for each variant that it lies in.
};

/// Where things lie in the bytes captured at a function's entry, or at its return.
struct value_layout {
	uint16_t offsets[SIGNATURE_MAX_PARAMETERS];
	uint16_t errno_offset; ///< 0 if errno is not captured.
	uint16_t fixed_size;
	VEC(struct text_slot) texts;
	VEC(uint16_t) pointers;
};

/// A type refers only to types before it. Type 0 is TYPE_UNKNOWN.
struct signature {
	uint8_t word_size;
	uint8_t variadic; ///< enum variadic
	uint8_t failure;  ///< enum failing_result
	bool has_result;
	VEC(struct type) types;
	VEC(struct member) members;
	VEC(struct constant) constants;
	VEC(struct parameter) parameters;
	struct parameter result;
	VEC(struct parameter) at_return; ///< Paths that are read then, after any result.
	struct value_layout entry, exit; ///< Set by signature_lay_out().
};

enum value_side { VALUES_ARGUMENTS, VALUES_RESULT };

static inline size_t signature_value_count(const struct signature *signature, enum value_side side)
{
	return side == VALUES_RESULT ? signature->has_result + signature->at_return.count
				     : signature->parameters.count;
}

static inline const struct parameter *signature_value(const struct signature *signature,
						      enum value_side side, size_t index)
{
	return side == VALUES_ARGUMENTS ? &signature->parameters.items[index]
	       : index < signature->has_result
		       ? &signature->result
		       : &signature->at_return.items[index - signature->has_result];
}

static inline const struct value_layout *signature_layout(const struct signature *signature,
							  enum value_side side)
{
	return side == VALUES_RESULT ? &signature->exit : &signature->entry;
}

struct signature *signature_new(uint8_t word_size);
void signature_free(struct signature *signature);
DEFINE_SCOPED(signature, signature_free)

/// Returns the index of the new type, or 0 if there are too many.
uint32_t signature_add_type(struct signature *signature, struct type type);

/// The same for a type with no parts, which is added only once.
uint32_t signature_scalar(struct signature *signature, enum type_kind kind, uint32_t size);

/// A type's constants must be added one after another. `name` is copied.
void signature_add_constant(struct signature *signature, const char *name, uint64_t value,
			    uint64_t mask);

void signature_drop_parameters(struct signature *signature);

static inline const struct type *signature_type(const struct signature *signature, uint32_t index)
{
	return &signature->types.items[index];
}

/// Whether the kind is held as one integer, as enums and pointers are.
static inline bool type_is_integer(const struct type *type)
{
	return type->kind >= TYPE_SIGNED && type->kind <= TYPE_STRING;
}

/// Whether its contents are captured as a text, in units of `element`.
static inline bool type_is_container(const struct type *type)
{
	return type->shape == SHAPE_SLICE ||
	       (type->shape >= SHAPE_LIST && type->shape <= SHAPE_BOX);
}

static inline bool type_has_text(const struct type *type)
{
	return type->kind == TYPE_STRING || type->kind == TYPE_TEXT ||
	       type->kind == TYPE_INLINE_TEXT || type->kind == TYPE_OBJECT ||
	       (type->kind == TYPE_POINTER && type->shape == SHAPE_BOX);
}

static inline bool type_is_followed(const struct type *type)
{
	return type->shape == SHAPE_FOLLOWED && type->kind == TYPE_STRUCT && type->count == 2;
}

/// A bit for each of `size` bytes at `offset` of a value, as far as they are captured.
static inline uint64_t byte_mask(uint64_t offset, uint64_t size)
{
	return offset < 64 && size ? UINT64_MAX >> (64 - MIN(size, 64)) << offset : 0;
}

/// How many bytes of a value of this type are captured.
uint32_t signature_captured_size(const struct signature *signature, uint32_t index);

/// Works out `entry` and `exit`. Call it after the last change.
void signature_lay_out(struct signature *signature);

void signature_encode(const struct signature *signature, struct buffer *out);

/// `bytes` may be damaged. The result is laid out. The caller owns `*out`, set only on success.
MUST_USE struct error *signature_decode(const void *bytes, size_t size, struct signature **out);
