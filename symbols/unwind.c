/// Finds an image's FDEs, and answers questions about an address from them.
#include "symbols/image_private.h"

#include <string.h>

static struct eh_bytes bytes_at(const struct image *image, uint64_t address, uint64_t limit)
{
	struct eh_bytes result = { .address = address, .word_size = image->header.word_size };
	result.bytes = image_bytes(image, address, &result.size);
	result.size = (size_t)MIN(result.size, limit);
	return result;
}

static void add_fde(struct image *image, const struct fde *fde, size_t offset)
{
	// Linkers leave empty FDEs, and ones at address 0, for code that they dropped.
	if (fde->code.start == fde->code.end || !fde->code.start)
		return;
	struct range code = { image_code_address(image, fde->code.start),
			      image_code_address(image, fde->code.end) };
	// A signal trampoline's FDE starts a byte early, which may be outside its section.
	const struct range *section = image_code_at(image, code.start + fde->signal_frame);
	if (section && code.end <= section->end)
		VEC_PUSH(&image->unwind.entries, (struct fde_entry){ code, offset });
	else
		image_note_damage(image, DAMAGE_EH_FRAME);
}

/// The search table is a second witness to each address, and leads past a damaged record.
static void index_from_table(struct image *image, uint64_t base,
			     const struct eh_frame_header *header)
{
	const struct eh_bytes *frames = &image->unwind.frames;
	struct cursor table = cursor_over(header->table, header->count * 2 * sizeof(int32_t));
	VEC_RESERVE(&image->unwind.entries, header->count);
	while (cursor_left(&table)) {
		uint64_t start = base + (uint64_t)cursor_signed(&table, 4);
		uint64_t offset = base + (uint64_t)cursor_signed(&table, 4) - frames->address;
		size_t next = (size_t)offset;
		struct fde fde;
		if (offset < frames->size && eh_frame_read(frames, &next, &fde) == EH_FDE &&
		    fde.code.start == start)
			add_fde(image, &fde, (size_t)offset);
		else
			image_note_damage(image, DAMAGE_EH_FRAME);
	}
}

static void index_from_records(struct image *image, bool size_is_known)
{
	const struct eh_bytes *frames = &image->unwind.frames;
	for (size_t next = 0; next < frames->size;) {
		size_t offset = next;
		struct fde fde;
		enum eh_record record = eh_frame_read(frames, &next, &fde);
		if (record == EH_FDE)
			add_fde(image, &fde, offset);
		else if (record == EH_DAMAGED)
			image_note_damage(image, DAMAGE_EH_FRAME);
		if (!size_is_known && (record == EH_END || record == EH_DAMAGED))
			break;
	}
}

/// Whether a chain of sound records that describes the entry point starts at `frames`.
static bool is_own_eh_frame(const struct image *image, const struct eh_bytes *frames)
{
	bool has_entry = false;
	for (size_t next = 0;;) {
		struct fde fde;
		enum eh_record record = eh_frame_read(frames, &next, &fde);
		if (record == EH_END || record == EH_DAMAGED)
			return has_entry && record == EH_END;
		has_entry |= record == EH_FDE && range_has(fde.code, image->header.entry);
	}
}

/// Nothing points to .eh_frame in a static program without section headers, so look for its first
/// CIE. Returns 0 if there is none.
static uint64_t search_for_eh_frame(const struct image *image)
{
	static const char cie_start[] = "\0\0\0\0\1zR";
	enum { LENGTH_SIZE = 4, MAX_TRIES = 16 };
	int tries = 0;
	VEC_EACH(segment, &image->segments) {
		struct eh_bytes all = bytes_at(image, segment->address, UINT64_MAX);
		for (size_t at = LENGTH_SIZE; at < all.size && tries < MAX_TRIES; at++, tries++) {
			const uint8_t *found =
				memmem(all.bytes + at, all.size - at, cie_start, sizeof(cie_start));
			if (!found)
				break;
			at = (size_t)(found - all.bytes);
			struct eh_bytes frames =
				bytes_at(image, all.address + at - LENGTH_SIZE, UINT64_MAX);
			if (is_own_eh_frame(image, &frames))
				return frames.address;
		}
	}
	return 0;
}

static int compare_entries(const void *a, const void *b)
{
	const struct fde_entry *left = a, *right = b;
	return COMPARE(left->code.start, right->code.start);
}

static void sort_entries(struct unwind_index *index)
{
	for (size_t i = 1; i < index->entries.count; i++) {
		if (compare_entries(&index->entries.items[i - 1], &index->entries.items[i]) > 0) {
			VEC_SORT(&index->entries, compare_entries);
			return;
		}
	}
}

