#include "cli/parser.h"

#include "cli/advice.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/option_scan.h"
#include "cli/version.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MOST_GROUPS 24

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
	int status;    ///< If there is an error.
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
		if (!parser->invocation->command && (parser->error = advise_on_program(operand)))
			parser->status = STATUS_NOT_FOUND;
	} else if (syntax->operand && !*syntax->operand) {
		*syntax->operand = operand;
	} else {
		parser->error = error_new(
			"%s does not take the argument '%s'; a trace file is named with -d",
			parser->invocation->command, operand);
	}
	return parser->error ? EINVAL : 0;
}

static void answer(struct parser *parser, int key)
{
	const char *command = parser->invocation->command;
	SCOPED(sink) struct sink sink = { .fd = STDOUT_FILENO };
	if (key == 'V')
		sink_text(&sink, VERSION_LINE "\n");
	else if (command)
		help_print(command_named(command), parser->syntax, &sink);
	else
		help_print_overview(&sink);
	sink_flush(&sink);
	parser->answered = true;
}

static error_t parse_common(int key, char *value, struct argp_state *state)
{
	struct parser *parser = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		for (size_t i = 0; i < parser->group_count; i++)
			state->child_inputs[i] = &parser->inputs[i];
		return 0;
	case ARGP_KEY_ARG:
		return take_operand(parser, value, state);
	case 'h':
	case 'V':
		answer(parser, key);
		return ECANCELED;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

bool parse_command(struct invocation *invocation, const struct syntax *syntax, int *status)
{
	if (invocation->inspect) {
		invocation->inspect(invocation->inspect_context, syntax);
		*status = STATUS_OK;
		return false;
	}
	struct parser parser = { .invocation = invocation,
				 .syntax = syntax,
				 .status = STATUS_USAGE };
	struct argp groups[MOST_GROUPS];
	struct argp_child children[MOST_GROUPS + 1] = { 0 };
	for (size_t i = 0; i < MOST_GROUPS && syntax->groups[i].group; i++) {
		const struct option_group *group = syntax->groups[i].group;
		parser.inputs[parser.group_count++] =
			(struct group_input){ &parser, &syntax->groups[i] };
		groups[i] =
			(struct argp){ .options = group->options, .parser = parse_group_option };
		children[i] = (struct argp_child){ .argp = &groups[i] };
	}
	const struct argp argp = { .options = common_options,
				   .parser = parse_common,
				   .children = children };
	if (!argp_parse(&argp, invocation->count, invocation->arguments,
			ARGP_IN_ORDER | ARGP_NO_HELP | ARGP_NO_ERRS, NULL, &parser))
		return true;
	if (!parser.answered && !parser.error)
		parser.error = advise_on_options(invocation->command, syntax,
						 invocation->arguments + 1, invocation->count - 1);
	*status = message_fail(parser.error, parser.status);
	return false;
}
