#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 128

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

size_t spelling_distance(const char *a, const char *b, size_t limit)
{
	size_t a_length = strlen(a), b_length = strlen(b);
	if (b_length > LONGEST_WORD || MAX(a_length, b_length) - MIN(a_length, b_length) > limit)
		return limit + 1;

	// Row i % 3 holds the distances from the first i letters of `a` to each start of `b`.
	size_t rows[3][LONGEST_WORD + 1];
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];
		size_t best = row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN(above[j - 1] + !same_letter(a[i - 1], b[j - 1]),
				     MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], older[j - 2] + 1);
			best = MIN(best, row[j]);
		}
		if (best > limit)
			return best;
	}
	return rows[a_length % 3][b_length];
}
