/// What the injected helper and the controller share. Assembly includes this too. The structures
/// have one layout whatever the word size, so that a 64-bit controller can serve a 32-bit target.
#pragma once

#include "calls/packet.h"

// A stub passes the helper one argument, whose low bits are one of these. With STUB_WATCH the rest
// is a site's id. Otherwise it is where a struct site_steps lies, from the start of the helper.
#define STUB_KIND_BITS 3
#define STUB_WATCH 0 ///< Records nothing, and stops unless the watched value is in the cache.
#define STUB_ANY 1
#define STUB_CALL 2 ///< Only a call of a function with no marks and no values.
#define STUB_DROP                                                                                  \
	3 ///< The same, but the function has MARK_DROP. It has the bits of both before it.
#define STUB_RETURN 4 ///< Only a return address, with no values.
#define STUB_COUNT 6 ///< Only a call that is counted. It has the bits of STUB_CALL and STUB_RETURN.
// Only a step in an interpreter. These have the bits of STUB_ANY and STUB_RETURN.
#define STUB_FRAME_END 5   ///< It returns, from a frame or to C.
#define STUB_FRAME_ENTRY 7 ///< It starts a frame.

// The cache of what needs no stop: an open-addressed set of 64-bit keys, in which 0 is a free slot.
// A return address that has a probe is its own key. For any other key, see cache_key().
#define CACHE_TAG_SHIFT 40
#define CACHE_ADDRESS_SHIFT 4

// The directory is for a back end with no register to find a block by. A thread's struct
// directory_entry is in the window that starts at the top bits of its thread pointer's 32-bit
// product with the factor. The controller writes the directory's address at HELPER_DIRECTORY.
#define DIRECTORY_BITS 13
#define DIRECTORY_FACTOR 0x9e3779b1
#define DIRECTORY_WINDOW 4
#define DIRECTORY_SIZE (((1 << DIRECTORY_BITS) + DIRECTORY_WINDOW) * UINT64_C(16))
#define HELPER_DIRECTORY 56

// A ring's head holds a position, in words, above the depth of the thread's call stack. So one
// store commits a packet together with its frame.
#define HEAD_DEPTH_BITS 12
#define HEAD_WORD (1 << HEAD_DEPTH_BITS)

// The offsets in struct ring_header. The memory that a thread shares with the controller is:
//
//   | struct ring_header | packets, RING_DATA on | PACKET_MAX_SIZE to run over into | frames |
#define RING_HEAD 0
#define RING_ENTERING 4
#define RING_IS_RAW 8 ///< The byte of `stop_request` follows.
#define RING_IS_SIGNALLED 10
#define RING_REPORTS_IDLE 11
#define RING_TAIL 128
#define RING_DATA 768

// The offsets in struct frame, in struct site_steps with its first step, and in struct
// filter_state.
#define TOP_SP 0
#define TOP_RETURN_ADDRESS 8
#define TOP_FLOOR 16
#define TOP_STATE 24
#define TOP_CALLEE 32
#define TOP_SEGMENT 36
#define TOP_RESULT_PLAN 40
#define TOP_IS_SHOWN 45
#define TOP_IS_MARKED 47
#define NEXT_FRAME 48
#define STEPS_ADDRESS 0
#define STEPS_CALLEE 16
#define STEPS_DETAILS 24
#define STATE_DROPPED 6
#define STATE_OFF 7

// The offsets in struct python_site and in struct known_code, and code_table_home()'s numbers.
#define SITE_FRAME_CODE 73
#define SITE_CODES 88
#define SITE_ANCHOR 104
#define CODE_CALLEE 8
#define CODE_TRAITS 12 ///< The step's kind, which is 0, its marks, its flags and its operand.
#define CODE_MARKS 13
#define CODE_DETAILS 16
#define CODE_SIZE_BITS 5
#define CODE_HOME_FACTOR 0x9e3779b1
#define CODE_HOME_BITS 13
#define CODE_WINDOW 8

// The offsets in struct helper_block. It ends a page, and the helper's stack lies below it:
//
//   | room for a signal handler, BLOCK_STACK_ROOM | the helper's frames | struct helper_block |
//                                                 '------------- BLOCK_PAGE -----------------'
#define BLOCK_RING 0
#define BLOCK_SELF 8
#define BLOCK_CACHE 16
#define BLOCK_CACHE_MASK 24
#define BLOCK_BUSY 28
#define BLOCK_RING_MASK 32
#define BLOCK_RING_LIMIT 36
#define BLOCK_FRAMES 40
#define BLOCK_CAPACITY 48
#define BLOCK_SP 64
#define BLOCK_RETURN_ADDRESS 72
#define BLOCK_WATCHED 80
#define BLOCK_WAY_BACK 88 ///< 24 bytes for the back end.
#define BLOCK_SAVED 112	  ///< See `spills` in struct arch.
#define BLOCK_REGISTERS 176
#define BLOCK_SIZE 640
#define BLOCK_PAGE 4096
#define BLOCK_STACK_ROOM 65536

