/// What a trace tells of each process: where its modules lay, and the names of its data. A child
/// has its ancestors' too. reader.h has the questions that can be asked.
#pragma once

#include "trace/read/reader.h"

struct module_mapping {
	uint32_t module;
	uint64_t bias, since;
};

struct data_symbol {
	uint64_t start, size;
	char *name;
};

void processes_set_parent(struct reader *reader, int pid, int parent_pid);
void processes_add_mapping(struct reader *reader, int pid, struct module_mapping mapping);

/// Takes over the symbol's name.
void processes_add_symbol(struct reader *reader, int pid, struct data_symbol symbol);

void processes_deinit(struct reader *reader);
