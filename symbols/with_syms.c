#include "symbols/with_syms.h"

#include "symbols/image.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FOLDER_DEPTH = 16 };

char *build_id_path(const char *folder, const char *build_id)
{
	return text_format("%s/.build-id/%.2s/%s.debug", folder, build_id,
			   build_id + strnlen(build_id, 2));
}

static bool has_same_code(const struct elf_file *a, const struct elf_file *b)
{
	struct elf_section left, right;
	if (!elf_file_section_named(a, ".text", &left) ||
	    !elf_file_section_named(b, ".text", &right) ||
	    left.header.sh_addr != right.header.sh_addr)
		return false;
	uint64_t left_size = left.header.sh_size, right_size = right.header.sh_size;
	const uint8_t *left_code = elf_file_range(a, left.header.sh_offset, &left_size);
	const uint8_t *right_code = elf_file_range(b, right.header.sh_offset, &right_size);
	return left_code && right_code && left_size == right_size &&
	       !memcmp(left_code, right_code, (size_t)left_size);
}

static bool is_copy(const char *path, const struct copy_query *query)
{
	// The stripped file itself often lies in the same folder.
	SCOPED(elf_file) struct elf_file *file = elf_file_try(path);
	struct elf_section symtab;
	if (!file ||
	    (!elf_file_section_of_type(file, SHT_SYMTAB, &symtab) && !elf_file_has_dwarf(file)))
		return false;
	if (query->build_id[0])
		return !strcmp(file->build_id, query->build_id);
	return query->original && has_same_code(file, query->original);
}

/// Returns `path` if the copy is there, and frees it otherwise.
static char *keep_if_copy(char *path, const struct copy_query *query)
{
	if (is_copy(path, query))
		return path;
	free(path);
	return NULL;
}

static char *search_folder(const char *folder, const struct copy_query *query, unsigned depth)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return NULL;
	char *found = NULL;
	for (const struct dirent *entry; !found && (entry = readdir(listing));) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		// Links to folders are not followed, as they can form loops.
		SCOPED(heap) char *path = text_format("%s/%s", folder, entry->d_name);
		struct stat status;
		if (lstat(path, &status) || !S_ISDIR(status.st_mode))
			found = keep_if_copy(TAKE(path), query);
		else if (depth < MAX_FOLDER_DEPTH)
			found = search_folder(path, query, depth + 1);
	}
	closedir(listing);
	return found;
}

char *with_syms_find(const char *const *places, const struct copy_query *query)
{
	char *found = NULL;
	for (; !found && places && *places; places++) {
		found = keep_if_copy(text_copy(*places), query);
		if (!found && query->file_name)
			found = keep_if_copy(text_format("%s/%s", *places, query->file_name),
					     query);
		if (!found && query->build_id[0])
			found = keep_if_copy(build_id_path(*places, query->build_id), query);
		if (!found)
			found = search_folder(*places, query, 0);
	}
	return found;
}

char *image_find_unstripped(const char *const *with_syms, const char *build_id)
{
	return with_syms_find(with_syms, &(struct copy_query){ .build_id = build_id });
}
