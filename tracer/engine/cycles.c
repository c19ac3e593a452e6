#include "engine/cycles.h"

#include "arch/arch.h"

#define LONGEST_STRETCH (100 * NS_PER_MS)
#define LARGEST_DRIFT (20 * NS_PER_US)

/// Reads both clocks at one instant, as nearly as a few tries allow.
static void sample(uint64_t *cycles, uint64_t *ns)
{
	uint64_t narrowest = UINT64_MAX;
	for (int i = 0; i < 4; i++) {
		uint64_t before = arch_read_cycles(), now = now_ns();
		uint64_t width = arch_read_cycles() - before;
		if (!i || width < narrowest) {
			narrowest = width;
			*cycles = before + width / 2;
			*ns = now;
		}
	}
}

void cycle_clock_init(struct cycle_clock *clock)
{
	*clock = (struct cycle_clock){ 0 };
	sample(&clock->first_cycles, &clock->first_ns);
	clock->cycles = clock->first_cycles;
	clock->ns = clock->first_ns;
}

uint64_t cycle_clock_tick(struct cycle_clock *clock)
{
	// The rate is measured afresh each time that the baseline has doubled.
	if (now_ns() - MIN(clock->ns, now_ns()) < MIN(clock->ns - clock->first_ns, LONGEST_STRETCH))
		return arch_read_cycles();
	uint64_t cycles, ns;
	sample(&cycles, &ns);
	// Keeping to the old line at the anchor spares the call in progress a jump in time.
	uint64_t expected = cycle_clock_ns(clock, cycles);
	bool on_line = clock->scale && MAX(expected, ns) - MIN(expected, ns) < LARGEST_DRIFT;
	clock->ns = on_line ? expected : ns;
	clock->cycles = cycles;
	clock->scale = (uint64_t)((double)(ns - clock->first_ns) * (1 << 24) /
				  (double)MAX(cycles - clock->first_cycles, 1));
	return arch_read_cycles();
}
