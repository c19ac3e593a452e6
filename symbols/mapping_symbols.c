/// The marks that assemblers for ARM, AArch64 and RISC-V put wherever code changes to data or to
/// another instruction set.
#include "symbols/image_private.h"

#include <string.h>

enum code_kind mapping_symbol_kind(const char *name)
{
	if (name[0] != '$' || !name[1] ||
	    (name[2] && name[2] != '.' && strncmp(name + 1, "xrv", 3) != 0))
		return CODE_UNMARKED;
	if (name[1] == 'a' || name[1] == 'x')
		return CODE_PLAIN;
	return name[1] == 't' ? CODE_THUMB : name[1] == 'd' ? CODE_DATA : CODE_UNMARKED;
}

/// Where two share an address, the data is empty.
static int compare_marks(const void *a, const void *b)
{
	const struct code_mark *left = a, *right = b;
	int order = COMPARE(left->address, right->address);
	return order ? order : COMPARE(left->kind != CODE_DATA, right->kind != CODE_DATA);
}

static void read_marks(struct image *image, const struct elf_file *file)
{
	struct elf_symbols symbols;
	image->marks.read_from = file;
	if (!elf_file_symbols(file, &symbols))
		return;
	for (size_t i = 1; i < symbols.count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbols_get(&symbols, i, &symbol);
		enum code_kind kind = name ? mapping_symbol_kind(name) : CODE_UNMARKED;
		if (kind != CODE_UNMARKED && GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
		    image_code_at(image, symbol.st_value))
			VEC_PUSH(&image->marks.all, (struct code_mark){ symbol.st_value, kind });
	}
	VEC_SORT(&image->marks.all, compare_marks);
}

enum code_kind image_code_kind(struct image *image, uint64_t address, struct range *extent)
{
	address = image_code_address(image, address);
	const struct range *code = image_code_at(image, address);
	if (!code || !image->machine || image->machine->pushed_by_call)
		return CODE_UNMARKED;
	if (!image->marks.read_from)
		read_marks(image, image->file);
	if (!image->marks.all.count && image->debug.file &&
	    image->marks.read_from != image->debug.file)
		read_marks(image, image->debug.file);

	const struct code_mark *marks = image->marks.all.items;
	size_t count = image->marks.all.count;
	size_t low = COUNT_WHILE(count, i, marks[i].address <= address);
	if (!low || marks[low - 1].address < code->start)
		return CODE_UNMARKED;
	if (extent)
		*extent = (struct range){ marks[low - 1].address,
					  low < count ? MIN(marks[low].address, code->end)
						      : code->end };
	return marks[low - 1].kind;
}
