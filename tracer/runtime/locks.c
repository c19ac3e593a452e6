#include "runtime/locks.h"

#include "patch/sites.h"
#include "runtime/runtime.h"

#include <linux/futex.h>
#include <string.h>

/// glibc's layouts, which are its ABI.
enum {
	MUTEX_CONTENDED = 2,
	MUTEX_OWNER = 8,
	RWLOCK_PHASE = 8,    ///< Readers sleep here, and the writer that waits for them.
	RWLOCK_WRITERS = 12, ///< The other writers sleep here.
	RWLOCK_WRITER_WAITS = 3,
	RWLOCK_WRITER_64 = 24,
	RWLOCK_WRITER_32 = 28,
	FUTEX_LOCK_PI_2 = 13,
};

static uint32_t command_of(const uint64_t *arguments)
{
	return (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK;
}

bool locks_wakes(const uint64_t *arguments)
{
	return command_of(arguments) == FUTEX_WAKE || command_of(arguments) == FUTEX_UNLOCK_PI;
}

static bool is_called_by(const struct futex_evidence *evidence, const char *part)
{
	for (const char *const *name = evidence->callers; *name; name++) {
		if (strstr(*name, part) && locks_is_wrapper(*name))
			return true;
	}
	return false;
}

static int id_at(const struct futex_evidence *evidence, uint64_t address)
{
	uint32_t id = 0;
	evidence->read(evidence->memory, &id, address, sizeof(id));
	return (int)(id & FUTEX_TID_MASK);
}

static struct futex_meaning read_rwlock(const struct futex_evidence *evidence, uint32_t expected)
{
	bool is_among_writers = is_called_by(evidence, "wrlock") && expected == RWLOCK_WRITER_WAITS;
	uint64_t lock = evidence->arguments[0] - (is_among_writers ? RWLOCK_WRITERS : RWLOCK_PHASE);
	// On 32-bit machines the flags lie where the writer does on the others.
	int writer = id_at(evidence, lock + RWLOCK_WRITER_64);
	if (!evidence->is_thread(evidence->context, writer))
		writer = id_at(evidence, lock + RWLOCK_WRITER_32);
	return (struct futex_meaning){ FUTEX_AWAITS_LOCK, lock,
				       evidence->is_thread(evidence->context, writer) ? writer
										      : 0 };
}

struct futex_meaning locks_read_futex_call(const struct futex_evidence *evidence)
{
	uint64_t word = evidence->arguments[0];
	uint32_t command = command_of(evidence->arguments),
		 expected = (uint32_t)evidence->arguments[2];
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_2)
		return (struct futex_meaning){ FUTEX_AWAITS_LOCK, word, id_at(evidence, word) };
	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return (struct futex_meaning){ .use = FUTEX_OTHER };
	if (is_called_by(evidence, "rwlock"))
		return read_rwlock(evidence, expected);

	// A robust mutex holds its owner in the word itself. In a stripped program only the owner
	// shows that this is a mutex.
	bool is_robust = expected & FUTEX_WAITERS;
	int owner = id_at(evidence, is_robust ? word : word + MUTEX_OWNER);
	bool is_named = is_called_by(evidence, "mutex_") ||
			(command == FUTEX_WAIT && is_called_by(evidence, "pthread_cond_"));
	if ((is_robust || expected == MUTEX_CONTENDED) &&
	    (is_named || evidence->is_thread(evidence->context, owner)))
		return (struct futex_meaning){ FUTEX_AWAITS_LOCK, word, owner };
	bool joins = expected > RWLOCK_WRITER_WAITS || is_called_by(evidence, "join");
	return (struct futex_meaning){
		joins && command == FUTEX_WAIT_BITSET && !is_called_by(evidence, "pthread_cond_") &&
				evidence->is_thread(evidence->context, (int)expected)
			? FUTEX_AWAITS_THREAD
			: FUTEX_OTHER,
		.thread = (int)expected
	};
}

bool locks_is_wrapper(const char *name)
{
	static const char *const starts[] = { "pthread_",	 "lll_",  "futex_",
					      "gthread_",	 "GI_",	  "glibcxx_",
					      "libcpp_",	 "mtx_",  "cnd_",
					      "libc_do_syscall", "std::", "boost::" };
	for (size_t i = 0; i < COUNT(starts); i++) {
		if (starts_with(name + strspn(name, "_"), starts[i]))
			return true;
	}
	return false;
}

