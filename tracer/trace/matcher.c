#include "trace/matcher.h"

#include <string.h>

enum {
	NEAR = MATCHER_NEAR,
	MOST_RUNS_SEARCHED = 64,
	MOST_SUSPENDED_RUNS = 1 << 18,
};

/// In a bucket of the runs whose innermost `sp` lies in the same NEAR bytes.
struct suspended_run {
	struct suspended_run *next;
	size_t count;
	struct frame frames[];
};

static size_t run_size(size_t count)
{
	return sizeof(struct suspended_run) + count * sizeof(struct frame);
}

static const struct frame *innermost(const struct suspended_run *run)
{
	return &run->frames[run->count - 1];
}

void suspended_runs_deinit(struct suspended_runs *runs)
{
	MAP_EACH(slot, &runs->buckets) {
		for (struct suspended_run *run = map_slot_pointer(slot), *next; run; run = next) {
			next = run->next;
			free(run);
		}
	}
	map_deinit(&runs->buckets);
	runs->count = 0;
}

static void shelve(struct suspended_runs *runs, const struct frame *frames, size_t count)
{
	struct suspended_run *run = mem_alloc(run_size(count));
	run->count = count;
	memcpy(run->frames, frames, count * sizeof(*frames));
	uint64_t key = innermost(run)->sp / NEAR;
	run->next = map_get_pointer(&runs->buckets, key);
	map_put_pointer(&runs->buckets, key, run);
	runs->count++;
}

/// The caller owns `run` afterwards.
static void unshelve(struct suspended_runs *runs, struct suspended_run *run)
{
	uint64_t key = innermost(run)->sp / NEAR;
	struct suspended_run *first = map_get_pointer(&runs->buckets, key), **link = &first;
	while (*link != run)
		link = &(*link)->next;
	*link = run->next;
	if (first)
		map_put_pointer(&runs->buckets, key, first);
	else
		map_remove(&runs->buckets, key);
	runs->count--;
}

/// The run whose innermost frame is the nearest at or above `sp`, within NEAR.
static struct suspended_run *shelved_above(const struct suspended_runs *runs, uint64_t sp)
{
	struct suspended_run *best = NULL;
	for (uint64_t key = sp / NEAR; key <= sp / NEAR + 1 && runs->count; key++) {
		for (struct suspended_run *run = map_get_pointer(&runs->buckets, key); run;
		     run = run->next) {
			uint64_t top = innermost(run)->sp;
			if (top - sp <= NEAR && (!best || top < innermost(best)->sp))
				best = run;
		}
	}
	return best;
}

/// Forgets the runs that a new coroutine with its first frame at `sp` overwrites.
static void drop_overwritten(struct suspended_runs *runs, uint64_t sp)
{
	for (uint64_t key = sp / NEAR - 1; key <= sp / NEAR && runs->count; key++) {
		struct suspended_run *run = map_get_pointer(&runs->buckets, key), *next;
		for (; run; run = next) {
			next = run->next;
			if (innermost(run)->sp <= sp && sp <= run->frames[0].sp) {
				unshelve(runs, run);
				free(run);
			}
		}
	}
}

void suspended_runs_copy(struct suspended_runs *runs, const struct suspended_runs *from)
{
	*runs = (struct suspended_runs){ 0 };
	MAP_EACH(slot, &from->buckets) {
		for (const struct suspended_run *run = map_slot_pointer(slot); run; run = run->next)
			shelve(runs, run->frames, run->count);
	}
}

static bool any_awaits(const struct frame *frames, size_t count, uint64_t return_address)
{
	while (count--) {
		if (frames[count].return_address == return_address)
			return true;
	}
	return false;
}

bool suspended_runs_await(const struct suspended_runs *runs, uint64_t return_address)
{
	MAP_EACH(slot, &runs->buckets) {
		for (const struct suspended_run *run = map_slot_pointer(slot); run;
		     run = run->next) {
			if (any_awaits(run->frames, run->count, return_address))
				return true;
		}
	}
	return false;
}

bool matcher_awaits(const struct matcher *matcher, uint64_t return_address)
{
	return any_awaits(matcher->frames.items, matcher->frames.count, return_address);
}

void matcher_init(struct matcher *matcher, const struct filter *filter,
		  struct suspended_runs *suspended, const struct matcher_host *host, void *context)
{
	*matcher = (struct matcher){
		.filter = filter,
		.state = filter_start(filter),
		.host = host,
		.context = context,
		.suspended = suspended,
	};
}

