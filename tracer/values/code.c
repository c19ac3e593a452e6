#include "values/code.h"

#include <string.h>

static bool decode(const struct code_reader *reader, uint64_t address, struct moves *out)
{
	size_t size = 0;
	const uint8_t *bytes = reader->moves ? image_bytes(reader->image, address, &size) : NULL;
	return bytes && reader->convention->moves->read(reader->moves, bytes, size, address, out);
}

/// The slot that the PLT stub at `address` jumps through, or 0. It may start with a landing mark.
static uint64_t slot_of_stub(const struct code_reader *reader, uint64_t address)
{
	struct moves moves;
	if (!decode(reader, address, &moves) ||
	    (moves.flow == GOES_ON && !decode(reader, address + moves.size, &moves)))
		return 0;
	return moves.flow == GOES_ELSEWHERE ? moves.slot : 0;
}

static const char *callee_name(const struct code_reader *reader, const struct moves *call)
{
	uint64_t slot = call->callee ? slot_of_stub(reader, call->callee) : call->slot;
	size_t count;
	const struct import *imports = image_imports(reader->image, &count);
	size_t index = COUNT_WHILE(count, i, imports[i].slot < slot);
	if (index < count && imports[index].slot == slot)
		return imports[index].name;
	const struct symbol *symbol =
		call->callee ? image_symbol_at(reader->image, call->callee) : NULL;
	return symbol && symbol->name ? symbol->name : "";
}

static bool is_profiling_hook(const char *name)
{
	return !strcmp(name, "mcount") || !strcmp(name, "_mcount") || !strcmp(name, "__fentry__");
}

bool code_read(const struct code_reader *reader, uint64_t address, struct moves *out)
{
	if (!decode(reader, address, out))
		return false;
	if (out->flow == GOES_TO_CALLEE && is_profiling_hook(callee_name(reader, out)))
		*out = (struct moves){ .size = out->size };
	return true;
}
