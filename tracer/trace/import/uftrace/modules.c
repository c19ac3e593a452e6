#include "trace/import/uftrace/modules.h"

#include "trace/signature.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#define SYMBOLS_ENDING ".sym"
#define COUNT_HEADING "# symbols: "
#define PATH_HEADING "# path name: "
#define BUILD_ID_HEADING "# build-id: "
#define LONGEST_HEADING 8192

void saved_modules_deinit(struct saved_modules *modules)
{
	MAP_EACH(slot, &modules->by_hash) {
		struct saved_module *module = map_slot_pointer(slot);
		free(module->path);
		free(module->build_id);
		VEC_FREE(&module->symbols);
		map_deinit(&module->globals);
		VEC_FREE(&module->functions);
		VEC_FREE(&module->enums);
		buffer_deinit(&module->symbol_text);
		buffer_deinit(&module->debug_text);
		free(module);
	}
	map_deinit(&modules->by_hash);
}

struct saved_module *saved_module_named(struct saved_modules *modules, const char *path,
					const char *build_id)
{
	uint64_t key = hash_bytes(path, strlen(path)) * 31 + hash_bytes(build_id, strlen(build_id));
	struct saved_module *module;
	for (; (module = map_get_pointer(&modules->by_hash, key)); key++) {
		if (!strcmp(module->path, path))
			return module;
	}
	module = NEW(struct saved_module);
	module->path = text_copy(path);
	module->build_id = text_copy(build_id);
	map_put_pointer(&modules->by_hash, key, module);
	return module;
}

enum likeness { FILE_OF_ANOTHER, FILE_UNCERTAIN, FILE_ITS_OWN };

static enum likeness judge_file(const struct folder *folder, const char *name,
				const struct saved_module *module)
{
	char start[LONGEST_HEADING] = "";
	SCOPED(fd) int fd = folder_open_file(folder, name);
	if (fd < 0 || read(fd, start, sizeof(start) - 1) < 0)
		return FILE_OF_ANOTHER;
	bool by_id = *module->build_id && strstr(start, BUILD_ID_HEADING);
	SCOPED(heap)
	char *heading = text_format("%s%s\n", by_id ? BUILD_ID_HEADING : PATH_HEADING,
				    by_id ? module->build_id : module->path);
	return strstr(start, heading) ? FILE_ITS_OWN : by_id ? FILE_OF_ANOTHER : FILE_UNCERTAIN;
}

/// Of several files with one name, all but the first get a suffix: `libz.so-4c5e.sym`.
static const char *find_symbol_file(const struct folder *folder, const struct saved_module *module)
{
	const char *base = path_name(module->path), *likely = NULL;
	SCOPED(heap) char *plain = text_format("%s" SYMBOLS_ENDING, base);
	SCOPED(heap) char *start = text_format("%s-", base);
	VEC_EACH(name, &folder->names) {
		bool is_plain = !strcmp(*name, plain);
		if (!is_plain && !name_is_framed(*name, start, SYMBOLS_ENDING))
			continue;
		enum likeness likeness = judge_file(folder, *name, module);
		if (likeness == FILE_ITS_OWN)
			return *name;
		if (likeness == FILE_UNCERTAIN && is_plain)
			likely = *name;
	}
	return likely;
}

/// `ADDRESS SIZE KIND NAME`. Before uftrace 0.14 there is no size, and a symbol reaches the next
/// line, which may be a mere marker of the kind `?`.
static bool add_symbol(struct saved_module *module, char *line, bool *needs_size)
{
	struct saved_symbol symbol = { 0 };
	if (!line_take_number(&line, 16, &symbol.address))
		return false;
	bool has_size = *line && line[1] != ' ';
	if ((has_size && !line_take_number(&line, 16, &symbol.size)) || !*line || line[1] != ' ')
		return false;
	if ((*line != '?' && !isalpha((unsigned char)*line)) || !line_is_text(line))
		return false;
	if (*needs_size && symbol.address > VEC_LAST(&module->symbols).address)
		VEC_LAST(&module->symbols).size =
			symbol.address - VEC_LAST(&module->symbols).address;
	module->size = MAX(module->size, symbol.address + symbol.size);
	*needs_size = *line != '?' && !has_size;
	symbol.name = line + 2;
	symbol.is_stub = *line == 'P';
	symbol.is_global = *line == 'T' || *line == 'w';
	module->is_unstripped |= *line == 't';
	line[2 + strcspn(symbol.name, "\t")] = 0;
	if (*line != '?')
		VEC_PUSH(&module->symbols, symbol);
	return true;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct saved_symbol *one = a, *other = b;
	return one->address != other->address ? COMPARE(one->address, other->address)
					      : COMPARE(one->name, other->name);
}

