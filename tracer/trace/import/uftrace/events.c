#include "trace/import/uftrace/events.h"

#include "base/cursor.h"
#include "base/encode.h"
#include "trace/gauge.h"
#include "trace/import/uftrace/functions.h"

#include <inttypes.h>
#include <string.h>

#define NAMES_FILE "events.txt"

enum { FIRST_OWN_ID = 100001, FIRST_PROGRAM_ID = 1000000 };

/// In the order of their ids. A field has 8 bytes, but for those that are watched.
static const struct own_event {
	const char *name; ///< NULL for one of our gauges.
	const char *fields[GAUGE_MOST_FIGURES];
	enum gauge gauge;
	enum gauge_moment moment;
} own_events[] = {
	{ .gauge = GAUGE_MEMORY, .moment = GAUGE_AT_ENTRY },
	{ .gauge = GAUGE_FAULTS, .moment = GAUGE_AT_ENTRY },
	{ .gauge = GAUGE_MEMORY, .moment = GAUGE_AT_RETURN },
	{ .gauge = GAUGE_FAULTS, .moment = GAUGE_AT_RETURN },
	{ "read:pmu-cycle", .fields = { "cycles", "instructions" } },
	{ "diff:pmu-cycle", .fields = { "cycles", "instructions" } },
	{ "read:pmu-cache", .fields = { "refers", "misses" } },
	{ "diff:pmu-cache", .fields = { "refers", "misses" } },
	{ "read:pmu-branch", .fields = { "branch", "misses" } },
	{ "diff:pmu-branch", .fields = { "branch", "misses" } },
	{ "watch:cpu", .fields = { "cpu" } },
	{ "watch:var", .fields = { "variable", "value" } },
};

void recorded_events_deinit(struct recorded_events *events)
{
	map_deinit(&events->functions);
	map_deinit(&events->names_by_id);
	lines_close(&events->names);
}

static uint32_t add_function(struct recorded_events *events, const char *name,
			     enum function_kind kind)
{
	return writer_add_function(events->writer,
				   &(struct function_record){ .name = name, .kind = kind });
}

uint32_t recorded_wait_function(struct recorded_events *events, bool is_preempted)
{
	uint32_t *function = &events->waits[is_preempted];
	if (!*function)
		*function = add_function(events, is_preempted ? PREEMPTED_NAME : SCHEDULE_NAME,
					 KIND_SCHEDULE);
	return *function;
}

bool recorded_event_is_likely(uint64_t id)
{
	return id >= FIRST_OWN_ID && id < 2 * FIRST_PROGRAM_ID;
}

/// From lines such as `EVENT: 1000000 provider:name`. NULL if there is none.
static const char *name_in_file(struct recorded_events *events, uint64_t id)
{
	if (!events->names.folder) {
		events->names = lines_open(events->folder, NAMES_FILE);
		for (char *line; (line = lines_next(&events->names));) {
			uint64_t number;
			if ((line = line_after(line, "EVENT: ")) &&
			    line_take_number(&line, 10, &number))
				map_put_pointer(&events->names_by_id, number, line);
			else
				lines_reject(&events->names);
		}
	}
	return map_get_pointer(&events->names_by_id, id);
}

static const char *const *fields_of(const struct own_event *event)
{
	return event->name ? event->fields : gauge_kinds[event->gauge].figures;
}

static bool is_pointer(const char *field)
{
	return !strcmp(field, "variable");
}

static uint32_t add_own_event(struct recorded_events *events, const struct own_event *event)
{
	SCOPED(heap)
	char *name = event->name ? text_copy(event->name)
				 : gauge_event_name(event->gauge, event->moment);
	uint32_t function = add_function(events, name, KIND_PROBE);
	SCOPED(signature) struct signature *signature = signature_new(8);
	for (size_t i = 0; i < GAUGE_MOST_FIGURES && fields_of(event)[i]; i++) {
		enum type_kind kind = is_pointer(fields_of(event)[i]) ? TYPE_POINTER : TYPE_SIGNED;
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_copy(fields_of(event)[i]),
					     signature_scalar(signature, kind, 8),
					     .is_path = true });
	}
	recorded_signature_write(events->writer, function, signature);
	return function;
}

/// The first byte has a bit for each field that is missing. The last field takes what is left.
static uint64_t convert_fields(const struct recorded_events *events, const struct own_event *event,
			       struct cursor in, struct buffer *values)
{
	uint64_t pointer = 0;
	buffer_append(values, "", 1);
	for (size_t i = 0; i < GAUGE_MOST_FIGURES && fields_of(event)[i]; i++) {
		size_t size = is_pointer(fields_of(event)[i]) ? events->word_size
							      : MIN(cursor_left(&in), 8);
		uint64_t value = cursor_unsigned(&in, size);
		if (is_pointer(fields_of(event)[i]))
			pointer = value;
		else
			value = (uint64_t)sign_extend(value, 8 * size);
		values->bytes[0] |= (uint8_t)((!size || in.failed) << i);
		encode_append_unsigned(values, value, 8);
	}
	return pointer;
}

uint32_t recorded_event_convert(struct recorded_events *events, uint64_t id, struct values data,
				struct buffer *values, uint64_t *pointer)
{
	const struct own_event *own =
		id - FIRST_OWN_ID < COUNT(own_events) ? &own_events[id - FIRST_OWN_ID] : NULL;
	uint32_t function = (uint32_t)map_get(&events->functions, id);
	if (!function && own) {
		function = add_own_event(events, own);
	} else if (!function) {
		const char *name = id >= FIRST_PROGRAM_ID ? name_in_file(events, id) : NULL;
		SCOPED(heap) char *numbered = text_format("uftrace:%" PRIu64, id);
		function = add_function(events, name ? name : numbered, KIND_PROBE);
	}
	map_put(&events->functions, id, function);
	values->size = 0;
	*pointer =
		own ? convert_fields(events, own, cursor_over(data.bytes, data.size), values) : 0;
	return function;
}
