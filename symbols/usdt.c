#include "symbols/image_private.h"

#include <string.h>

enum { NOTE_TYPE = 3 };

/// A note holds three addresses, then three strings.
static void add_probe(struct image *image, struct cursor note, uint64_t base)
{
	size_t word = image->header.word_size;
	struct usdt_probe probe = { .address = cursor_unsigned(&note, word) };
	uint64_t linked_base = cursor_unsigned(&note, word);
	probe.semaphore = cursor_unsigned(&note, word);
	probe.provider = cursor_text(&note);
	probe.name = cursor_text(&note);
	probe.arguments = cursor_text(&note);
	if (note.failed) {
		image_note_damage(image, DAMAGE_USDT);
		return;
	}

	// Tools that move a linked file's addresses leave its notes alone.
	uint64_t moved = base ? base - linked_base : 0;
	probe.address += moved;
	probe.semaphore += probe.semaphore ? moved : 0;
	// Linkers give a probe in code that they dropped an address outside the text.
	if (!image_code_at(image, probe.address))
		return;
	probe.address |= image_code_kind(image, probe.address, NULL) == CODE_THUMB;
	VEC_PUSH(&image->usdt.all, probe);
}

static int compare_probes(const void *a, const void *b)
{
	const struct usdt_probe *left = a, *right = b;
	return COMPARE(left->address, right->address);
}

static void read_probes(struct image *image)
{
	struct elf_section base;
	bool has_base = elf_file_section_named(image->file, ".stapsdt.base", &base);
	Elf_Data *notes = elf_file_contents(image->file, ".note.stapsdt");
	GElf_Nhdr note;
	size_t name, value;
	for (size_t at = 0; notes && at < notes->d_size;) {
		const uint8_t *bytes = notes->d_buf;
		at = gelf_getnote(notes, at, &note, &name, &value);
		if (!at) {
			image_note_damage(image, DAMAGE_USDT);
			break;
		}
		if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof("stapsdt") &&
		    !memcmp(bytes + name, "stapsdt", sizeof("stapsdt")))
			add_probe(image, cursor_over(bytes + value, note.n_descsz),
				  has_base ? base.header.sh_addr : 0);
	}
	VEC_SORT(&image->usdt.all, compare_probes);
	image_report_damage(image);
}

const struct usdt_probe *image_usdt_probes(struct image *image, size_t *count)
{
	if (!image->usdt.read && !image->header.big_endian)
		read_probes(image);
	image->usdt.read = true;
	*count = image->usdt.all.count;
	return image->usdt.all.items;
}
