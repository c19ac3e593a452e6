#include "trace/read/catalog.h"

#include "trace/read/processes.h"

#include <inttypes.h>
#include <string.h>

#define UNKNOWN "<unknown>"

/// Lost records leave gaps among the ids. A forged id must not be able to claim much memory.
#define MOST_MISSING_IDS (1u << 18)

static void thread_free(struct trace_thread *thread)
{
	VEC_EACH(name, &thread->names)
		free(name->text);
	VEC_FREE(&thread->names);
	free(thread->command_line);
	VEC_FREE(&thread->chunks);
	free(thread);
}

static struct trace_module module_new(const char *path, const char *build_id)
{
	struct trace_module module = { .path = text_copy(path), .build_id = text_copy(build_id) };
	module.name = path_name(module.path);
	return module;
}

/// Its stretches start with the cost of kind 0.
static void push_function(struct reader *reader, struct trace_function function)
{
	struct probe_cost usual =
		reader->costs.count ? reader->costs.items[0] : (struct probe_cost){ 0 };
	VEC_PUSH(&reader->functions, function);
	VEC_PUSH(&reader->costs, usual);
	VEC_PUSH(&reader->costs, usual);
}

void catalog_init(struct reader *reader)
{
	VEC_PUSH(&reader->modules, module_new(UNKNOWN, ""));
	VEC_PUSH(&reader->names,
		 (struct trace_name){ text_copy(UNKNOWN), .label = text_copy(UNKNOWN) });
	push_function(reader, (struct trace_function){ 0 });
	VEC_PUSH(&reader->sites, (struct trace_site){ 0 });
}

void catalog_deinit(struct reader *reader)
{
	VEC_EACH(fact, &reader->metadata) {
		free(fact->key);
		free(fact->value);
	}
	VEC_EACH(module, &reader->modules) {
		free(module->path);
		free(module->build_id);
	}
	VEC_EACH(site, &reader->sites) {
		free(site->text);
		free(site->inlined);
	}
	VEC_FREE(&reader->sites);
	VEC_FREE(&reader->faults);
	VEC_EACH(function, &reader->functions) {
		if (function->base)
			continue;
		VEC_EACH(alias, &function->aliases)
			free(*alias);
		VEC_FREE(&function->aliases);
		free(function->symbol);
		free(function->library);
		free(function->file);
		free(function->signature);
	}
	VEC_EACH(name, &reader->names) {
		free(name->text);
		free(name->label);
	}
	VEC_EACH(thread, &reader->threads)
		thread_free(*thread);
	VEC_FREE(&reader->metadata);
	VEC_FREE(&reader->modules);
	VEC_FREE(&reader->functions);
	VEC_FREE(&reader->names);
	VEC_FREE(&reader->costs);
	VEC_FREE(&reader->threads);
	map_deinit(&reader->threads_by_id);
	map_deinit(&reader->names_by_hash);
	map_deinit(&reader->names_by_text);
	processes_deinit(reader);
}

static const char *read_text(struct cursor *in)
{
	const char *text = cursor_text(in);
	if (strlen(text) > TRACE_MAX_TEXT)
		in->failed = true;
	return text;
}

static bool accept_id(struct reader *reader, uint64_t id, size_t count)
{
	if (id < count || id >= TRACE_MAX_IDS ||
	    reader->missing_ids + (id - count) > MOST_MISSING_IDS)
		return false;
	reader->missing_ids += id - count;
	return true;
}

static bool add_metadata(struct reader *reader, struct cursor *in)
{
	const char *key = read_text(in);
	const char *value = read_text(in);
	if (in->failed)
		return false;
	VEC_PUSH(&reader->metadata, (struct trace_metadata){ text_copy(key), text_copy(value) });
	return true;
}

static bool add_module(struct reader *reader, struct cursor *in)
{
	uint64_t id = cursor_uleb(in);
	const char *path = read_text(in);
	const char *build_id = read_text(in);
	if (in->failed || !accept_id(reader, id, reader->modules.count))
		return false;
	while (reader->modules.count < id)
		VEC_PUSH(&reader->modules, module_new(UNKNOWN, ""));
	VEC_PUSH(&reader->modules, module_new(path, build_id));
	const struct trace_metadata *fact =
		reader->metadata.count ? &VEC_LAST(&reader->metadata) : NULL;
	VEC_LAST(&reader->modules).is_program =
		fact && !strcmp(fact->key, "program") && !strcmp(fact->value, path);
	return true;
}

