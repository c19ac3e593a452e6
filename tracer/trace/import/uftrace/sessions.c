#include "trace/import/uftrace/sessions.h"

#include <string.h>

#define SMALLEST_PAGE 4096
#define BUILD_ID_MARK " build-id:"

/// How far a library is taken to reach when its symbols are lost.
#define USUAL_REACH (16u << 20)

struct uftrace_session *uftrace_session_new(const char *id, const char *program, uint64_t since)
{
	struct uftrace_session *session = NEW(struct uftrace_session);
	session->id = text_copy(id);
	session->program = text_copy(program);
	session->since = since;
	return session;
}

void uftrace_session_free(struct uftrace_session *session)
{
	free(session->id);
	free(session->program);
	VEC_FREE(&session->mapped);
	VEC_FREE(&session->loaded);
	free(session);
}

/// A line as in the kernel's maps, for all of a file at once, and perhaps with its build id.
static bool add_mapping(struct uftrace_session *session, struct saved_modules *modules, char *line)
{
	enum { FIELDS_BEFORE_PATH = 4 };
	struct placed_module placed = { .since = session->since };
	if (!line_take_number(&line, 16, &placed.range.start) || *line++ != '-' ||
	    !line_take_number(&line, 16, &placed.range.end) ||
	    placed.range.start >= placed.range.end ||
	    (placed.range.start | placed.range.end) % SMALLEST_PAGE)
		return false;
	for (int i = 0; i < FIELDS_BEFORE_PATH; i++) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	if (*line == '[' || !*line)
		return *line;
	char *mark = strstr(line, BUILD_ID_MARK);
	if (mark)
		*mark = 0;
	placed.module = saved_module_named(modules, line, mark ? mark + strlen(BUILD_ID_MARK) : "");
	VEC_PUSH(&session->mapped, placed);
	if (!strcmp(line, session->program)) {
		VEC_LAST(&session->mapped) = session->mapped.items[0];
		session->mapped.items[0] = placed;
	}
	return true;
}

void uftrace_session_read(struct uftrace_session *session, struct saved_modules *modules)
{
	if (session->is_read)
		return;
	session->is_read = true;
	SCOPED(heap) char *name = text_format("sid-%s.map", session->id);
	SCOPED(lines) struct lines lines = lines_open(modules->folder, name);
	bool has_stack = false;
	for (char *line; (line = lines_next(&lines));) {
		has_stack |= strstr(line, " [stack") != NULL;
		if (!add_mapping(session, modules, line))
			lines_reject(&lines);
	}
	if (lines.is_read && !lines.rejected && !has_stack)
		warner_say(&modules->folder->damage, "%s is cut short", name);
}

static size_t loaded_by(const struct uftrace_session *session, uint64_t time)
{
	return COUNT_WHILE(session->loaded.count, i, session->loaded.items[i].since <= time);
}

/// Nothing says when a library goes, so the last that was loaded at an address is the one.
static const struct placed_module *find_loaded(const struct uftrace_session *session,
					       const struct saved_modules *modules, int pid,
					       uint64_t address, uint64_t time)
{
	const struct placed_module *inherited = NULL, *likely = NULL;
	for (size_t i = loaded_by(session, time); i--;) {
		const struct placed_module *placed = &session->loaded.items[i];
		if (address < placed->range.start)
			continue;
		saved_module_load(modules, placed->module);
		uint64_t offset = address - placed->range.start;
		if (offset < placed->module->size && placed->pid == pid)
			return placed;
		if (offset < placed->module->size && !inherited)
			inherited = placed;
		if (!placed->module->has_symbols && offset < USUAL_REACH &&
		    (!likely || placed->range.start > likely->range.start))
			likely = placed;
	}
	return inherited ? inherited : likely;
}

const struct placed_module *uftrace_session_find(struct uftrace_session *session,
						 struct saved_modules *modules, int pid,
						 uint64_t address, uint64_t time)
{
	uftrace_session_read(session, modules);
	VEC_EACH(placed, &session->mapped) {
		if (range_has(placed->range, address)) {
			saved_module_load(modules, placed->module);
			return placed;
		}
	}
	return find_loaded(session, modules, pid, address, time);
}

/// The loader maps libraries downwards in the order in which it searches them. It comes last
/// itself, though it lies above them.
static uint64_t precedence(const struct placed_module *placed)
{
	return starts_with(path_name(placed->module->path), "ld-") ? 0 : placed->range.start;
}

static bool defines(const struct saved_modules *modules, struct saved_module *module,
		    const char *name)
{
	saved_module_load(modules, module);
	return saved_module_defines(module, name);
}

const struct saved_module *uftrace_session_definer(struct uftrace_session *session,
						   struct saved_modules *modules, const char *name,
						   uint64_t time)
{
	uftrace_session_read(session, modules);
	const struct placed_module *best = NULL;
	VEC_EACH(placed, &session->mapped) {
		if ((!best || precedence(placed) > precedence(best)) &&
		    defines(modules, placed->module, name))
			best = placed;
		if (best == session->mapped.items)
			break;
	}
	for (size_t i = loaded_by(session, time); !best && i--;) {
		if (defines(modules, session->loaded.items[i].module, name))
			best = &session->loaded.items[i];
	}
	return best ? best->module : NULL;
}

uint64_t uftrace_session_next_load(const struct uftrace_session *session, uint64_t time)
{
	size_t count = loaded_by(session, time);
	return count < session->loaded.count ? session->loaded.items[count].since : UINT64_MAX;
}
