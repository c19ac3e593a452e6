#include "output/stacks.h"

#include "base/escape.h"
#include "base/map.h"
#include "output/quote.h"
#include "output/values/text.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_IDS_LISTED = 16 };

typedef VEC(const struct stack_thread *) thread_group;

static const char *find_symbol(void *context, uint64_t address, uint64_t *offset)
{
	const struct stack_process *process = context;
	VEC_EACH(symbol, &process->symbols) {
		*offset = address - symbol->address;
		if (*offset < MAX(symbol->size, 1))
			return symbol->name;
	}
	return NULL;
}

/// The caller frees it.
static char *arguments_of(const struct stack_thread *thread, size_t index)
{
	const struct stack_frame *frame = &thread->frames.items[index];
	struct buffer text = { 0 };
	if (frame->signature)
		values_format_arguments(
			frame->signature, frame->arguments,
			&(struct value_style){ true, find_symbol, .context = thread->process },
			&text);
	return buffer_take_text(&text);
}

static char *argument_of(const struct stack_thread *thread, size_t index, uint32_t parameter)
{
	const struct stack_frame *frame = &thread->frames.items[index];
	struct buffer text = { 0 };
	if (frame->signature && parameter < frame->signature->parameters.count)
		values_format_part(
			frame->signature,
			&(struct found_value){
				VALUES_ARGUMENTS, parameter,
				.type = frame->signature->parameters.items[parameter].type },
			frame->arguments,
			&(struct value_style){ true, find_symbol, .context = thread->process },
			&text);
	return buffer_take_text(&text);
}

/// Those that differ within the group are `...`.
static char *common_arguments(const thread_group *group, size_t index)
{
	const struct signature *signature = group->items[0]->frames.items[index].signature;
	if (!signature || group->count == 1)
		return arguments_of(group->items[0], index);
	struct buffer text = { 0 };
	for (uint32_t parameter = 0; parameter < signature->parameters.count; parameter++) {
		SCOPED(heap) char *value = argument_of(group->items[0], index, parameter);
		bool is_common = true;
		for (size_t i = 1; i < group->count && is_common; i++) {
			SCOPED(heap) char *other = argument_of(group->items[i], index, parameter);
			is_common = !strcmp(value, other);
		}
		const char *name = signature->parameters.items[parameter].name;
		buffer_append_text(&text, parameter ? ", " : "");
		escape_append(&text, name);
		buffer_printf(&text, "%s%s", *name ? "=" : "", is_common ? value : "...");
	}
	buffer_append_text(&text, signature->variadic && text.size ? ", ..." : "");
	return buffer_take_text(&text);
}

/// What follows a thread's name.
static void print_wait(const struct stack_thread *thread, struct sink *sink)
{
	if (thread->lock) {
		sink_text(sink, "waits for ");
		sink_escaped(sink, thread->lock);
	}
	if (thread->awaited)
		sink_printf(sink, thread->lock ? ", held by %d" : "waits for %d to end",
			    thread->awaited);
	if (thread->awaited_has_ended)
		sink_text(sink, ", which has ended");
	if (thread->is_inherited)
		sink_text(sink, " at a fork, so that nobody can release this copy");
}

static void print_frame(const thread_group *group, size_t index, struct sink *sink)
{
	const struct stack_frame *frame = &group->items[0]->frames.items[index];
	SCOPED(heap) char *arguments = common_arguments(group, index);
	sink_text(sink, "    ");
	sink_escaped(sink, frame->function);
	if (*frame->module)
		sink_printf(sink, "(%s)  ", arguments);
	sink_escaped(sink, frame->file ? path_name(frame->file) : frame->module);
	if (frame->file)
		sink_printf(sink, ":%" PRIu32, frame->line);
	sink_text(sink, frame->is_inlined ? " (inlined)\n" : "\n");
}

