/// Takes one thread's events: makes their times consistent, takes the probes' cost out of them, and
/// passes those that conditions and -t let through to the encoder.
#include "trace/write/writer_thread.h"

#include "base/encode.h"

static void end_record(struct writer_thread *thread, enum record_type type)
{
	struct writer *writer = thread->writer;
	writer_move_record(writer, type,
			   writer->last		       ? &thread->records
			   : type == RECORD_THREAD_END ? &writer->endings
						       : &writer->records);
	writer_check_batch(writer);
}

struct writer_thread *writer_thread_begin(struct writer *writer, const struct thread_record *record,
					  uint64_t time)
{
	struct writer_thread *thread = NEW(struct writer_thread);
	thread->writer = writer;
	thread->id = (uint32_t)++writer->totals.threads;
	thread->place = writer->threads.count;
	thread->now.time = thread->encoded.time = thread->stretch.began = time;
	thread->gate.min_duration = writer->options.min_duration;
	thread->gate.raw_time = thread->verdicts.raw_time = writer->options.raw_time;
	VEC_PUSH(&writer->threads, thread);

	ENCODE_ULEBS(&writer->record, thread->id, (uint32_t)record->pid, (uint32_t)record->tid,
		     (uint32_t)record->parent_tid, time);
	format_put_text(&writer->record, record->name);
	encode_append_uleb(&writer->record, record->is_goroutine);
	end_record(thread, RECORD_THREAD);
	return thread;
}

void writer_thread_rename(struct writer_thread *thread, const char *name, uint64_t time)
{
	struct writer *writer = thread->writer;
	ENCODE_ULEBS(&writer->record, thread->id, MAX(time, thread->now.time));
	format_put_text(&writer->record, name);
	end_record(thread, RECORD_THREAD_NAME);
}

void writer_thread_command(struct writer_thread *thread, const char *command_line)
{
	ENCODE_ULEBS(&thread->writer->record, thread->id, thread->now.time);
	format_put_text(&thread->writer->record, command_line);
	end_record(thread, RECORD_COMMAND);
}

static void pass_gate(struct writer_thread *thread, const struct trace_event *event,
		      struct values values, const struct call_terms *terms)
{
	struct event_queue *released = &thread->writer->released;
	if (!terms && gate_is_idle(&thread->gate)) {
		encoder_add(thread, event, values);
		return;
	}
	gate_feed(&thread->gate, event, values, terms, released);
	VEC_EACH(shown, &released->events)
		encoder_add(thread, shown, event_queue_values(released, shown));
	event_queue_truncate(released, 0);
}

static size_t depth_of(const struct writer_thread *thread)
{
	return thread->writer->has_verdicts ? thread->verdicts.open.count
					    : thread->stack.count + gate_depth(&thread->gate);
}

void writer_thread_count(struct writer_thread *thread, struct writer_totals *totals)
{
	totals->calls += thread->header.calls;
	totals->lost += thread->header.lost + thread->excess_events;
}

void writer_stop_at(struct writer *writer, uint64_t time)
{
	writer->finish_time = MIN(writer->finish_time, time);
}

void writer_set_terms(struct writer_thread *thread, const struct call_terms *terms)
{
	thread->terms = *terms;
	thread->has_terms = true;
}

uint32_t writer_innermost(const struct writer_thread *thread)
{
	if (thread->verdicts.open.count)
		return verdicts_innermost(&thread->verdicts);
	if (gate_depth(&thread->gate))
		return (uint32_t)gate_innermost(&thread->gate)->number;
	return thread->stack.count ? VEC_LAST(&thread->stack).function : 0;
}

uint64_t writer_last_time(const struct writer_thread *thread)
{
	return thread->now.time;
}

uint64_t writer_time_lost(const struct writer_thread *thread, struct moment now)
{
	return thread->now.stopped + now.stopped - MIN(now.stopped, thread->given_stopped) +
	       costs_left_to_reader(&thread->writer->costs, &thread->stretch,
				    thread->header.sequence + thread->header.count);
}

/// Clocks read on different processors can disagree a little. Durations must never be negative.
static void advance(struct writer_thread *thread, struct moment moment)
{
	uint64_t elapsed = moment.time > thread->now.time ? moment.time - thread->now.time : 0;
	uint64_t stop =
		moment.stopped > thread->given_stopped ? moment.stopped - thread->given_stopped : 0;
	thread->given_stopped += stop;
	thread->stop_in_stretch += stop;
	thread->now.time += elapsed;
	thread->now.stopped += MIN(stop, elapsed);
}