// The offsets in struct capture_registers.
#define REGISTERS_VECTOR 256
#define REGISTERS_X87 384
#define REGISTERS_THREAD_POINTER 416

#ifdef __ASSEMBLER__
/// The start of a struct helper_header, from a back end's labels.
#define HELPER_HEADER(portable)                                                                    \
	entry - start, portable - start, trap - start, copy - start, copy_return - start,          \
		entry - start, off_insn - start

// enum capture_need
#define CAPTURE_NEEDS_VECTOR 1
#define CAPTURE_NEEDS_ST0 2
#define CAPTURE_NEEDS_ST1 4
#define CAPTURE_NEEDS_ERRNO 8
#else
#include "calls/python.h"
#include "calls/recorder.h"

_Static_assert(CAPTURE_NEEDS_VECTOR == 1 && CAPTURE_NEEDS_ST0 == 2 && CAPTURE_NEEDS_ST1 == 4 &&
		       CAPTURE_NEEDS_ERRNO == 8,
	       "assembly would see other numbers");

/// In the helper's table, a code object is in the window that starts at its home, or is not known.
static inline uint32_t code_table_home(uint64_t address)
{
	return (uint32_t)(address >> CACHE_ADDRESS_SHIFT) * CODE_HOME_FACTOR >>
	       (32 - CODE_HOME_BITS);
}

/// When the controller wants a running thread to stop.
enum stop_request { STOP_NOT_WANTED, STOP_AT_PACKET, STOP_AT_HIT };

/// The start of a ring, in memory shared with the controller.
struct ring_header {
	uint32_t head;
	uint32_t entering; ///< `head`, while a call's return address is being looked up.

	// The controller writes these, and only `stop_request` while the thread runs.
	uint8_t is_raw;	      ///< The controller has the call stack, and wants every hit passed on.
	uint8_t stop_request; ///< enum stop_request
	uint8_t is_signalled; ///< As in struct call_stack. The thread clears it.
	uint8_t reports_idle; ///< Each hit that records nothing gets a PACKET_IDLE.
	uint8_t apart[RING_TAIL - RING_REPORTS_IDLE - 1];

	uint32_t tail; ///< A head with no depth. The controller writes it.
	uint8_t beyond_tail[60];
	struct capture_kept kept; ///< The controller uses it while the thread is stopped.
};

/// Where a fiber's id and the top of its stack are, from the address in a register.
struct fiber_layout {
	uint16_t pointer; ///< A DWARF register number.
	uint16_t id, stack_top;
};

/// What all threads of a process share, and the helper only reads.
struct helper_settings {
	uint64_t clock;	      ///< The vDSO's clock_gettime for 64-bit times, or 0 to count cycles.
	int64_t errno_offset; ///< From the thread pointer, or 0 if it is not known.
	uint32_t filter_depth, max_stack;
	struct fiber_layout fibers;
	uint8_t stops_for_pointers; ///< The controller runs each plan that follows one.
};

/// As the `seal` of every block.
#define BLOCK_SEAL UINT32_C(0x6b6c6270)

/// A thread's own, in private memory. The controller changes it only while the thread is stopped
/// outside the helper.
struct helper_block {
	uint64_t ring, self, cache;
	uint32_t cache_mask; ///< The number of slots, less one.
	/// Whoever changes this from 0 owns the stack and the fields from `sp` on. With no
	/// controller, a signal handler or a new thread can come by meanwhile.
	uint32_t busy;
	uint32_t ring_mask;  ///< Gives a packet's offset in bytes.
	uint32_t ring_limit; ///< The ring is full when its head is this far ahead of its tail.
	uint64_t frames;
	uint32_t capacity; ///< As in struct call_stack.
	uint32_t seal;
	uint64_t settings;

	// The back end's code sets these for helper_record().
	uint64_t sp;
	uint64_t return_address; ///< Unless a call pushes it.
	uint64_t watched;	 ///< For STUB_WATCH.
	uint8_t saved[BLOCK_REGISTERS - BLOCK_WAY_BACK];
	struct capture_registers registers; ///< `general` at least.
};

