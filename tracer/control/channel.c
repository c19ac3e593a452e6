/// The controller's messages to the front.
#include "control/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

void session_say(struct session *session, enum report_kind kind, const char *format, ...)
{
	struct report report = { .kind = kind };
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(report.text, sizeof(report.text), format, arguments);
	va_end(arguments);
	size_t size = offsetof(struct report, text) + strlen(report.text);
	session->unsaid += send(session->channel, &report, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
}
