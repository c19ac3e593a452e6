#include "output/sink.h"

#include "base/escape.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void sink_flush(struct sink *sink)
{
	if (sink->fd < 0)
		return;
	for (size_t done = 0; done < sink->buffer.size && !sink->error;) {
		ssize_t written =
			write(sink->fd, sink->buffer.bytes + done, sink->buffer.size - done);
		if (written > 0)
			done += (size_t)written;
		else if (written && errno == EAGAIN) // A traced program shares our output's flags.
			poll(&(struct pollfd){ .fd = sink->fd, .events = POLLOUT }, 1, -1);
		else if (!written || errno != EINTR)
			sink->error = written ? errno : ENOSPC;
	}
	sink->buffer.size = 0;
}

void sink_deinit(struct sink *sink)
{
	buffer_deinit(&sink->buffer);
}

void sink_printf(struct sink *sink, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&sink->buffer, format, arguments);
	va_end(arguments);
	sink_flush_if_full(sink);
}

void sink_escaped(struct sink *sink, const char *text)
{
	escape_append(&sink->buffer, text);
	sink_flush_if_full(sink);
}
