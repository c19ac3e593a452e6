/// Asks of an ELF file everything that the tracer does, apart from what libdw reads.
#include "fuzz.h"
#include "symbols/image.h"
#include "values/usdt.h"

#include <string.h>

static void read_functions(struct image *image)
{
	const struct symbol_table *table = image_symbols(image, SEARCH_FILE);
	for (size_t i = 0; i < table->count; i++) {
		const struct symbol *symbol = &table->symbols[i];
		assert(i == 0 || symbol[-1].address < symbol->address);
		assert(!symbol->name || strlen(symbol->name));
		image_has_exception_table(image, symbol->address);
		image_landing_pad(image, symbol->address + symbol->size / 2);
	}
}

static void read_imports(struct image *image)
{
	size_t count;
	const struct import *imports = image_imports(image, &count);
	for (size_t i = 0; i < count; i++) {
		assert(i == 0 || imports[i - 1].slot <= imports[i].slot);
		image_lookup_export(image, imports[i].name);
		image_pointer_at(image, imports[i].slot);
	}
	image_plt_ranges(image, &count);
}

static void read_probes(struct image *image)
{
	size_t count;
	const struct usdt_probe *probes = image_usdt_probes(image, &count);
	const struct convention *convention = convention_for(image_header(image)->machine, false);
	for (size_t i = 0; i < count && convention; i++) {
		SCOPED(signature) struct signature *signature = signature_new(8);
		usdt_describe(convention, image, &probes[i], signature,
			      &(struct call_placement){ 0 });
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fd) int fd = file_holding(data, size);
	SCOPED(image) struct image *image = NULL;
	if (!accepted(image_open_fd(fd, "input", &(struct image_options){ 0 }, &image)))
		return 0;

	read_functions(image);
	read_imports(image);
	read_probes(image);
	image_lookup(image, "main");
	image_unwind_table(image, &(struct unwind_table){ 0 });
	return 0;
}
