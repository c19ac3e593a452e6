#include "output/signal_note.h"

#include "output/number.h"
#include "trace/format/queue.h"

#include <inttypes.h>

char *signal_note_text(const struct reader *reader, uint64_t number)
{
	uint64_t index = (number >> SIGNAL_BITS) - 1;
	const struct trace_fault *fault =
		index < reader->faults.count ? &reader->faults.items[index] : NULL;
	struct buffer text = { 0 };
	buffer_printf(&text, "signal %s", signal_text(number % (1 << SIGNAL_BITS)).text);
	if (fault && fault->is_known && fault->address != UINT64_MAX)
		buffer_printf(&text, " at 0x%" PRIx64, fault->address);
	if (fault && fault->site && reader->sites.items[fault->site].text)
		buffer_printf(&text, ", %s", reader->sites.items[fault->site].text);
	return buffer_take_text(&text);
}
