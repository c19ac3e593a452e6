/// What calling conventions share: taking a type apart, and handing out registers and stack.
#pragma once

#include "arch/convention.h"

struct leaf {
	uint8_t kind; ///< enum type_kind. A word of a text object is TYPE_POINTER.
	uint32_t offset, size;
};

/// The scalars and vectors of a type, in the order of their members.
struct leaves {
	struct leaf of[32];
	size_t count;
	bool is_unknown; ///< A part is of no known type.
	bool has_more;	 ///< Than fit here, or than the signature lists.
	bool has_union;
	bool has_long_array; ///< Of more than one element.
	uint32_t alignment;  ///< The largest that a leaf asks for, at most the type's own.
};

struct leaves leaves_of(const struct signature *signature, uint32_t index);

/// What the ARM standards call homogeneous: one to four floats or short vectors of one size, with
/// no padding. Returns that size, or 0.
uint32_t leaves_homogeneous_size(const struct leaves *leaves, uint32_t size);

/// The registers and stack that are handed out, in order, to arguments or to a result.
struct supply {
	const struct convention *convention;
	const struct prototype *prototype;
	uint8_t general_used, vector_used;
	uint16_t singles_used; ///< On ARM, a bit for each half of a vector register.
	uint32_t stack_used;
	bool is_lost; ///< What follows cannot be placed, though this value could.
};

/// Drops a piece that is empty, that lies beyond what is captured, or that there is no room for.
void placement_add(struct placement *placement, struct piece piece);

static inline unsigned supply_general_left(const struct supply *supply)
{
	return supply->convention->general_argument_count - supply->general_used;
}

static inline unsigned supply_vectors_left(const struct supply *supply)
{
	return supply->convention->vector_argument_count - supply->vector_used;
}

/// These take the next register, which must be there, for `size` bytes at `offset` of a value.
void supply_take_general(struct supply *supply, uint32_t offset, uint32_t size,
			 struct placement *out);
void supply_take_vector(struct supply *supply, uint32_t offset, uint32_t size,
			struct placement *out);

/// Takes whole words of stack. `alignment` is brought within the convention's bounds.
void supply_take_stack(struct supply *supply, uint32_t offset, uint32_t size, uint32_t alignment,
		       struct placement *out);

/// Takes general registers while there are any, then stack for the rest.
void supply_take_words(struct supply *supply, uint32_t size, uint32_t alignment,
		       struct placement *out);

/// The same for the address of a value.
void supply_take_pointer(struct supply *supply, struct placement *out);

/// A result in memory, whose address the callee gets in register `number` and need not give back.
struct placement placement_hidden(const struct convention *convention, unsigned number);

/// One convention's own rules. They see only known types, and a class that C++ passes by its
/// address only as a result. They return false if how it is passed cannot be told.
struct placing_rules {
	bool (*argument)(struct supply *supply, const struct type *type,
			 const struct leaves *leaves, struct placement *out);
	/// A hidden pointer is taken from `arguments`.
	bool (*result)(struct supply *arguments, const struct type *type,
		       const struct leaves *leaves, struct placement *out);
	/// Unlike gcc, clang gives an empty C++ class no place. Its later versions differ.
	bool llvm_skips_empty;
};

/// Serves as a convention's `place`.
void place_by_rules(const struct convention *convention, const struct placing_rules *rules,
		    const struct prototype *prototype, struct call_placement *out);
