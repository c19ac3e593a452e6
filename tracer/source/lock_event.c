#include "source/lock_event.h"

#include "source/engine.h"
#include "values/recipe.h"

#include <string.h>

enum { LONGEST_NAME = 400 };

struct recipe *lock_event_recipe(void)
{
	struct recipe *recipe = NEW(struct recipe);
	struct signature *signature = recipe->signature = signature_new(sizeof(uint64_t));
	uint32_t pointer = signature_scalar(signature, TYPE_POINTER, sizeof(uint64_t));
	uint32_t name = signature_scalar(signature, TYPE_STRING, sizeof(uint64_t));
	VEC_PUSH(&signature->parameters,
		 (struct parameter){ text_copy("lock"), .type = pointer, .is_path = true });
	VEC_PUSH(&signature->parameters,
		 (struct parameter){ text_copy("waiter"), .type = name, .is_path = true });
	VEC_PUSH(&signature->at_return,
		 (struct parameter){ text_copy("holder"), .type = name, .is_path = true });
	signature_lay_out(signature);
	return recipe;
}

/// As signature_lay_out() has it: the bits for what is unknown, `count` words, and the text of the
/// last, which is a name.
static struct values lay_out(struct buffer *out, const uint64_t *words, size_t count,
			     const char *name)
{
	size_t length = name ? strlen(name) : 0;
	uint16_t header =
		(uint16_t)(length > LONGEST_NAME ? LONGEST_NAME | CAPTURED_TEXT_CUT : length);
	buffer_append(out, &(uint8_t){ (uint8_t)(!name << (count - 1)) }, 1);
	buffer_append(out, words, count * sizeof(*words));
	buffer_append(out, &header, sizeof(header));
	buffer_append(out, name ? name : "", header & CAPTURED_TEXT_LENGTH);
	return (struct values){ out->bytes, out->size };
}

void lock_event_begin(struct thread *thread, uint64_t lock, const char *waiter)
{
	SCOPED(buffer) struct buffer bytes = { 0 };
	kernel_enter_event(thread, &thread->space->engine->kernel.lock_wait,
			   lay_out(&bytes, (uint64_t[]){ lock, 1 }, 2, waiter));
}

void lock_event_end(struct thread *thread, const char *holder)
{
	SCOPED(buffer) struct buffer bytes = { 0 };
	if (kernel_is_in_lock_wait(thread))
		kernel_leave_event(thread, CLOSE_RETURN,
				   lay_out(&bytes, (uint64_t[]){ 1 }, 1, holder));
}
