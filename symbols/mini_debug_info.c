/// MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, whose symbol table holds the
/// functions that .dynsym lacks.
#include "base/buffer.h"
#include "symbols/image_private.h"

#include <lzma.h>

enum { STEP = 64 << 10, MAX_INFLATED = 256 << 20, MAX_DECODER_MEMORY = 128 << 20 };

static bool inflate_xz(const uint8_t *bytes, size_t size, struct buffer *out)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_DECODER_MEMORY, 0);
	stream.next_in = bytes;
	stream.avail_in = size;
	while (status == LZMA_OK && out->size < MAX_INFLATED) {
		stream.next_out = buffer_reserve(out, STEP);
		stream.avail_out = STEP;
		status = lzma_code(&stream, LZMA_FINISH);
		out->size += STEP - stream.avail_out;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

struct elf_file *image_mini_debug_info(struct image *image)
{
	struct elf_section section;
	if (image->debug.mini || !elf_file_section_named(image->file, ".gnu_debugdata", &section))
		return image->debug.mini;

	uint64_t size = section.header.sh_size;
	const uint8_t *bytes = elf_file_range(image->file, section.header.sh_offset, &size);
	SCOPED(buffer) struct buffer inflated = { 0 };
	if (bytes && inflate_xz(bytes, (size_t)size, &inflated))
		image->debug.mini = elf_file_adopt(TAKE(inflated.bytes), inflated.size);
	if (!image->debug.mini)
		image_note_damage(image, DAMAGE_MINI_DEBUG_INFO);
	return image->debug.mini;
}
