#include "arch/code.h"

#include <string.h>

void code_init(struct code *code, uint64_t address)
{
	memset(code, 0, offsetof(struct code, bytes));
	code->address = address;
}

void code_mark(struct code *code, unsigned state)
{
	if (code->point_count == CODE_MAX_POINTS) {
		code->failed = true;
		return;
	}
	code->points[code->point_count++] = (struct code_point){
		.at = code_here(code),
		.original = code->original,
		.state = (uint16_t)state,
		.probed = code->probed,
	};
}

void code_bytes(struct code *code, const void *bytes, size_t size)
{
	if (size > CODE_MAX_SIZE - code->size) {
		code->failed = true;
		return;
	}
	memcpy(code->bytes + code->size, bytes, size);
	code->size += size;
}

void code_integer(struct code *code, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		code_bytes(code, &(uint8_t){ (uint8_t)(value >> (8 * i)) }, 1);
}