static char *shown_name(const struct reader *reader, const char *symbol)
{
	const struct reader_options *options = &reader->options;
	return options->demangle ? options->demangle(symbol, options->style) : text_copy(symbol);
}

/// A function is its file and address. An event or a library call is its symbol.
static uint64_t identity_of(const struct reader *reader, const struct trace_function *function)
{
	const struct trace_module *module = &reader->modules.items[function->module];
	SCOPED(heap)
	char *text = (function->kind || function->library) && function->symbol
			     ? text_format("%d %s", function->kind, function->symbol)
			     : text_format("%" PRIx64 "/%s/%s", function->address, module->build_id,
					   module->path);
	return hash_bytes(text, strlen(text));
}

static uint32_t intern_name(struct reader *reader, const struct trace_function *function,
			    uint32_t id)
{
	SCOPED(heap)
	char *text = !function->symbol ? text_format("sub_%" PRIx64, function->address)
		     : function->kind  ? text_copy(function->symbol)
				       : shown_name(reader, function->symbol);
	uint64_t text_key = hash_bytes(text, strlen(text));
	uint64_t key = identity_of(reader, function) * 31 + text_key;
	for (uint64_t found; (found = map_get(&reader->names_by_hash, key)); key++)
		if (!strcmp(reader->names.items[found].text, text))
			return (uint32_t)found;
	uint32_t name = (uint32_t)reader->names.count;
	uint64_t namesake = map_get(&reader->names_by_text, text_key);
	reader->names.items[namesake].has_namesake = namesake;
	map_put(&reader->names_by_hash, key, name);
	map_put(&reader->names_by_text, text_key, name);
	VEC_PUSH(&reader->names, (struct trace_name){ text_copy(text), text_copy(text), id,
						      PARTIAL_NOTHING, namesake });
	return name;
}

static bool add_function(struct reader *reader, struct cursor *in)
{
	struct trace_function function = { 0 };
	uint64_t id = cursor_uleb(in);
	uint64_t module = cursor_uleb(in);
	function.address = cursor_uleb(in);
	function.size = cursor_uleb(in);
	uint64_t flags = cursor_uleb(in);
	const char *symbol = read_text(in);
	const char *library = read_text(in);
	uint64_t kind = cursor_uleb(in), tint = cursor_uleb(in);
	function.kind = (uint8_t)MIN(kind, KIND_LOCK);
	function.style = (struct function_style){ tint > TINT_GRAY ? TINT_NONE : (uint8_t)tint,
						  cursor_uleb(in) };
	if (in->failed || !accept_id(reader, id, reader->functions.count))
		return false;
	function.module = module < reader->modules.count ? (uint32_t)module : 0;
	const struct reader_options *options = &reader->options;
	if (!(flags & FUNCTION_IS_NAMED))
		symbol = options->find_symbol
				 ? options->find_symbol(options->context,
							&reader->modules.items[function.module],
							function.address)
				 : NULL;
	function.symbol = symbol ? text_copy(symbol) : NULL;
	function.library = flags & FUNCTION_IS_LIBRARY_CALL ? text_copy(library) : NULL;
	function.name = intern_name(reader, &function, (uint32_t)id);
	while (reader->functions.count < id)
		push_function(reader, (struct trace_function){ 0 });
	push_function(reader, function);
	return true;
}

/// NULL if the function's own record is lost.
static struct trace_function *read_function(struct reader *reader, struct cursor *in)
{
	uint64_t id = cursor_uleb(in);
	return id && id < reader->functions.count && !reader->functions.items[id].base
		       ? &reader->functions.items[id]
		       : NULL;
}

static bool add_site(struct reader *reader, struct cursor *in)
{
	uint64_t id = cursor_uleb(in), outer = cursor_uleb(in), line = cursor_uleb(in);
	const char *file = read_text(in);
	const char *inlined = read_text(in);
	if (in->failed || outer >= id || !accept_id(reader, id, reader->sites.count))
		return false;
	while (reader->sites.count < id)
		VEC_PUSH(&reader->sites, (struct trace_site){ 0 });
	char *text = line    ? text_format("%s:%" PRIu64, path_name(file), line)
		     : *file ? text_copy(file)
			     : NULL;
	VEC_PUSH(&reader->sites,
		 (struct trace_site){ text, *inlined ? shown_name(reader, inlined) : NULL,
				      (uint32_t)outer });
	reader->has_inlined_sites |= *inlined && !reader->options.hides_sites;
	return true;
}

