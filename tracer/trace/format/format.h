/// The layout of a trace file, shared by its writer and reader. See docs/trace-format.md.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/encode.h"
#include "trace/format/queue.h"

#include <zstd.h>

#define TRACE_MAGIC "PTRTRACE"
#define TRACE_MAGIC_SIZE 8
#define TRACE_VERSION 2 ///< Every earlier one is a part of it.
#define TRACE_HEADER_SIZE 16

#define TRACE_MAX_TEXT (64u << 10)  ///< Longer names and facts are cut.
#define TRACE_MAX_VALUES (1u << 20) ///< For one event's values, and for a signature.
#define TRACE_MAX_CHUNK (64u << 20) ///< For a chunk's payload, and for a block once unpacked.
#define TRACE_MAX_IDS (1u << 24)    ///< For functions, and for modules.

/// An event's code in a trace. 0 is a plain return, and OP_CALL + N a plain call of function N.
enum {
	OP_KIND_MASK = 3, ///< enum event_kind
	OP_HOW_SHIFT = 2,
	OP_HOW_MASK = 3,
	OP_HAS_STOP = 16,
	OP_HAS_VALUES = 32,
	OP_CALL = 64,
};

/// How long a live reader waits for a call to return before it shows the call as open.
#define TRACE_PATIENCE (500 * NS_PER_MS)

#define CHUNK_MARKER                                                                               \
	"\xc7"                                                                                     \
	"CHK"
#define CHUNK_MARKER_SIZE 4
#define CHUNK_HEADER_SIZE 40
#define CHUNK_END_SIZE (CHUNK_HEADER_SIZE + 8)

enum chunk_type { CHUNK_RECORDS = 1, CHUNK_EVENTS, CHUNK_SYNC, CHUNK_INDEX, CHUNK_END };

/// The chunk carries its starting stack, so it can be decoded alone.
#define CHUNK_HAS_STACK 1

/// The thread's earlier events were left out on purpose, by --last.
#define CHUNK_AFTER_GAP 2

/// Where a chunk is and what its header says.
struct chunk {
	uint64_t offset;
	uint64_t first_time, last_time;
	uint32_t size; ///< Of the payload.
	uint32_t thread;
	uint16_t type, flags;
};

enum record_type {
	RECORD_START = 1,
	RECORD_METADATA,
	RECORD_MODULE,
	RECORD_FUNCTION,
	RECORD_MAPPING,
	RECORD_THREAD,
	RECORD_THREAD_NAME,
	RECORD_THREAD_END,
	RECORD_SIGNATURE,
	RECORD_SOURCE,
	RECORD_SYMBOL,
	RECORD_COST,
	RECORD_PARTIAL,
	RECORD_ALIAS,
	RECORD_SITE,
	RECORD_VARIANT,
	RECORD_COMMAND,
	RECORD_FAULT,
};

enum { FUNCTION_IS_NAMED = 1, FUNCTION_IS_LIBRARY_CALL = 2 };

/// The numbers at the start of an events chunk.
struct events_header {
	uint64_t sequence; ///< How many events of this thread came before.
	uint64_t count, calls, lost;
	uint64_t time, stopped; ///< What the first event's deltas are added to.
	uint64_t depth;
};

enum events_block { BLOCK_STACK, BLOCK_OPS, BLOCK_TIMES, BLOCK_EXTRAS, BLOCK_COUNT };

void format_put_file_header(uint8_t bytes[TRACE_HEADER_SIZE], uint32_t version);

/// Fills in the header at `bytes`, which the chunk's payload must follow.
void format_put_chunk_header(uint8_t *bytes, const struct chunk *chunk);

/// False if `bytes` are not a sound header. Leaves `chunk->offset` alone.
bool format_get_chunk_header(const uint8_t bytes[CHUNK_HEADER_SIZE], struct chunk *chunk);

/// Whether the payload after the header at `bytes` has the checksum that the header gives.
bool format_payload_is_sound(const uint8_t *bytes, size_t payload_size);

void format_put_index_entry(struct buffer *out, const struct chunk *chunk);
struct chunk format_get_index_entry(struct cursor *in);

void format_put_events_header(struct buffer *out, const struct events_header *header);
struct events_header format_get_events_header(struct cursor *in);

/// Cuts `text` at TRACE_MAX_TEXT. NULL is written as "".
void format_put_text(struct buffer *out, const char *text);

/// The room that format_put_block() needs for `size` bytes.
static inline size_t format_block_bound(size_t size)
{
	return 3 * (size_t)ULEB_MAX_SIZE + ZSTD_compressBound(size);
}

/// Appends `raw`, compressed if that makes it smaller.
void format_put_block(struct buffer *out, ZSTD_CCtx *packer, const struct buffer *raw);

/// Replaces the contents of `raw`, and puts BLOCK_PADDING zero bytes after them.
bool format_get_block(struct cursor *in, ZSTD_DCtx *unpacker, struct buffer *raw);
#define BLOCK_PADDING 32
