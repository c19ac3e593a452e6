#include "engine/goroutines.h"

#include "engine/capturing.h"
#include "engine/quiet.h"
#include "engine/thread.h"
#include "probe/sites.h"

#include <limits.h>

static void plant_hook(struct space *space, const struct module *module, const char *name,
		       enum role role)
{
	uint64_t address = image_lookup(module->unit->image, name);
	struct site *site =
		address ? site_add_roles(&space->probes, address + module->bias, role) : NULL;
	if (!site)
		return;
	site->on_goroutine = true;
	capturing_prepare_entry(space, site);
}

static bool has_traced_go(const struct unit *unit)
{
	VEC_EACH(function, &unit->functions) {
		if (function->is_go)
			return true;
	}
	return false;
}

void goroutines_arm(struct space *space, const struct module *module)
{
	struct image *image = module->unit->image;
	if (!has_traced_go(module->unit) || !image_go_offsets(image, &space->go.offsets))
		return;
	const struct go_program *go = image_go(image);
	space->go.text =
		(struct range){ go->text.start + module->bias, go->text.end + module->bias };
	space->go.layout = (struct task_layout){
		.pointer = go->g_register,
		.id = (uint16_t)space->go.offsets.g_goid,
		.stack_top = (uint16_t)(space->go.offsets.g_stack + space->probes.arch->word_size),
	};
	space->has_coroutines = true;
	quiet_end_all(space->engine);
	// A goroutine comes here whether its function returns or calls runtime.Goexit.
	plant_hook(space, module, "runtime.goexit1", ROLE_TASK_END);
	// A function that has recovered from a panic goes on by calling this.
	plant_hook(space, module, "runtime.deferreturn", ROLE_LANDING);
}

void goroutine_begin_trace(struct thread *goroutine)
{
	struct thread_record record = { goroutine->tracee.pid,
					(int)(goroutine->goroutine & INT_MAX), 0, "goroutine" };
	goroutine->out = writer_goroutine_begin(goroutine->space->engine->writer, &record,
						goroutine->now.time);
	goroutine->awaits_first_call = false;
}

static void release(struct thread *goroutine)
{
	thread_close_all(goroutine);
	if (goroutine->out)
		writer_thread_end(goroutine->out, goroutine->now);
	free(goroutine);
}

void goroutines_deinit(struct space *space, uint64_t time)
{
	MAP_EACH(slot, &space->go.running) {
		thread_advance(map_slot_pointer(slot), time);
		release(map_slot_pointer(slot));
	}
	map_deinit(&space->go.running);
}

void goroutine_end(struct thread *goroutine)
{
	matcher_land(&goroutine->matcher, UINT64_MAX - 1);
	map_remove(&goroutine->space->go.running, goroutine->goroutine);
	release(goroutine);
}

uint64_t goroutine_of(const struct thread *thread, uint64_t *sp)
{
	const struct space *space = thread->space;
	const struct arch *arch = thread->tracee.arch;
	const struct task_layout *layout = &space->go.layout;
	uint64_t g = arch->general(&thread->tracee.regs, layout->pointer), id = 0, top = 0;
	uint8_t fields[512];
	size_t size = (size_t)MAX(layout->id, layout->stack_top) + sizeof(uint64_t);
	if (size > sizeof(fields) || !memory_read(&space->probes.memory, g, fields, size))
		return 0;
	memcpy(&id, fields + layout->id, sizeof(id));
	memcpy(&top, fields + layout->stack_top, arch->word_size);
	*sp -= id ? top : 0;
	return id;
}

static struct thread *begin(const struct thread *carrier, uint64_t id)
{
	struct thread *goroutine = NEW(struct thread);
	goroutine->goroutine = id;
	goroutine->tracee = carrier->tracee;
	goroutine->now.time = carrier->now.time;
	goroutine->awaits_first_call = carrier->out;
	thread_start_matching(goroutine, carrier->space);
	goroutine->own_stack = (struct range){ 0, UINT64_MAX };
	map_put_pointer(&carrier->space->go.running, id, goroutine);
	return goroutine;
}

struct thread *goroutine_mount(struct thread *carrier, uint64_t id)
{
	struct map *running = &carrier->space->go.running;
	struct thread *goroutine = map_get_pointer(running, id);
	if (!goroutine)
		goroutine = begin(carrier, id);

	// The carrier's stops since its last event held up whichever goroutine made that.
	uint64_t stopped = carrier->now.stopped - carrier->stopped_when_mounted;
	struct thread *held = !stopped ? NULL : map_get_pointer(running, carrier->mounted);
	if (held)
		held->now.stopped += stopped;
	carrier->mounted = id;
	carrier->stopped_when_mounted = carrier->now.stopped;

	thread_advance(goroutine, carrier->now.time);
	goroutine->event = carrier->event;
	if (!carrier->event.record)
		goroutine->tracee = carrier->tracee;
	return goroutine;
}
