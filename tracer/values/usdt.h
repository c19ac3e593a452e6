/// The arguments of a USDT probe, which its note gives as assembler operands.
#pragma once

#include "arch/convention.h"
#include "symbols/usdt.h"

/// Adds a parameter to `signature` for each argument, and places it as it is at the probe. One
/// whose operand is not understood is not available.
void usdt_describe(const struct convention *convention, struct image *image,
		   const struct usdt_probe *probe, struct signature *signature,
		   struct call_placement *out);
