/// The recorder's host inside the target: it writes to the thread's ring, and gives up on whatever
/// needs the controller.
#include "helper/record.h"

enum { PREFETCH_DISTANCE = 512 };

extern const char helper_start[] __attribute__((visibility("hidden")));

struct helper_recorder {
	struct recorder recorder;
	struct helper_block *block;
	const struct helper_settings *settings;
	const struct site_steps *site;
	struct ring_header *ring;
	uint32_t head;	   ///< As it was last committed.
	uint32_t position; ///< A head with no depth, after the packets so far.
	uint64_t stamp;	   ///< The clock's part of a header, once it has been read.
};

static struct helper_recorder *helper_of(struct recorder *recorder)
{
	return (struct helper_recorder *)recorder;
}

static bool is_cached(const struct helper_block *block, uint64_t key)
{
	const volatile uint64_t *table = pointer_to(block->cache);
	for (uint32_t index = cache_home(key);; index++) {
		uint64_t held = table[index & block->cache_mask];
		if (held == key || !held)
			return held == key;
	}
}

static uint64_t read_clock(const struct helper_settings *settings)
{
	enum { MONOTONIC = 1 };
	if (!settings->clock)
		return helper_cycles();
	int64_t time[2];
	((int (*)(int, int64_t *))pointer_to(settings->clock))(MONOTONIC, time);
	return (uint64_t)time[0] * 1000000000 + (uint32_t)time[1];
}

static uint64_t *place_in_ring(struct recorder *recorder)
{
	const struct helper_recorder *helper = helper_of(recorder);
	const struct helper_block *block = helper->block;
	// Pairs with the release of the tail in ring_release().
	uint32_t tail = __atomic_load_n(&helper->ring->tail, __ATOMIC_ACQUIRE);
	if (helper->position - tail >= block->ring_limit || helper->ring->stop_request) {
		recorder->gave_up = true;
		return NULL;
	}
	uint8_t *packet = pointer_to(block->ring + RING_DATA +
				     (helper->position / (HEAD_WORD / 8) & block->ring_mask));
	// The controller has read these lines on another processor.
	__builtin_prefetch(packet + PREFETCH_DISTANCE, 1);
	return (uint64_t *)packet;
}

static void stamp_packet(struct recorder *recorder, uint64_t *packet, uint32_t words)
{
	struct helper_recorder *helper = helper_of(recorder);
	unsigned kind = packet_kind(*packet);
	if (!helper->stamp && kind != PACKET_COUNT && kind != PACKET_IDLE)
		helper->stamp = read_clock(helper->settings) << PACKET_CLOCK_SHIFT;
	*packet |= helper->stamp;
	helper->position += words * HEAD_WORD;
}

static void settle(struct recorder *recorder)
{
	struct helper_recorder *helper = helper_of(recorder);
	helper->head = helper->position + recorder->stack.depth;
	// Pairs with the acquire of the head in ring_begin().
	__atomic_store_n(&helper->ring->head, helper->head, __ATOMIC_RELEASE);
}

static enum return_kind find_return_kind(struct recorder *recorder, const struct probe_step *step,
					 uint64_t address)
{
	const struct helper_recorder *helper = helper_of(recorder);
	__atomic_store_n(&helper->ring->entering, helper->head, __ATOMIC_RELAXED);
	for (enum return_kind kind = RETURN_PROBED; kind <= RETURN_FOREIGN; kind++) {
		if (is_cached(helper->block, cache_return_key(address, kind, helper->site->id,
							      step_result_plan(step))))
			return kind;
	}
	recorder->gave_up = true;
	return RETURN_PROBED;
}

/// At a fault the controller takes the thread out, and captures the event itself. With no
/// controller the copy is abandoned, and nobody reads what was captured.
static size_t read_directly(void *context, void *to, uint64_t from, size_t size)
{
	helper_copy(to, (uintptr_t)from, size);
	return size;
}

static size_t run_plan(struct helper_recorder *helper, const struct capture_plan *plan,
		       uint8_t *out)
{
	const struct helper_settings *settings = helper->settings;
	if (!plan || (plan->follows_pointers && settings->stops_for_pointers) ||
	    (plan->shares_kept && helper->ring->is_raw)) {
		helper->recorder.gave_up = true;
		return 0;
	}
	if (plan->needs)
		helper_read_registers(
			&helper->block->registers,
			plan->needs &
				(settings->errno_offset ? ~0u : ~(unsigned)CAPTURE_NEEDS_ERRNO));
	struct capture_source source = { &helper->block->registers,
					 settings->errno_offset,
					 read_directly,
					 NULL,
					 &helper->ring->kept,
					 0,
					 helper->recorder.python,
					 helper->recorder.slots };
	return capture_run(plan, &source, out);
}

static size_t capture_values(struct recorder *recorder, const struct step_details *details,
			     uint32_t plan, uint8_t *out)
{
	return run_plan(helper_of(recorder), details_plan(details, plan), out);
}

/// The controller leaves the bounds in the frame that is no call.
static struct range own_stack(struct recorder *recorder)
{
	return (struct range){ recorder->stack.frames->floor, recorder->stack.frames->sp };
}

static uint64_t read_general(struct recorder *recorder, unsigned number)
{
	return helper_of(recorder)->block->registers.general[number];
}

static uint64_t peek_directly(struct recorder *recorder, uint64_t address, size_t size)
{
	uint64_t word = 0;
	read_directly(NULL, &word, address, size);
	return word;
}

static const struct known_code *code_in_table(uint64_t table, uint64_t address)
{
	const struct known_code *code =
		(struct known_code *)pointer_to(table) + code_table_home(address);
	for (unsigned left = table ? CODE_WINDOW : 0; left; left--, code++) {
		if (code->address == address)
			return code;
	}
	return NULL;
}

