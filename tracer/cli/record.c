#include "cli/commands.h"
#include "cli/message.h"

int command_record(const struct record_options *options)
{
	return message_fail(error_new("this build cannot record yet"), STATUS_TRACING_FAILED);
}
