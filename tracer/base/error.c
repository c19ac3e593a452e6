#include "base/error.h"

#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

PRINTF(2, 0) static char *compose(const char *cause, const char *format, va_list arguments)
{
	struct buffer text = { 0 };
	buffer_vprintf(&text, format, arguments);
	if (cause)
		buffer_printf(&text, ": %s", cause);
	return buffer_take_text(&text);
}

struct error *error_new(const char *format, ...)
{
	struct error *error = NEW(struct error);
	va_list arguments;
	va_start(arguments, format);
	error->message = compose(NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_os(int code, const char *format, ...)
{
	struct error *error = NEW(struct error);
	va_list arguments;
	va_start(arguments, format);
	error->code = code;
	error->message = compose(strerror(code), format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	SCOPED(heap) char *cause = error->message;
	va_list arguments;
	va_start(arguments, format);
	error->message = compose(cause, format, arguments);
	va_end(arguments);
	return error;
}

void error_free(struct error *error)
{
	if (error)
		free(error->message);
	free(error);
}

void warner_say(const struct warner *warner, const char *format, ...)
{
	if (!warner || !warner->emit)
		return;
	va_list arguments;
	va_start(arguments, format);
	SCOPED(heap) char *message = compose(NULL, format, arguments);
	va_end(arguments);
	warner->emit(warner->context, message);
}
