/// Where generated code goes in the target, and the way back from it.
#pragma once

#include "patch/probes.h"

#define FIRST_ARENA_SIZE (UINT64_C(128) << 10)

/// An arena with room for one struct code and `data` bytes within reach of `module`, mapped now if
/// there is none. NULL if none can be had. Valid until the next call.
struct arena *arena_near(struct probes *probes, const struct module *module, size_t data);

/// The same, or one anywhere if that will do for a breakpoint's slot. Warns if there is none.
struct arena *arena_for_slot(struct probes *probes, const struct module *module);

/// Writes `code`, which was generated for `arena->next`.
bool arena_commit(struct probes *probes, struct arena *arena, const struct code *code);

/// Writes data for the helper to read. Returns its address, or 0.
uint64_t arena_place(struct probes *probes, struct arena *arena, const void *bytes, size_t size);

/// The same, unless the arena has a copy already. 0 for NULL.
uint64_t arena_place_details(struct probes *probes, struct arena *arena,
			     const struct step_details *details);

/// Unmaps the arenas that `module` has had to itself.
void arena_forget(struct probes *probes, const struct module *module);

struct helper_header helper_header(const struct probes *probes);

/// Where the helper in `arena` traps, or 0 if it has none.
uint64_t arena_helper_trap(const struct probes *probes, const struct arena *arena);

/// Where the helper is entered in `arena`.
uint64_t arena_helper_entry(const struct probes *probes, const struct arena *arena, bool portable);

const struct arena *arena_at(const struct probes *probes, uint64_t address);

/// The point whose instruction starts at `address`, or NULL.
const struct code_point *arena_point_at(const struct arena *arena, uint64_t address);

/// Whether `module` should have a jump area, now that one of its probes has had so many `hits`.
/// That is as large as its code, so a library with only a few cold probes gets none.
bool arena_jump_area_is_due(const struct module *module, uint32_t hits);

/// Maps the memory in which `module`'s long jumps land, once. Returns whether it is there.
bool arena_map_jump_area(struct probes *probes, struct module *module);

/// Maps every jump area, and arenas for all the code that is likely to be generated.
void arena_reserve(struct probes *probes);

/// The unused end of `module`'s last page of code.
struct range arena_slack(const struct module *module);
