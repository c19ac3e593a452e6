#include "trace/gauge.h"

#include "trace/signature.h"

#include <inttypes.h>
#include <string.h>

const struct gauge_kind gauge_kinds[GAUGE_COUNT] = {
	[GAUGE_MEMORY] = { "proc/statm", "KB", 3, { "vmsize", "vmrss", "shared" } },
	[GAUGE_FAULTS] = { "page-fault", "", 2, { "major", "minor" } },
};

static const char *const prefixes[GAUGE_MOMENTS] = { "read:", "diff:" };

char *gauge_event_name(enum gauge gauge, enum gauge_moment moment)
{
	return text_format("%s%s", prefixes[moment], gauge_kinds[gauge].name);
}

struct signature *gauge_signature(enum gauge gauge)
{
	struct signature *signature = signature_new(sizeof(int64_t));
	uint32_t type = signature_scalar(signature, TYPE_SIGNED, sizeof(int64_t));
	for (size_t i = 0; i < gauge_kinds[gauge].count; i++)
		VEC_PUSH(&signature->parameters,
			 (struct parameter){ text_copy(gauge_kinds[gauge].figures[i]), .type = type,
					     .is_path = true });
	signature_lay_out(signature);
	return signature;
}

/// As signature_lay_out() has it: a byte with the bits for what is unknown, and then the figures.
struct values gauge_values(enum gauge gauge, const struct gauge_figures *figures,
			   struct buffer *room)
{
	buffer_append(room, &(uint8_t){ 0 }, 1);
	buffer_append(room, figures->items, gauge_kinds[gauge].count * sizeof(int64_t));
	return (struct values){ room->bytes, room->size };
}

static char *figures_text(const struct gauge_kind *kind, bool is_change, struct values values)
{
	struct buffer text = { 0 };
	for (size_t i = 0; i < kind->count; i++) {
		int64_t figure;
		memcpy(&figure, values.bytes + 1 + i * sizeof(figure), sizeof(figure));
		buffer_printf(&text, "%s%s=%s%" PRId64 "%s", i ? " " : "", kind->figures[i],
			      is_change && figure >= 0 ? "+" : "", figure, kind->unit);
	}
	return buffer_take_text(&text);
}

char *gauge_text(const char *event_name, struct values values)
{
	for (size_t moment = 0; moment < GAUGE_MOMENTS; moment++) {
		if (!starts_with(event_name, prefixes[moment]))
			continue;
		for (const struct gauge_kind *kind = gauge_kinds; kind < gauge_kinds + GAUGE_COUNT;
		     kind++) {
			if (!strcmp(event_name + strlen(prefixes[moment]), kind->name) &&
			    values.size == 1 + kind->count * sizeof(int64_t))
				return figures_text(kind, moment == GAUGE_AT_RETURN, values);
		}
	}
	return NULL;
}
