/// The probes of one address space, and the code generated for them. Addresses are the target's.
/// The functions that change the target need `remote.tracee` to be one of its threads, stopped.
#pragma once

#include "analysis/inventory.h"
#include "patch/actions.h"
#include "patch/cache.h"
#include "patch/headroom.h"
#include "patch/journal.h"
#include "patch/orphans.h"
#include "patch/resident.h"
#include "target/maps.h"

struct module {
	struct objfile *objfile;
	uint64_t bias;
	struct range code;
	uint64_t inode;
	int64_t jump_area_distance; ///< From its code to where long jumps land; 0 if not mapped.
	bool jump_area_tried;
	bool is_far;	   ///< Its patches have the jumps of struct arch_far.
	bool crowded;	   ///< No arena can be had near it.
	bool is_transient; ///< It was loaded while the program ran, and may well be unloaded.
	bool armed;
	bool announced; ///< For the engine.
};

/// Its code and its data.
static inline struct range module_extent(const struct module *module)
{
	const struct image_header *header = image_header(module->objfile->image);
	const struct image_segment *last = &header->segments[header->segment_count - 1];
	return (struct range){ module->bias + header->segments[0].address,
			       module->bias + last->address + last->memory_size };
}

/// Memory that we have mapped in the target.
struct own_mapping {
	struct range range;
	int protection;
	uint64_t made; ///< By the journal's clock.
};

/// A mapping for generated code.
struct arena {
	struct range range;
	uint64_t next;
	uint64_t helper_end; ///< The helper comes first, if the fast engine is in use.
	uint64_t owner;	     ///< The start of the transient module that it goes with, or 0.
	VEC(struct code_point) points;
	struct map details; ///< From a struct step_details to its copy here.
};

#define PATCH_MAX_SIZE 48
#define PATCH_MAX_INSNS 16

/// A run of the program's instructions that the fast engine has moved. Each byte at which one of
/// them starts now traps or jumps.
struct patch {
	uint64_t start;
	uint64_t spare;	  ///< A bit for each of its bytes that is free to hold a long jump.
	uint64_t island;  ///< The long jump that leads to the trampoline, or 0 for padding and
			  ///< detours.
	uint64_t landing; ///< The jump that leads on to the newest trampoline, or 0 for padding.
	uint64_t trampoline;
	uint8_t size, count;
	/// How much is overwritten. What an IT guards stays, for a thread that is in its block, and
	/// so does what lies in the next page.
	uint8_t replaced;
	bool hosts;    ///< Another patch's island lies in it.
	bool disarmed; ///< It has no role to play, so the program's bytes are back.
	uint8_t offsets[PATCH_MAX_INSNS];
	uint16_t before[PATCH_MAX_INSNS],
		after[PATCH_MAX_INSNS]; ///< Each probe, in the trampoline.
};

#define SITES_PER_BLOCK 256

struct probes {
	const struct arch *arch;
	struct decoder *decoder;
	struct inventory *inventory;
	struct memory memory;
	struct remote remote;
	struct journal_view journal;
	bool alone;	///< No thread runs before the one in use is resumed, even if we are killed.
	bool fast;	///< Sites become jumps.
	uint64_t clock; ///< As in struct helper_settings. With one, every stub needs
			///< helper_record().
	uint64_t global_pointer; ///< As in struct arch_far, once the program has set it.
	unsigned hits_without_global_pointer;
	uint64_t directory; ///< Where the helper looks threads up, or 0 if a register tells it.

	VEC(struct module) modules; ///< By address.
	uint64_t layout_changes;    ///< Counts the modules that have come and gone.
	VEC(struct range) other_code;
	struct map unreadable_files;
	uint64_t program_entry;
	bool has_leak_checker;
	bool shadow_stack; ///< Some thread has had one, or is about to.

	// Only patch/sites.c changes these.
	uint64_t level_changes; ///< The inventory's, as far as the sites have followed them.
	VEC(struct site *) site_blocks;
	uint32_t site_count;
	VEC(uint32_t) free_sites;
	struct map sites;	///< By address.
	VEC(uint32_t) disarmed; ///< Sites to put back when a thread can show them.

