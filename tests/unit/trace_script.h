/// Makes traces from short scripts, and replays them, for tests of the trace file and the views.
///
/// A script is words with spaces between. Time starts at SCRIPT_START and moves only when told.
///   f{  f>{  f~{    enter f: called, running, resumed. A name that starts with @ is a library call
///   }  }!  }~  }?   leave: returned, unwound, suspended, unfinished
///   f               call f for 1 us
///   +N  *N          let N microseconds pass: running, or stopped for the tracer
///   #N  #N/P        go on in thread N, of process P
///   sigN  lostN     a signal; lost events
///   ^  ^^  ^f       a sample: in the tracer's code, in the innermost frame's, in f with no frame
///   f=N             N calls of f that were only counted
///   sync  exit      writer_sync(); end the thread
#pragma once

#include "output/replay.h"
#include "trace/write/writer.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define SCRIPT_START (100 * NS_PER_S)
#define SCRIPT_THREADS 8
#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct script {
	int fd;
	struct writer *writer;
	struct map functions;
	uint64_t time;
	int current;
	struct writer_thread *threads[SCRIPT_THREADS];
	uint64_t stopped[SCRIPT_THREADS];
};

static inline void assert_ok(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

static inline struct script script_begin(uint64_t min_duration)
{
	struct script script = { .fd = memfd_create("trace", MFD_CLOEXEC),
				 .time = SCRIPT_START,
				 .current = 1 };
	assert_ok(writer_open(script.fd,
			      &(struct writer_options){ .start_time = SCRIPT_START,
							.min_duration = min_duration },
			      &script.writer));
	writer_add_module(script.writer, &(struct module_record){ "/bin/prog", "b1d0" });
	return script;
}

static inline uint32_t script_function(struct script *script, const char *name)
{
	uint64_t key = hash_bytes(name, strlen(name));
	if (!map_get(&script->functions, key)) {
		bool library = name[0] == '@';
		struct function_record record = { .module = 1,
						  .address =
							  0x1000 + 0x10 * script->functions.count,
						  .size = 0x10,
						  .name = name + library,
						  .library = library ? "libc.so.6" : NULL };
		map_put(&script->functions, key, writer_add_function(script->writer, &record));
	}
	return (uint32_t)map_get(&script->functions, key);
}

static inline uint32_t script_partial_function(struct script *script, const char *name)
{
	uint32_t function = script_function(script, name);
	writer_set_partial(script->writer, function, PARTIAL_TOTAL);
	return function;
}

static inline struct writer_thread *script_thread(struct script *script, int pid)
{
	int tid = script->current;
	struct thread_record record = { pid, tid, tid == 1 ? 0 : 1, tid == 1 ? "prog" : "worker",
					false };
	if (!script->threads[tid])
		script->threads[tid] = writer_thread_begin(script->writer, &record, script->time);
	return script->threads[tid];
}

static inline struct moment script_now(const struct script *script)
{
	return (struct moment){ script->time, script->stopped[script->current] };
}

static inline void script_call(struct script *script, char *word)
{
	struct writer_thread *thread = script_thread(script, 1);
	size_t length = strlen(word);
	bool stays_open = word[length - 1] == '{';
	length -= stays_open;
	enum opening opening = word[length - 1] == '>'	 ? OPEN_RUNNING
			       : word[length - 1] == '~' ? OPEN_RESUMED
							 : OPEN_CALL;
	word[length - (opening != OPEN_CALL)] = 0;
	writer_enter(thread, script_function(script, word), opening, script_now(script), NULL);
	if (!stays_open) {
		script->time += NS_PER_US;
		writer_leave(thread, CLOSE_RETURN, script_now(script), NULL);
	}
}

static inline void script_word(struct script *script, char *word)
{
	uint64_t number = strtoull(word + strcspn(word, "0123456789"), NULL, 10);
	if (word[0] == '+' || word[0] == '*') {
		script->time += number * NS_PER_US;
		script->stopped[script->current] += word[0] == '*' ? number * NS_PER_US : 0;
	} else if (word[0] == '#') {
		script->current = (int)number;
		script_thread(script, word[2] == '/' ? word[3] - '0' : 1);
	} else if (word[0] == '^') {
		struct sample sample = { .is_ours = !word[1] };
		if (word[1] && word[1] != '^')
			sample.function = script_partial_function(script, word + 1);
		writer_sample(script_thread(script, 1), sample, script_now(script));
	} else if (strchr(word, '=')) {
		*strchr(word, '=') = 0;
		writer_count(script_thread(script, 1), script_partial_function(script, word),
			     (uint32_t)number);
	} else if (word[0] == '}') {
		const char *closings = "\0!~?";
		writer_leave(script_thread(script, 1),
			     (enum closing)((const char *)memchr(closings, word[1], 4) - closings),
			     script_now(script), NULL);
	} else if (number && !strncmp(word, "sig", 3)) {
		writer_signal(script_thread(script, 1), (int)number, 0, script_now(script));
	} else if (number && !strncmp(word, "lost", 4)) {
		writer_lost(script_thread(script, 1), number, script_now(script));
	} else if (!strcmp(word, "sync")) {
		writer_sync(script->writer, script->time);
	} else if (!strcmp(word, "exit")) {
		writer_thread_end(TAKE(script->threads[script->current]), script_now(script));
	} else {
		script_call(script, word);
	}
}

static inline void script_run(struct script *script, const char *text)
{
	SCOPED(heap) char *copy = text_copy(text);
	char *rest;
	for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		script_word(script, word);
}

/// Returns the trace's descriptor.
static inline int script_end(struct script *script)
{
	assert_ok(writer_close(script->writer, script->time));
	map_deinit(&script->functions);
	return script->fd;
}

static inline int trace_of(const char *text)
{
	struct script script = script_begin(0);
	script_run(&script, text);
	return script_end(&script);
}

static inline struct reader *open_trace(int fd)
{
	struct reader *reader = NULL;
	assert_ok(reader_open(fd, "trace", &(struct reader_options){ 0 }, &reader));
	return reader;
}

static inline struct walker *walk(struct reader *reader, const struct walk_options *options,
				  unsigned mode)
{
	struct walker *walker = NULL;
	assert_ok(
		walker_new(reader, options ? options : &(struct walk_options){ 0 }, mode, &walker));
	return walker;
}

/// The steps that the walker has, in the words of a script without its times. The caller frees it.
static inline char *tree_from(const struct reader *reader, struct walker *walker)
{
	static const char *const openings[] = { "{", ">{", "~{" }, *const closings[] = { "}", "}!",
											 "}~",
											 "}?" };
	struct buffer text = { 0 };
	for (const struct step *step; (step = walker_next(walker));) {
		if (step->kind >= STEP_THREAD_BEGIN)
			continue;
		buffer_append_text(&text, text.size ? " " : "");
		if (step->thread->tid != 1)
			buffer_printf(&text, "%d:", step->thread->tid);
		if (step->kind == STEP_ENTER || step->kind == STEP_LEAF)
			buffer_append_text(&text,
					   reader_function_name(reader, step->frame->function));
		if (step->kind == STEP_ENTER)
			buffer_append_text(&text, openings[step->frame->opening]);
		else if (step->kind <= STEP_LEAF)
			buffer_append_text(&text,
					   closings[step->closing] + (step->kind == STEP_LEAF));
		else
			buffer_printf(&text, "%s%u", step->kind == STEP_LOST ? "lost" : "sig",
				      (unsigned)step->number);
	}
	return buffer_take_text(&text);
}

static inline char *tree_of(int fd, const struct walk_options *options)
{
	SCOPED(reader) struct reader *reader = open_trace(fd);
	SCOPED(walker) struct walker *walker = walk(reader, options, REPLAY_WALK);
	return tree_from(reader, walker);
}

#define assert_tree(script, expected, ...)                                                         \
	do {                                                                                       \
		SCOPED(fd) int fd_ = trace_of(script);                                             \
		SCOPED(heap) char *tree_ = tree_of(fd_, &(struct walk_options){ __VA_ARGS__ });    \
		assert_string_equal(tree_, expected);                                              \
	} while (0)

static inline char *replay_of(int fd, const struct walk_options *options,
			      const struct replay_options *style)
{
	SCOPED(reader) struct reader *reader = open_trace(fd);
	SCOPED(walker) struct walker *walker = walk(reader, options, REPLAY_WALK);
	struct sink sink = { .fd = -1 };
	SCOPED(replay) struct replay *replay = replay_new(reader, style, &sink);
	replay_print(replay, walker);
	return buffer_take_text(&sink.buffer);
}
