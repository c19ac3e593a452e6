#include "cli/invocation.h"

#include "trace/pattern.h"

#include <string.h>

void invocation_deinit(struct invocation *invocation)
{
	given_names_deinit(&invocation->names);
	VEC_EACH(block, &invocation->allocations)
		free(*block);
	VEC_FREE(&invocation->allocations);
}

void *invocation_keep(struct invocation *invocation, void *block)
{
	VEC_PUSH(&invocation->allocations, block);
	return block;
}

void list_append(struct invocation *invocation, const char *const **list, const char *item)
{
	size_t count = text_list_count(*list);
	// Lists are given room in powers of two, so a full one is known by its length.
	const char **items = (const char **)*list;
	if (!(count & (count + 1))) {
		items = invocation_keep(invocation, mem_zeroed(2 * (count + 1), sizeof(*items)));
		for (size_t i = 0; i < count; i++)
			items[i] = (*list)[i];
	}
	items[count] = item;
	*list = items;
}

void list_append_each(struct invocation *invocation, const char *const **list, const char *text)
{
	do {
		const char *end = pattern_list_item_end(text);
		list_append(invocation, list,
			    invocation_keep(invocation, text_copy_n(text, (size_t)(end - text))));
		text = end + (*end != 0);
	} while (*text);
}

const struct command *command_named(const struct command *commands, const char *name)
{
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(name, command->name))
			return command;
	return NULL;
}

void command_inspect(const struct command *command, syntax_visitor *visit, void *context)
{
	struct invocation invocation = { .command = command->name,
					 .inspect = visit,
					 .inspect_context = context };
	command->run(&invocation);
	invocation_deinit(&invocation);
}