	struct cache cache;
	struct map return_kinds;	  ///< Return address to enum return_kind, plus one.
	struct map explored, exits_armed; ///< Sets of addresses.

	VEC(struct own_mapping) mappings;
	VEC(struct arena) arenas;
	bool cannot_map;
	struct headroom headroom;
	bool before_start;   ///< The program has yet to run its first instruction.
	uint64_t heap_floor; ///< Where we have moved its break to, or 0.
	struct orphan_table orphans;
	struct finisher_page finisher;
	VEC(struct patch) patches;
	uint64_t islands_left; ///< Counts the patches that have stopped using an island in another.
	struct map starts;     ///< A patch's first byte to its index, plus one.
	/// For each 32 bytes, a bit for those that a patch holds, and above them for those that
	/// start one.
	struct map covered;
	struct map islands; ///< A long jump, or where it lands, to the address it stands for.
};

static inline const struct site *site_by_id(const struct probes *probes, uint32_t id)
{
	return &probes->site_blocks.items[id / SITES_PER_BLOCK][id % SITES_PER_BLOCK];
}

/// A site stays known once its breakpoint is gone, since a hit may still be queued.
static inline const struct site *site_at(const struct probes *probes, uint64_t address)
{
	uint64_t id = map_get(&probes->sites, address);
	return id ? site_by_id(probes, (uint32_t)id - 1) : NULL;
}

/// Takes ownership of `memory`.
void probes_init(struct probes *probes, struct inventory *inventory, struct journal *journal,
		 const struct arch *arch, struct memory memory);
void probes_deinit(struct probes *probes);

/// The probes of a child made by fork, which `child` is stopped in. The child's memory was copied
/// some time after the parent's journal clock read `since`. Takes ownership of `memory`.
bool probes_fork(struct probes *probes, const struct probes *parent, struct memory memory,
		 struct tracee *child, uint64_t since);

/// Names the stopped thread through which the target is changed, or NULL.
void probes_use_thread(struct probes *probes, struct tracee *tracee);

// The journal's functions, for code addresses.

static inline size_t probes_read(const struct probes *probes, uint64_t address, uint8_t *bytes,
				 size_t size)
{
	return journal_read(&probes->journal, arch_bytes_at(probes->arch, address), bytes, size);
}

static inline bool probes_write(struct probes *probes, uint64_t address, const uint8_t *bytes,
				size_t size)
{
	return journal_write(&probes->journal, arch_bytes_at(probes->arch, address), bytes, size);
}

static inline bool probes_place(struct probes *probes, uint64_t address, const uint8_t *bytes,
				size_t size)
{
	return journal_place(&probes->journal, arch_bytes_at(probes->arch, address), bytes, size);
}

static inline bool probes_restore(struct probes *probes, uint64_t address, size_t size)
{
	return journal_restore(&probes->journal, arch_bytes_at(probes->arch, address), size);
}

/// The program's instruction at `address`, whatever we have written over it.
bool probes_decode(const struct probes *probes, uint64_t address, struct insn *out);

/// The call instruction that returns to `address`.
bool probes_call_before(const struct probes *probes, uint64_t address, struct insn *out);

static inline const struct arch_jumps *module_jumps(const struct module *module)
{
	const struct arch *arch = module->objfile->arch;
	return module->is_far ? &arch->far->jumps : &arch->fast->jumps;
}

/// A moved call would leave the wrong address on a shadow stack, which a thread can turn on at any
/// time.
bool probes_may_move_calls(const struct probes *probes);

/// Whether any module imports the function.
bool probes_import(const struct probes *probes, const char *name);

/// The variable or function that holds `address`, in the target's addresses.
bool probes_pointee_at(const struct probes *probes, uint64_t address, struct pointee *out);

/// Valid until modules come or go.
struct module *probes_module_at(const struct probes *probes, uint64_t address);
