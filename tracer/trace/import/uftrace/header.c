#include "trace/import/uftrace/header.h"

#include "base/cursor.h"
#include "base/quantity.h"
#include "trace/write/writer.h"

#include <string.h>
#include <sys/wait.h>

#define INFO_NAME "info"
#define OPTIONS_NAME "default.opts"

enum { HEADER_SIZE = 40, KNOWN_VERSION = 4, CLASS_32 = 1, CLASS_64 = 2, ORDER_BIG = 2 };
enum { FEATURE_SWITCHES = 0x100, FEATURE_DEBUG_FILES = 0x400 };

static struct error *read_fixed_part(const struct folder *folder, const char *path,
				     struct header *header)
{
	struct cursor in = cursor_over(header->lines.text.bytes, header->lines.text.size);
	const uint8_t *magic = cursor_bytes(&in, sizeof(UFTRACE_MAGIC));
	unsigned version = (unsigned)cursor_unsigned(&in, 4);
	uint64_t size = cursor_unsigned(&in, 2), order = cursor_unsigned(&in, 1);
	uint64_t class = cursor_unsigned(&in, 1);
	bool has_magic = !in.failed && !memcmp(magic, UFTRACE_MAGIC, sizeof(UFTRACE_MAGIC));
	if (has_magic && order == ORDER_BIG && size == HEADER_SIZE << 8)
		return error_new("%s was recorded on a big-endian machine, which is not supported",
				 path);
	if (has_magic && version != KNOWN_VERSION)
		return error_new(
			"%s has version %u of uftrace's format, or a damaged header; ptr-trace reads version %d",
			path, version, KNOWN_VERSION);
	uint64_t features = has_magic ? cursor_unsigned(&in, 8) : 0;
	header->has_switches = features & FEATURE_SWITCHES;
	header->has_debug_files = features & FEATURE_DEBUG_FILES;
	header->word_size = class == CLASS_32 ? 4 : 8;
	header->lines.at = HEADER_SIZE;
	if (folder_has(folder, INFO_NAME) &&
	    (!has_magic || (class != CLASS_32 && class != CLASS_64) ||
	     header->lines.text.size < HEADER_SIZE))
		warner_say(&folder->damage, "the header of " INFO_NAME " is damaged");
	return NULL;
}

static void read_settings(struct header *header)
{
	for (char *line; (line = lines_next(&header->lines));) {
		char *end = strchr(line, ':');
		if (!end || end == line) {
			lines_reject(&header->lines);
			continue;
		}
		if (end - line >= 4 && !memcmp(end - 4, "info", 4) && strchr(end, '='))
			end = strchr(end, '=');
		*end = 0;
		// A group of lines starts with their number.
		if (!starts_with(end + 1, "lines="))
			VEC_PUSH(&header->settings, (struct setting){ line, end + 1 });
	}
}

static uint64_t read_shortest_wait(const struct folder *folder)
{
	SCOPED(buffer) struct buffer text = { 0 };
	if (!folder_has(folder, OPTIONS_NAME) || !folder_read(folder, OPTIONS_NAME, &text))
		return 0;
	SCOPED(heap) char *words = buffer_take_text(&text);
	bool is_next = false, has_unit;
	uint64_t time = 0;
	for (char *rest = words, *word; (word = strsep(&rest, " \n"));) {
		if (is_next && !quantity_time(word, 1, &time, &has_unit))
			time = 0;
		is_next = !strcmp(word, "-t");
	}
	return time;
}

