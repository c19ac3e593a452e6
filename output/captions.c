#include "output/captions.h"

#include "output/line.h"
#include "output/quote.h"

void captions_deinit(struct captions *captions)
{
	call_values_deinit(&captions->values);
	buffer_deinit(&captions->held);
	VEC_FREE(&captions->starts);
}

static void append_cut(struct buffer *out, const char *before, const char *text, size_t limit)
{
	SCOPED(heap) char *cut = text_shortened(text, limit);
	buffer_printf(out, "%s%s", before, cut);
}

static struct values arguments_of(const struct captions *captions, const struct step *step)
{
	if (step->kind == STEP_LEAF)
		return step->arguments;
	size_t start = VEC_LAST(&captions->starts), size = captions->held.size - start;
	return (struct values){ size ? captions->held.bytes + start : NULL, size };
}

static void append_values(struct captions *captions, const struct step *step, size_t limit,
			  struct buffer *out)
{
	uint32_t function = step->frame->function;
	const char *text = call_values_arguments(&captions->values, function, step->thread->pid,
						 arguments_of(captions, step));
	if (text) {
		append_cut(out, "(", text, limit);
		buffer_append_text(out, ")");
	}
	text = call_values_result(&captions->values, function, step->thread->pid, step->result);
	if (text)
		append_cut(out, out->size ? " = " : "() = ", text, limit);
}

char *captions_make(struct captions *captions, const struct step *step, size_t limit)
{
	SCOPED(buffer) struct buffer text = { 0 };
	if (!captions->no_args)
		append_values(captions, step, limit, &text);
	const char *remarks[] = { opening_name(step->frame->opening), closing_name(step->closing) };
	for (size_t i = 0; i < COUNT(remarks); i++)
		if (remarks[i])
			buffer_printf(&text, " /* %s */", remarks[i]);
	return text.size ? buffer_take_text(&text) : NULL;
}
