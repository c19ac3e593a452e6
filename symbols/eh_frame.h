/// .eh_frame, its search table and the exception tables that it points to, read from plain bytes
/// that may be damaged. The formats are those of the Linux Standard Base and the Itanium C++ ABI.
#pragma once

#include "base/cursor.h"
#include "symbols/machine.h"

/// Little-endian bytes, and the address that the first one has in its file.
struct eh_bytes {
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	uint8_t word_size;
	bool is_debug_frame; ///< .debug_frame marks CIEs, and points to them, in its own way.
};

/// A frame description entry, with what it takes from its CIE.
struct fde {
	struct range code;
	uint64_t exception_table; ///< The LSDA's address, or 0.
	bool signal_frame;
	uint64_t code_alignment, return_register;
	int64_t data_alignment;
	struct cursor initial_rules, rules;
};

enum eh_record {
	EH_FDE,
	EH_OTHER,   ///< A CIE.
	EH_END,	    ///< A terminator. A section may go on after one.
	EH_DAMAGED, ///< `*offset` is past the record, or at the end if its length is wrong too.
};

/// Reads the record at `*offset` and moves that to the next one.
enum eh_record eh_frame_read(const struct eh_bytes *frames, size_t *offset, struct fde *out);

/// Whether the rules at `address` are those of a function that has just been called: nothing is
/// pushed or saved, and the return address is where the call left it.
bool fde_is_call_entry(const struct fde *fde, const struct machine *machine, uint64_t address);

struct eh_frame_header {
	uint64_t frames;      ///< The address of .eh_frame.
	const uint8_t *table; ///< Pairs of int32_t, relative to the header. NULL if there is none.
	size_t count;
};

bool eh_frame_header_read(const struct eh_bytes *header, struct eh_frame_header *out);

/// Looks in the exception table of the code that starts at `function` for the call that holds
/// `address`. `*pad` is 0 if it has no landing pad. Returns false if the table is damaged.
bool exception_table_find(const struct eh_bytes *table, uint64_t function, uint64_t address,
			  uint64_t *pad);
