/// libdebuginfod is loaded only when it is wanted. It brings in curl and TLS libraries, which
/// would slow every start and which small systems lack.
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

struct debuginfod_client;

struct client_calls {
	struct debuginfod_client *(*begin)(void);
	int (*find)(struct debuginfod_client *, const unsigned char *id, int id_size, char **path);
	void (*end)(struct debuginfod_client *);
};

static bool load_library(struct client_calls *calls)
{
	// Never closed: curl does not survive being unloaded.
	void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return false;
	calls->begin = (__typeof__(calls->begin))dlsym(library, "debuginfod_begin");
	calls->find = (__typeof__(calls->find))dlsym(library, "debuginfod_find_debuginfo");
	calls->end = (__typeof__(calls->end))dlsym(library, "debuginfod_end");
	return calls->begin && calls->find && calls->end;
}

char *debuginfod_fetch(const char *build_id, const char *subject, const struct warner *warner)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")] || !build_id[0])
		return NULL;

	struct client_calls calls;
	struct debuginfod_client *client = load_library(&calls) ? calls.begin() : NULL;
	if (!client) {
		warner_say(warner, "cannot ask debuginfod about %s: " LIBRARY " does not load",
			   subject);
		return NULL;
	}

	// A size of 0 says that the id is in hex.
	char *path = NULL;
	int result = calls.find(client, (const unsigned char *)build_id, 0, &path);
	calls.end(client);
	if (result >= 0) {
		close(result);
		return path;
	}
	if (result != -ENOENT)
		warner_say(warner, "cannot ask debuginfod about %s: %s", subject,
			   strerror(-result));
	return NULL;
}
