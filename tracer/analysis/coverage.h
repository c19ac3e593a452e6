/// Which files have their functions traced, or their calls into libraries.
#pragma once

#include "analysis/inventory.h"

/// Sets that for a new object file, and whether it is an interpreter.
void coverage_decide(struct inventory *inventory, struct objfile *objfile);

/// Whether the functions of this file would be traced.
bool coverage_includes(const struct inventory *inventory, struct image *image, bool is_program);

/// Says that the functions of the interpreter called `name` are not traced, and why.
void coverage_warn_of_interpreter(const struct inventory *inventory, const struct objfile *objfile,
				  const char *name, const char *obstacle);

/// Whether a library of this name is the C library, its loader or its mathematics.
bool is_part_of_libc(const char *file);
