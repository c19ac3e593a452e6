#include "trace/read/processes.h"

#include <string.h>

/// How many ancestors a process may inherit mappings and symbols through.
#define LONGEST_ANCESTRY 64

struct trace_process {
	int parent_pid;
	VEC(struct module_mapping) mappings;
	VEC(struct data_symbol) symbols; ///< By address.
};

static struct trace_process *process_of(struct reader *reader, int pid)
{
	struct trace_process *process = map_get_pointer(&reader->processes, (uint32_t)pid);
	if (!process) {
		process = NEW(struct trace_process);
		map_put_pointer(&reader->processes, (uint32_t)pid, process);
	}
	return process;
}

static void process_free(struct trace_process *process)
{
	VEC_EACH(symbol, &process->symbols)
		free(symbol->name);
	VEC_FREE(&process->symbols);
	VEC_FREE(&process->mappings);
	free(process);
}

void processes_deinit(struct reader *reader)
{
	MAP_EACH(slot, &reader->processes)
		process_free(map_slot_pointer(slot));
	map_deinit(&reader->processes);
}

void processes_set_parent(struct reader *reader, int pid, int parent_pid)
{
	process_of(reader, pid)->parent_pid = parent_pid;
}

void processes_add_mapping(struct reader *reader, int pid, struct module_mapping mapping)
{
	struct trace_process *process = process_of(reader, pid);
	VEC_PUSH(&process->mappings, mapping);
}

/// How many of the process's symbols start at or before `address`.
static size_t symbols_up_to(const struct trace_process *process, uint64_t address)
{
	return COUNT_WHILE(process->symbols.count, i, process->symbols.items[i].start <= address);
}

void processes_add_symbol(struct reader *reader, int pid, struct data_symbol symbol)
{
	struct trace_process *process = process_of(reader, pid);
	size_t place = symbols_up_to(process, symbol.start);
	VEC_PUSH(&process->symbols, symbol);
	struct data_symbol *symbols = process->symbols.items;
	memmove(&symbols[place + 1], &symbols[place],
		(process->symbols.count - 1 - place) * sizeof(symbol));
	symbols[place] = symbol;
}

uint32_t reader_program_at(const struct reader *reader, const struct trace_thread *thread,
			   uint64_t time)
{
	int pid = thread->pid;
	for (size_t step = 0; step < LONGEST_ANCESTRY; step++) {
		const struct trace_process *process =
			map_get_pointer(&reader->processes, (uint32_t)pid);
		if (!process)
			break;
		uint32_t found = 0;
		VEC_EACH(mapping, &process->mappings) {
			if (mapping->module < reader->modules.count &&
			    reader->modules.items[mapping->module].is_program &&
			    (mapping->since <= time || (!found && !process->parent_pid)))
				found = mapping->module;
		}
		if (found)
			return found;
		pid = process->parent_pid;
		time = MIN(time, thread->start_time);
	}
	return 0;
}

uint64_t reader_function_address(const struct reader *reader, uint32_t id, int pid, uint64_t time)
{
	const struct trace_function *function = &reader->functions.items[id];
	for (size_t step = 0; step < LONGEST_ANCESTRY; step++) {
		const struct trace_process *process =
			map_get_pointer(&reader->processes, (uint32_t)pid);
		if (!process)
			break;
		const struct module_mapping *best = NULL;
		VEC_EACH(mapping, &process->mappings)
			if (mapping->module == function->module &&
			    (!best || mapping->since <= time))
				best = mapping;
		if (best)
			return function->address + best->bias;
		pid = process->parent_pid;
	}
	return function->address;
}

const char *reader_symbol_at(const struct reader *reader, int pid, uint64_t address,
			     uint64_t *offset)
{
	for (size_t step = 0; step < LONGEST_ANCESTRY; step++) {
		const struct trace_process *process =
			map_get_pointer(&reader->processes, (uint32_t)pid);
		if (!process)
			break;
		size_t count = symbols_up_to(process, address);
		const struct data_symbol *symbol =
			count ? &process->symbols.items[count - 1] : NULL;
		if (symbol && address - symbol->start < MAX(symbol->size, 1)) {
			*offset = address - symbol->start;
			return symbol->name;
		}
		pid = process->parent_pid;
	}
	return NULL;
}
