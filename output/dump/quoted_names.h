/// Each name of a trace quoted for one format, worked out once.
#pragma once

#include "output/sink.h"
#include "trace/reader.h"

/// Set `reader` and `quote`, and zero the rest.
struct quoted_names {
	const struct reader *reader;
	void (*quote)(struct sink *sink, const char *text);
	struct buffer *texts;
};

static inline const struct buffer *quoted_name(struct quoted_names *names, uint32_t name)
{
	if (UNLIKELY(!names->texts))
		names->texts = mem_zeroed(names->reader->names.count, sizeof(*names->texts));
	if (UNLIKELY(!names->texts[name].bytes)) {
		struct sink sink = { .fd = -1 };
		names->quote(&sink, names->reader->names.items[name].text);
		buffer_text(&sink.buffer);
		names->texts[name] = sink.buffer;
	}
	return &names->texts[name];
}

static inline void quoted_names_cleanup(struct quoted_names *names)
{
	for (size_t i = 0; names->texts && i < names->reader->names.count; i++)
		buffer_deinit(&names->texts[i]);
	free(names->texts);
}