/// Returns whether the event is written. The return from the outermost call that was too deep
/// turns into word of the loss.
static bool apply_depth_limit(struct writer_thread *thread, struct trace_event *event)
{
	if (event->kind == EVENT_ENTER && depth_of(thread) >= TRACE_MAX_DEPTH) {
		thread->excess_depth++;
		thread->excess_events++;
		return false;
	}
	if (event->kind != EVENT_LEAVE)
		return true;
	if (!thread->excess_depth)
		return depth_of(thread) > 0;
	thread->excess_events++;
	if (--thread->excess_depth)
		return false;
	*event = (struct trace_event){ .kind = EVENT_NOTE,
				       .how = NOTE_LOST,
				       .number = thread->excess_events };
	thread->excess_events = 0;
	return true;
}

static void put(struct writer_thread *thread, struct trace_event event, struct values values,
		const struct call_terms *terms)
{
	if (!apply_depth_limit(thread, &event))
		return;
	event.moment = thread->now;
	if (values.size > TRACE_MAX_VALUES || event.kind == EVENT_NOTE)
		values.size = 0;
	if ((terms || thread->watch.calls.count) &&
	    finish_watch_feed(&thread->watch, &event, terms,
			      depth_of(thread) + (event.kind == EVENT_ENTER),
			      thread->gate.raw_time))
		writer_stop_at(thread->writer, event.moment.time);
	if (!thread->writer->has_verdicts) {
		pass_gate(thread, &event, values, terms);
		return;
	}
	if (verdicts_feed(&thread->verdicts, &event, values, terms))
		writer_stop_at(thread->writer, event.moment.time);
	for (struct judged_event judged; verdicts_next(&thread->verdicts, &judged);)
		pass_gate(thread, &judged.event, judged.values,
			  judged.has_terms ? &judged.terms : NULL);
}

/// The id under which the function's costs are kept.
static uint32_t known(const struct writer_thread *thread, uint64_t function)
{
	const struct map *bases = &thread->writer->bases;
	if (UNLIKELY(bases->count) && map_get(bases, function))
		return (uint32_t)map_get(bases, function);
	return function <= thread->writer->function_count ? (uint32_t)function : 0;
}

static uint32_t known_innermost(const struct writer_thread *thread)
{
	return known(thread, writer_innermost(thread));
}

static void put_sampled(struct writer_thread *thread, uint32_t function, uint64_t length,
			struct values calls)
{
	const struct trace_event entry = { .kind = EVENT_ENTER,
					   .how = OPEN_SAMPLED,
					   .number = function };
	put(thread, entry, calls, NULL);
	thread->now.time += length;
	put(thread, (struct trace_event){ .kind = EVENT_LEAVE }, (struct values){ 0 }, NULL);
}

/// Moves the thread on to `moment`. Of the time up to there, the tracer's part counts as stopped,
/// and frames are made for the part that samples have shown to be other functions'.
static void pass_time(struct writer_thread *thread, struct moment moment, bool ends_stretch)
{
	struct costs *costs = &thread->writer->costs;
	struct stretch *stretch = &thread->stretch;
	uint64_t left = -moment_clock(thread->now, false);
	advance(thread, moment);
	left += moment_clock(thread->now, false);
	uint64_t ours = stretch->owed;
	if (ends_stretch) {
		ours = costs_end_stretch(costs, stretch, thread->now.time - thread->given_stopped,
					 thread->stop_in_stretch);
		thread->stop_in_stretch = 0;
	} else {
		stretch->owed -= MIN(ours, left);
	}
	thread->now.stopped += MIN(ours, left);
	left -= MIN(ours, left);
	thread->now.time -= left;
	for (struct sampled_time part;
	     costs_take_sampled(costs, known_innermost(thread), left, &part); left -= part.length)
		put_sampled(thread, part.function, part.length, (struct values){ 0 });
	thread->now.time += left;
}

void writer_sample(struct writer_thread *thread, struct sample sample, struct moment moment)
{
	struct costs *costs = &thread->writer->costs;
	if (moment.time > thread->writer->finish_time)
		return;
	costs_sample(costs, &thread->stretch, moment_clock(moment, false), known_innermost(thread),
		     sample);
	if (sample.function)
		pass_time(thread, moment, false);
}