static void read_symbols(const struct folder *folder, const char *name, struct saved_module *module)
{
	SCOPED(lines) struct lines lines = lines_open(folder, name);
	bool needs_size = false;
	uint64_t promised = 0;
	for (char *line, *rest; (line = lines_next(&lines));) {
		if ((rest = line_after(line, COUNT_HEADING))) {
			line_take_number(&rest, 10, &promised);
		} else if ((rest = line_after(line, BUILD_ID_HEADING))) {
			free(module->build_id);
			module->build_id = text_copy(rest);
		} else if (*line != '#' && !add_symbol(module, line, &needs_size)) {
			lines_reject(&lines);
			// Else the symbol before would reach over the lost one.
			needs_size = false;
		}
	}
	if (!lines.rejected && (!lines.number || module->symbols.count < promised))
		warner_say(&folder->damage, "%s is cut short", name);
	for (size_t i = 1; i < module->symbols.count; i++) {
		if (module->symbols.items[i].address < module->symbols.items[i - 1].address) {
			warner_say(&folder->damage,
				   "%s has an address out of order near %s, so names may be wrong",
				   name, module->symbols.items[i].name);
			break;
		}
	}
	VEC_SORT(&module->symbols, compare_symbols);
	module->has_symbols = true;
	module->symbol_text = lines.text;
	lines.text = (struct buffer){ 0 };
}

/// `F: ADDRESS NAME` starts a function. `L: LINE FILE`, `A: @SPECS` and `R: @SPECS` follow it.
static bool add_debug_line(struct saved_module *module, char *line,
			   struct saved_function **function)
{
	char *rest;
	uint64_t number;
	if ((rest = line_after(line, "E: "))) {
		VEC_PUSH(&module->enums, rest);
	} else if ((rest = line_after(line, "F: ")) && line_take_number(&rest, 16, &number)) {
		VEC_PUSH(&module->functions, (struct saved_function){ number, .name = rest });
		*function = &VEC_LAST(&module->functions);
	} else if (*function && (rest = line_after(line, "L: ")) &&
		   line_take_number(&rest, 10, &number)) {
		(*function)->line = (uint32_t)number;
		(*function)->file = rest;
	} else if (*function && (rest = line_after(line, "A: @"))) {
		(*function)->specs[VALUES_ARGUMENTS] = rest;
	} else if (*function && (rest = line_after(line, "R: @"))) {
		(*function)->specs[VALUES_RESULT] = rest;
	} else {
		return *line == '#';
	}
	return true;
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const struct saved_function *)a)->address,
		       ((const struct saved_function *)b)->address);
}

static void read_debug_file(const struct folder *folder, const char *name,
			    struct saved_module *module)
{
	SCOPED(lines) struct lines lines = lines_open(folder, name);
	struct saved_function *function = NULL;
	for (char *line; (line = lines_next(&lines));) {
		// A path may be in any encoding.
		bool has_path = *line == '#' || *line == 'L';
		if ((!has_path && !line_is_text(line)) ||
		    !add_debug_line(module, line, &function)) {
			lines_reject(&lines);
			function = NULL;
		}
	}
	if (lines.is_read && !lines.rejected &&
	    (!lines.number ||
	     (function && !function->file && !function->specs[0] && !function->specs[1])))
		warner_say(&folder->damage, "%s is cut short", name);
	VEC_SORT(&module->functions, compare_functions);
	module->debug_text = lines.text;
	lines.text = (struct buffer){ 0 };
}

void saved_module_load(const struct saved_modules *modules, struct saved_module *module)
{
	if (module->is_loaded)
		return;
	module->is_loaded = true;
	const char *name = find_symbol_file(modules->folder, module);
	if (!name)
		return;
	read_symbols(modules->folder, name, module);
	SCOPED(heap)
	char *debug = text_format("%.*s.dbg", (int)(strlen(name) - strlen(SYMBOLS_ENDING)), name);
	if (modules->has_debug_files || folder_has(modules->folder, debug))
		read_debug_file(modules->folder, debug, module);
}

bool saved_module_defines(struct saved_module *module, const char *name)
{
	if (!module->globals.count) {
		VEC_EACH(symbol, &module->symbols) {
			if (symbol->is_global)
				map_put(&module->globals,
					hash_bytes(symbol->name, strlen(symbol->name)), 1);
		}
	}
	return map_get(&module->globals, hash_bytes(name, strlen(name)));
}

const struct saved_symbol *saved_symbol_at(const struct saved_module *module, uint64_t address)
{
	size_t count =
		COUNT_WHILE(module->symbols.count, i, module->symbols.items[i].address <= address);
	const struct saved_symbol *symbol = count ? &module->symbols.items[count - 1] : NULL;
	return symbol && address - symbol->address < MAX(symbol->size, 1) ? symbol : NULL;
}

const struct saved_function *saved_function_at(const struct saved_module *module, uint64_t address)
{
	const struct saved_function *function = VEC_FROM(&module->functions, address, address);
	return function && function->address == address ? function : NULL;
}
