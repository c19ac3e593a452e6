/// Perfetto's own format: track events on one sequence, with a track for each thread and each name
/// sent once. The field numbers are those of perfetto_trace.proto.
#include "output/dump/details.h"
#include "output/dump/overhead.h"
#include "output/dump/protobuf.h"
#include "output/function.h"

enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60
};
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum {
	TRACK_UUID = 1,
	TRACK_NAME,
	TRACK_PROCESS,
	TRACK_THREAD,
	TRACK_PARENT_UUID,
	TRACK_COUNTER = 8
};
enum {
	DESCRIPTOR_PID = 1,
	DESCRIPTOR_TID = 2,
	DESCRIPTOR_COMMAND_LINE = 2,
	DESCRIPTOR_THREAD_NAME = 5,
	DESCRIPTOR_PROCESS_NAME = 6
};
enum {
	SLICE_ANNOTATIONS = 4,
	SLICE_TYPE = 9,
	SLICE_NAME_IID = 10,
	SLICE_TRACK_UUID = 11,
	SLICE_CATEGORIES = 22,
	SLICE_NAME = 23,
	SLICE_COUNTER_VALUE = 30
};
enum { SLICE_BEGIN = 1, SLICE_END = 2, SLICE_INSTANT = 3, SLICE_COUNTER = 4 };
enum { ANNOTATION_STRING = 6, ANNOTATION_NAME = 10 };
enum { INTERNED_EVENT_NAMES = 2 };
enum { INTERNED_IID = 1, INTERNED_NAME = 2 };

#define SEQUENCE_ID 1

/// Threads take the small numbers, since each event names its track.
#define PROCESS_TRACKS (UINT64_C(1) << 33)
#define OVERHEAD_TRACKS (UINT64_C(1) << 34)

struct perfetto {
	const struct dump_job *job;
	struct buffer *out;
	bool *interned; ///< By name.
	struct details details;
	struct map named_processes;
	bool is_cut;
};

static size_t begin_packet(struct buffer *out, unsigned flags)
{
	size_t packet = proto_begin(out, TRACE_PACKET);
	proto_number(out, PACKET_SEQUENCE_ID, SEQUENCE_ID);
	if (flags)
		proto_number(out, PACKET_SEQUENCE_FLAGS, flags);
	return packet;
}

static uint64_t track_of(const struct trace_thread *thread)
{
	return (uint64_t)thread->id + 1;
}

static void describe_track(struct perfetto *perfetto, const struct trace_thread *thread,
			   bool process)
{
	struct buffer *out = perfetto->out;
	size_t packet = begin_packet(out, 0), track = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
	proto_number(out, TRACK_UUID,
		     process ? PROCESS_TRACKS + (uint64_t)thread->pid : track_of(thread));
	size_t descriptor = proto_begin(out, process ? TRACK_PROCESS : TRACK_THREAD);
	proto_number(out, DESCRIPTOR_PID, (uint64_t)thread->pid);
	if (process) {
		proto_text(out, DESCRIPTOR_PROCESS_NAME,
			   dump_process_name(perfetto->job->reader, thread));
		if (thread->command_line)
			proto_text(out, DESCRIPTOR_COMMAND_LINE, thread->command_line);
	} else {
		proto_number(out, DESCRIPTOR_TID, (uint64_t)thread->tid);
		proto_text(out, DESCRIPTOR_THREAD_NAME, thread->name);
	}
	proto_end(out, descriptor);
	proto_end(out, track);
	proto_end(out, packet);
}

/// A goroutine is no thread to Perfetto, so it gets a plain track under its process.
static void describe_goroutine(struct buffer *out, const struct trace_thread *thread)
{
	size_t packet = begin_packet(out, 0), track = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
	proto_number(out, TRACK_UUID, track_of(thread));
	proto_number(out, TRACK_PARENT_UUID, PROCESS_TRACKS + (uint64_t)thread->pid);
	SCOPED(heap) char *name = text_format("%s [%d]", thread->name, thread->tid);
	proto_text(out, TRACK_NAME, name);
	proto_end(out, track);
	proto_end(out, packet);
}

static void begin_thread(struct perfetto *perfetto, const struct trace_thread *thread)
{
	if (!map_get(&perfetto->named_processes, (uint64_t)thread->pid))
		describe_track(perfetto, thread, true);
	map_put(&perfetto->named_processes, (uint64_t)thread->pid, 1);
	if (thread->is_goroutine)
		describe_goroutine(perfetto->out, thread);
	else
		describe_track(perfetto, thread, false);
}

static uint64_t intern_name(struct perfetto *perfetto, uint32_t function)
{
	const struct reader *reader = perfetto->job->reader;
	uint32_t name = reader->functions.items[function].name;
	uint64_t iid = (uint64_t)name + 1;
	if (perfetto->interned[name])
		return iid;
	perfetto->interned[name] = true;
	struct buffer *out = perfetto->out;
	size_t data = proto_begin(out, PACKET_INTERNED_DATA),
	       entry = proto_begin(out, INTERNED_EVENT_NAMES);
	proto_number(out, INTERNED_IID, iid);
	proto_text(out, INTERNED_NAME, reader->names.items[name].text);
	proto_end(out, entry);
	proto_end(out, data);
	return iid;
}

