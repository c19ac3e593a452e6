/// Builds a text file into the program. The Makefile must know that the object depends on it.
#pragma once

#include "output/sink.h"

/// Defines `name` as the NUL-terminated contents of `path`, which counts from the top folder.
#define EMBED_TEXT(name, path)                                                                     \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");   \
	extern const char name[] __attribute__((visibility("hidden")))

/// Prints a script or a style sheet without its indentation, its empty lines and its lines of `//`.
static inline void asset_print(const char *text, struct sink *sink)
{
	while (*(text += strspn(text, " \n"))) {
		size_t length = strcspn(text, "\n");
		if (!starts_with(text, "//")) {
			sink_write(sink, text, length);
			sink_text(sink, "\n");
		}
		text += length;
	}
}
