/// The search for an unstripped copy among the files and folders that the user named.
#pragma once

#include "symbols/elf_file.h"

struct copy_query {
	const char *build_id;
	const char *file_name;		 ///< Tried first in each folder. May be NULL.
	const struct elf_file *original; ///< With no build id, its code must be equal. May be NULL.
};

/// `places` ends in NULL. Returns a path that the caller frees, or NULL.
char *with_syms_find(const char *const *places, const struct copy_query *query);

/// Where the file for `build_id` lies in the debug folder `folder`. The caller frees the result.
char *build_id_path(const char *folder, const char *build_id);