void writer_sampled_place(struct writer_thread *thread, uint32_t module, uint64_t address,
			  struct moment moment)
{
	// It has the time of the event before, so that it parts no stretch in two. But a reader
	// that follows the trace must hear of a long one.
	enum { LONG_STRETCH = 100 * NS_PER_MS };
	if (moment.time > thread->now.time + LONG_STRETCH &&
	    moment.time <= thread->writer->finish_time)
		pass_time(thread, moment, false);
	const struct trace_event note = { .kind = EVENT_NOTE,
					  .how = NOTE_SAMPLE,
					  .number = module && module < 1 << SAMPLE_MODULE_BITS
							    ? address << SAMPLE_MODULE_BITS | module
							    : 0 };
	if (depth_of(thread) && thread->now.time <= thread->writer->finish_time)
		put(thread, note, (struct values){ 0 }, NULL);
}

void writer_skip(struct writer_thread *thread, size_t events)
{
	thread->stretch.skipped += events;
}

void writer_page_fault(struct writer_thread *thread)
{
	thread->stretch.faults++;
}

void writer_count(struct writer_thread *thread, uint32_t function, uint32_t calls)
{
	if (thread->now.time <= thread->writer->finish_time)
		put_sampled(thread, function, 0,
			    (struct values){ (const uint8_t *)&calls, sizeof(calls) });
}

static void add(struct writer_thread *thread, struct trace_event event, struct moment moment,
		const struct values *values)
{
	const struct call_terms *terms = thread->has_terms ? &thread->terms : NULL;
	thread->has_terms = false;
	if (moment.time > thread->writer->finish_time)
		return;
	pass_time(thread, moment, true);
	if (event.kind != EVENT_NOTE) {
		bool enters = event.kind == EVENT_ENTER;
		thread->stretch.kind = stretch_kind(
			enters ? known(thread, event.number) : known_innermost(thread), enters);
	}
	put(thread, event, values ? *values : (struct values){ 0 }, terms);
}

static void add_event(struct writer_thread *thread, enum event_kind kind, unsigned how,
		      uint64_t number, struct moment moment, const struct values *values)
{
	struct trace_event event = { .kind = (uint8_t)kind, .how = (uint8_t)how, .number = number };
	add(thread, event, moment, values);
}

void writer_enter(struct writer_thread *thread, uint32_t function, enum opening opening,
		  struct moment moment, const struct values *values)
{
	add_event(thread, EVENT_ENTER, opening, function, moment, values);
}

void writer_leave(struct writer_thread *thread, enum closing closing, struct moment moment,
		  const struct values *values)
{
	add_event(thread, EVENT_LEAVE, closing, 0, moment, values);
}

void writer_enter_event(struct writer_thread *thread, uint32_t function, struct moment moment,
			const struct values *values)
{
	struct trace_event event = { .kind = EVENT_ENTER, .number = function, .uncounted = true };
	add(thread, event, moment, values);
}

void writer_signal(struct writer_thread *thread, int number, uint32_t fault, struct moment moment)
{
	add_event(thread, EVENT_NOTE, NOTE_SIGNAL,
		  (uint64_t)fault << SIGNAL_BITS | (uint32_t)number, moment, NULL);
}

void writer_lost(struct writer_thread *thread, uint64_t count, struct moment moment)
{
	if (count)
		add_event(thread, EVENT_NOTE, NOTE_LOST, count, moment, NULL);
}

void writer_thread_end(struct writer_thread *thread, struct moment moment)
{
	struct writer *writer = thread->writer;
	if (moment.time > writer->finish_time)
		moment = (struct moment){ writer->finish_time, thread->given_stopped };
	pass_time(thread, moment, true);
	thread->watch.calls.count = 0;
	const struct trace_event leave = { .kind = EVENT_LEAVE, .how = CLOSE_UNFINISHED };
	while (depth_of(thread))
		put(thread, leave, (struct values){ 0 }, NULL);
	writer_thread_flush(thread);
	ENCODE_ULEBS(&writer->record, thread->id, thread->now.time, thread->header.sequence);
	end_record(thread, RECORD_THREAD_END);
	if (writer->last && thread->header.sequence) {
		packer_finish(writer->packer);
		backlog_add(&writer->backlog,
			    (struct chunk){ .type = CHUNK_RECORDS, .thread = thread->id },
			    &thread->header, &thread->records);
		writer_check_batch(writer);
	}

	struct writer_thread *moved = writer->threads.items[--writer->threads.count];
	writer->threads.items[thread->place] = moved;
	moved->place = thread->place;
	for (size_t i = 0; i < BLOCK_COUNT; i++)
		buffer_deinit(&thread->blocks[i]);
	VEC_FREE(&thread->stack);
	VEC_FREE(&thread->watch.calls);
	buffer_deinit(&thread->records);
	gate_deinit(&thread->gate);
	verdicts_deinit(&thread->verdicts);
	free(thread);
}