void matcher_deinit(struct matcher *matcher)
{
	VEC_FREE(&matcher->frames);
}

static inline struct frame *top_frame(struct matcher *matcher)
{
	return matcher->frames.count ? &VEC_LAST(&matcher->frames) : NULL;
}

static inline bool is_just_inside(const struct frame *frame, uint64_t sp)
{
	return frame && frame->sp - sp - 1 < NEAR;
}

static bool on_own_stack(struct matcher *matcher, uint64_t sp)
{
	if (!matcher->own_stack_known)
		matcher->own_stack = matcher->host->own_stack(matcher->context);
	matcher->own_stack_known = true;
	return range_has(matcher->own_stack, sp);
}

static bool apply_triggers(struct matcher *matcher, uint32_t marks, enum opening opening,
			   const struct call_arguments *arguments)
{
	struct call_terms terms;
	bool shown = filter_enter_fully(matcher->filter, &matcher->state, marks, opening, arguments,
					&terms);
	if (shown && matcher->triggers)
		matcher->triggers->set_terms(matcher->context, &terms);
	return shown;
}

static inline bool apply_filter(struct matcher *matcher, const struct callee *callee,
				enum opening opening)
{
	if (LIKELY(filter_is_simple(matcher->state, callee->marks)))
		return filter_enter(matcher->filter, &matcher->state, callee->marks);
	struct call_arguments arguments = { 0 };
	if (opening == OPEN_CALL && matcher->triggers &&
	    filter_compared_arguments(matcher->filter, callee->marks))
		arguments = matcher->triggers->arguments(matcher->context, callee);
	return apply_triggers(matcher, callee->marks, opening, &arguments);
}

bool matcher_enter_event(struct matcher *matcher, uint32_t marks,
			 const struct call_arguments *arguments, struct filter_state *outer)
{
	*outer = matcher->state;
	if (filter_is_simple(matcher->state, marks))
		return filter_enter(matcher->filter, &matcher->state, marks);
	return apply_triggers(matcher, marks, OPEN_CALL,
			      arguments ? arguments : &(struct call_arguments){ 0 });
}

static inline void push(struct matcher *matcher, const struct entry *entry, enum opening opening,
			bool new_run)
{
	size_t index = matcher->frames.count;
	struct filter_state outer = matcher->state;
	if (UNLIKELY(index == TRACE_MAX_DEPTH)) {
		matcher->lost++;
		return;
	}
	VEC_RESERVE(&matcher->frames, index + 1);
	struct frame *frame = &matcher->frames.items[index];
	bool shown = apply_filter(matcher, entry->callee, opening);
	*frame = (struct frame){
		.sp = entry->sp,
		.return_address = entry->return_address,
		.callee = entry->callee,
		.outer = outer,
		.run = new_run || !index ? (uint32_t)index : frame[-1].run,
		.return_kind = (uint8_t)entry->return_kind,
		.shown = shown,
	};
	matcher->frames.count++;
	if (shown)
		matcher->host->open(matcher->context, entry->callee, opening);
}

static inline void pop(struct matcher *matcher, enum closing closing, bool seen)
{
	const struct frame *frame = &matcher->frames.items[--matcher->frames.count];
	filter_leave(&matcher->state, frame->outer);
	if (frame->shown)
		matcher->host->close(matcher->context, frame->callee, closing, seen);
}

/// Closes a frame that is gone without our seeing it go.
static void pop_lost(struct matcher *matcher, bool landing)
{
	bool may_have_returned = !landing && top_frame(matcher)->return_kind >= RETURN_UNPROBED;
	pop(matcher, may_have_returned ? CLOSE_RETURN : CLOSE_UNWOUND, false);
}

/// Leaves the runs after the first `kept` frames.
static void leave_runs(struct matcher *matcher, size_t kept, bool landing)
{
	bool abandoned =
		landing || (kept < matcher->frames.count && matcher->frames.items[kept].handler);
	while (matcher->frames.count > kept) {
		size_t start = top_frame(matcher)->run, count = matcher->frames.count - start;
		if (abandoned) {
			pop_lost(matcher, landing);
			continue;
		}
		if (matcher->suspended->count == MOST_SUSPENDED_RUNS) {
			matcher->lost += MOST_SUSPENDED_RUNS;
			suspended_runs_deinit(matcher->suspended);
		}
		shelve(matcher->suspended, matcher->frames.items + start, count);
		while (count--)
			pop(matcher, CLOSE_SUSPENDED, false);
	}
}

