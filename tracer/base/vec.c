#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, 2 * *capacity + 4);
	return mem_resize(items, *capacity, item_size);
}
