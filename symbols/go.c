/// Tells a Go program by the build information that its linker writes.
#include "symbols/go_private.h"

#include <string.h>

static const char build_info_magic[] = "\xff Go buildinf:";

enum { MAGIC_SIZE = sizeof(build_info_magic) - 1, HEADER_SIZE = 32, MAX_VERSION = 256 };

static uint64_t find_build_info(const struct image *image)
{
	struct elf_section section;
	if (elf_file_section_named(image->file, ".go.buildinfo", &section))
		return section.header.sh_addr;
	if (elf_file_section_named(image->file, ".text", &section))
		return 0;
	VEC_EACH(segment, &image->segments) {
		size_t size;
		const uint8_t *bytes = image_bytes(image, segment->address, &size);
		const uint8_t *found = bytes && segment->writable
					       ? memmem(bytes, size, build_info_magic, MAGIC_SIZE)
					       : NULL;
		if (found)
			return segment->address + (uint64_t)(found - bytes);
	}
	return 0;
}

/// Since Go 1.18 the version follows the header. Before, the header points to it.
static const char *read_version(struct image *image, uint64_t address)
{
	enum { FLAGS_AT = 15, IS_INLINE = 2, POINTER_AT = 16 };
	struct cursor cursor = image_cursor(image, address);
	const uint8_t *header = cursor_bytes(&cursor, HEADER_SIZE);
	if (!header || memcmp(header, build_info_magic, MAGIC_SIZE) != 0)
		return NULL;
	uint64_t length;
	if (header[FLAGS_AT] & IS_INLINE) {
		length = cursor_uleb(&cursor);
	} else {
		uint64_t string = image_pointer_at(image, address + POINTER_AT);
		length = image_pointer_at(image, string + image->header.word_size);
		cursor = image_cursor(image, image_pointer_at(image, string));
	}
	const uint8_t *text = cursor_bytes(&cursor, MIN(length, MAX_VERSION));
	return text ? image_keep(image, text_copy_n((const char *)text, MIN(length, MAX_VERSION)))
		    : "";
}

static void read_program(struct image *image)
{
	struct go_program *program = &image->go.program;
	uint64_t address = image->machine && !image->header.big_endian ? find_build_info(image) : 0;
	program->version = address ? read_version(image, address) : NULL;
	if (!program->version)
		return;
	const char *numbers = strstr(program->version, "go1.");
	program->release = numbers ? (unsigned)strtoul(numbers + 4, NULL, 10) : 0;

	enum { OLDEST_RELEASE = 18 };
	if (program->release && program->release < OLDEST_RELEASE)
		return;
	program->has_tables = go_find_tables(image);
	if (program->has_tables)
		program->g_register = image->machine->go_g_register;
	else
		image_note_damage(image, DAMAGE_GO_TABLES);
}

const struct go_program *image_go(struct image *image)
{
	if (!image->go.read) {
		image->go.read = true;
		read_program(image);
	}
	return image->go.program.version ? &image->go.program : NULL;
}
