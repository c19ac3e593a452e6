#include "cli/commands.h"
#include "cli/message.h"

int command_list(const struct list_options *options)
{
	return message_fail(error_new("this build cannot list functions yet"), STATUS_FAILED);
}
