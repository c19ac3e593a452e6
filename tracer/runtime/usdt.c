/// -E: the probes that a program declares for itself with <sys/sdt.h>.
#include "runtime/runtime.h"

#include "patch/sites.h"
#include "symbols/usdt.h"
#include "values/recipe.h"

static char *name_of(const struct usdt_probe *probe)
{
	return text_format("%s:%s", probe->provider, probe->name);
}

/// The function that stands for `probe`, or NULL if the user has not chosen it. Each place has its
/// own, since the types of the arguments can differ.
static struct function *event_for(struct runtime_events *events, struct inventory *inventory,
				  const struct module *module, const struct usdt_probe *probe)
{
	struct function *event = map_get_pointer(&events->functions, (uintptr_t)probe);
	if (event)
		return event;
	SCOPED(heap) char *text = name_of(probe);
	struct function_name name = { text, text, .module = module->objfile->name };
	if (!pattern_set_match(events->patterns, &name))
		return NULL;
	value_rules_learn(inventory->values, &name);
	event = NEW(struct function);
	*event = (struct function){ .address = probe->address,
				    .objfile = module->objfile,
				    .selected = true };
	event->marks = filter_event_marks(&inventory->filter, text, KIND_PROBE);
	event->name = TAKE(text);
	event->event = probe;
	map_put_pointer(&events->functions, (uintptr_t)probe, event);
	return event;
}

static bool raise_semaphore(struct runtimes *runtimes, struct probes *probes,
			    const struct module *module, uint64_t address)
{
	VEC_EACH(semaphore, &runtimes->semaphores) {
		if (semaphore->address == address)
			return true;
	}
	// Through the journal, so that it is lowered again however the recording ends.
	uint16_t count;
	if (!memory_read(&probes->memory, address, &count, sizeof(count)) || !++count ||
	    !journal_write(&probes->journal, address, (const uint8_t *)&count, sizeof(count)))
		return false;
	VEC_PUSH(&runtimes->semaphores,
		 (struct semaphore){ address, module->code.start, module->objfile });
	return true;
}

static enum decline plant(struct runtimes *runtimes, struct probes *probes,
			  const struct module *module, struct function *event)
{
	const struct usdt_probe *probe = event->event;
	if (!objfile_has_code_at(module->objfile, probe->address))
		return DECLINE_WRITABLE_CODE;
	const struct site *site = site_at(probes, probe->address + module->bias);
	const struct action *taken = site ? site_action(site, DOES(EVENT)) : NULL;
	if (taken)
		return taken->function == event ? DECLINE_NONE : DECLINE_ADDRESS_TAKEN;
	if (!site_add(probes, probe->address + module->bias,
		      (struct action){ .function = event, .kind = DO_EVENT }) &&
	    event->level != LEVEL_OFF)
		return event->declined ? event->declined : DECLINE_UNWRITABLE;
	return probe->semaphore && !raise_semaphore(runtimes, probes, module,
						    probe->semaphore + module->bias)
		       ? DECLINE_SEMAPHORE
		       : DECLINE_NONE;
}

static void arm(struct runtimes *runtimes, struct probes *probes, const struct module *module)
{
	if (pattern_set_is_empty(runtimes->events->patterns))
		return;
	size_t count;
	const struct usdt_probe *declared = image_usdt_probes(module->objfile->image, &count);
	for (size_t i = 0; i < count; i++) {
		SCOPED(heap) char *text = name_of(&declared[i]);
		pattern_set_learn(
			runtimes->events->patterns,
			&(struct function_name){ text, text, .module = module->objfile->name });
	}
	for (size_t i = 0; i < count; i++) {
		struct function *event =
			event_for(runtimes->events, probes->inventory, module, &declared[i]);
		if (!event)
			continue;
		bool told = event->declined;
		enum decline why = plant(runtimes, probes, module, event);
		if (why)
			event->declined = why;
		if (why && !told)
			warner_say(&probes->inventory->warner,
				   "the probe %s in %s is not traced: %s", event->name,
				   module->objfile->name, decline_reason(why));
	}
}

static void forget_unmapped(struct runtimes *runtimes, struct probes *probes)
{
	for (size_t i = runtimes->semaphores.count; i--;) {
		struct semaphore *semaphore = &runtimes->semaphores.items[i];
		const struct module *module = probes_module_at(probes, semaphore->module);
		if (module && module->objfile == semaphore->objfile && module->armed)
			continue;
		journal_forget(&probes->journal,
			       (struct range){ semaphore->address, semaphore->address + 1 });
		*semaphore = runtimes->semaphores.items[--runtimes->semaphores.count];
	}
}

const struct runtime usdt_runtime = { .arm = arm, .forget = forget_unmapped };