/// Among several processes, one that stands alone is known by its command line.
static void print_group(const thread_group *group, bool has_family, struct sink *sink)
{
	const struct stack_thread *first = group->items[0];
	const char *kind = first->is_goroutine ? "goroutine" : "thread";
	if (group->count > 1)
		sink_printf(sink, "\n%zu %ss:", group->count, kind);
	else
		sink_printf(sink, "\n%s", kind);
	bool are_namesakes = *first->name;
	VEC_EACH(thread, group) {
		if (thread - group->items < MOST_IDS_LISTED)
			sink_printf(sink, " %" PRIu64, (*thread)->id);
		are_namesakes &= !strcmp((*thread)->name, first->name);
	}
	sink_text(sink, group->count > MOST_IDS_LISTED ? " ..." : "");
	if (are_namesakes) {
		sink_text(sink, " (");
		bool is_process = has_family && group->count == 1 &&
				  first->id == (uint64_t)first->process->pid;
		sink_escaped(sink, is_process ? first->process->command_line : first->name);
		sink_text(sink, ")");
	}
	if (first->lock || first->awaited) {
		sink_text(sink, ", ");
		print_wait(first, sink);
	} else if (first->call) {
		sink_printf(sink, ", in %s", first->call);
	}
	sink_text(sink, "\n");
	for (size_t i = 0; i < first->frames.count; i++)
		print_frame(group, i, sink);
	sink_text(sink, first->is_cut	      ? "    ...\n"
			: first->frames.count ? ""
					      : "    (it cannot be stopped, or read)\n");
}

/// Threads are alike if they are at the same places, and wait for the same thing.
static uint64_t likeness_of(const struct stack_thread *thread)
{
	SCOPED(buffer) struct buffer text = { 0 };
	buffer_printf(&text, "%d %s %s %d", thread->is_goroutine + 2 * thread->is_inherited,
		      thread->call ? thread->call : "", thread->lock ? thread->lock : "",
		      thread->awaited);
	VEC_EACH(frame, &thread->frames)
		buffer_printf(&text, "/%s %" PRIx64 " %s %" PRIu32, frame->module, frame->address,
			      frame->function, frame->line);
	return hash_bytes(text.bytes, text.size);
}

static void print_groups(const struct stack_survey *survey, bool no_merge, struct sink *sink)
{
	SCOPED(vec) VEC(thread_group) groups = { 0 };
	SCOPED(map) struct map places = { 0 };
	VEC_EACH(thread, &survey->threads) {
		uint64_t key = likeness_of(thread);
		if (no_merge || !map_get(&places, key)) {
			VEC_PUSH(&groups, (thread_group){ 0 });
			map_put(&places, key, groups.count);
		}
		VEC_PUSH(&groups.items[map_get(&places, key) - 1], thread);
	}
	VEC_EACH(group, &groups) {
		print_group(group, survey->processes.count > 1, sink);
		VEC_FREE(group);
	}
}

typedef VEC(thread_group) ring_list;

/// Each thread waits for one other at most, so a walk from any either ends or runs into a ring.
static ring_list find_deadlocks(const struct stack_survey *survey)
{
	ring_list rings = { 0 };
	SCOPED(map) struct map by_id = { 0 }, walks = { 0 };
	VEC_EACH(thread, &survey->threads) {
		if (!thread->is_goroutine && !thread->is_inherited)
			map_put_pointer(&by_id, thread->id, thread);
	}
	VEC_EACH(start, &survey->threads) {
		const struct stack_thread *at =
			start->is_goroutine || start->is_inherited ? NULL : start;
		for (; at && !map_get(&walks, at->id);
		     at = map_get_pointer(&by_id, (uint64_t)at->awaited))
			map_put_pointer(&walks, at->id, start);
		if (!at || map_get_pointer(&walks, at->id) != start)
			continue;
		thread_group ring = { 0 };
		do
			VEC_PUSH(&ring, at);
		while ((at = map_get_pointer(&by_id, (uint64_t)at->awaited)) != ring.items[0]);
		VEC_PUSH(&rings, ring);
	}
	return rings;
}

