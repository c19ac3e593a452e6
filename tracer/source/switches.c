#include "source/switches.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <linux/perf_event.h>

int switches_open(struct switches *switches, int tid, uint32_t size, struct switch_options options)
{
	// The dummy event counts nothing. Without the kernel, perf_event_paranoid 2 allows it.
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = options.sample_period ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
		.sample_period = options.sample_period,
		// A call chain of one names the program's pc on any architecture.
		.sample_type = PERF_SAMPLE_TIME |
			       (options.samples_kernel ? PERF_SAMPLE_CALLCHAIN : PERF_SAMPLE_IP),
		.sample_max_stack = 1,
		.exclude_callchain_kernel = 1,
		.sample_id_all = 1,
		.context_switch = 1,
		.exclude_kernel = !options.samples_kernel,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	SCOPED(fd)
	int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return errno;
	for (size = MAX(size, page_size()); size >= page_size(); size /= 2) {
		void *page =
			mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (page != MAP_FAILED) {
			*switches =
				(struct switches){ .page = page, .size = size, .options = options };
			return 0;
		}
	}
	return errno == EPERM ? ENOMEM : errno;
}

void switches_close(struct switches *switches)
{
	if (switches->page)
		munmap(switches->page, page_size() + switches->size);
	*switches = (struct switches){ 0 };
}

/// Pairs with the kernel's store of the head, which follows its stores to the record.
static uint64_t load_head(const struct switches *switches)
{
	uint64_t head = *(const volatile __u64 *)&switches->page->data_head;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return head;
}

/// Pairs with the kernel's load of the tail, which precedes its stores to the record.
static void release(struct switches *switches, uint64_t tail)
{
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*(volatile __u64 *)&switches->page->data_tail = switches->tail = tail;
}

/// A record may wrap around the ring's end, but only between its 8-byte words.
static const void *word_of_record(const struct switches *switches, unsigned index)
{
	return (const uint8_t *)switches->page + switches->page->data_offset +
	       ((switches->tail + 8 * (uint64_t)index) & (switches->size - 1));
}

/// Returns whether the record ends a wait or is a sample, and sets `*out` if so.
static bool take_record(struct switches *switches, const struct perf_event_header *header,
			struct wait *out)
{
	if (header->type != PERF_RECORD_LOST && header->type != PERF_RECORD_SAMPLE &&
	    header->type != PERF_RECORD_SWITCH)
		return false;
	// Each of these ends with its time. Only a call chain comes after that.
	uint64_t first = *(const uint64_t *)word_of_record(switches, 1),
		 last = *(const uint64_t *)word_of_record(switches, header->size / 8u - 1);
	bool has_chain = header->type == PERF_RECORD_SAMPLE && switches->options.samples_kernel;
	uint64_t before = switches->last_time, period = switches->options.sample_period;
	uint64_t time = switches->last_time =
		(has_chain ? first : last) + (uint64_t)switches->options.clock_offset;
	if (header->type == PERF_RECORD_SAMPLE) {
		bool in_kernel =
			(header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
		*out = (struct wait){ time, time, in_kernel ? WAIT_SAMPLE_IN_KERNEL : WAIT_SAMPLE,
				      has_chain ? last : first };
		return true;
	}
	if (header->type == PERF_RECORD_LOST) {
		// A sample is no event, and only a thread that was running has lost any.
		uint64_t records = *(const uint64_t *)word_of_record(switches, 2);
		uint64_t samples = period ? (time - MIN(time, before)) / period + 1 : 0;
		switches->lost += (records - MIN(records, samples) + 1) / 2;
		switches->open.start = 0;
		return false;
	}
	if (header->misc & PERF_RECORD_MISC_SWITCH_OUT) {
		switches->open = (struct wait){ time, 0,
						header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT
							? WAIT_PREEMPTED
							: WAIT_ASLEEP,
						0 };
		return false;
	}
	if (!switches->open.start)
		return false;
	*out = switches->open;
	out->end = MAX(time, out->start);
	switches->open.start = 0;
	return true;
}

bool switches_next(struct switches *switches, struct wait *out)
{
	bool found = false;
	while (!found && switches->page && switches->tail != load_head(switches)) {
		const struct perf_event_header *header = word_of_record(switches, 0);
		found = take_record(switches, header, out);
		release(switches, switches->tail + MAX(header->size, sizeof(*header)));
	}
	return found;
}

void switches_restart(struct switches *switches, uint64_t time)
{
	if (!switches->page)
		return;
	release(switches, load_head(switches));
	switches->open = (struct wait){ time, 0, WAIT_RESUMED, 0 };
}

uint64_t switches_sample_cost(void)
{
	enum { PERIOD = 200 * NS_PER_US, WANTED = 5, PATIENCE = 25 * PERIOD };
	struct switches own = { 0 };
	if (switches_open(&own, 0, 0, (struct switch_options){ .sample_period = PERIOD }))
		return 0;
	// A sample shows as a gap between readings of the clock.
	uint64_t gaps[WANTED] = { 0 }, times[3] = { now_ns(), now_ns(), 0 },
		 end = times[0] + PATIENCE;
	size_t count = 0;
	for (struct wait wait; count < WANTED && times[1] < end;
	     times[0] = times[1], times[1] = times[2]) {
		bool is_sampled = switches_next(&own, &wait) && wait.kind == WAIT_SAMPLE;
		times[2] = now_ns();
		if (!is_sampled)
			continue;
		// One slow sample, as the first may be, must not be the only one.
		end = times[2] + PATIENCE;
		size_t at = count++;
		for (; at && gaps[at - 1] > times[2] - times[0]; at--)
			gaps[at] = gaps[at - 1];
		gaps[at] = times[2] - times[0];
	}
	switches_close(&own);
	return count ? gaps[(count - 1) / 2] : 0;
}

bool switches_may_sample_kernel(void)
{
	struct switches own = { 0 };
	int code = switches_open(
		&own, 0, 0,
		(struct switch_options){ .sample_period = NS_PER_S, .samples_kernel = true });
	switches_close(&own);
	return !code;
}
