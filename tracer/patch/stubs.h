/// What a site becomes in a trampoline: a call of the helper with the site's steps, or a trap.
#pragma once

#include "patch/probes.h"

/// Whether the site's probe calls the recorder. One that needs the controller traps instead.
bool stub_has_steps(const struct site *site);

/// The most that stub_place_steps() takes.
size_t stub_data_size(const struct site *site);

/// Writes the site's struct site_steps. Returns the argument for its stub, or 0.
uint32_t stub_place_steps(struct probes *probes, struct arena *arena, const struct site *site);

/// `argument` is that from stub_place_steps(), if the site has any.
void stub_emit(const struct probes *probes, const struct site *site, uint32_t argument,
	       const struct insn *insn, const struct arena *arena, struct code *code);