static void print_text(const struct stack_survey *survey, const ring_list *rings, bool no_merge,
		       struct sink *sink)
{
	VEC_EACH(process, &survey->processes) {
		sink_printf(sink, "process %d: ", (*process)->pid);
		sink_escaped(sink, (*process)->command_line);
		sink_text(sink, "\n");
	}
	print_groups(survey, no_merge, sink);
	VEC_EACH(ring, rings) {
		sink_text(sink, "\ndeadlock:\n");
		VEC_EACH(thread, ring) {
			sink_printf(sink, "    %" PRIu64 " ", (*thread)->id);
			print_wait(*thread, sink);
			sink_text(sink, "\n");
		}
	}
}

/// Nothing if `text` is NULL.
static void print_member(struct sink *sink, const char *name, const char *text)
{
	if (!text)
		return;
	sink_printf(sink, ",\"%s\":", name);
	quote_json(sink, text);
}

static void print_json_thread(const struct stack_thread *thread, struct sink *sink)
{
	sink_printf(sink, "{\"pid\":%d,\"%s\":%" PRIu64, thread->process->pid,
		    thread->is_goroutine ? "goroutine" : "tid", thread->id);
	print_member(sink, "name", thread->is_goroutine ? NULL : thread->name);
	print_member(sink, "syscall", thread->call);
	print_member(sink, "lock", thread->lock);
	if (thread->awaited)
		sink_printf(sink, ",\"%s\":%d", thread->lock ? "held_by" : "joins",
			    thread->awaited);
	sink_text(sink, ",\"frames\":[");
	for (size_t i = 0; i < thread->frames.count; i++) {
		const struct stack_frame *frame = &thread->frames.items[i];
		SCOPED(heap) char *arguments = arguments_of(thread, i);
		sink_printf(sink, "%s{\"address\":%" PRIu64, i ? "," : "", frame->address);
		print_member(sink, "function", frame->function);
		print_member(sink, "module", frame->module);
		print_member(sink, "arguments", frame->signature ? arguments : NULL);
		print_member(sink, "file", frame->file);
		if (frame->file)
			sink_printf(sink, ",\"line\":%" PRIu32, frame->line);
		sink_text(sink, frame->is_inlined ? ",\"inlined\":true}" : "}");
	}
	sink_text(sink, "]}");
}

static void print_json(const struct stack_survey *survey, const ring_list *rings, struct sink *sink)
{
	sink_text(sink, "{\"processes\":[");
	VEC_EACH(process, &survey->processes) {
		sink_printf(sink, "%s\n{\"pid\":%d", process > survey->processes.items ? "," : "",
			    (*process)->pid);
		print_member(sink, "command", (*process)->command_line);
		sink_text(sink, "}");
	}
	sink_text(sink, "],\n\"threads\":[");
	VEC_EACH(thread, &survey->threads) {
		sink_text(sink, thread > survey->threads.items ? ",\n" : "\n");
		print_json_thread(thread, sink);
	}
	sink_text(sink, "],\n\"deadlocks\":[");
	VEC_EACH(ring, rings) {
		sink_text(sink, ring > rings->items ? ",[" : "[");
		VEC_EACH(thread, ring)
			sink_printf(sink, "%s%" PRIu64, thread > ring->items ? "," : "",
				    (*thread)->id);
		sink_text(sink, "]");
	}
	sink_text(sink, "]}\n");
}

void stacks_print(const struct stack_survey *survey, const struct stacks_options *options,
		  struct sink *sink)
{
	SCOPED(vec) ring_list rings = find_deadlocks(survey);
	if (options->is_json)
		print_json(survey, &rings, sink);
	else
		print_text(survey, &rings, options->no_merge, sink);
	VEC_EACH(ring, &rings)
		VEC_FREE(ring);
}
