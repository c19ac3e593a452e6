#include "trace/import/uftrace/functions.h"

#include "trace/import/uftrace/payload.h"

#include <inttypes.h>
#include <string.h>

void recorded_functions_deinit(struct recorded_functions *functions)
{
	if (functions->homeless)
		warner_say(&functions->modules->folder->damage,
			   "%" PRIu64 " called address%s, such as %#" PRIx64
			   ", lie%s in no known file",
			   functions->homeless, functions->homeless == 1 ? "" : "es",
			   functions->first_homeless, functions->homeless == 1 ? "s" : "");
	MAP_EACH(slot, &functions->by_place) {
		struct recorded_function *function = map_slot_pointer(slot);
		signature_free(function->signature);
		VEC_FREE(&function->specs[VALUES_ARGUMENTS]);
		VEC_FREE(&function->specs[VALUES_RESULT]);
		free(function);
	}
	map_deinit(&functions->by_place);
	map_deinit(&functions->told);
}

static uint64_t key_of(const void *thing, uint64_t number)
{
	const uint64_t parts[] = { (uintptr_t)thing, number };
	return hash_bytes(parts, sizeof(parts));
}

static bool is_news(struct recorded_functions *functions, const void *thing, int pid)
{
	uint64_t key = key_of(thing, (uint64_t)pid);
	if (map_get(&functions->told, key))
		return false;
	map_put(&functions->told, key, 1);
	return true;
}

static void map_module(struct recorded_functions *functions, int pid,
		       const struct placed_module *placed, bool is_program)
{
	struct saved_module *module = placed->module;
	if (!module->id && is_program)
		writer_metadata(functions->writer, "program", module->path);
	if (!module->id)
		module->id = writer_add_module(
			functions->writer,
			&(struct module_record){ module->path, module->build_id });
	if (is_news(functions, placed, pid))
		writer_map_module(functions->writer, pid, module->id, placed->range.start,
				  placed->since);
}

void recorded_functions_map_program(struct recorded_functions *functions, struct whereabouts where)
{
	if (!where.session)
		return;
	uftrace_session_read(where.session, functions->modules);
	if (where.session->mapped.count)
		map_module(functions, where.pid, where.session->mapped.items, true);
}

static const struct placed_module *find_module(struct recorded_functions *functions,
					       struct whereabouts where, uint64_t address)
{
	const struct placed_module *placed =
		where.session ? uftrace_session_find(where.session, functions->modules, where.pid,
						     address, where.time)
			      : NULL;
	// A session with no time is one whose line is lost, and may be anyone's.
	VEC_EACH(session, &functions->tasks->sessions) {
		if (!placed && (!where.session || !(*session)->since))
			placed = uftrace_session_find(*session, functions->modules, where.pid,
						      address, where.time);
	}
	return placed;
}

bool recorded_address_is_known(struct recorded_functions *functions, struct whereabouts where,
			       uint64_t address)
{
	const struct whereabouts anywhere = { NULL, where.pid, UINT64_MAX };
	return find_module(functions, where, address) || find_module(functions, anywhere, address);
}

static bool is_fork(const char *name)
{
	return !strcmp(name, "fork") || !strcmp(name, "vfork") || !strcmp(name, "daemon");
}

/// The name of the file that a stub leads to, or "".
static const char *library_of(struct recorded_functions *functions, struct whereabouts where,
			      const struct saved_symbol *stub)
{
	const struct saved_module *definer =
		where.session ? uftrace_session_definer(where.session, functions->modules,
							stub->name, where.time)
			      : NULL;
	return definer ? path_name(definer->path) : "";
}

