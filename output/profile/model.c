#include "output/profile/profile.h"

#include "trace/import/dmtrace.h"

static int compare_names(const struct profile_method *a, const struct profile_method *b)
{
	int order = strcmp(a->scope.class_name, b->scope.class_name);
	if (!order)
		order = strcmp(a->scope.method, b->scope.method);
	if (!order)
		order = strcmp(a->scope.signature, b->scope.signature);
	return order ? order : COMPARE(a->name, b->name);
}

static int compare_inclusive(const void *first, const void *second)
{
	const struct profile_method *a = first, *b = second;
	return a->inclusive != b->inclusive ? COMPARE(b->inclusive, a->inclusive)
					    : compare_names(a, b);
}

static int compare_exclusive(const void *first, const void *second)
{
	const struct profile_method *a = *(const struct profile_method *const *)first,
				    *b = *(const struct profile_method *const *)second;
	return a->exclusive != b->exclusive ? COMPARE(b->exclusive, a->exclusive)
					    : compare_names(a, b);
}

static void add_methods(struct profile *profile, const struct summary *summary)
{
	const struct reader *reader = summary->reader;
	struct profile_method top = { .label = "(toplevel)",
				      .scope = { text_copy("(toplevel)"), text_copy(""),
						 text_copy(""), false } };
	VEC_EACH(thread, &profile->threads) {
		top.inclusive += thread->elapsed;
		top.exclusive += thread->elapsed - thread->total;
	}
	profile->total = top.inclusive;
	VEC_PUSH(&profile->methods, top);

	// dmtracedump numbers the methods that never ran too.
	bool imported = reader_metadata(reader, DMTRACE_FACT);
	for (uint32_t name = 0; name < reader->names.count; name++) {
		const struct function_totals *totals = &summary->functions[name];
		if (totals->seen || (imported && name))
			VEC_PUSH(&profile->methods,
				 (struct profile_method){ reader->names.items[name].label, name,
							  scoped_name_of(reader, name),
							  totals->total, totals->self,
							  totals->calls - totals->recursive_calls,
							  totals->recursive_calls });
	}
	struct profile_method *methods = profile->methods.items;
	size_t count = profile->methods.count;
	qsort(methods + 1, count - 1, sizeof(*methods), compare_inclusive);
	profile->index_of_name = mem_zeroed(reader->names.count, sizeof(uint32_t));
	for (uint32_t i = 1; i < count; i++)
		profile->index_of_name[methods[i].name] = i;
}

static void sort_by_exclusive(struct profile *profile)
{
	VEC(const struct profile_method *) sorted = { 0 };
	VEC_EACH(method, &profile->methods)
		VEC_PUSH(&sorted, method);
	VEC_SORT(&sorted, compare_exclusive);
	profile->by_exclusive = mem_zeroed(sorted.count, sizeof(uint32_t));
	for (size_t i = 0; i < sorted.count; i++)
		profile->by_exclusive[i] = (uint32_t)(sorted.items[i] - profile->methods.items);
	VEC_FREE(&sorted);
}

static int compare_links(const void *first, const void *second)
{
	const struct profile_link *a = first, *b = second;
	if (a->method != b->method)
		return COMPARE(a->method, b->method);
	if (a->recursive != b->recursive)
		return COMPARE(a->recursive, b->recursive);
	return a->time != b->time ? COMPARE(b->time, a->time)
				  : compare_names(a->other_method, b->other_method);
}

