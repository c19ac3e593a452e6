/// Replaces debuginfod.c in a build without it.
#include "symbols/debuginfod.h"

#include <stdlib.h>
#include <string.h>

char *debuginfod_fetch(const char *build_id, const char *subject, const struct warner *warner)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (urls && urls[strspn(urls, " ")] && build_id[0])
		warner_say(warner, "cannot ask debuginfod about %s: this build is without it",
			   subject);
	return NULL;
}
