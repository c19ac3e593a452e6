#include "output/dump/details.h"

#include "output/function.h"
#include "output/line.h"

struct details details_of(const struct dump_job *job,
			  void (*add)(void *context, const char *key, const char *text),
			  void *context)
{
	return (struct details){ .options = &job->options,
				 .values = { .reader = job->reader,
					     .names = job->options.arg_names },
				 .add = add,
				 .context = context };
}

void details_deinit(struct details *details)
{
	call_values_deinit(&details->values);
}

static void add(const struct details *details, const char *key, const char *text)
{
	if (text)
		details->add(details->context, key, text);
}

void details_add(struct details *details, const struct step *step)
{
	struct call_values *values = details->options->no_args ? NULL : &details->values;
	uint32_t function = step->frame->function;
	int pid = step->thread->pid;
	if (step->kind != STEP_LEAVE) {
		if (values)
			add(details, "arguments",
			    call_values_arguments(values, function, pid, step->arguments));
		SCOPED(heap) char *source = NULL;
		if (details->options->srcline)
			source = source_text(&details->values.reader->functions.items[function]);
		add(details, "source", source);
		add(details, "opened", opening_name(step->frame->opening));
	}
	if (step->kind != STEP_ENTER) {
		if (values)
			add(details, "retval",
			    call_values_result(values, function, pid, step->result));
		add(details, "closed", closing_name(step->closing));
	}
}
