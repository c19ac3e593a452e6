/// Attributes, scoped clean-up and allocation, for every other file.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/// -1, 0 or 1, for qsort.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/// Releases the variable when it leaves scope: `SCOPED(fd) int fd = open(...)`.
#define SCOPED(kind) __attribute__((cleanup(kind##_cleanup)))

/// Defines `SCOPED(kind)` for `struct kind *`.
#define DEFINE_SCOPED(kind, release)                                                               \
	static inline void kind##_cleanup(struct kind **variable)                                  \
	{                                                                                          \
		if (*variable)                                                                     \
			release(*variable);                                                        \
	}

/// Moves a pointer out of a scoped variable.
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

/// `SCOPED(fd)` closes a descriptor unless it is negative; `SCOPED(heap)` frees any pointer.
void fd_cleanup(const int *fd);
void heap_cleanup(void *variable);

/// These abort when memory runs out, so sizes read from input must be bounded first.
void *mem_alloc(size_t size) __attribute__((returns_nonnull));
void *mem_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *text_copy(const char *text) __attribute__((returns_nonnull));
char *text_copy_n(const char *text, size_t length) __attribute__((returns_nonnull));
char *text_format(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

char *text_vformat(const char *format, va_list arguments) PRINTF(1, 0)
	__attribute__((returns_nonnull));

/// text_format() of the arguments that the function's own parameter `format` starts.
#define FORMATTED(format)                                                                          \
	({                                                                                         \
		va_list arguments_;                                                                \
		va_start(arguments_, format);                                                      \
		char *text_ = text_vformat(format, arguments_);                                    \
		va_end(arguments_);                                                                \
		text_;                                                                             \
	})

/// A zeroed `type` on the heap.
#define NEW(type) ((type *)mem_zeroed(1, sizeof(type)))

/// `alignment` must be a power of two.
static inline uint64_t align_down(uint64_t value, uint64_t alignment)
{
	return value & ~(alignment - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return align_down(value + alignment - 1, alignment);
}

/// Takes the low `bits` of `value` for a signed number.
static inline int64_t sign_extend(uint64_t value, size_t bits)
{
	if (!bits || bits >= 64)
		return (int64_t)value;
	return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/// How many of the indexes below `count` meet `condition`, which names the index `i`. It must hold
/// for the first ones only.
#define COUNT_WHILE(count, i, condition)                                                           \
	__extension__({                                                                            \
		size_t low_ = 0, high_ = (count);                                                  \
		while (low_ < high_) {                                                             \
			size_t i = low_ +                                                          \
				   (high_ - low_) / 2; /* NOLINT(bugprone-macro-parentheses) */    \
			if (condition)                                                             \
				low_ = i + 1; /* NOLINT(bugprone-macro-parentheses) */             \
			else                                                                       \
				high_ = i;                                                         \
		}                                                                                  \
		low_;                                                                              \
	})

/// The addresses from `start` up to, but not including, `end`.
struct range {
	uint64_t start, end;
};

static inline bool range_has(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

uint32_t page_size(void);

/// A new file with no name, in TMPDIR; in memory only where there is no folder to write to.
/// Negative with errno set on failure.
int temporary_file_open(void);

bool starts_with(const char *text, const char *start);

/// The length of a list that ends in NULL, and may itself be NULL.
static inline size_t text_list_count(const char *const *texts)
{
	size_t count = 0;
	while (texts && texts[count])
		count++;
	return count;
}

/// The part of `path` after its last slash.
const char *path_name(const char *path);

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/// CLOCK_MONOTONIC.
uint64_t now_ns(void);