static void build_index(struct image *image)
{
	struct unwind_index *index = &image->unwind;
	const GElf_Phdr *segment = &image->eh_frame_segment;
	struct eh_frame_header header = { 0 };
	if (segment->p_filesz) {
		struct eh_bytes bytes = bytes_at(image, segment->p_vaddr, segment->p_filesz);
		if (!eh_frame_header_read(&bytes, &header))
			image_note_damage(image, DAMAGE_EH_FRAME);
	}

	struct elf_section section;
	bool has_section = elf_file_section_named(image->file, ".eh_frame", &section);
	if (has_section && !header.table)
		index->frames = bytes_at(image, section.header.sh_addr, section.header.sh_size);
	else if (header.frames)
		index->frames = bytes_at(image, header.frames, UINT64_MAX);
	else if (!elf_file_section_named(image->file, ".text", &section)) {
		uint64_t address = search_for_eh_frame(image);
		index->frames = bytes_at(image, address, address ? UINT64_MAX : 0);
	}

	if (header.table)
		index_from_table(image, segment->p_vaddr, &header);
	else
		index_from_records(image, has_section);
	sort_entries(index);

	if (header.table && !(image->damaged & 1U << DAMAGE_EH_FRAME))
		index->table =
			(struct unwind_table){ segment->p_vaddr, header.table, header.count };
}

const struct unwind_index *image_unwind_index(struct image *image)
{
	if (!image->unwind.read && !image->header.big_endian)
		build_index(image);
	image->unwind.read = true;
	return &image->unwind;
}

bool image_read_fde(const struct image *image, const struct fde_entry *entry, struct fde *out)
{
	size_t offset = entry->offset;
	return eh_frame_read(&image->unwind.frames, &offset, out) == EH_FDE;
}

static bool find_in_index(const struct unwind_index *index, uint64_t address, struct fde *out)
{
	const struct fde_entry *entries = index->entries.items;
	size_t low = COUNT_WHILE(index->entries.count, i, entries[i].code.start <= address);
	if (!low || address >= entries[low - 1].code.end)
		return false;
	size_t offset = entries[low - 1].offset;
	return eh_frame_read(&index->frames, &offset, out) == EH_FDE;
}

bool image_find_fde(struct image *image, uint64_t address, struct fde *out)
{
	return find_in_index(image_unwind_index(image), image_code_address(image, address), out);
}

static void index_debug_frames(struct image *image, const struct elf_file *file)
{
	struct unwind_index *index = &image->debug_frames;
	Elf_Data *data = file ? elf_file_contents(file, ".debug_frame") : NULL;
	if (!data)
		return;
	index->read = true;
	index->frames = (struct eh_bytes){ data->d_buf, data->d_size, 0, image->header.word_size,
					   .is_debug_frame = true };
	for (size_t next = 0; next < data->d_size;) {
		size_t offset = next;
		struct fde fde;
		if (eh_frame_read(&index->frames, &next, &fde) != EH_FDE)
			continue;
		struct range code = { image_code_address(image, fde.code.start), fde.code.end };
		if (code.start && image_code_at(image, code.start))
			VEC_PUSH(&index->entries, (struct fde_entry){ code, offset });
	}
	sort_entries(index);
}

bool image_find_debug_fde(struct image *image, uint64_t address, struct fde *out)
{
	if (!image->debug_frames.read)
		index_debug_frames(image, image->file);
	if (!image->debug_frames.read)
		index_debug_frames(image, image->debug.file);
	return find_in_index(&image->debug_frames, address, out);
}

/// The LSDA for `address`, or 0. `*function` is where its offsets start.
static uint64_t find_exception_table(struct image *image, uint64_t address, uint64_t *function)
{
	struct fde fde;
	if (!image_find_fde(image, address, &fde))
		return exidx_exception_table(image, image_code_address(image, address), function);
	*function = image_code_address(image, fde.code.start);
	return fde.exception_table;
}

uint64_t image_landing_pad(struct image *image, uint64_t return_address)
{
	// A call that ends its function returns to an address outside it.
	uint64_t after = image_code_address(image, return_address), function, pad = 0;
	uint64_t address = find_exception_table(image, after - 1, &function);
	if (address) {
		struct eh_bytes table = bytes_at(image, address, UINT64_MAX);
		if (!exception_table_find(&table, function, after - 1, &pad) ||
		    (pad && !image_code_at(image, pad))) {
			image_note_damage(image, DAMAGE_EXCEPTION_TABLE);
			pad = 0;
		}
	}
	image_report_damage(image);
	return pad ? pad | (return_address - after) : 0;
}

bool image_has_exception_table(struct image *image, uint64_t address)
{
	uint64_t function;
	return find_exception_table(image, address, &function);
}

bool image_is_signal_frame(struct image *image, uint64_t address)
{
	struct fde fde;
	if (image_find_fde(image, address, &fde))
		return fde.signal_frame;
	return exidx_is_signal_frame(image, image_code_address(image, address));
}

static void build_table(struct unwind_index *index)
{
	int32_t *pairs = mem_zeroed(index->entries.count, 2 * sizeof(int32_t));
	size_t count = 0;
	VEC_EACH(entry, &index->entries) {
		int64_t code = (int64_t)(entry->code.start - index->frames.address);
		if (code < INT32_MIN || code > INT32_MAX || entry->offset > INT32_MAX)
			continue;
		pairs[2 * count] = (int32_t)code;
		pairs[2 * count++ + 1] = (int32_t)entry->offset;
	}
	index->built_table = pairs;
	index->table = (struct unwind_table){ index->frames.address, pairs, count };
}

bool image_unwind_table(struct image *image, struct unwind_table *out)
{
	if (!image_unwind_index(image)->entries.count)
		return false;
	if (!image->unwind.table.entries)
		build_table(&image->unwind);
	*out = image->unwind.table;
	return true;
}