/// A name with no namesakes, which `key` finds again.
static uint32_t add_name_once(struct reader *reader, uint64_t key, struct trace_name name)
{
	if (!map_get(&reader->names_by_hash, key)) {
		map_put(&reader->names_by_hash, key, reader->names.count);
		name.text = text_copy(name.text);
		name.label = text_copy(name.label);
		VEC_PUSH(&reader->names, name);
	}
	return (uint32_t)map_get(&reader->names_by_hash, key);
}

static bool add_variant(struct reader *reader, struct cursor *in)
{
	uint64_t id = cursor_uleb(in);
	struct trace_function *base = read_function(reader, in);
	uint64_t site = cursor_uleb(in);
	if (in->failed || !base || !accept_id(reader, id, reader->functions.count))
		return false;
	struct trace_function variant = *base;
	variant.base = (uint32_t)(base - reader->functions.items);
	variant.site =
		site < reader->sites.count && !reader->options.hides_sites ? (uint32_t)site : 0;
	variant.aliases.count = 0;
	base->next_variant = (uint32_t)id;
	const char *from = reader->sites.items[variant.site].text;
	if (from && reader->options.names_sites) {
		struct trace_name name = reader->names.items[variant.name];
		name.function = (uint32_t)id;
		name.has_namesake = false;
		variant.name =
			add_name_once(reader, hash_bytes(from, strlen(from)) + variant.name, name);
	}
	while (reader->functions.count < id)
		push_function(reader, (struct trace_function){ 0 });
	push_function(reader, variant);
	memcpy(&reader->costs.items[2 * id], &reader->costs.items[2 * (size_t)variant.base],
	       2 * sizeof(struct probe_cost));
	return true;
}

uint32_t reader_add_inlined(struct reader *reader, uint32_t module, const char *symbol)
{
	SCOPED(heap) char *text = shown_name(reader, symbol);
	SCOPED(heap) char *label = text_format("%s (inlined)", text);
	uint32_t id = (uint32_t)reader->functions.count;
	uint32_t name = add_name_once(
		reader, hash_bytes(label, strlen(label)),
		(struct trace_name){ text, label, id, .partial = PARTIAL_TOTAL_AND_CALLS });
	if (reader->names.items[name].function == id)
		push_function(reader,
			      (struct trace_function){ module, name, .symbol = text_copy(symbol) });
	return name;
}

static bool add_signature(struct reader *reader, struct cursor *in)
{
	struct trace_function *function = read_function(reader, in);
	uint64_t size = cursor_uleb(in);
	const uint8_t *bytes = cursor_bytes(in, size);
	if (function && !in->failed && !function->signature) {
		function->signature = mem_copy(bytes, size);
		function->signature_size = size;
	}
	return !in->failed;
}

static bool add_source(struct reader *reader, struct cursor *in)
{
	struct trace_function *function = read_function(reader, in);
	uint32_t line = (uint32_t)cursor_uleb(in);
	const char *file = read_text(in);
	if (function && !in->failed && !function->file) {
		function->file = text_copy(file);
		function->line = line;
	}
	return !in->failed;
}

static bool add_alias(struct reader *reader, struct cursor *in)
{
	struct trace_function *function = read_function(reader, in);
	const char *symbol = read_text(in);
	if (function && !in->failed)
		VEC_PUSH(&function->aliases, text_copy(symbol));
	return !in->failed;
}

static bool set_cost(struct reader *reader, struct cursor *in)
{
	enum { MOST_USUAL_COSTS = 256 };
	uint64_t kind = cursor_uleb(in), share = cursor_uleb(in), limit = cursor_uleb(in);
	if (in->failed || share > COST_UNIT || limit > UINT32_MAX ||
	    (!kind && reader->usual_costs++ >= MOST_USUAL_COSTS))
		return false;
	const struct probe_cost cost = { (uint32_t)share, (uint32_t)limit };
	reader->has_costs = true;
	for (uint64_t id = kind < reader->costs.count ? kind / 2 : 0; id;
	     id = reader->functions.items[id].next_variant) {
		reader->costs.items[2 * id + kind % 2] = cost;
		reader->functions.items[id].has_cost[kind % 2] = true;
	}
	for (size_t i = 0; !kind && i < reader->costs.count; i++) {
		if (!reader->functions.items[i / 2].has_cost[i % 2])
			reader->costs.items[i] = cost;
	}
	return true;
}

