#include "cli/parser.h"

#include "cli/message.h"
#include "cli/version.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MOST_GROUPS 16

struct parser;

struct group_input {
	struct parser *parser;
	const struct group_use *use;
};

struct parser {
	struct invocation *invocation;
	const struct syntax *syntax;
	struct group_input inputs[MOST_GROUPS];
	size_t group_count;
	struct error *error;
	bool answered; ///< --help or --version has done all that was asked.
};

void invocation_deinit(struct invocation *invocation)
{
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
	size_t count = 0;
	while (*list && (*list)[count])
		count++;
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

static error_t parse_group_option(int key, char *value, struct argp_state *state)
{
	// argp's own keys are 0 and those from ARGP_KEY_END up.
	if (key == ARGP_KEY_ARG || key >= ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	const struct group_input *input = state->input;
	struct parser *parser = input->parser;
	parser->error = input->use->group->take(parser->invocation, input->use->target, key, value);
	return parser->error ? EINVAL : 0;
}

static error_t take_operand(struct parser *parser, const char *operand, struct argp_state *state)
{
	const struct syntax *syntax = parser->syntax;
	if (syntax->program) {
		*syntax->program = &state->argv[state->next - 1];
		state->next = state->argc;
	} else if (syntax->operand && !*syntax->operand) {
		*syntax->operand = operand;
	} else {
		parser->error = error_new(
			"%s does not take the argument '%s'; a trace file is named with -d",
			parser->invocation->command, operand);
	}
	return parser->error ? EINVAL : 0;
}

static void print_help(const struct parser *parser, const struct argp *argp)
{
	const char *command = parser->invocation->command;
	SCOPED(heap)
	char *name = text_format("ptr-trace%s%s", command ? " " : "", command ? command : "");
	argp_help(argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, name);
}

static error_t parse_common(int key, char *value, struct argp_state *state)
{
	struct parser *parser = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		// getopt prints its one line by itself. This drops argp's advice after it.
		state->err_stream = NULL;
		for (size_t i = 0; i < parser->group_count; i++)
			state->child_inputs[i] = &parser->inputs[i];
		return 0;
	case ARGP_KEY_ARG:
		return take_operand(parser, value, state);
	case 'h':
		print_help(parser, state->root_argp);
		parser->answered = true;
		return ECANCELED;
	case 'V':
		puts(VERSION_LINE);
		parser->answered = true;
		return ECANCELED;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

bool parse_command(struct invocation *invocation, const struct syntax *syntax, int *status)
{
	static const struct argp_option common[] = {
		{ "help", 'h', NULL, 0, "Print this help", -1 },
		{ "version", 'V', NULL, 0, "Print the version", -1 },
		{ 0 },
	};
	struct parser parser = { .invocation = invocation, .syntax = syntax };
	struct argp groups[MOST_GROUPS];
	struct argp_child children[MOST_GROUPS + 1] = { 0 };
	for (size_t i = 0; i < MOST_GROUPS && syntax->groups[i].group; i++) {
		const struct option_group *group = syntax->groups[i].group;
		parser.inputs[parser.group_count++] =
			(struct group_input){ &parser, &syntax->groups[i] };
		groups[i] =
			(struct argp){ .options = group->options, .parser = parse_group_option };
		children[i] = (struct argp_child){ .argp = &groups[i],
						   .header = group->title,
						   .group = (int)i + 1 };
	}
	const struct argp argp = { .options = common,
				   .parser = parse_common,
				   .args_doc = syntax->operands,
				   .doc = syntax->summary,
				   .children = children };

	// getopt starts its messages with this.
	invocation->arguments[0] = "ptr-trace";
	if (!argp_parse(&argp, invocation->count, invocation->arguments,
			ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_EXIT, NULL, &parser))
		return true;
	message_fail(parser.error, STATUS_USAGE);
	*status = parser.answered ? STATUS_OK : STATUS_USAGE;
	return false;
}
