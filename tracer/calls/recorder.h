/// The call recorder: from what a probe sees to strictly nested, filtered events with their values.
/// It is freestanding, and runs in the controller at a breakpoint and in the helper under --fast.
/// Its host supplies what differs between the two.
///
/// It keeps a call stack of its own, so return addresses stay untouched. A frame is known by its
/// return address and by `sp`, the stack pointer that its caller has once it has returned. The
/// frames form segments, one for each stack that the thread has passed through: its own, a signal
/// stack, a coroutine's.
///
/// In the helper, a thread can be taken out at any instruction and sent through the probe again.
/// So nothing that it has committed is overwritten: see `settle` below.
#pragma once

#include "calls/packet.h"
#include "calls/step.h"

/// Stack pointers this close are taken to be on one stack without asking.
#define STACK_NEAR 8192

/// How a frame's end will be seen.
enum return_kind {
	RETURN_PROBED,	 ///< At its return address.
	RETURN_NEVER,	 ///< It has none.
	RETURN_UNPROBED, ///< At the function's exits: its caller's code cannot be patched.
	RETURN_FOREIGN,	 ///< The same, and no call made it: a signal handler or a coroutine.
};

/// How a segment's first frame came about.
enum segment_origin {
	ORIGIN_PLAIN,
	ORIGIN_AFTER_SIGNAL, ///< It may have been called by a handler that has no frame.
	ORIGIN_HANDLER,
};

/// In the helper it lies where the program can damage it, so any contents must be safe to use.
struct frame {
	uint64_t sp, return_address;
	uint64_t floor;		   ///< A call from here up to `sp` is on the same stack.
	struct filter_state state; ///< Inside it.
	uint32_t callee;
	uint32_t segment; ///< The index of the first frame of its segment.
	union {
		struct {
			uint32_t result_plan;
			uint8_t return_kind; ///< enum return_kind
			uint8_t is_shown;
			uint8_t origin;	   ///< enum segment_origin
			uint8_t is_marked; ///< Its end changes the filter's state by more than a
					   ///< level.
		};
		/// A load of them all would wait long for separate stores.
		uint64_t last_word;
	};
};

/// An interpreter's frame has its own address in place of a return address. Its `sp` is an
/// *anchor*: an odd address in the interpreter's native frame, which all that run there have in
/// common.
static inline bool sp_is_anchor(uint64_t sp)
{
	return sp & 1;
}

/// `frames[0]` is no call. It holds the filter's state outside all of them.
struct call_stack {
	struct frame *frames;
	uint32_t depth;	   ///< The index of the top frame.
	uint32_t capacity; ///< The highest index that there is room for.
	bool is_signalled; ///< A handler is about to start.
};

/// A thread at a probe.
struct hit {
	uint64_t address, sp;
	uint64_t return_address; ///< If it is at a function's first instruction.
	const struct probe_step *steps;
	uint32_t step_count;
};

struct recorder;

/// A host may set `gave_up` in any of these. Nothing more is changed then.
struct recorder_host {
	/// Where the next packet goes, with room for PACKET_MAX_SIZE.
	uint64_t *(*place)(struct recorder *recorder);
	/// Gives that packet its time, and takes it.
	void (*publish)(struct recorder *recorder, uint64_t *packet, uint32_t words);
	/// Frames have been closed, and none opened. Closing them again would change nothing, so
	/// the helper commits now, before their places are used again. May be NULL.
	void (*settle)(struct recorder *recorder);

	/// Asked only for a call that is to get a frame.
	enum return_kind (*return_kind)(struct recorder *recorder, const struct probe_step *step,
					uint64_t address);
	/// Runs the plan with this number, which should be among `details`. Returns the size.
	size_t (*capture)(struct recorder *recorder, const struct step_details *details,
			  uint32_t plan, uint8_t *out);
	/// The bounds of the thread's own stack.
	struct range (*own_stack)(struct recorder *recorder);

	// For an interpreter's steps. `table` is the helper's, of struct known_code.
	uint64_t (*general)(struct recorder *recorder, unsigned number);
	uint64_t (*peek)(struct recorder *recorder, uint64_t address, size_t size);
	/// `frame` is running the code. NULL if it is not known.
	const struct known_code *(*find_code)(struct recorder *recorder, uint64_t table,
					      uint64_t address, uint64_t frame);
	void (*forget_code)(struct recorder *recorder, uint64_t table, uint64_t address);

	/// What only the controller can do. With NULL, the recorder gives up where it needs one.
	const struct recorder_extras *extras;
};

struct recorder_extras {
	/// Raises the stack's capacity. False if the call is to be dropped.
	bool (*grow)(struct recorder *recorder);
	/// Keeps the frames of a coroutine that is switched out.
	void (*suspend)(struct recorder *recorder, const struct frame *frames, size_t count);
	/// Brings back the coroutine whose innermost frame is just above `sp`, with recorder_add().
	/// If `address` is not 0, that frame must return there. With `may_ask`, another thread may
	/// still seem to run it.
	bool (*resume)(struct recorder *recorder, uint64_t sp, uint64_t address, bool may_ask);
	/// Forgets the coroutines that a new one, with its first frame at `sp`, overwrites.
	void (*forget)(struct recorder *recorder, uint64_t sp);
};

/// A host makes one for each hit, as the first member of a struct of its own.
struct recorder {
	struct call_stack stack;
	const struct recorder_host *host;
	uint32_t filter_depth; ///< That of -D, or UINT32_MAX.
	uint32_t max_stack;    ///< That of --max-stack, or 0.

	// As in struct capture_source.
	const struct python_layout *python;
	uint64_t slots;

	bool gave_up;	   ///< The controller must see this hit.
	bool has_returned; ///< A frame has returned here.
	bool has_added;	   ///< Something has been recorded that must not be recorded twice.
};

/// The helper has one host, and is compiled as one unit, so that its calls are direct. It could not
/// hold a table of pointers in any case, since nothing relocates it.
#ifdef RECORDER_HOST
static const struct recorder_host RECORDER_HOST;
#define HOST_OF(recorder) (&RECORDER_HOST)
#else
#define HOST_OF(recorder) ((recorder)->host)
#endif

/// A call that is starting, or that was running before we saw it.
struct entry {
	const struct probe_step *step;
	uint64_t sp, return_address;
	enum return_kind return_kind;
};

static inline struct frame *stack_top(const struct call_stack *stack)
{
	return &stack->frames[stack->depth];
}

/// Takes the hit's steps.
void recorder_hit(struct recorder *recorder, const struct hit *hit);

/// Opens a frame that the thread is at, if it is wanted, after closing what that shows to be over.
void recorder_enter(struct recorder *recorder, const struct entry *entry, enum opening opening);

/// Adds a frame that was already running or is resumed, inside those added before.
void recorder_add(struct recorder *recorder, const struct entry *entry, enum opening opening,
		  bool starts_segment);

/// Closes every frame that an exception or longjmp to `sp` has left.
void recorder_land(struct recorder *recorder, uint64_t sp);

/// Suspends the coroutine near `sp`, if this thread seems to be running it.
void recorder_release(struct recorder *recorder, uint64_t sp);

/// Closes every frame as unfinished.
void recorder_finish(struct recorder *recorder);

/// Whether any of `count` frames will return to `address`.
bool frames_await(const struct frame *frames, size_t count, uint64_t address);
