/// The lines of `top`'s two screens: the table, and the function that is open. It knows no
/// terminal.
#pragma once

#include "output/top/tally.h"

enum top_order { ORDER_CPU, ORDER_CALLS, ORDER_WAITING, ORDER_P99, TOP_ORDERS };

struct top_line {
	char *text;    ///< Escaped.
	uint32_t name; ///< Of the function that it stands for, or NOTHING_OPEN.
	double share;  ///< Of a processor, in percent.
};

/// A zeroed one is empty.
struct top_page {
	char *header;
	VEC(struct top_line) lines;
};

void top_page_deinit(struct top_page *page);
#define top_page_cleanup top_page_deinit

/// The functions that were active in the last periods, or else all about the one that is open.
struct top_page top_page_make(struct tally *tally, enum top_order order);

/// What is traced, and how much of a processor it used.
char *top_page_summary(const struct tally *tally);

/// The table's first rows, for a file or a pipe.
void top_page_print(struct tally *tally, struct sink *sink);