static struct recorded_function *add_function(struct recorded_functions *functions,
					      struct whereabouts where,
					      const struct saved_module *module,
					      const struct saved_symbol *symbol, uint64_t address)
{
	struct function_record record = { .module = module ? module->id : 0, .address = address };
	struct recorded_function *function = NEW(struct recorded_function);
	*function = (struct recorded_function){ .module = module, .symbol = symbol };
	if (symbol) {
		record.size = symbol->size;
		record.name = symbol->name;
		record.library = symbol->is_stub ? library_of(functions, where, symbol) : NULL;
		function->forks = is_fork(symbol->name);
		const char *called = symbol->is_stub ? symbol->name : "";
		function->returns_twice =
			function->forks || strstr(called, "setjmp") || strstr(called, "context");
		function->leaves = strstr(called, "exit") || strstr(called, "exec") ||
				   !strcmp(called, "daemon");
	}
	function->id = writer_add_function(functions->writer, &record);
	function->quick_id = function->forks || function->id >= PACKET_ID_LIMIT ? 0 : function->id;
	const struct saved_function *debug = symbol ? saved_function_at(module, address) : NULL;
	if (debug && debug->file)
		writer_set_source(functions->writer, function->id, debug->file, debug->line);
	return function;
}

/// A program that uftrace cannot trace leaves a map with no line too, but no calls in it.
static void name_lost_session(struct recorded_functions *functions,
			      const struct placed_module *placed)
{
	const struct folder *folder = functions->modules->folder;
	if (placed->since || functions->has_named_lost_session || !folder_has(folder, TASKS_NAME))
		return;
	warner_say(&folder->damage, TASKS_NAME " lacks the start of a program that has %s",
		   placed->module->path);
	functions->has_named_lost_session = true;
}

struct recorded_function *recorded_function_at(struct recorded_functions *functions,
					       struct whereabouts where, uint64_t address)
{
	const struct placed_module *placed = find_module(functions, where, address);
	struct saved_module *module = placed ? placed->module : NULL;
	const struct saved_symbol *symbol = NULL;
	if (module) {
		name_lost_session(functions, placed);
		map_module(functions, where.pid, placed, false);
		symbol = saved_symbol_at(module, address - placed->range.start);
		address = symbol ? symbol->address : address - placed->range.start;
		if (!module->has_symbols && !module->is_absence_named)
			warner_say(&functions->modules->folder->damage,
				   "%s.sym is missing, so the functions of %s have no names",
				   path_name(module->path), module->path);
		else if (!symbol && module->is_unstripped && !module->is_absence_named)
			warner_say(&functions->modules->folder->damage,
				   "%s.sym has no function at %#" PRIx64
				   ", which is called; that file, the map or a record is damaged",
				   path_name(module->path), address);
		module->is_absence_named |= !symbol;
	}
	uint64_t key = key_of(module, address);
	struct recorded_function *function = map_get_pointer(&functions->by_place, key);
	if (!function) {
		function = add_function(functions, where, module, symbol, address);
		map_put_pointer(&functions->by_place, key, function);
		if (!module && !functions->homeless++)
			functions->first_homeless = address;
	}
	return function;
}

void recorded_signature_write(struct writer *writer, uint32_t function,
			      const struct signature *signature)
{
	SCOPED(buffer) struct buffer bytes = { 0 };
	signature_encode(signature, &bytes);
	writer_set_signature(writer, function, bytes.bytes, bytes.size);
}

void recorded_function_prepare_values(struct recorded_functions *functions,
				      struct recorded_function *function)
{
	if (function->signature)
		return;
	for (size_t side = 0; function->symbol && side < COUNT(function->specs); side++)
		spec_chooser_choose(functions->chooser, function->module, function->symbol,
				    (enum value_side)side, &function->specs[side]);
	const struct header *header = functions->header;
	function->signature = payload_signature(
		function->specs, header->word_size,
		(struct enum_sources){ function->module, header_value(header, "enumauto") });
	recorded_signature_write(functions->writer, function->id, function->signature);
}

void recorded_functions_name_pointer(struct recorded_functions *functions, struct whereabouts where,
				     uint64_t address)
{
	const struct placed_module *placed =
		where.session ? uftrace_session_find(where.session, functions->modules, where.pid,
						     address, where.time)
			      : NULL;
	const struct saved_symbol *symbol =
		placed ? saved_symbol_at(placed->module, address - placed->range.start) : NULL;
	if (symbol && is_news(functions, symbol, where.pid))
		writer_add_symbol(functions->writer, where.pid,
				  placed->range.start + symbol->address, symbol->size,
				  symbol->name);
}