/// The program's own words, which follow its name, are no options of uftrace's.
static void judge_command(struct header *header)
{
	static const char harmless[] =
		" -- -a -A -R -b -d -l -P -v --argument --auto-args --buffer --data --demangle --force "
		"--match --nest-libcall --no-event --no-libcall --no-pager --no-randomize-addr "
		"--no-sched --num-thread --patch --retval --srcline --time --verbose ";
	static const char *const switches[] = { "--disable", "--trace", "trace_o", "trace-o",
						"traceo" };
	const char *program = path_name(header_value(header, "exename"));
	SCOPED(heap) char *command = text_copy(header_value(header, "cmdline"));
	header->is_unfiltered = *command;
	bool may_be_value = false;
	for (char *rest = command, *word; (word = strsep(&rest, " "));) {
		if (*word != '-' && !may_be_value && word != command &&
		    !strcmp(path_name(word), program))
			break;
		may_be_value = *word == '-' && word[1] && strchr("ARbdP", word[1]) && !word[2];
		// A letter's value may follow it at once.
		int length = *word == '-' && word[1] && strchr("ARbdP", word[1])
				     ? 2
				     : (int)strcspn(word, "=");
		SCOPED(heap) char *listed = text_format(" %.*s ", length, word);
		header->is_unfiltered &= *word != '-' || strstr(harmless, listed);
		for (size_t i = 0; i < COUNT(switches); i++)
			header->may_pause |= strstr(word, switches[i]) != NULL;
	}
}

struct error *header_read(const struct folder *folder, const char *path, struct header *out)
{
	*out = (struct header){ .lines = lines_open(folder, INFO_NAME) };
	TRY(read_fixed_part(folder, path, out));
	read_settings(out);
	judge_command(out);
	// Only lines that we have no use for come after this one.
	if (out->lines.text.size >= HEADER_SIZE && !out->lines.rejected &&
	    !*header_value(out, "uftrace_version"))
		warner_say(&folder->damage, INFO_NAME " is cut short");
	const char *elapsed = header_value(out, "elapsed_time");
	SCOPED(heap) char *seconds = text_copy_n(elapsed, strcspn(elapsed, " "));
	bool has_unit;
	if (!quantity_time(seconds, NS_PER_S, &out->elapsed, &has_unit))
		out->elapsed = 0;
	out->shortest_wait = read_shortest_wait(folder);
	return NULL;
}

void header_deinit(struct header *header)
{
	lines_close(&header->lines);
	VEC_FREE(&header->settings);
}

const char *header_value(const struct header *header, const char *key)
{
	for (size_t i = header->settings.count; i--;) {
		if (!strcmp(header->settings.items[i].key, key))
			return header->settings.items[i].value;
	}
	return "";
}

bool header_says_exited(const struct header *header)
{
	uint64_t status;
	return quantity_count(header_value(header, "exit_status"), &status) &&
	       WIFEXITED((int)(status & UINT16_MAX));
}

static void write_exit_status(const struct header *header, struct writer *writer)
{
	uint64_t number;
	if (!quantity_count(header_value(header, "exit_status"), &number))
		return;
	int status = (int)(number & UINT16_MAX);
	SCOPED(heap)
	char *text = WIFEXITED(status) ? text_format("%d", WEXITSTATUS(status))
				       : text_format("killed by signal %d (%s)", WTERMSIG(status),
						     strsignal(WTERMSIG(status)));
	writer_metadata(writer, "exit status", text);
}

void header_write_facts(const struct header *header, struct writer *writer)
{
	static const struct {
		const char *theirs, *ours;
	} facts[] = {
		{ "record_date", "recorded on" }, { "cmdline", "command" },
		{ "osinfo:kernel", "system" },	  { "osinfo:hostname", "host" },
		{ "cpuinfo:desc", "processor" },
	};
	const char *version = header_value(header, "uftrace_version");
	SCOPED(heap)
	char *tool = text_format("uftrace%s%.*s", *version ? " " : "", (int)strcspn(version, " "),
				 version);
	writer_metadata(writer, "recorded by", tool);
	for (size_t i = 0; i < COUNT(facts); i++) {
		const char *value = header_value(header, facts[i].theirs);
		if (*value)
			writer_metadata(writer, facts[i].ours, value);
	}
	write_exit_status(header, writer);
}
