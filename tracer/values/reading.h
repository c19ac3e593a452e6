/// Follows a path through a function's types, and says how its value is to be read.
#pragma once

#include "arch/convention.h"
#include "calls/capture.h"
#include "symbols/prototype.h"
#include "values/spec.h"

/// In a reading's ops, offsets below this lie in the value, and the others among its variables.
enum { READING_VARIABLES = VALUE_MAX_SIZE, READING_MOST_VARIABLES = 128 };

enum reading_origin {
	FROM_OP,    ///< `op` is all there is to it.
	FROM_PLACE, ///< It copies `op.size` bytes that lie at `place`.
	FROM_ENTRY, ///< The same, at the return, from where they lay at the entry.
};

struct reading_op {
	struct capture_op op;
	enum reading_origin origin;
	struct placement place;
	uint16_t key; ///< For FROM_ENTRY. 0 for the address of a result.
};

/// With no ops, the value is simply where its placement says.
typedef VEC(struct reading_op) reading;

/// A file of the process.
struct loaded_file {
	struct image *image;
	uint64_t bias;
	const char *name;
};

/// What the names in a path can mean.
struct reading_scope {
	struct signature *signature; ///< With the function's own parameters. Types are added to it.
	const struct call_placement *placement;
	const struct source_types *types;
	bool is_described; ///< Else the signature is empty.
	struct spec_target target;
	struct loaded_file file; ///< That of the function. It may have no image.
	uint64_t address;
	const struct loaded_file *files; ///< The program first.
	size_t file_count;
};

/// Sets `*type` and appends to `out`. With `wants_text`, a pointer is taken to point at text.
MUST_USE struct error *reading_for_path(const struct reading_scope *scope, const struct path *path,
					enum value_side side, bool wants_text, uint32_t *type,
					reading *out);

/// For a result whose address only the entry knows.
void reading_for_hidden_result(const struct placement *result, uint32_t size, unsigned word,
			       reading *out);

/// For --deref. If the value at `place` points at a struct, changes `*type` to show that.
void reading_for_pointee(struct signature *signature, const struct source_type *pointer,
			 const struct placement *place, uint32_t *type, reading *out);
