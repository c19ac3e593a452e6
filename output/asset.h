/// Builds a text file into the program. The Makefile must know that the object depends on it.
#pragma once

/// Defines `name` as the NUL-terminated contents of `path`, which counts from the top folder.
#define EMBED_TEXT(name, path)                                                                     \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");   \
	extern const char name[] __attribute__((visibility("hidden")))