static bool set_partial(struct reader *reader, struct cursor *in)
{
	const struct trace_function *function = read_function(reader, in);
	uint64_t partial = cursor_uleb(in);
	if (function && partial <= PARTIAL_TOTAL_AND_CALLS) {
		struct trace_name *name = &reader->names.items[function->name];
		name->partial = (uint8_t)MAX(name->partial, partial);
	}
	reader->has_partial = true;
	return !in->failed;
}

static bool add_mapping(struct reader *reader, struct cursor *in)
{
	int pid = (int)cursor_uleb(in);
	uint32_t module = (uint32_t)cursor_uleb(in);
	uint64_t bias = cursor_uleb(in), since = cursor_uleb(in);
	if (!in->failed)
		processes_add_mapping(reader, pid, (struct module_mapping){ module, bias, since });
	return !in->failed;
}

static bool add_symbol(struct reader *reader, struct cursor *in)
{
	int pid = (int)cursor_uleb(in);
	uint64_t start = cursor_uleb(in), size = cursor_uleb(in);
	const char *name = read_text(in);
	if (!in->failed)
		processes_add_symbol(reader, pid,
				     (struct data_symbol){ start, size, shown_name(reader, name) });
	return !in->failed;
}

struct trace_thread *catalog_thread(struct reader *reader, uint32_t id, uint64_t time)
{
	struct trace_thread *thread = map_get_pointer(&reader->threads_by_id, id);
	if (!thread) {
		thread = NEW(struct trace_thread);
		*thread = (struct trace_thread){ .id = id,
						 .index = reader->threads.count,
						 .name = UNKNOWN,
						 .start_time = time };
		map_put_pointer(&reader->threads_by_id, id, thread);
		VEC_PUSH(&reader->threads, thread);
	}
	thread->end_time = MAX(thread->end_time, time);
	reader->end_time = MAX(reader->end_time, time);
	return thread;
}

static void name_thread(struct trace_thread *thread, const char *name, uint64_t since)
{
	VEC_PUSH(&thread->names, (struct thread_name){ since, text_copy(name) });
	thread->name = VEC_LAST(&thread->names).text;
}

static void note_parent(struct reader *reader, const struct trace_thread *leader)
{
	for (size_t i = reader->threads.count; i--;) {
		const struct trace_thread *parent = reader->threads.items[i];
		if (parent->tid == leader->parent_tid && parent->pid != leader->pid &&
		    !parent->is_goroutine) {
			processes_set_parent(reader, leader->pid, parent->pid);
			return;
		}
	}
}

static bool add_thread(struct reader *reader, struct cursor *in)
{
	uint32_t id = (uint32_t)cursor_uleb(in);
	int pid = (int)(cursor_uleb(in) & INT32_MAX);
	int tid = (int)(cursor_uleb(in) & INT32_MAX);
	int parent_tid = (int)(cursor_uleb(in) & INT32_MAX);
	uint64_t time = cursor_uleb(in);
	const char *name = read_text(in);
	bool is_goroutine = cursor_uleb(in);
	if (in->failed)
		return false;
	struct trace_thread *thread = catalog_thread(reader, id, time);
	thread->is_goroutine = is_goroutine;
	thread->pid = pid;
	thread->tid = tid;
	thread->parent_tid = parent_tid;
	name_thread(thread, name, time);
	if (pid == tid && parent_tid && !is_goroutine)
		note_parent(reader, thread);
	return true;
}

static bool rename_thread(struct reader *reader, struct cursor *in)
{
	uint32_t id = (uint32_t)cursor_uleb(in);
	uint64_t time = cursor_uleb(in);
	const char *name = read_text(in);
	if (!in->failed)
		name_thread(catalog_thread(reader, id, time), name, time);
	return !in->failed;
}

static bool add_command(struct reader *reader, struct cursor *in)
{
	uint32_t id = (uint32_t)cursor_uleb(in);
	uint64_t time = cursor_uleb(in);
	const char *text = read_text(in);
	if (in->failed)
		return false;
	struct trace_thread *thread = catalog_thread(reader, id, time);
	free(thread->command_line);
	thread->command_line = text_copy(text);
	return true;
}

static bool add_fault(struct reader *reader, struct cursor *in)
{
	uint64_t id = cursor_uleb(in), address = cursor_uleb(in), site = cursor_uleb(in);
	if (in->failed || !accept_id(reader, id, reader->faults.count + 1))
		return false;
	while (reader->faults.count + 1 < id)
		VEC_PUSH(&reader->faults, (struct trace_fault){ 0 });
	VEC_PUSH(&reader->faults,
		 (struct trace_fault){ address, site < reader->sites.count ? (uint32_t)site : 0,
				       true });
	return true;
}

