/// Reads the same bytes as .eh_frame, as .debug_frame, as .eh_frame_hdr and as an exception table.
#include "fuzz.h"
#include "symbols/eh_frame.h"

#include <elf.h>

static void read_frames(const struct eh_bytes *bytes, const struct machine *machine)
{
	for (size_t offset = 0; offset < bytes->size;) {
		size_t before = offset;
		struct fde fde;
		if (eh_frame_read(bytes, &offset, &fde) == EH_FDE) {
			fde_is_call_entry(&fde, machine, fde.code.start);
			fde_is_call_entry(&fde, machine, fde.code.end - 1);
		}
		assert(offset > before && offset <= bytes->size);
	}
}

static void read_tables(const struct eh_bytes *bytes)
{
	struct eh_frame_header header;
	if (eh_frame_header_read(bytes, &header) && header.table) {
		size_t left = (size_t)(bytes->bytes + bytes->size - header.table);
		assert(left <= bytes->size && header.count <= left / (2 * sizeof(int32_t)));
	}

	const uint64_t function = 0x1000;
	for (uint64_t offset = 1, pad; offset < 0x10000; offset *= 4)
		exception_table_find(bytes, function, function + offset, &pad);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct eh_bytes wide = { data, size, 0x2000, 8, false };
	const struct eh_bytes narrow = { data, size, 0x2000, 4, false };
	read_frames(&(struct eh_bytes){ data, size, 0, 8, true }, machine_find(EM_AARCH64));
	read_frames(&wide, machine_find(EM_X86_64));
	read_frames(&narrow, machine_find(EM_ARM));
	read_tables(&wide);
	read_tables(&narrow);
	return 0;
}
