/// The probes that a program declares with <sys/sdt.h>, from its stapsdt notes.
#pragma once

#include "symbols/image.h"

/// One place where a probe fires. Several may share a provider and a name.
struct usdt_probe {
	const char *provider, *name;
	const char *arguments; ///< Assembler operands, such as "-4@%edi 8@-16(%rbp)".
	uint64_t address;      ///< Of a nop. Bit 0 is set for Thumb, if mapping symbols tell.
	uint64_t semaphore;    ///< Of a 16-bit counter that a tracer raises while it listens, or 0.
};

/// Sorted by address. They live as long as the image.
const struct usdt_probe *image_usdt_probes(struct image *image, size_t *count);
