#include "cli/help.h"

#include "cli/option_scan.h"
#include "cli/version.h"

#define LINE_WIDTH 79
#define OPTION_COLUMN 28

static const struct example first_examples[] = {
	{ "./prog", "Run a program, then print its calls" },
	{ "-a -F main -D 2 ./prog", "Only main and its calls, with values" },
	{ "--fast -p PID -t 1ms", "Watch a running process for slow calls" },
	{ 0 },
};

/// Goes on from column `at` to `column`, and breaks lines between words.
static void print_wrapped(struct sink *sink, const char *text, int at, int column)
{
	if (at && at + 2 > column) {
		sink_text(sink, "\n");
		at = 0;
	}
	for (; *text; at = 0) {
		int length = (int)strcspn(text, "\n");
		if (length > LINE_WIDTH - column) {
			const char *space = memrchr(text, ' ', (size_t)(LINE_WIDTH - column) + 1);
			length = space ? (int)(space - text) : (int)strcspn(text, " \n");
		}
		sink_printf(sink, "%*s%.*s\n", column - at, "", length, text);
		text += length + (text[length] != 0);
	}
}

static void print_examples(const struct example *examples, struct sink *sink)
{
	static const char start[] = "  ptr-trace ";
	size_t widest = 0;
	for (const struct example *example = examples; example->words; example++)
		widest = MAX(widest, strlen(example->words));
	for (const struct example *example = examples; example->words; example++) {
		sink_printf(sink, "%s%s", start, example->words);
		print_wrapped(sink, example->effect, (int)(strlen(start) + strlen(example->words)),
			      (int)(strlen(start) + widest + 2));
	}
}

void help_print_overview(const struct command *commands, struct sink *sink)
{
	sink_text(sink, "Trace the function calls of a program or a process, with no rebuild.\n\n");
	print_examples(first_examples, sink);
	sink_text(sink, "\nUsage: ptr-trace [COMMAND] [OPTION...] [PROGRAM [ARGS...] | -p PID]\n");
	for (const struct command *command = commands; command->name; command++)
		sink_printf(sink, "  %-8s %s\n", command->name, command->brief);
	sink_text(sink,
		  "\nFor options: `ptr-trace live --help`, `ptr-trace record --help` and so on.\n");
}

/// The options of a group that users are told of. The caller frees the vector.
static option_list shown_options(const struct argp_option *table)
{
	option_list list = { 0 };
	option_list_add(&list, table);
	size_t kept = 0;
	VEC_EACH(option, &list)
		if (option_is_shown(option))
			list.items[kept++] = *option;
	list.count = kept;
	return list;
}

/// As in `-F, --filter=PATTERN`. The caller frees it.
static char *spelling_of(const struct argp_option *option)
{
	struct buffer text = { 0 };
	if (option_has_letter(option))
		buffer_printf(&text, "-%c%s", option->key, option->name ? ", " : "");
	if (option->name)
		buffer_printf(&text, "--%s", option->name);
	if (option->arg && option->flags & OPTION_ARG_OPTIONAL)
		buffer_printf(&text, "[%s%s]", option->name ? "=" : "", option->arg);
	else if (option->arg)
		buffer_printf(&text, "%s%s", option->name ? "=" : " ", option->arg);
	return buffer_take_text(&text);
}

typedef void group_printer(const char *title, const option_list *options, struct sink *sink);

static void print_table(const char *title, const struct argp_option *table, group_printer *print,
			struct sink *sink)
{
	SCOPED(vec) option_list options = shown_options(table);
	if (options.count)
		print(title, &options, sink);
}

static void print_groups(const struct syntax *syntax, group_printer *print, struct sink *sink)
{
	for (const struct group_use *use = syntax->groups; use->group; use++)
		print_table(use->group->title, use->group->options, print, sink);
	print_table("General:", common_options, print, sink);
}

static void print_group(const char *title, const option_list *options, struct sink *sink)
{
	if (title)
		sink_printf(sink, "\n%s\n", title);
	VEC_EACH(option, options) {
		SCOPED(heap) char *spelling = spelling_of(option);
		int indent = option_has_letter(option) ? 2 : 6;
		sink_printf(sink, "%*s%s", indent, "", spelling);
		print_wrapped(sink, option->doc, indent + (int)strlen(spelling), OPTION_COLUMN);
	}
}

