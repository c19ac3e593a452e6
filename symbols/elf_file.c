#include "symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

/// A process may map more libraries than we may hold descriptors, so most are read at once.
#define LARGEST_READ_WHOLE (1 << 20)

enum { MAX_BUILD_ID = 64, VERSION_HIDDEN = 0x8000 };

char *build_id_text(const uint8_t *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	char *text = mem_zeroed(size + 1, 2);
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = digits[bytes[i] >> 4];
		text[2 * i + 1] = digits[bytes[i] & 15];
	}
	return text;
}

static char *build_id_in_notes(Elf_Data *notes)
{
	GElf_Nhdr note;
	size_t name, value;
	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
		const uint8_t *bytes = notes->d_buf;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof("GNU") &&
		    !memcmp(bytes + name, "GNU", sizeof("GNU")) && note.n_descsz >= 2 &&
		    note.n_descsz <= MAX_BUILD_ID)
			return build_id_text(bytes + value, note.n_descsz);
	}
	return NULL;
}

static char *find_build_id(const struct elf_file *file)
{
	// Sections come first: a debug file keeps program headers whose offsets no longer hold.
	char *id = NULL;
	for (struct elf_section section = { 0 }; !id && elf_file_next_section(file, &section);)
		if (section.header.sh_type == SHT_NOTE)
			id = build_id_in_notes(elf_getdata(section.handle, NULL));

	GElf_Phdr segment;
	for (int i = 0; !id && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			id = build_id_in_notes(elf_getdata_rawchunk(
				file->elf, (int64_t)segment.p_offset, segment.p_filesz,
				segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
	return id ? id : text_copy("");
}

static bool load(struct elf_file *file)
{
	if (!file->elf || elf_kind(file->elf) != ELF_K_ELF ||
	    !gelf_getehdr(file->elf, &file->header))
		return false;
	file->bytes = file->snapshot ? snapshot_bytes(file->snapshot, &file->size)
				     : (const uint8_t *)elf_rawfile(file->elf, &file->size);
	if (!file->bytes)
		return false;
	file->build_id = find_build_id(file);
	return true;
}

static struct elf_file *elf_file_new(void)
{
	elf_version(EV_CURRENT);
	struct elf_file *file = NEW(struct elf_file);
	file->fd = -1;
	return file;
}

static struct error *check_is_elf(int fd, const char *path, bool *is_large)
{
	struct stat status;
	if (fstat(fd, &status))
		return error_os(errno, "cannot read %s", path);
	if (S_ISDIR(status.st_mode))
		return error_new("%s is a folder, not an ELF file", path);
	if (!S_ISREG(status.st_mode))
		return error_new("%s is not a regular file", path);
	*is_large = status.st_size > LARGEST_READ_WHOLE;

	char magic[SELFMAG] = { 0 };
	ssize_t size = pread(fd, magic, sizeof(magic), 0);
	if (size < 0)
		return error_os(errno, "cannot read %s", path);
	if (size == 0)
		return error_new("%s is empty, not an ELF file", path);
	if (!memcmp(magic, "#!", 2))
		return error_new("%s is a script, not an ELF file", path);
	if (memcmp(magic, ELFMAG, SELFMAG) != 0)
		return error_new("%s is not an ELF file", path);
	return NULL;
}

struct error *elf_file_open_fd(int fd, const char *path, struct elf_file **out)
{
	bool is_large = false;
	TRY(check_is_elf(fd, path, &is_large));

	SCOPED(elf_file) struct elf_file *file = elf_file_new();
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (file->fd < 0)
		return error_os(errno, "cannot open %s", path);
	if (is_large)
		TRY(snapshot_new(file->fd, path, &file->snapshot));
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!load(file))
		return error_new("%s has a damaged ELF header", path);

	bool has_dwarf = elf_file_has_dwarf(file);
	if (!elf_file_is_current(file))
		return error_new("%s is being rewritten", path);
	if (!is_large && !has_dwarf) {
		elf_cntl(file->elf, ELF_C_FDDONE);
		close(file->fd);
		file->fd = -1;
	}
	*out = TAKE(file);
	return NULL;
}

struct error *elf_file_open(const char *path, struct elf_file **out)
{
	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return error_os(errno, "cannot open %s", path);
	return elf_file_open_fd(fd, path, out);
}

struct elf_file *elf_file_try(const char *path)
{
	// The path may come from the target, and merely opening a device can have effects.
	struct stat status;
	struct elf_file *file = NULL;
	if (!stat(path, &status) && S_ISREG(status.st_mode))
		error_free(elf_file_open(path, &file));
	return file;
}

struct elf_file *elf_file_adopt(void *bytes, size_t size)
{
	SCOPED(elf_file) struct elf_file *file = elf_file_new();
	file->inflated = bytes;
	file->elf = elf_memory(bytes, size);
	return load(file) ? TAKE(file) : NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	snapshot_free(file->snapshot);
	fd_cleanup(&file->fd);
	free(file->inflated);
	VEC_EACH(bytes, &file->inflated_sections)
		free(*bytes);
	VEC_FREE(&file->inflated_sections);
	free(file->build_id);
	free(file);
}

void elf_file_set_warner(struct elf_file *file, struct warner warner)
{
	if (file && file->snapshot)
		snapshot_set_warner(file->snapshot, warner);
}

bool elf_file_is_current(const struct elf_file *file)
{
	return !file->snapshot || snapshot_is_current(file->snapshot);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
	section->handle = elf_nextscn(file->elf, section->handle);
	if (!section->handle || !gelf_getshdr(section->handle, &section->header))
		return false;
	size_t names;
	const char *name = elf_getshdrstrndx(file->elf, &names)
				   ? NULL
				   : elf_strptr(file->elf, names, section->header.sh_name);
	section->name = name ? name : "";
	return true;
}

bool elf_file_section_named(const struct elf_file *file, const char *name, struct elf_section *out)
{
	for (*out = (struct elf_section){ 0 }; elf_file_next_section(file, out);)
		if (out->header.sh_type != SHT_NOBITS && !strcmp(out->name, name))
			return true;
	return false;
}

bool elf_file_section_of_type(const struct elf_file *file, uint32_t type, struct elf_section *out)
{
	for (*out = (struct elf_section){ 0 }; elf_file_next_section(file, out);)
		if (out->header.sh_type == type)
			return true;
	return false;
}

void elf_file_inflate_zstd(struct elf_file *file)
{
	enum { COMPRESS_ZSTD = 2, BEST_RATIO = 1000 };
	for (struct elf_section section = { 0 }; elf_file_next_section(file, &section);) {
		GElf_Chdr header;
		Elf_Data *data = section.header.sh_flags & SHF_COMPRESSED &&
						 gelf_getchdr(section.handle, &header) &&
						 header.ch_type == COMPRESS_ZSTD
					 ? elf_getdata(section.handle, NULL)
					 : NULL;
		size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
		if (!data || header.ch_size / BEST_RATIO > data->d_size ||
		    header.ch_size > SIZE_MAX / 2)
			continue;
		SCOPED(heap) void *bytes = malloc((size_t)header.ch_size + 1);
		if (!bytes ||
		    ZSTD_decompress(bytes, (size_t)header.ch_size, (char *)data->d_buf + skipped,
				    data->d_size - skipped) != header.ch_size)
			continue;
		data->d_buf = bytes;
		data->d_size = (size_t)header.ch_size;
		data->d_type = ELF_T_BYTE;
		// Newer versions of libdw ask for a section's raw data.
		Elf_Data *raw = elf_rawdata(section.handle, NULL);
		if (raw)
			*raw = *data;
		section.header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		gelf_update_shdr(section.handle, &section.header);
		VEC_PUSH(&file->inflated_sections, TAKE(bytes));
	}
}

Elf_Data *elf_file_contents(const struct elf_file *file, const char *name)
{
	struct elf_section section;
	if (!elf_file_section_named(file, name, &section) ||
	    (section.header.sh_flags & SHF_COMPRESSED && elf_compress(section.handle, 0, 0) < 0))
		return NULL;
	Elf_Data *data = elf_getdata(section.handle, NULL);
	return elf_file_is_current(file) && data && data->d_buf ? data : NULL;
}

const uint8_t *elf_file_range(const struct elf_file *file, uint64_t offset, uint64_t *size)
{
	*size = offset < file->size ? MIN(*size, file->size - offset) : 0;
	if (*size && file->snapshot && !snapshot_load(file->snapshot, offset, *size))
		*size = 0;
	return *size ? file->bytes + offset : NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	struct elf_section section;
	return elf_file_section_named(file, ".debug_info", &section) ||
	       elf_file_section_named(file, ".zdebug_info", &section);
}

void elf_symbols_set_strings(struct elf_symbols *symbols, const void *bytes, size_t size)
{
	const char *last = bytes && size ? memrchr(bytes, 0, size) : NULL;
	symbols->strings = bytes;
	symbols->strings_size = last ? (size_t)(last - symbols->strings) + 1 : 0;
}

bool elf_file_symbols(const struct elf_file *file, struct elf_symbols *out)
{
	*out = (struct elf_symbols){ 0 };
	struct elf_section section;
	if (!elf_file_section_of_type(file, SHT_SYMTAB, &section))
		return true;

	Elf_Data *entries = elf_getdata(section.handle, NULL);
	Elf_Data *strings = elf_getdata(elf_getscn(file->elf, section.header.sh_link), NULL);
	if (!elf_file_is_current(file) || !entries || !strings || entries->d_type != ELF_T_SYM)
		return false;
	out->entries = entries;
	out->count = entries->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
	elf_symbols_set_strings(out, strings->d_buf, strings->d_size);
	return true;
}

const char *elf_symbols_get(const struct elf_symbols *symbols, size_t index, GElf_Sym *out)
{
	if (index > INT_MAX || !gelf_getsym(symbols->entries, (int)index, out) ||
	    out->st_name >= symbols->strings_size)
		return NULL;
	return symbols->strings + out->st_name;
}

bool elf_symbols_is_old_version(const struct elf_symbols *symbols, size_t index)
{
	GElf_Versym version;
	return symbols->versions && gelf_getversym(symbols->versions, (int)index, &version) &&
	       (version & VERSION_HIDDEN);
}
