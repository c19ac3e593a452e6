/// A condition as it applies to one function: tests of its captured values, each of which names the
/// next to take. trace/condition.h makes these. Freestanding, and with one layout whatever the word
/// size.
#pragma once

#include "calls/event.h"

/// Longer signs come before those that they start with.
enum comparison { EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, GREATER, SHARES_BITS, MATCHES };

enum test_source { TEST_ARGUMENTS, TEST_RESULTS, TEST_TIME };

enum test_kind {
	TEST_NOTHING, ///< The function has no such value.
	TEST_UNSIGNED,
	TEST_SIGNED,
	TEST_WORD, ///< Of no known type: see word_as_number().
	TEST_FLOAT,
	TEST_X87, ///< Its operand is a double.
	/// A Python object's number. `text` is what it is compared with: OBJECT_NONE, OBJECT_INT or
	/// OBJECT_FLOAT, or OBJECT_OTHER to test its truth. The operand follows, as a double.
	TEST_OBJECT,
	TEST_TEXT,	  ///< The captured text with the index `text`.
	TEST_INLINE_TEXT, ///< The same, unless the object at `offset` holds it, as in libc++.
	TEST_OBJECT_TEXT, ///< As TEST_TEXT, if the Python object at `offset` is a str or bytes.
	TEST_CHARACTERS,  ///< An array at `offset`, which a NUL may end.
};

enum { TEST_HOLDS = 0xffff, TEST_FAILS = 0xfffe, TEST_ALWAYS_THERE = 0xff };

/// A text or a struct automaton follows one that compares text, padded to 8 bytes.
struct value_test {
	/// In two's complement, as a float of the value's size, or the length of the text.
	_Alignas(8) uint64_t operand;
	uint16_t if_true, if_false; ///< The offset of a later test, TEST_HOLDS or TEST_FAILS.
	uint16_t offset, size;	    ///< Of the value, in the captured bytes.
	uint16_t fixed_size;	    ///< The least that is captured. The texts start there.
	uint8_t source;		    ///< enum test_source
	uint8_t kind;		    ///< enum test_kind
	uint8_t comparison;	    ///< enum comparison
	uint8_t index;		    ///< Of the bit that says it is missing, or TEST_ALWAYS_THERE.
	uint8_t text;
	uint8_t is_negative;	   ///< The operand.
	uint8_t skipped, bit_size; ///< Of a bit-field. Else 0.
	uint8_t is_cut;		   ///< The array goes on beyond `size`.
};

enum { AUTOMATON_MOST_POSITIONS = 64 };

/// A pattern, with a position for each of its characters, classes and anchors, and a bit for each
/// position. Text is matched by the set of positions that it can have reached.
struct automaton {
	_Alignas(8) uint64_t first;
	uint64_t last;
	uint64_t starts, ends; ///< The positions of `^`, and of `$`.
	uint32_t count, matches_nothing;
	struct position {
		uint64_t next;
		uint8_t bytes[32]; ///< A bit for each that it takes.
	} positions[];
};

static inline size_t automaton_size(const struct automaton *automaton)
{
	return sizeof(*automaton) + automaton->count * sizeof(automaton->positions[0]);
}

/// Whether some part of `text` matches. If it `is_cut`, its end is not where it seems to be.
bool automaton_matches(const struct automaton *automaton, struct values text, bool is_cut);

/// What is known of a call.
struct call_facts {
	struct values arguments, results;
	uint64_t duration;
	bool *is_unsure;      ///< Set if a comparison fails on a text that was cut. May be NULL.
	bool has_ended;	      ///< Else its results are yet to come, and it may last longer.
	bool is_longer_still; ///< It has ended, but `duration` is only a part of its time.
	bool may_be_shorter;  ///< It has ended, and took `duration` at most.
};

enum verdict { VERDICT_NO, VERDICT_YES, VERDICT_OPEN };

enum verdict tests_judge(const struct value_test *tests, const struct call_facts *facts);

/// A word of no known type is shown in decimal up to this size.
enum { SMALL_NUMBER = 100000 };

/// Writing an int leaves the top of its register zero, so -1 arrives as 0xffffffff.
static inline int64_t word_as_number(uint64_t word, size_t bits)
{
	bool is_negative_int = word <= UINT32_MAX && word > UINT32_MAX - SMALL_NUMBER;
	return sign_extend(word, is_negative_int ? 32 : bits);
}