/// Each way to call the command, on a line of its own. The caller frees it.
static char *usage_of(const struct command *command, const struct syntax *syntax)
{
	struct buffer text = { 0 };
	SCOPED(heap) char *forms = text_copy(syntax->operands ? syntax->operands : "");
	for (char *rest = forms, *form; (form = strsep(&rest, "\n"));)
		buffer_printf(&text, "ptr-trace %s [OPTION...]%s%s\n", command->name,
			      *form ? " " : "", form);
	return buffer_take_text(&text);
}

void help_print(const struct command *command, const struct syntax *syntax, struct sink *sink)
{
	print_wrapped(sink, syntax->summary, 0, 0);
	sink_text(sink, "\n");
	print_examples(command->examples, sink);
	SCOPED(heap) char *usage = usage_of(command, syntax);
	sink_text(sink, "\nUsage: ");
	sink_printf(sink, "%.*s\n", (int)strcspn(usage, "\n"), usage);
	print_wrapped(sink, strchr(usage, '\n') + 1, 0, (int)strlen("Usage: "));
	print_groups(syntax, print_group, sink);
}

/// Prints each sentence on a line of its own, and `separator` between the text's own lines.
static void print_roff(struct sink *sink, const char *text, const char *separator)
{
	for (const char *at = text; *at; at++) {
		bool starts_line = at == text || at[-1] == '\n' || (at - text > 1 && at[-2] == '.');
		if (*at == '\n')
			sink_printf(sink, "%s%s", at[1] ? "\n" : "", at[1] ? separator : "");
		else if (*at == ' ' && at > text + 1 && at[-1] == '.' && at[-2] != '.')
			sink_text(sink, "\n");
		else if (*at == '.')
			sink_text(sink, starts_line ? "\\&." : ".");
		else if (strchr("-\\'`^~", *at))
			sink_text(sink, *at == '-'    ? "\\-"
					: *at == '\\' ? "\\e"
					: *at == '\'' ? "\\(aq"
					: *at == '`'  ? "\\(ga"
					: *at == '^'  ? "\\(ha"
						      : "\\(ti");
		else
			sink_write(sink, at, 1);
	}
	sink_text(sink, "\n");
}

static void print_man_item(const char *term, const char *meaning, struct sink *sink)
{
	sink_text(sink, ".TP\n.B ");
	print_roff(sink, term, "");
	SCOPED(heap) char *sentence = text_format("%s.", meaning);
	print_roff(sink, sentence, ".br\n");
}

static void print_man_group(const char *title, const option_list *options, struct sink *sink)
{
	if (title)
		sink_printf(sink, ".SS %.*s\n", (int)strcspn(title, ":"), title);
	VEC_EACH(option, options) {
		SCOPED(heap) char *spelling = spelling_of(option);
		print_man_item(spelling, option->doc, sink);
	}
}

void help_print_man_page(const struct command *command, const struct syntax *syntax,
			 struct sink *sink)
{
	sink_printf(sink,
		    ".TH ptr-trace-%s 1 " RELEASE_DATE " \"ptr-trace " PTR_TRACE_VERSION
		    "\"\n.nh\n.ad l\n.SH NAME\nptr\\-trace\\-%s \\- ",
		    command->name, command->name);
	print_roff(sink, command->brief, "");
	sink_text(sink, ".SH SYNOPSIS\n");
	SCOPED(heap) char *usage = usage_of(command, syntax);
	print_roff(sink, usage, ".br\n");
	sink_text(sink, ".SH DESCRIPTION\n");
	print_roff(sink, syntax->summary, "");
	print_roff(sink, command->description, ".PP\n");
	sink_text(sink, ".SH EXAMPLES\n");
	for (const struct example *example = command->examples; example->words; example++) {
		SCOPED(heap) char *words = text_format("ptr-trace %s", example->words);
		print_man_item(words, example->effect, sink);
	}
	sink_text(sink, ".SH OPTIONS\n");
	print_groups(syntax, print_man_group, sink);
	sink_text(sink, ".SH SEE ALSO\n.BR ptr\\-trace (1)\n");
}
