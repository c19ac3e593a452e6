#include "cli/option_scan.h"

#include "cli/groups.h"

#include <string.h>

const struct argp_option common_options[] = {
	{ "opt-file", KEY_OPT_FILE, "FILE", 0, "Read options from FILE, as from $" OPTIONS_VARIABLE,
	  0 },
	{ "verbose", 'v', NULL, 0, "Log what ptr-trace does; twice for more", 0 },
	{ "debug", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "debug-domain", KEY_DEBUG_DOMAIN, "NAME[:LEVEL],...", 0,
	  "Log only control, source, policy or patch", 0 },
	{ "logfile", KEY_LOGFILE, "FILE", 0,
	  "Append messages and the log to FILE, not to standard error", 0 },
	{ "help", 'h', NULL, 0, "Print this help", 0 },
	{ "usage", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ "version", 'V', NULL, 0, "Print the version", 0 },
	{ 0 },
};

void option_list_add(option_list *list, const struct argp_option *table)
{
	const struct argp_option *original = table;
	for (; table->name || table->key || table->doc; table++) {
		struct argp_option option = *table;
		if (option.flags & OPTION_ALIAS) {
			option.arg = original->arg;
			option.doc = original->doc;
			option.flags |= original->flags;
		} else {
			original = table;
		}
		if ((option.name || option.key) && !(option.flags & OPTION_DOC))
			VEC_PUSH(list, option);
	}
}

option_list option_list_of(const struct syntax *syntax)
{
	option_list list = { 0 };
	for (const struct group_use *use = syntax->groups; use->group; use++)
		option_list_add(&list, use->group->options);
	option_list_add(&list, common_options);
	option_list_add(&list, uftrace_group.options);
	return list;
}

static void add_new_options(void *context, const struct syntax *syntax)
{
	option_list *known = context;
	SCOPED(vec) option_list options = option_list_of(syntax);
	VEC_EACH(option, &options) {
		option->flags &= ~OPTION_ALIAS;
		if (option->name && !option_named(known, option->name))
			VEC_PUSH(known, *option);
	}
}

void option_list_add_all(option_list *list, const struct command *commands)
{
	for (const struct command *command = commands; command->name; command++)
		command_inspect(command, add_new_options, list);
}

const char *const color_choices[] = { "auto", "yes",  "no",    "always", "never", "on",
				      "off",  "true", "false", "1",	 "0",	  NULL };

char *option_value(const struct argp_option *option, char *value, struct argp_state *state)
{
	if (value || !option->name || strcmp(option->name, "color") != 0 ||
	    state->next == state->argc)
		return value;
	for (const char *const *choice = color_choices; *choice; choice++) {
		if (!strcmp(*choice, state->argv[state->next]))
			return state->argv[state->next++];
	}
	return NULL;
}

const struct argp_option *option_named(const option_list *list, const char *name)
{
	VEC_EACH(option, list)
		if (option->name && !strcmp(option->name, name))
			return option;
	return NULL;
}

const struct argp_option *option_lettered(const option_list *list, int letter)
{
	VEC_EACH(option, list)
		if (option_has_letter(option) && option->key == letter)
			return option;
	return NULL;
}

/// `word` is the one at which argp has given up. Finds the option in it that is to blame.
static void explain_refusal(struct scan *scan, const option_list *list, const char *word)
{
	const struct argp_option *option = NULL;
	size_t matches = 0, length = strcspn(word, "=");
	if (word[1] == '-') {
		snprintf(scan->option, sizeof(scan->option), "%.*s", (int)length, word);
		VEC_EACH(known, list) {
			if (known->name && !strncmp(known->name, word + 2, length - 2) &&
			    !matches++)
				option = known;
		}
		const struct argp_option *exact = option_named(list, scan->option + 2);
		option = exact ? exact : matches == 1 ? option : NULL;
	} else {
		while ((option = option_lettered(list, *++word)) && !option->arg)
			continue;
		snprintf(scan->option, sizeof(scan->option), "-%c", *word);
	}
	scan->awaiting = option && option->arg ? option : NULL;
	scan->fault = scan->awaiting ? SCAN_FINE
		      : option	     ? SCAN_UNWANTED_VALUE
		      : matches	     ? SCAN_AMBIGUOUS
				     : SCAN_UNKNOWN;
}

static error_t note(int key, char *value, struct argp_state *state)
{
	struct scan *scan = state->input;
	if (key == ARGP_KEY_INIT)
		state->err_stream = scan->silence;
	if (key >= ARGP_KEY_END) {
		scan->options_ended = state->quoted;
		return 0;
	}
	if (key >= FIRST_LONG_KEY)
		option_value(&scan->table[key - FIRST_LONG_KEY], value, state);
	scan->taken = state->next - 1;
	scan->trace_path = key == 'd' ? value : scan->trace_path;
	if (key == ARGP_KEY_ARG && scan->takes_program) {
		scan->program = scan->taken - 1;
		state->next = state->argc;
	}
	return 0;
}

struct scan scan_words(const option_list *options, bool takes_program, char *const *words,
		       int count)
{
	SCOPED(heap) struct argp_option *table = mem_zeroed(options->count + 1, sizeof(*table));
	for (size_t i = 0; i < options->count; i++) {
		table[i] = options->items[i];
		table[i].flags &= ~OPTION_ALIAS;
		// The keys of different groups may be equal.
		table[i].key =
			option_has_letter(&table[i]) ? table[i].key : FIRST_LONG_KEY + (int)i;
	}
	SCOPED(heap) char **arguments = mem_zeroed((size_t)count + 2, sizeof(*arguments));
	arguments[0] = "";
	memcpy(arguments + 1, words, (size_t)count * sizeof(*words));
	struct scan scan = { .program = -1,
			     .table = table,
			     .takes_program = takes_program,
			     .silence = fmemopen(NULL, 1, "w+") };
	if (argp_parse(&(struct argp){ .options = table, .parser = note }, count + 1, arguments,
		       PARSING_FLAGS, NULL, &scan) &&
	    scan.taken < count)
		explain_refusal(&scan, options, words[scan.taken]);
	if (scan.silence)
		fclose(scan.silence);
	return scan;
}
