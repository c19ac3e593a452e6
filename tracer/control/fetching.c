#include "control/fetching.h"

#include "analysis/coverage.h"
#include "control/session.h"
#include "symbols/downloads.h"
#include "target/auxv.h"
#include "target/maps.h"
#include "target/procfs.h"

#include <elf.h>
#include <string.h>

/// How long a thread of an attached process may be kept waiting.
#define ATTACHED_PATIENCE NS_PER_S

struct fetching {
	struct downloads *downloads;
	struct map settled;    ///< The files that need nothing more.
	VEC(char *) libraries; ///< Those that traced files name, and whose types their calls need.
	VEC(struct stop) deferred;
};

struct fetching *fetching_new(struct session *session, struct warner notices)
{
	struct downloads *downloads = downloads_new(notices);
	if (!downloads)
		return NULL;
	struct fetching *fetching = NEW(struct fetching);
	fetching->downloads = session->engine.inventory.downloads = downloads;
	return fetching;
}

/// A library's file often has a longer version than the name that it is needed by.
static bool is_called_library(const struct fetching *fetching, const char *path)
{
	VEC_EACH(name, &fetching->libraries) {
		if (!strncmp(path_name(path), *name, strlen(*name)))
			return true;
	}
	return false;
}

static void note_libraries(struct fetching *fetching, struct image *image)
{
	const char *name;
	for (size_t i = 0; (name = image_needed(image, i)); i++) {
		if (!is_called_library(fetching, name))
			VEC_PUSH(&fetching->libraries, text_copy(path_name(name)));
	}
}

/// Opens the file only to look for its debug files, which starts their downloads.
static void seek(struct session *session, int tid, const struct mapping *mapping, bool is_program)
{
	struct fetching *fetching = session->fetching;
	const struct inventory *inventory = &session->engine.inventory;
	const struct selection *selection = inventory->selection;
	SCOPED(fd) int fd = maps_open_file(tid, mapping);
	SCOPED(heap) char *root = procfs_foreign_root(tid);
	struct image_options options = { .root = root,
					 .with_syms = selection->with_syms,
					 .downloads = fetching->downloads };
	SCOPED(image) struct image *image = NULL;
	SCOPED(error) struct error *error = image_open_fd(fd, mapping->path, &options, &image);
	if (error)
		return;
	bool types_calls = inventory->values && !selection->no_libcall;
	if (coverage_includes(inventory, image, is_program)) {
		image_seek_debug_files(image, inventory->values || selection->source_lines ||
						      selection->call_sites ||
						      filter_needs_sources(&inventory->filter));
		if (types_calls)
			note_libraries(fetching, image);
	} else if (types_calls &&
		   (selection->nest_libcall || is_called_library(fetching, mapping->path))) {
		image_seek_debug_files(image, true);
	}
}

static uint64_t file_key(const struct mapping *mapping)
{
	return (mapping->inode ^ mapping->device << 32) +
	       hash_bytes(mapping->path, strlen(mapping->path));
}

/// Returns whether it has learnt of more called libraries, which may lie earlier in the list.
static bool seek_all(struct session *session, int tid, const struct maps *maps,
		     const struct mapping *program)
{
	struct fetching *fetching = session->fetching;
	size_t libraries = fetching->libraries.count;
	VEC_EACH(mapping, &maps->mappings) {
		if (mapping->executable && mapping->inode && !mapping->shared &&
		    !map_get(&fetching->settled, file_key(mapping)))
			seek(session, tid, mapping,
			     program && file_key(program) == file_key(mapping));
	}
	return fetching->libraries.count > libraries;
}

bool fetching_start(struct session *session, int tid)
{
	struct fetching *fetching = session->fetching;
	const struct arch *arch = fetching ? procfs_arch(tid, NULL) : NULL;
	if (!arch)
		return false;
	SCOPED(maps) struct maps maps;
	maps_read(&(struct memory){ .fd = -1, .maps_fd = -1, .tid = tid }, &maps);
	const struct mapping *program = maps_find(&maps, auxv_get(tid, AT_ENTRY, arch->word_size));
	if (seek_all(session, tid, &maps, program))
		seek_all(session, tid, &maps, program);
	// A debug file can name another, so each file is looked at again once the wait is over.
	if (fetching_goes_on(session))
		return true;
	VEC_EACH(mapping, &maps.mappings) {
		if (mapping->executable)
			map_put(&fetching->settled, file_key(mapping), 1);
	}
	return false;
}

bool fetching_goes_on(struct session *session)
{
	return session->fetching && !session->ending &&
	       downloads_are_awaited(session->fetching->downloads);
}

static bool is_at_loader_hook(const struct task *task, const struct stop *stop)
{
	const struct tracee *tracee = &task->thread.tracee;
	const struct site *site = site_at(&task->thread.space->probes,
					  tracee_pc(tracee) - tracee->arch->trap_advance);
	return stop->signal == SIGTRAP && site && site_has(site, DOES(LOADER));
}

static bool may_be_held(const struct task *task)
{
	return !task || !task->thread.space || task->thread.space->phase == SPACE_TRACED;
}

bool fetching_defers(struct session *session, const struct stop *stop)
{
	struct fetching *fetching = session->fetching;
	if (!fetching)
		return false;
	// A thread that has been killed reports a new stop in place of the one that was put off.
	for (size_t i = fetching->deferred.count; i--;) {
		if (fetching->deferred.items[i].tid == stop->tid)
			fetching->deferred.items[i] =
				fetching->deferred.items[--fetching->deferred.count];
	}
	const struct task *task = session_task(session, stop->tid);
	bool maps_code = stop->kind == STOP_EXEC ||
			 (stop->kind == STOP_SIGNAL && is_at_loader_hook(task, stop));
	bool followed = !task || !task->process->unfollowed;
	if (!maps_code || !followed || session->ending || !may_be_held(task) ||
	    !fetching_start(session, stop->tid))
		return false;
	VEC_PUSH(&fetching->deferred, *stop);
	return true;
}

bool fetching_holds_threads(const struct session *session)
{
	return session->fetching && session->fetching->deferred.count;
}

void fetching_chores(struct session *session)
{
	struct fetching *fetching = session->fetching;
	if (!fetching_holds_threads(session))
		return;
	bool over = false;
	VEC_EACH(stop, &fetching->deferred)
		over |= !may_be_held(session_task(session, stop->tid)) ||
			(!session->config->program && now_ns() > stop->time + ATTACHED_PATIENCE);
	if (over)
		downloads_stop_awaiting(fetching->downloads);
	if (fetching_goes_on(session))
		return;
	VEC_EACH(stop, &fetching->deferred)
		stops_put(&session->queue, *stop);
	fetching->deferred.count = 0;
}
