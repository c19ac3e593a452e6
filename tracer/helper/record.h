/// The helper's work for one event, on any processor. A back end's code saves the registers, moves
/// to the stack in the thread's block, calls helper_record() and acts on the answer.
///
/// No signal handler ever interrupts it. The controller takes a thread out first, by the saved
/// registers: back to the probe if the head has not been published, else on past it.
#pragma once

#include "helper/layout.h"

/// The controller must see this event. Any other answer is the number of bytes to add to the
/// ring's head, which may be 0, with one store that has release order.
#define HELPER_MUST_TRAP (-1)

int32_t helper_record(struct helper_block *block, uint32_t order);

// Each back end's helper supplies these.

/// The counter that arch_read_cycles() reads.
uint64_t helper_cycles(void);

/// Fills in what `needs` names, a set of enum capture_need. `general` is there already.
void helper_read_registers(struct capture_registers *registers, unsigned needs);

/// How far a call lowers the stack pointer.
#ifndef HELPER_CALL_PUSH
#define HELPER_CALL_PUSH 0
#endif