static void resume(struct matcher *matcher, struct suspended_run *run)
{
	unshelve(matcher->suspended, run);
	for (size_t i = 0; i < run->count; i++) {
		const struct frame *frame = &run->frames[i];
		struct entry entry = { frame->callee, frame->sp, frame->return_address,
				       frame->return_kind };
		push(matcher, &entry, OPEN_RESUMED, !i);
	}
	free(run);
}

/// The innermost frame of the run that ends at `end` whose `sp` is at least this one, or NULL.
static const struct frame *frame_at_or_above(const struct matcher *matcher, size_t end, uint64_t sp)
{
	const struct frame *frames = matcher->frames.items;
	size_t start = frames[end - 1].run;
	size_t above = COUNT_WHILE(end - start, i, frames[start + i].sp >= sp);
	return above ? &frames[start + above - 1] : NULL;
}

/// How surely `sp` lies on the stack of the run that ends at `end`; 0 if it does not.
static int affinity(struct matcher *matcher, size_t end, uint64_t sp)
{
	const struct frame *top = &matcher->frames.items[end - 1];
	const struct frame *first = &matcher->frames.items[top->run];
	const struct frame *above = frame_at_or_above(matcher, end, sp);
	if (above && above->sp == sp)
		return 3;
	if (above && (above != top || is_just_inside(top, sp)))
		return 2;
	// A handler's or coroutine's stack can be carved out of the thread's own.
	if (first->return_kind == RETURN_FOREIGN && (top->run || !above))
		return 0;
	bool own = on_own_stack(matcher, sp);
	return own == on_own_stack(matcher, first->sp) && (own || sp - first->sp <= NEAR);
}

/// The end of the run on whose stack `sp` lies, or 0.
static size_t find_run(struct matcher *matcher, uint64_t sp)
{
	size_t best = 0, end = matcher->frames.count;
	for (int best_affinity = 0, i = 0; end && i < MOST_RUNS_SEARCHED; i++) {
		int this = affinity(matcher, end, sp);
		if (this > best_affinity) {
			best_affinity = this;
			best = end;
		}
		end = matcher->frames.items[end - 1].run;
	}
	return best;
}

static struct suspended_run *find_suspended(struct matcher *matcher, uint64_t sp)
{
	struct suspended_run *run = shelved_above(matcher->suspended, sp);
	if (run || on_own_stack(matcher, sp))
		return run;
	matcher->host->claim(matcher->context, sp);
	return shelved_above(matcher->suspended, sp);
}

/// Brings the run that `sp` belongs to on top. False if there is none.
static bool switch_to(struct matcher *matcher, uint64_t sp)
{
	size_t end = find_run(matcher, sp);
	if (end) {
		leave_runs(matcher, end, false);
		return true;
	}
	struct suspended_run *run = find_suspended(matcher, sp);
	if (run)
		resume(matcher, run);
	else if (matcher->frames.count && on_own_stack(matcher, sp) &&
		 !on_own_stack(matcher, matcher->frames.items[0].sp))
		leave_runs(matcher, 0, false);
	return run;
}

static bool is_same_frame(const struct frame *frame, const struct entry *entry)
{
	return frame && frame->sp == entry->sp && frame->return_address == entry->return_address;
}

static bool starts_handler(const struct matcher *matcher, const struct entry *entry)
{
	return matcher->signalled && entry->return_kind == RETURN_FOREIGN;
}

/// Closes what the entry shows to be over. Returns whether it continues the top run.
static bool make_way(struct matcher *matcher, const struct entry *entry)
{
	if (!is_same_frame(top_frame(matcher), entry)) {
		if (entry->return_kind == RETURN_FOREIGN) {
			drop_overwritten(matcher->suspended, entry->sp);
			return false;
		}
		if (!switch_to(matcher, entry->sp) || !matcher->frames.count)
			return false;
	}
	size_t start = top_frame(matcher)->run;
	while (matcher->frames.count > start) {
		const struct frame *top = top_frame(matcher);
		bool tail_call = is_same_frame(top, entry) && !starts_handler(matcher, entry) &&
				 (top->callee != entry->callee || top->callee->traits);
		if (top->sp > entry->sp || tail_call)
			return true;
		pop_lost(matcher, false);
	}
	return false;
}

