/// The variables and functions that a pointer can be named after.
#include "symbols/go_private.h"

#include <string.h>

static void add_table(struct image *image, const struct elf_symbols *symbols)
{
	for (size_t i = 1; i < symbols->count; i++) {
		GElf_Sym symbol;
		const char *name = elf_symbols_get(symbols, i, &symbol);
		// An undefined function has a value when its PLT stub serves as its address.
		if (!name || !name[0] || !symbol.st_value || symbol.st_shndx == SHN_ABS)
			continue;
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		// Go's linker gives one name, such as `go:string.*`, to a whole group of constants.
		if ((type != STT_OBJECT && type != STT_FUNC) || name[strlen(name) - 1] == '*')
			continue;
		VEC_PUSH(&image->pointees.all,
			 (struct alias){
				 .address = symbol.st_value,
				 .size = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_size,
				 .name = image_plain_name(image, name),
				 .type = (uint8_t)type,
				 .binding = GELF_ST_BIND(symbol.st_info),
				 .old_version = elf_symbols_is_old_version(symbols, i),
			 });
	}
}

/// The best name for an address goes last, where the search finds it.
static int compare_pointees(const void *a, const void *b)
{
	const struct alias *left = a, *right = b;
	int order = COMPARE(left->address, right->address);
	if (!order)
		order = COMPARE(left->size, right->size);
	return order ? order : alias_compare_names(right, left);
}

static void read_pointees(struct image *image)
{
	image->pointees.read = true;
	const struct elf_file *files[] = { image->file, image->debug.file, image->debug.mini };
	for (size_t i = 0; i < COUNT(files); i++) {
		struct elf_symbols symbols;
		if (files[i] && elf_file_symbols(files[i], &symbols))
			add_table(image, &symbols);
	}
	add_table(image, image_dynamic_symbols(image));
	VEC_SORT(&image->pointees.all, compare_pointees);
}

uint64_t image_lookup_variable(struct image *image, const char *name)
{
	if (!image->pointees.read)
		read_pointees(image);
	uint64_t found = 0;
	VEC_EACH(alias, &image->pointees.all) {
		if (strcmp(alias->name, name) != 0)
			continue;
		if (found && found != alias->address)
			return 0;
		found = alias->address;
	}
	return found;
}

struct range image_find_data_symbol(struct image *image, const char *name, bool must_be_exported)
{
	const struct elf_symbols *symbols = image_dynamic_symbols(image);
	for (size_t i = 1; i < symbols->count; i++) {
		GElf_Sym symbol;
		const char *own = elf_symbols_get(symbols, i, &symbol);
		if (own && !strcmp(own, name) && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    !elf_symbols_is_old_version(symbols, i))
			return (struct range){ symbol.st_value, symbol.st_value + symbol.st_size };
	}
	uint64_t address = must_be_exported ? 0 : image_lookup_variable(image, name);
	struct pointee found;
	return address && !image_code_at(image, address) && image_pointee_at(image, address, &found)
		       ? (struct range){ address, found.address + found.size }
		       : (struct range){ 0 };
}

bool image_pointee_at(struct image *image, uint64_t address, struct pointee *out)
{
	const char *type = go_type_name_at(image, address);
	if (type) {
		*out = (struct pointee){ type, address, 1 };
		return true;
	}
	if (!image->pointees.read)
		read_pointees(image);
	const struct alias *all = image->pointees.all.items;
	size_t low = COUNT_WHILE(image->pointees.all.count, i, all[i].address <= address);
	if (!low || address - all[low - 1].address >= MAX(all[low - 1].size, 1))
		return false;
	*out = (struct pointee){ all[low - 1].name, all[low - 1].address,
				 MAX(all[low - 1].size, 1) };
	return true;
}