static bool end_thread(struct reader *reader, struct cursor *in)
{
	uint32_t id = (uint32_t)cursor_uleb(in);
	uint64_t time = cursor_uleb(in);
	uint64_t event_count = cursor_uleb(in);
	if (in->failed)
		return false;
	struct trace_thread *thread = catalog_thread(reader, id, time);
	thread->ended = true;
	thread->event_count = event_count;
	return true;
}

static bool set_start(struct reader *reader, struct cursor *in)
{
	reader->start_time = cursor_uleb(in);
	reader->end_time = MAX(reader->end_time, reader->start_time);
	return !in->failed;
}

bool catalog_add_records(struct reader *reader, struct cursor records)
{
	static bool (*const handlers[])(struct reader *, struct cursor *) = {
		[RECORD_START] = set_start,
		[RECORD_METADATA] = add_metadata,
		[RECORD_MODULE] = add_module,
		[RECORD_FUNCTION] = add_function,
		[RECORD_MAPPING] = add_mapping,
		[RECORD_THREAD] = add_thread,
		[RECORD_THREAD_NAME] = rename_thread,
		[RECORD_THREAD_END] = end_thread,
		[RECORD_SIGNATURE] = add_signature,
		[RECORD_SOURCE] = add_source,
		[RECORD_SYMBOL] = add_symbol,
		[RECORD_COST] = set_cost,
		[RECORD_PARTIAL] = set_partial,
		[RECORD_ALIAS] = add_alias,
		[RECORD_SITE] = add_site,
		[RECORD_VARIANT] = add_variant,
		[RECORD_COMMAND] = add_command,
		[RECORD_FAULT] = add_fault,
	};
	bool sound = true;
	while (cursor_left(&records)) {
		uint64_t type = cursor_uleb(&records);
		uint64_t size = cursor_uleb(&records);
		const uint8_t *bytes = cursor_bytes(&records, size);
		if (records.failed)
			return false;
		struct cursor fields = cursor_over(bytes, size);
		if (type < COUNT(handlers) && handlers[type] && !handlers[type](reader, &fields))
			sound = false;
	}
	return sound;
}

void reader_forget_thread(struct reader *reader, struct trace_thread *thread)
{
	size_t place = 0;
	while (reader->threads.items[place] != thread)
		place++;
	memmove(&reader->threads.items[place], &reader->threads.items[place + 1],
		(--reader->threads.count - place) * VEC_ITEM_SIZE(&reader->threads));
	map_remove(&reader->threads_by_id, thread->id);
	thread_free(thread);
}

const char *reader_metadata(const struct reader *reader, const char *key)
{
	VEC_EACH(fact, &reader->metadata)
		if (!strcmp(fact->key, key))
			return fact->value;
	return NULL;
}

void reader_forget_arguments(struct reader *reader)
{
	VEC_EACH(fact, &reader->metadata)
		if (!strcmp(fact->key, "command"))
			*strchrnul(fact->value, ' ') = 0;
	VEC_EACH(thread, &reader->threads)
		if ((*thread)->command_line)
			*strchrnul((*thread)->command_line, ' ') = 0;
}

const char *reader_program(const struct reader *reader)
{
	const char *program = reader_metadata(reader, "program");
	if (program)
		return path_name(program);
	if (reader->modules.count > 1)
		return reader->modules.items[1].name;
	return reader->threads.count ? reader->threads.items[0]->name : UNKNOWN;
}

char *source_text(const struct trace_function *function)
{
	return function->file ? text_format("%s:%" PRIu32, function->file, function->line) : NULL;
}

static char *source_of(const void *function)
{
	return source_text(function);
}

struct function_name reader_pattern_name(const struct reader *reader, uint32_t id)
{
	const struct trace_function *function = &reader->functions.items[id];
	function = function->base ? &reader->functions.items[function->base] : function;
	return (struct function_name){ reader_function_name(reader, id),
				       function->symbol,
				       reader->modules.items[function->module].name,
				       function->address,
				       function->library,
				       (const char *const *)function->aliases.items,
				       function->aliases.count,
				       reader->options.style,
				       function->kind ? NULL : reader->options.demangle,
				       source_of,
				       function };
}

const char *reader_thread_name_at(const struct trace_thread *thread, uint64_t time)
{
	size_t i = thread->names.count;
	while (i > 1 && thread->names.items[i - 1].since >= time)
		i--;
	return i ? thread->names.items[i - 1].text : thread->name;
}