/// glibc's Thumb code calls a function to enter the kernel, whichever call it makes.
static bool enters_kernel(const struct objfile *objfile, const struct insn *insn)
{
	struct insn inner = { .size = 0, .address = insn->target };
	for (int i = 0; insn->kind == INSN_CALL && (insn->address & objfile->arch->mode_bit) &&
			i < 3 && objfile_decode(objfile, insn_end(&inner), &inner);
	     i++) {
		if (inner.kind == INSN_SYSCALL)
			return true;
	}
	return insn->kind == INSN_SYSCALL || insn->to_kernel;
}

/// A call that never returns can be a function's last instruction.
static bool ends_function(struct objfile *objfile, const struct insn *insn)
{
	return insn_is_call(insn) && (objfile_has_data_at(objfile, insn_end(insn)) ||
				      objfile_function_around(objfile, insn->address) !=
					      objfile_function_around(objfile, insn_end(insn)));
}

/// It may turn out to make another call, and then loses its hook again.
static void add_hook(struct probes *probes, uint64_t address)
{
	const struct site *site = site_at(probes, address);
	if (!site || !site_has(site, DOES(HOOK)))
		site_add(probes, address, (struct action){ .kind = DO_HOOK, .hook = HOOK_FUTEX });
}

struct search {
	struct probes *probes;
	const struct module *module;
	struct map seen;
};

/// Hooks the system calls of the function at `entry`, and of those that it calls, `depth` deep.
static void hook_calls(struct search *search, uint64_t entry, int depth)
{
	enum { MOST_INSNS = 2000 };
	struct objfile *objfile = search->module->objfile;
	SCOPED(vec) VEC(uint64_t) pending = { 0 };
	VEC_PUSH(&pending, entry);
	for (size_t next = 0; next < MIN(pending.count, MOST_INSNS); next++) {
		struct insn insn;
		uint64_t address = pending.items[next];
		if (map_get(&search->seen, address) > (uint64_t)depth ||
		    !objfile_decode(objfile, address, &insn))
			continue;
		map_put(&search->seen, address, (uint64_t)depth + 1);
		if (enters_kernel(objfile, &insn))
			add_hook(search->probes, address + search->module->bias);
		else if (insn.kind == INSN_CALL && depth)
			hook_calls(search, insn.target, depth - 1);
		if (!insn_stops_flow(&insn) && !ends_function(objfile, &insn))
			VEC_PUSH(&pending, insn_end(&insn));
		if (insn.kind == INSN_JUMP || insn.kind == INSN_BRANCH)
			VEC_PUSH(&pending, insn.target);
	}
}

/// musl waits through the function that makes all its blocking calls.
static bool is_musl(struct objfile *objfile)
{
	return strstr(image_header(objfile->image)->path, "musl") ||
	       objfile_probe_address(objfile, "__timedwait");
}

static void arm(struct runtimes *runtimes, struct probes *probes, const struct module *module)
{
	static const char *const roots[] = {
		"pthread_mutex_lock",	      "pthread_mutex_timedlock",
		"pthread_mutex_clocklock",    "pthread_mutex_unlock",
		"pthread_rwlock_rdlock",      "pthread_rwlock_wrlock",
		"pthread_rwlock_timedrdlock", "pthread_rwlock_timedwrlock",
		"pthread_rwlock_clockrdlock", "pthread_rwlock_clockwrlock",
		"pthread_rwlock_unlock",
	};
	if (!probes->inventory->selection->locks || !module->objfile->makes_signal_calls ||
	    is_musl(module->objfile))
		return;
	struct search search = { probes, module, .seen = { 0 } };
	uint32_t sites = probes->site_count;
	// Where time has two sizes, one more function chooses between their calls.
	for (size_t i = 0; i < COUNT(roots); i++) {
		uint64_t entry = objfile_probe_address(module->objfile, roots[i]);
		if (entry)
			hook_calls(&search, entry, probes->arch->word_size == 8 ? 1 : 2);
	}
	runtimes->events->has_locks |= probes->site_count != sites;
	map_deinit(&search.seen);
}

const struct runtime locks_runtime = { .arm = arm };