static const struct known_code *find_code(struct recorder *recorder, uint64_t table,
					  uint64_t address, uint64_t frame)
{
	const struct known_code *code = code_in_table(table, address);
	recorder->gave_up |= !code;
	return code;
}

/// The controller forgets what it has taken out of the table.
static void forget_code(struct recorder *recorder, uint64_t table, uint64_t address)
{
	recorder->gave_up |= !table || code_in_table(table, address);
}

__attribute__((unused)) static const struct recorder_host helper_host = {
	.place = place_in_ring,
	.publish = stamp_packet,
	.settle = settle,
	.return_kind = find_return_kind,
	.capture = capture_values,
	.own_stack = own_stack,
	.general = read_general,
	.peek = peek_directly,
	.find_code = find_code,
	.forget_code = forget_code,
};

static void read_fiber(const struct helper_recorder *helper, struct raw_packet *raw)
{
	const struct fiber_layout *layout = &helper->settings->fibers;
	uint64_t fiber = helper->block->registers.general[layout->pointer], id = 0;
	uintptr_t stack_top = 0;
	if (fiber)
		read_directly(NULL, &id, fiber + layout->id, sizeof(id));
	if (id)
		read_directly(NULL, &stack_top, fiber + layout->stack_top, sizeof(stack_top));
	raw->fiber = id;
	raw->sp -= stack_top;
}

/// With no call stack, it is not known which calls are shown or which function returns. So every
/// return address is looked up, and every plan is run.
static void pass_on(struct helper_recorder *helper, const struct hit *hit)
{
	struct recorder *recorder = &helper->recorder;
	struct raw_packet *raw = (void *)place_in_ring(recorder);
	if (!raw)
		return;
	raw->sp = hit->sp;
	raw->return_address = hit->return_address;
	raw->fiber = 0;
	raw->steps = 0;
	if (helper->site->is_on_fiber)
		read_fiber(helper, raw);
	uint8_t *start = (uint8_t *)raw + packet_values_offset(PACKET_RAW), *out = start;
	for (const struct probe_step *step = hit->steps; step < hit->steps + hit->step_count;
	     step++) {
		recorder->gave_up |= step->kind == STEP_INTERPRET;
		if (recorder->gave_up)
			return;
		raw->steps |= 1 << step->kind;
		if (step_is_call(step) && !(step->flags & STEP_COUNTS))
			raw->return_kinds[step->kind != STEP_FUNCTION] = find_return_kind(
				recorder, step,
				step->kind == STEP_LIBRARY_CALL ? hit->address + step->operand
								: hit->return_address);
		const struct capture_plan *plan = NULL;
		while ((plan = details_next_plan(pointer_to(step->details), plan))) {
			struct raw_values *values = (void *)out;
			out += sizeof(*values);
			recorder->gave_up |=
				out + plan->max_size + 8 > (uint8_t *)raw + PACKET_MAX_SIZE;
			if (recorder->gave_up)
				return;
			size_t size = run_plan(helper, plan, out);
			values->plan = plan->number;
			values->size = (uint16_t)size;
			out += size;
		}
	}
	raw->header = packet_header(PACKET_RAW, helper->site->id);
	raw->size = (uint16_t)(out - start);
	stamp_packet(recorder, &raw->header, packet_words(PACKET_RAW, (size_t)(out - start)));
}

__attribute__((flatten)) int32_t helper_record(struct helper_block *block, uint32_t argument)
{
	uint32_t place_of_steps = argument >> STUB_KIND_BITS << STUB_KIND_BITS;
	if (argument == place_of_steps)
		return is_cached(block, cache_key(block->watched, CACHE_WATCHED,
						  argument >> STUB_KIND_BITS))
			       ? 0
			       : HELPER_MUST_TRAP;

	struct helper_recorder helper;
	struct recorder *recorder = &helper.recorder;
	struct ring_header *ring = helper.ring = pointer_to(block->ring);
	const struct site_steps *site = helper.site = (const void *)(helper_start + place_of_steps);
	helper.block = block;
	helper.settings = pointer_to(block->settings);
	helper.head = ring->head;
	helper.position = helper.head - helper.head % HEAD_WORD;
	helper.stamp = 0;
	bool was_signalled = ring->is_signalled;
	recorder->stack = (struct call_stack){ pointer_to(block->frames), helper.head % HEAD_WORD,
					       block->capacity, was_signalled };
	recorder->filter_depth = helper.settings->filter_depth;
	recorder->max_stack = helper.settings->max_stack;
	recorder->python = NULL;
	recorder->slots = 0;
	recorder->gave_up = recorder->has_returned = recorder->has_added = false;
	if (ring->stop_request == STOP_AT_HIT || recorder->stack.depth > block->capacity)
		return HELPER_MUST_TRAP;

	uint32_t start = helper.position;
	const struct hit hit = { site->address, block->sp,
				 HELPER_CALL_PUSH ? *(const uintptr_t *)pointer_to(block->sp)
						  : block->return_address,
				 site->steps, site->count };
	if (ring->is_raw)
		pass_on(&helper, &hit);
	else
		recorder_hit(recorder, &hit);
	uint64_t *idle = ring->reports_idle && helper.position == start && !ring->stop_request
				 ? place_in_ring(recorder)
				 : NULL;
	if (idle) {
		*idle = packet_header(PACKET_IDLE, site->id);
		stamp_packet(recorder, idle, 1);
	}
	if (recorder->gave_up)
		return HELPER_MUST_TRAP;
	if (was_signalled)
		ring->is_signalled = recorder->stack.is_signalled;
	return (int32_t)(helper.position + recorder->stack.depth - helper.head);
}
