#include "cli/message.h"

#include "base/escape.h"
#include "output/sink.h"

#include <unistd.h>

void message_say(const char *format, ...)
{
	SCOPED(buffer) struct buffer text = { 0 };
	va_list arguments;
	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);

	SCOPED(sink) struct sink sink = { .fd = STDERR_FILENO };
	sink_text(&sink, "ptr-trace: ");
	sink_escaped(&sink, buffer_text(&text));
	sink_text(&sink, "\n");
	sink_flush(&sink);
}

int message_fail(struct error *error, int status)
{
	if (!error)
		return STATUS_OK;
	message_say("%s", error->message);
	error_free(error);
	return status;
}

static void say_warning(void *context, const char *message)
{
	message_say("%s", message);
}

const struct warner message_warner = { .emit = say_warning };
