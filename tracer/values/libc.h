/// The prototypes of the C library, for calls that no debug information describes.
#pragma once

#include "arch/convention.h"

/// The signature of the function whose symbol is `name`, or NULL. The caller owns it. musl's off_t
/// has 64 bits on every machine.
struct signature *libc_signature(const char *name, const struct convention *convention,
				 bool is_musl);

/// The same from other `lines`, in the notation of libc_prototypes.
struct signature *libc_signature_among(const char *const *lines, const char *name,
				       const struct convention *convention);

/// Whether `path` is one of the C library's own files.
bool is_libc_file(const char *path);

/// Lines of `RESULT NAME|NAME(TYPE NAME, ...)`, ending in NULL. libc_prototypes.c has the notation.
extern const char *const libc_prototypes[];

struct libc_constant {
	const char *name;
	uint32_t value;
	uint32_t mask; ///< For flags, the bits that must equal `value`. 0 means just its own.
};

/// An int whose values have names. Lists end with a NULL name.
struct libc_enum {
	const char *name;
	enum type_kind kind; ///< TYPE_ENUM or TYPE_FLAGS.
	enum type_shape shape;
	const struct libc_constant *constants;
};

extern const struct libc_enum libc_enums[];

/// The flags with which open() takes a mode.
extern const uint32_t libc_creating_flags;