static void annotate(void *out, const char *key, const char *text)
{
	size_t annotation = proto_begin(out, SLICE_ANNOTATIONS);
	proto_text(out, ANNOTATION_NAME, key);
	proto_text(out, ANNOTATION_STRING, text);
	proto_end(out, annotation);
}

static void add_event(struct perfetto *perfetto, const struct step *step)
{
	struct buffer *out = perfetto->out;
	bool is_too_deep = dump_is_too_deep(step, PERFETTO_MAX_DEPTH);
	perfetto->is_cut |= is_too_deep;
	if (is_too_deep && !dump_starts_cut(step, PERFETTO_MAX_DEPTH))
		return;
	const struct trace_function *function =
		step->kind <= STEP_LEAVE && !is_too_deep
			? &perfetto->job->reader->functions.items[step->frame->function]
			: NULL;
	if (function && function->kind == KIND_PROBE && step->kind == STEP_LEAVE)
		return;
	size_t packet = begin_packet(out, NEEDS_STATE);
	proto_number(out, PACKET_TIMESTAMP, step->time);
	uint64_t iid = function && step->kind == STEP_ENTER
			       ? intern_name(perfetto, step->frame->function)
			       : 0;
	size_t event = proto_begin(out, PACKET_TRACK_EVENT);
	proto_number(out, SLICE_TRACK_UUID, track_of(step->thread));
	if (function && step->kind == STEP_ENTER) {
		proto_number(out, SLICE_TYPE,
			     function->kind == KIND_PROBE ? SLICE_INSTANT : SLICE_BEGIN);
		proto_number(out, SLICE_NAME_IID, iid);
		if (function->kind)
			proto_text(out, SLICE_CATEGORIES, kind_name(function));
		details_add(&perfetto->details, step);
	} else if (function) {
		proto_number(out, SLICE_TYPE, SLICE_END);
		details_add(&perfetto->details, step);
	} else {
		SCOPED(heap) char *name = dump_note_name(perfetto->job->reader, step);
		proto_number(out, SLICE_TYPE, SLICE_INSTANT);
		proto_text(out, SLICE_NAME, name);
	}
	proto_end(out, event);
	proto_end(out, packet);
}

/// A thread's own slot says whether its counter has been described.
static void add_overhead(struct buffer *out, const struct step *step,
			 const struct overhead *overhead)
{
	uint64_t uuid = OVERHEAD_TRACKS + track_of(step->thread);
	if (!*step->thread_data) {
		*step->thread_data = out;
		size_t packet = begin_packet(out, 0),
		       track = proto_begin(out, PACKET_TRACK_DESCRIPTOR);
		proto_number(out, TRACK_UUID, uuid);
		proto_number(out, TRACK_PARENT_UUID, track_of(step->thread));
		proto_text(out, TRACK_NAME, OVERHEAD_TRACK);
		proto_end(out, proto_begin(out, TRACK_COUNTER));
		proto_end(out, track);
		proto_end(out, packet);
	}
	size_t packet = begin_packet(out, NEEDS_STATE);
	proto_number(out, PACKET_TIMESTAMP, overhead->from);
	size_t event = proto_begin(out, PACKET_TRACK_EVENT);
	proto_number(out, SLICE_TRACK_UUID, uuid);
	proto_number(out, SLICE_TYPE, SLICE_COUNTER);
	proto_number(out, SLICE_COUNTER_VALUE, overhead->percent);
	proto_end(out, event);
	proto_end(out, packet);
}

struct error *dump_perfetto(const struct dump_job *job)
{
	SCOPED(heap) bool *interned = mem_zeroed(job->reader->names.count, sizeof(*interned));
	struct perfetto perfetto = { .job = job,
				     .out = &job->sink->buffer,
				     .interned = interned,
				     .details = details_of(job, annotate, &job->sink->buffer) };
	SCOPED(heap)
	struct overhead *overheads = mem_zeroed(job->reader->threads.count, sizeof(*overheads));
	bool marks_overhead = overhead_is_known(job);
	proto_end(perfetto.out, begin_packet(perfetto.out, STATE_CLEARED));
	for (const struct step *step; !job->sink->error && (step = walker_next(job->walker));) {
		if (step->kind == STEP_THREAD_BEGIN)
			begin_thread(&perfetto, step->thread);
		else if (step->kind != STEP_THREAD_END)
			add_event(&perfetto, step);
		if (marks_overhead && overhead_changes(&overheads[step->thread->index], step))
			add_overhead(perfetto.out, step, &overheads[step->thread->index]);
		sink_flush_if_full(job->sink);
	}
	if (perfetto.is_cut)
		dump_warn_of_depth(job, PERFETTO_MAX_DEPTH);
	details_deinit(&perfetto.details);
	map_deinit(&perfetto.named_processes);
	return NULL;
}