/// Where the block is, if `sp` is that of a thread on the helper's stack.
static inline uint64_t helper_block_above(uint64_t sp)
{
	return (sp | (BLOCK_PAGE - 1)) + 1 - BLOCK_SIZE;
}

struct directory_entry {
	uint64_t key; ///< The complement of the thread pointer, so that 0 is no key.
	uint64_t block;
};

/// What a probe does. It lies before the probe's trampoline.
struct site_steps {
	uint64_t address;
	uint32_t id;
	uint8_t count;
	uint8_t is_on_fiber; ///< A register names one whenever it is hit.
	uint8_t unused[2];
	struct probe_step steps[];
};

enum cache_kind {
	CACHE_WATCHED, ///< A value that the site with this id watches.
	// With an enum return_kind other than RETURN_PROBED: a return address of that site's calls.
	CACHE_RESULT = RETURN_FOREIGN + 1, ///< A return address that captures by this plan.
};

static inline uint64_t cache_key(uint64_t value, unsigned kind, uint32_t id)
{
	return value + ((uint64_t)(id << STUB_KIND_BITS | kind) << CACHE_TAG_SHIFT);
}

/// The key for a call at `site`, with its result's plan or 0.
static inline uint64_t cache_return_key(uint64_t address, enum return_kind kind, uint32_t site,
					uint32_t plan)
{
	return kind != RETURN_PROBED ? cache_key(address, kind, site)
	       : plan		     ? cache_key(address, CACHE_RESULT, plan)
				     : address;
}

static inline uint32_t cache_home(uint64_t key)
{
	return (uint32_t)(key >> CACHE_ADDRESS_SHIFT) + (uint32_t)(key >> CACHE_TAG_SHIFT);
}

_Static_assert(offsetof(struct ring_header, is_raw) == RING_IS_RAW &&
		       offsetof(struct ring_header, reports_idle) == RING_REPORTS_IDLE &&
		       offsetof(struct ring_header, tail) == RING_TAIL &&
		       sizeof(struct ring_header) <= RING_DATA &&
		       offsetof(struct frame, state) == TOP_STATE &&
		       offsetof(struct frame, is_shown) == TOP_IS_SHOWN &&
		       offsetof(struct frame, is_marked) == TOP_IS_MARKED &&
		       sizeof(struct frame) == NEXT_FRAME &&
		       offsetof(struct filter_state, dropped) == STATE_DROPPED &&
		       offsetof(struct filter_state, off) == STATE_OFF &&
		       offsetof(struct site_steps, steps) == STEPS_CALLEE &&
		       sizeof(struct probe_step) == 16 &&
		       offsetof(struct site_steps, steps[0].details) == STEPS_DETAILS &&
		       offsetof(struct python_site, layout.shape.frame_code) == SITE_FRAME_CODE &&
		       offsetof(struct python_site, codes) == SITE_CODES &&
		       offsetof(struct python_site, anchor) == SITE_ANCHOR &&
		       offsetof(struct known_code, step.kind) == CODE_TRAITS &&
		       offsetof(struct known_code, step.details) == CODE_DETAILS &&
		       sizeof(struct known_code) == 1 << CODE_SIZE_BITS &&
		       offsetof(struct helper_block, busy) == BLOCK_BUSY &&
		       offsetof(struct helper_block, capacity) == BLOCK_CAPACITY &&
		       sizeof(struct helper_block) <= BLOCK_SIZE &&
		       offsetof(struct helper_block, watched) == BLOCK_WATCHED &&
		       offsetof(struct helper_block, registers) == BLOCK_REGISTERS &&
		       offsetof(struct capture_registers, vector) == REGISTERS_VECTOR &&
		       offsetof(struct capture_registers, x87) == REGISTERS_X87 &&
		       offsetof(struct capture_registers, thread_pointer) ==
			       REGISTERS_THREAD_POINTER,
	       "assembly would see another layout");

/// Offsets into the helper.
struct helper_header {
	uint32_t entry;	   ///< For any stub but STUB_ANY. It may have a quick path.
	uint32_t portable; ///< Leads to helper_record(), for any stub.
	uint32_t trap;	   ///< Where it calls the controller. Without the trap, it drops the hit.
	/// Every load through a pointer of the program's lies from the one up to the other. A
	/// thread that faults there can go on from `copy_return`, with only its pc changed.
	uint32_t copy, copy_return;
	/// Once the instruction at `off_insn` has been copied to `off_switch`, the helper returns
	/// at once and reads nothing. Both are aligned, and as long as a trap.
	uint32_t off_switch, off_insn;
};
#endif
