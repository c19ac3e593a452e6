#include "symbols/eh_frame.h"

#include <dwarf.h>

enum { FORMAT_MASK = 0x0f, BASE_MASK = 0x70 };

/// Splits off the next `size` bytes.
static struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	return cursor->failed ? *cursor : cursor_over(bytes, (size_t)size);
}

static uint64_t read_number(const struct eh_bytes *from, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return cursor_unsigned(cursor, from->word_size);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return (uint64_t)cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_unsigned(cursor, 2);
	case DW_EH_PE_sdata2:
		return (uint64_t)cursor_signed(cursor, 2);
	case DW_EH_PE_udata4:
		return cursor_unsigned(cursor, 4);
	case DW_EH_PE_sdata4:
		return (uint64_t)cursor_signed(cursor, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_unsigned(cursor, 8);
	default:
		cursor->failed = true;
		return 0;
	}
}

/// Zero stays zero whatever the base, as it does in the unwinder.
static uint64_t read_pointer(const struct eh_bytes *from, struct cursor *cursor, uint8_t encoding)
{
	uint64_t here = from->address + (uint64_t)(cursor->at - from->bytes);
	uint64_t value = read_number(from, cursor, encoding);
	uint8_t base = encoding & (BASE_MASK | DW_EH_PE_indirect);
	if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)
		cursor->failed = true;
	if (value && base == DW_EH_PE_pcrel)
		value += here;
	return from->word_size == 4 ? (uint32_t)value : value;
}

/// Consumes a record, and returns what follows its length.
static struct cursor read_record(struct cursor *cursor)
{
	uint64_t length = cursor_unsigned(cursor, 4);
	if (length == UINT32_MAX)
		length = cursor_unsigned(cursor, 8);
	return cursor_part(cursor, length);
}

/// How a CIE's FDEs are laid out.
struct fde_layout {
	bool augmented;
	uint8_t pointer_encoding, table_encoding;
};

static bool read_augmentation(const struct eh_bytes *frames, const char *letters,
			      struct cursor data, struct fde *fde, struct fde_layout *layout)
{
	for (; *letters && !data.failed; letters++) {
		switch (*letters) {
		case 'R':
			layout->pointer_encoding = (uint8_t)cursor_unsigned(&data, 1);
			break;
		case 'L':
			layout->table_encoding = (uint8_t)cursor_unsigned(&data, 1);
			break;
		case 'P':
			read_number(frames, &data, (uint8_t)cursor_unsigned(&data, 1));
			break;
		case 'S':
			fde->signal_frame = true;
			break;
		case 'B': // AArch64: the pointer authentication key, and tagged stacks.
		case 'G':
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static uint32_t cie_id(const struct eh_bytes *frames)
{
	return frames->is_debug_frame ? UINT32_MAX : 0;
}

static bool read_cie(const struct eh_bytes *frames, size_t offset, struct fde *fde,
		     struct fde_layout *layout)
{
	struct cursor all = cursor_from(frames->bytes, frames->size, offset);
	struct cursor cie = read_record(&all);
	uint64_t id = cursor_unsigned(&cie, 4);
	uint64_t version = cursor_unsigned(&cie, 1);
	if (id != cie_id(frames) || (version != 1 && version != 3 && version != 4))
		return false;

	const char *letters = cursor_text(&cie);
	if (version == 4)
		cursor_bytes(&cie, 2); // The sizes of an address and of a segment selector.
	fde->code_alignment = cursor_uleb(&cie);
	fde->data_alignment = cursor_sleb(&cie);
	fde->return_register = version == 1 ? cursor_unsigned(&cie, 1) : cursor_uleb(&cie);

	*layout = (struct fde_layout){ letters[0] == 'z', DW_EH_PE_absptr, DW_EH_PE_omit };
	if (layout->augmented) {
		struct cursor data = cursor_part(&cie, cursor_uleb(&cie));
		if (!read_augmentation(frames, letters + 1, data, fde, layout))
			return false;
	} else if (letters[0]) {
		return false;
	}
	fde->initial_rules = cie;
	return !cie.failed;
}

enum eh_record eh_frame_read(const struct eh_bytes *frames, size_t *offset, struct fde *out)
{
	struct cursor all = cursor_from(frames->bytes, frames->size, *offset);
	struct cursor record = read_record(&all);
	*offset = frames->size - cursor_left(&all);
	if (record.failed)
		return EH_DAMAGED;
	if (!cursor_left(&record))
		return EH_END;

	size_t here = (size_t)(record.at - frames->bytes);
	uint64_t distance = cursor_unsigned(&record, 4);
	if (record.failed || distance == cie_id(frames))
		return record.failed ? EH_DAMAGED : EH_OTHER;
	if (frames->is_debug_frame)
		distance = here - distance;

	*out = (struct fde){ 0 };
	struct fde_layout layout;
	if (distance > here || !read_cie(frames, here - (size_t)distance, out, &layout))
		return EH_DAMAGED;

	out->code.start = read_pointer(frames, &record, layout.pointer_encoding);
	out->code.end = out->code.start + read_number(frames, &record, layout.pointer_encoding);
	if (layout.augmented) {
		struct cursor data = cursor_part(&record, cursor_uleb(&record));
		if (layout.table_encoding != DW_EH_PE_omit && cursor_left(&data))
			out->exception_table = read_pointer(frames, &data, layout.table_encoding);
		record.failed |= data.failed;
	}
	out->rules = record;
	return record.failed || out->code.end < out->code.start ? EH_DAMAGED : EH_FDE;
}

bool eh_frame_header_read(const struct eh_bytes *header, struct eh_frame_header *out)
{
	struct cursor cursor = cursor_over(header->bytes, header->size);
	uint64_t version = cursor_unsigned(&cursor, 1);
	uint8_t pointer_encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	uint8_t count_encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	uint8_t table_encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	if (cursor.failed || version != 1)
		return false;
	*out = (struct eh_frame_header){ read_pointer(header, &cursor, pointer_encoding), NULL, 0 };
	if (count_encoding == DW_EH_PE_omit ||
	    table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return !cursor.failed;

	uint64_t count = read_number(header, &cursor, count_encoding);
	if (cursor.failed || count > cursor_left(&cursor) / (2 * sizeof(int32_t)))
		return false;
	out->table = cursor.at;
	out->count = (size_t)count;
	return true;
}

bool exception_table_find(const struct eh_bytes *table, uint64_t function, uint64_t address,
			  uint64_t *pad)
{
	*pad = 0;
	struct cursor cursor = cursor_over(table->bytes, table->size);
	uint8_t encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	if (cursor.failed)
		return false;
	uint64_t pads =
		encoding == DW_EH_PE_omit ? function : read_pointer(table, &cursor, encoding);
	if (cursor_unsigned(&cursor, 1) != DW_EH_PE_omit)
		cursor_uleb(&cursor); // Where the table of types is.

	encoding = (uint8_t)cursor_unsigned(&cursor, 1);
	struct cursor sites = cursor_part(&cursor, cursor_uleb(&cursor));
	while (!sites.failed && cursor_left(&sites)) {
		uint64_t start = function + read_number(table, &sites, encoding);
		uint64_t length = read_number(table, &sites, encoding);
		uint64_t landing = read_number(table, &sites, encoding);
		cursor_uleb(&sites); // The action.
		if (sites.failed || address < start)
			break;
		if (address - start < length) {
			*pad = landing ? pads + landing : 0;
			break;
		}
	}
	return !sites.failed;
}