static void add_links(struct profile *profile, const struct summary *summary, bool to_callers)
{
	profile_links *links = to_callers ? &profile->callers : &profile->callees;
	SCOPED(map) struct map places = { 0 };
	VEC_EACH(edge, &summary->edges) {
		uint32_t caller = edge->caller == NO_CALLER ? TOP_LEVEL
							    : profile->index_of_name[edge->caller];
		uint32_t callee = profile->index_of_name[edge->callee];
		struct profile_link link = { .method = to_callers ? callee : caller,
					     .other = to_callers ? caller : callee,
					     .recursive = to_callers ? edge->callee_recursive
								     : edge->caller_recursive };
		link.other_method = &profile->methods.items[link.other];
		uint64_t key =
			(uint64_t)link.method << 32 | (uint64_t)link.other << 1 | link.recursive;
		if (!map_get(&places, key)) {
			VEC_PUSH(links, link);
			map_put(&places, key, links->count);
		}
		struct profile_link *sum = &links->items[map_get(&places, key) - 1];
		sum->time += edge->total;
		sum->calls += edge->calls;
	}
	VEC_SORT(links, compare_links);
}

static int compare_groups(const void *first, const void *second)
{
	const struct profile_group *a = first, *b = second;
	if (a->exclusive != b->exclusive)
		return COMPARE(b->exclusive, a->exclusive);
	int order = strcmp(a->leader->scope.class_name, b->leader->scope.class_name);
	return order ? order : COMPARE(a->leader->name, b->leader->name);
}

static void add_groups(struct profile *profile, bool by_class)
{
	profile_groups *groups = by_class ? &profile->classes : &profile->method_names;
	SCOPED(map) struct map places = { 0 };
	for (size_t i = 0; i < profile->methods.count; i++) {
		uint32_t index = profile->by_exclusive[i];
		if (index == TOP_LEVEL)
			continue;
		const struct profile_method *method = &profile->methods.items[index];
		const char *name = by_class ? method->scope.class_name : method->scope.method;
		uint64_t key = hash_bytes(name, strlen(name)), place;
		while ((place = map_get(&places, key)) &&
		       strcmp(groups->items[place - 1].name, name) != 0)
			key++;
		if (!place) {
			VEC_PUSH(groups, (struct profile_group){ .name = name, .leader = method });
			place = groups->count;
			map_put(&places, key, place);
		}
		struct profile_group *group = &groups->items[place - 1];
		group->exclusive += method->exclusive;
		group->calls += method->calls;
		group->recursive_calls += method->recursive_calls;
		if (compare_names(method, group->leader) < 0)
			group->leader = method;
		VEC_PUSH(&group->methods, index);
	}
	VEC_SORT(groups, compare_groups);
}

static int compare_threads(const void *first, const void *second)
{
	const struct thread_summary *a = first, *b = second;
	if (a->elapsed != b->elapsed)
		return COMPARE(b->elapsed, a->elapsed);
	return a->thread->tid != b->thread->tid ? COMPARE(a->thread->tid, b->thread->tid)
						: COMPARE(a->thread->id, b->thread->id);
}

void profile_init(struct profile *profile, const struct summary *summary, bool only_calls)
{
	*profile = (struct profile){ .reader = summary->reader };
	VEC_EACH(thread, &summary->threads) {
		VEC_PUSH(&profile->threads, *thread);
		if (only_calls)
			VEC_LAST(&profile->threads).elapsed = thread->total;
	}
	VEC_SORT(&profile->threads, compare_threads);
	add_methods(profile, summary);
	sort_by_exclusive(profile);
	add_links(profile, summary, true);
	add_links(profile, summary, false);
	add_groups(profile, true);
	add_groups(profile, false);
}

static void free_groups(profile_groups *groups)
{
	VEC_EACH(group, groups)
		VEC_FREE(&group->methods);
	VEC_FREE(groups);
}

void profile_deinit(struct profile *profile)
{
	VEC_EACH(method, &profile->methods)
		scoped_name_deinit(&method->scope);
	VEC_FREE(&profile->methods);
	free(profile->by_exclusive);
	free(profile->index_of_name);
	VEC_FREE(&profile->callers);
	VEC_FREE(&profile->callees);
	free_groups(&profile->classes);
	free_groups(&profile->method_names);
	VEC_FREE(&profile->threads);
}
