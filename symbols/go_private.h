/// What the readers of Go's tables share.
#pragma once

#include "symbols/go.h"
#include "symbols/image_private.h"

/// Where the type descriptors start. Their names are offsets from there.
uint64_t go_types_start(struct image *image);

/// Fills in `image->go` from the pclntab. False if it is not found, or is damaged.
bool go_find_tables(struct image *image);

/// Adds an alias for each Go function.
void go_add_functions(struct image *image);

bool go_source_line(struct image *image, uint64_t address, struct source_line *out);

/// The name of the type whose descriptor, or whose method table, is at `address`. Else NULL.
const char *go_type_name_at(struct image *image, uint64_t address);
