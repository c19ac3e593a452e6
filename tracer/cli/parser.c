#include "cli/parser.h"

#include "base/debug.h"
#include "cli/advice.h"
#include "cli/groups.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/option_file.h"
#include "cli/option_scan.h"
#include "cli/option_values.h"
#include "cli/passing.h"
#include "cli/version.h"
#include "policy/survey.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define MOST_GROUPS 24
#define MOST_NESTED_FILES 8

struct parser;

struct group_input {
	struct parser *parser;
	struct group_use use;
};

struct parser {
	struct invocation *invocation;
	const struct syntax *syntax;
	bool in_variable; ///< The words are those of OPTIONS_VARIABLE.
	unsigned depth;	  ///< Of files within files. 0 on the command line.
	struct group_input inputs[MOST_GROUPS];
	size_t group_count;
	struct error *error;
	int status;    ///< If there is an error.
	bool answered; ///< --help or --version has done all that was asked.
	FILE *silence; ///< argp-standalone prints errors despite ARGP_NO_ERRS.
};

static error_t parse_group_option(int key, char *value, struct argp_state *state)
{
	// argp's own keys are 0 and those from ARGP_KEY_END up.
	if (key == ARGP_KEY_ARG || key >= ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	const struct group_input *input = state->input;
	struct parser *parser = input->parser;
	char *target = input->use.target;
	value = option_value(option_keyed(input->use.group->options, key), value, state);
	if (target && key >= KEY_KEEPS)
		memcpy(target + (key - KEY_KEEPS), &value, sizeof(value));
	else if (target && key >= KEY_SETS)
		*(bool *)(target + (key - KEY_SETS)) = true;
	else if (input->use.group->take)
		parser->error = input->use.group->take(parser->invocation, target, key, value);
	return parser->error ? EINVAL : 0;
}

/// uftrace lets the program and its arguments follow a view, which needs neither.
static bool take_viewed_program(const struct parser *parser, const char *operand)
{
	struct invocation *invocation = parser->invocation;
	bool is_view = false;
	for (const struct group_use *use = parser->syntax->groups; use->group; use++)
		is_view |= use->group == &trace_file_group;
	SCOPED(heap) char *path = survey_find_program(operand);
	if (is_view && !invocation->viewed_program && survey_is_program(path))
		invocation->viewed_program = invocation_keep(invocation, TAKE(path));
	return invocation->viewed_program;
}

static error_t take_operand(struct parser *parser, const char *operand, struct argp_state *state)
{
	const struct syntax *syntax = parser->syntax;
	if (parser->in_variable) {
		parser->error = error_new("it may hold only options, not '%s'", operand);
	} else if (syntax->program) {
		*syntax->program = &state->argv[state->next - 1];
		parser->error = advise_on_other_tools(operand, state->argv[state->next - 2],
						      !parser->invocation->command);
		state->next = state->argc;
		if (!parser->error && !parser->invocation->command &&
		    (parser->error = advise_on_program(parser->invocation->commands, operand)))
			parser->status = STATUS_NOT_FOUND;
	} else if (syntax->operand && !*syntax->operand) {
		*syntax->operand = operand;
	} else if (!take_viewed_program(parser, operand)) {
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
		help_print(command_named(parser->invocation->commands, command), parser->syntax,
			   &sink);
	else
		help_print_overview(parser->invocation->commands, &sink);
	sink_flush(&sink);
	parser->answered = true;
}

static bool parse_words(struct parser *parser, int count, char **words);

/// Takes the words, the first of which names their source.
static error_t parse_source(struct parser *outer, bool in_variable, word_list *words)
{
	struct parser inner = { outer->invocation, outer->syntax, in_variable, outer->depth + 1,
				.status = STATUS_USAGE };
	VEC_PUSH(words, NULL);
	VEC_EACH(word, words)
		invocation_keep(outer->invocation, *word);
	invocation_keep(outer->invocation, words->items);
	if (!outer->error && parse_words(&inner, (int)words->count - 1, words->items))
		return 0;
	if (!outer->error)
		outer->error = error_wrap(inner.error, "%s", words->items[0]);
	outer->answered = inner.answered;
	return EINVAL;
}

static error_t parse_file(struct parser *parser, const char *path)
{
	const char *command = parser->invocation->command;
	word_list words = { 0 };
	VEC_PUSH(&words, text_copy(path));
	list_append(parser->invocation, &parser->invocation->option_files,
		    invocation_keep(parser->invocation, text_copy(path)));
	parser->error = parser->depth < MOST_NESTED_FILES
				? words_read(path, &words)
				: error_new("--opt-file is nested too deeply");
	// A file that was written for uftrace may start with the command.
	if (!parser->error && words.count > 1 &&
	    command_named(parser->invocation->commands, words.items[1])) {
		if (strcmp(words.items[1],
			   command ? command : parser->invocation->commands[0].name) != 0)
			parser->error = error_new("%s is for `ptr-trace %s --opt-file %s`", path,
						  words.items[1], path);
		free(words.items[1]);
		memmove(words.items + 1, words.items + 2,
			(--words.count - 1) * sizeof(*words.items));
	}
	return parse_source(parser, parser->in_variable, &words);
}

static error_t parse_variable(struct parser *parser)
{
	word_list words = { 0 };
	VEC_PUSH(&words, text_copy(OPTIONS_VARIABLE));
	parser->error = words_split(OPTIONS_VARIABLE, parser->invocation->defaults, &words);
	return parse_source(parser, true, &words);
}

/// uftrace's domains are accepted too, and have nothing to log.
static struct error *choose_domains(const char *list)
{
	static const char theirs[] = ",uftrace,symbol,demangle,filter,fstack,session,kernel,mcount,"
				     "plthook,dynamic,event,script,dwarf,wrap,";
	SCOPED(heap) char *copy = text_copy(list);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		const char *name = strsep(&item, ":");
		size_t domain = 0;
		while (domain < DEBUG_DOMAINS && strcmp(name, debug_domain_names[domain]) != 0)
			domain++;
		SCOPED(heap) char *listed = text_format(",%s,", name);
		if (item && (*item < '0' || *item > '9' || item[1]))
			return error_new("--debug-domain: the level '%s' is not one digit", item);
		if (domain < DEBUG_DOMAINS)
			debug_settings.levels[domain] = item ? (uint8_t)(*item - '0') : 1;
		else if (!strstr(theirs, listed))
			return error_new(
				"--debug-domain: '%s' is none of control, source, policy and patch",
				name);
	}
	return NULL;
}

static error_t parse_common(int key, char *value, struct argp_state *state)
{
	struct parser *parser = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->err_stream = parser->silence;
		for (size_t i = 0; i < parser->group_count; i++)
			state->child_inputs[i] = &parser->inputs[i];
		return 0;
	case ARGP_KEY_ARG:
		return take_operand(parser, value, state);
	case KEY_OPT_FILE:
		return parse_file(parser, value);
	case 'v':
		for (size_t i = 0; i < DEBUG_DOMAINS; i++)
			debug_settings.levels[i] = (uint8_t)MIN(debug_settings.levels[i] + 1, 2);
		return 0;
	case KEY_DEBUG_DOMAIN:
		parser->error = choose_domains(value);
		return parser->error ? EINVAL : 0;
	case KEY_LOGFILE:
		parser->error = message_log_to(value);
		return parser->error ? EINVAL : 0;
	case 'h':
	case 'V':
		answer(parser, key);
		return ECANCELED;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const char *command_name(const struct invocation *invocation)
{
	return invocation->command ? invocation->command : invocation->commands[0].name;
}

/// The options that only other commands take, and that this one passes over. A file may have any of
/// them, so that one can serve all commands.
static const struct argp_option *other_options(const struct parser *parser)
{
	SCOPED(vec) option_list all = option_list_of(parser->syntax);
	size_t own = all.count;
	option_list_add_all(&all, parser->invocation->commands);
	option_list others = { 0 };
	for (size_t i = own; i < all.count; i++) {
		struct argp_option option = all.items[i];
		option.flags |= OPTION_HIDDEN; // Advice is not to suggest it.
		// The keys of different groups may be equal.
		option.key = option_has_letter(&option) ? option.key : FIRST_LONG_KEY + (int)i;
		if (parser->depth || passing_of(command_name(parser->invocation), option.name))
			VEC_PUSH(&others, option);
	}
	VEC_PUSH(&others, (struct argp_option){ 0 });
	return invocation_keep(parser->invocation, others.items);
}

static struct error *pass_over(struct invocation *invocation, void *target, int key,
			       const char *value)
{
	const struct argp_option *option = option_keyed(target, key);
	if (!strcmp(option->name, "format"))
		return parse_format(value, (const char *[]){ "normal", NULL }, &(unsigned){ 0 });
	if (passing_of(command_name(invocation), option->name) == PASSING_WITH_NOTE)
		message_say("--%s takes effect only when recording; %s shows what was recorded",
			    option->name, command_name(invocation));
	return NULL;
}

static bool parse_words(struct parser *parser, int count, char **words)
{
	struct syntax syntax = *parser->syntax;
	struct group_use uses[MOST_GROUPS + 1] = { 0 };
	size_t last = 0;
	for (; last < MOST_GROUPS - 2 && syntax.groups[last].group; last++)
		uses[last] = syntax.groups[last];
	const struct option_group others = { NULL, other_options(parser),
					     parser->depth ? NULL : pass_over };
	uses[last++] = (struct group_use){ &others, (void *)others.options };
	uses[last].group = &uftrace_group;

	struct argp groups[MOST_GROUPS];
	struct argp_child children[MOST_GROUPS + 1] = { 0 };
	for (size_t i = 0; i <= last; i++) {
		parser->inputs[parser->group_count++] = (struct group_input){ parser, uses[i] };
		groups[i] = (struct argp){ .options = uses[i].group->options,
					   .parser = parse_group_option };
		children[i] = (struct argp_child){ .argp = &groups[i] };
	}
	const struct argp argp = { .options = common_options,
				   .parser = parse_common,
				   .children = children };
	parser->silence = fmemopen(NULL, 1, "w+");
	int code = argp_parse(&argp, count, words, PARSING_FLAGS, NULL, parser);
	if (parser->silence)
		fclose(parser->silence);
	if (!code)
		return true;
	// The advice adds uftrace's options itself.
	uses[last].group = NULL;
	syntax.groups = uses;
	if (!parser->answered && !parser->error)
		parser->error =
			advise_on_options(parser->invocation, &syntax, words + 1, count - 1);
	return false;
}

bool parse_more_options(struct invocation *invocation, const struct syntax *syntax,
			const char *source, const char *text, int *status)
{
	struct parser parser = { .invocation = invocation, .syntax = syntax };
	word_list words = { 0 };
	VEC_PUSH(&words, text_copy(source));
	parser.error = words_split(source, text, &words);
	bool is_sound = !parse_source(&parser, true, &words);
	*status = message_fail(parser.error, STATUS_USAGE);
	return is_sound;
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
	if ((!invocation->defaults || !parse_variable(&parser)) &&
	    parse_words(&parser, invocation->count, invocation->arguments))
		return true;
	*status = message_fail(parser.error, parser.status);
	return false;
}
