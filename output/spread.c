#include "output/spread.h"

#include <math.h>

#define BUCKET_BITS 7
#define PAGE_BUCKETS (1u << BUCKET_BITS)
#define PAGE_COUNT (64 - BUCKET_BITS + 1)

void spread_deinit(struct spread *spread)
{
	for (size_t i = 0; spread->histogram && i < PAGE_COUNT; i++)
		free(spread->histogram[i]);
	free(spread->histogram);
	VEC_FREE(&spread->values);
}

/// Page 0 holds the values below PAGE_BUCKETS, and each later page twice the range of the last.
static void count_value(struct spread *spread, uint64_t value)
{
	unsigned page =
		value < PAGE_BUCKETS ? 0 : 64 - BUCKET_BITS - (unsigned)__builtin_clzll(value);
	if (!spread->histogram[page])
		spread->histogram[page] = mem_zeroed(PAGE_BUCKETS, sizeof(uint64_t));
	spread->histogram[page][(value >> (page ? page - 1 : 0)) % PAGE_BUCKETS]++;
}

static uint64_t bucket_middle(unsigned page, uint64_t bucket)
{
	if (!page)
		return bucket;
	uint64_t width = UINT64_C(1) << (page - 1);
	return (PAGE_BUCKETS + bucket) * width + width / 2;
}

static void start_histogram(struct spread *spread)
{
	spread->histogram = mem_zeroed(PAGE_COUNT, sizeof(uint64_t *));
	VEC_EACH(earlier, &spread->values)
		count_value(spread, *earlier);
	VEC_FREE(&spread->values);
}

void spread_add(struct spread *spread, uint64_t value, bool quantiles)
{
	if (!spread->count++)
		spread->origin = spread->min = value;
	spread->sum += value;
	spread->min = MIN(spread->min, value);
	spread->max = MAX(spread->max, value);
	double offset = (double)(int64_t)(value - spread->origin);
	spread->squares += offset * offset;
	if (!quantiles)
		return;
	if (spread->count <= SPREAD_EXACT_COUNT) {
		VEC_PUSH(&spread->values, value);
		return;
	}
	if (!spread->histogram)
		start_histogram(spread);
	count_value(spread, value);
}

void spread_merge(struct spread *spread, const struct spread *part)
{
	if (!part->histogram) {
		VEC_EACH(value, &part->values)
			spread_add(spread, *value, true);
		return;
	}
	if (!spread->count)
		spread->origin = spread->min = part->min;
	double shift = (double)(int64_t)(part->origin - spread->origin);
	double offsets = (double)(int64_t)(part->sum - part->origin * part->count);
	spread->squares += part->squares + shift * (2 * offsets + shift * (double)part->count);
	spread->count += part->count;
	spread->sum += part->sum;
	spread->min = MIN(spread->min, part->min);
	spread->max = MAX(spread->max, part->max);
	if (!spread->histogram)
		start_histogram(spread);
	for (size_t page = 0; page < PAGE_COUNT; page++) {
		if (part->histogram[page] && !spread->histogram[page])
			spread->histogram[page] = mem_zeroed(PAGE_BUCKETS, sizeof(uint64_t));
		for (size_t i = 0; part->histogram[page] && i < PAGE_BUCKETS; i++)
			spread->histogram[page][i] += part->histogram[page][i];
	}
}

uint64_t spread_mean(const struct spread *spread)
{
	return spread->count ? spread->sum / spread->count : 0;
}

uint64_t spread_deviation(const struct spread *spread)
{
	if (!spread->count)
		return 0;
	double count = (double)spread->count;
	double mean_offset =
		(double)(int64_t)(spread->sum - spread->origin * spread->count) / count;
	return (uint64_t)(sqrt(fmax(spread->squares / count - mean_offset * mean_offset, 0)) + 0.5);
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

uint64_t spread_quantile(struct spread *spread, unsigned percent)
{
	uint64_t rank = MAX((spread->count * percent + 99) / 100, 1);
	if (!spread->histogram) {
		VEC_SORT(&spread->values, compare_values);
		return spread->values.count ? spread->values.items[rank - 1] : 0;
	}
	uint64_t passed = 0;
	for (unsigned page = 0; page < PAGE_COUNT; page++) {
		for (unsigned bucket = 0; spread->histogram[page] && bucket < PAGE_BUCKETS;
		     bucket++) {
			passed += spread->histogram[page][bucket];
			if (passed >= rank)
				return MAX(spread->min,
					   MIN(bucket_middle(page, bucket), spread->max));
		}
	}
	return spread->max;
}