static void enter_slowly(struct matcher *matcher, const struct entry *entry)
{
	bool continues = make_way(matcher, entry);
	const struct frame *top = top_frame(matcher);
	if (continues && is_same_frame(top, entry) && top->callee == entry->callee &&
	    (entry->callee->traits & CALLEE_LOOPS))
		return;
	size_t index = matcher->frames.count;
	if (matcher_wants(matcher, entry->callee))
		push(matcher, entry, OPEN_CALL, !continues);
	if (index < matcher->frames.count)
		top_frame(matcher)->handler = starts_handler(matcher, entry);
}

void matcher_enter(struct matcher *matcher, const struct entry *entry)
{
	if (matcher_wants(matcher, entry->callee)) {
		if (LIKELY(is_just_inside(top_frame(matcher), entry->sp) &&
			   entry->return_kind != RETURN_FOREIGN))
			push(matcher, entry, OPEN_CALL, false);
		else
			enter_slowly(matcher, entry);
	}
	matcher->signalled = false;
}

void matcher_add_running(struct matcher *matcher, const struct entry *entry)
{
	const struct frame *top = top_frame(matcher);
	if (matcher_wants(matcher, entry->callee))
		push(matcher, entry, OPEN_RUNNING,
		     !top || top->sp < entry->sp ||
			     (entry->return_kind == RETURN_FOREIGN && !is_same_frame(top, entry)));
}

/// Closes the top frame, and those that it was a tail call of.
static inline void pop_returned(struct matcher *matcher, bool seen)
{
	uint64_t sp = top_frame(matcher)->sp;
	do
		pop(matcher, CLOSE_RETURN, seen);
	while (matcher->frames.count && top_frame(matcher)->sp == sp);
}

/// Brings the frame with this `sp` and return address, or with any that has no probe if `address`
/// is 0, to the top. False if it is in no run of the thread's.
static bool uncover(struct matcher *matcher, uint64_t address, uint64_t sp)
{
	size_t end = matcher->frames.count;
	for (int i = 0; end && i < MOST_RUNS_SEARCHED;
	     i++, end = matcher->frames.items[end - 1].run) {
		const struct frame *frame = frame_at_or_above(matcher, end, sp);
		if (!frame || frame->sp != sp ||
		    (address ? frame->return_address != address
			     : frame->return_kind < RETURN_UNPROBED))
			continue;
		leave_runs(matcher, end, false);
		while (top_frame(matcher) != frame)
			pop_lost(matcher, false);
		return true;
	}
	return false;
}

static bool resume_for_return(struct matcher *matcher, uint64_t address, uint64_t sp)
{
	struct suspended_run *run = is_just_inside(top_frame(matcher), sp)
					    ? shelved_above(matcher->suspended, sp)
					    : find_suspended(matcher, sp);
	if (!run || innermost(run)->sp != sp || innermost(run)->return_address != address)
		return false;
	resume(matcher, run);
	return top_frame(matcher)->sp == sp;
}

bool matcher_return(struct matcher *matcher, uint64_t address, uint64_t sp)
{
	const struct frame *top = top_frame(matcher);
	if (UNLIKELY(!top || top->sp != sp || top->return_address != address)) {
		// Most often this is a call that got no frame, or a branch to the return site.
		if (is_just_inside(top, sp) && !top->run && !matcher->suspended->count)
			return false;
		if (!uncover(matcher, address, sp) && !resume_for_return(matcher, address, sp))
			return false;
	}
	pop_returned(matcher, true);
	return true;
}

void matcher_land(struct matcher *matcher, uint64_t sp)
{
	if (!matcher->frames.count)
		return;
	size_t end = find_run(matcher, sp);
	if (!end && !on_own_stack(matcher, sp))
		return;
	leave_runs(matcher, end, true);
	size_t start = end ? top_frame(matcher)->run : 0;
	while (matcher->frames.count > start && top_frame(matcher)->sp <= sp)
		pop_lost(matcher, true);
}

void matcher_exit(struct matcher *matcher, uint64_t sp)
{
	if (uncover(matcher, 0, sp))
		pop_returned(matcher, false);
}

void matcher_release(struct matcher *matcher, uint64_t sp)
{
	const struct frame *top = top_frame(matcher);
	if (top && top->sp - sp <= NEAR && !on_own_stack(matcher, top->sp))
		leave_runs(matcher, top->run, false);
}

void matcher_finish(struct matcher *matcher)
{
	while (matcher->frames.count)
		pop(matcher, CLOSE_UNFINISHED, false);
}
