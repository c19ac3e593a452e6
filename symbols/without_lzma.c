/// Replaces mini_debug_info.c in a build without liblzma.
#include "symbols/image_private.h"

struct elf_file *image_mini_debug_info(struct image *image)
{
	struct elf_section section;
	if (elf_file_section_named(image->file, ".gnu_debugdata", &section))
		warner_say(&image->warner,
			   "%s has names in MiniDebugInfo, which this build needs liblzma to read",
			   image->header.path);
	return NULL;
}
