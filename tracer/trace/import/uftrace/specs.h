/// Which values uftrace has recorded for a function. A record does not say, so the choice is made
/// again, from the -A, -R and -a in `info`, uftrace's table of libc, and the module's debug file.
#pragma once

#include "trace/import/uftrace/header.h"
#include "trace/import/uftrace/modules.h"
#include "trace/pattern.h"
#include "trace/signature.h"

typedef char *(*demangler)(const char *symbol, enum demangle_style style);

/// One value: `arg2/x32`, `fparg1/80%stack+1`, `retval/e:color`.
struct value_spec {
	char place[32];	    ///< A later spec for the same place replaces it.
	char enum_name[96]; ///< For the format `e`.
	char format;	    ///< uftrace's letter, or 0 for none.
	bool is_exact;	    ///< It came with a name, so a pattern's does not replace it.
	uint16_t size;	    ///< In a record, before padding. A string has its own.
};

typedef VEC(struct value_spec) value_specs;

struct spec_rule;
typedef VEC(struct spec_rule) spec_rules;

struct spec_chooser {
	uint8_t word_size;
	demangler demangle;
	spec_rules given[2], known[2]; ///< By enum value_side: the options, and the table.
	bool has_auto_args;
	bool is_unsure[2]; ///< An option could not be understood.
};

void spec_chooser_init(struct spec_chooser *chooser, const struct header *header,
		       demangler demangle, const struct warner *damage);
void spec_chooser_deinit(struct spec_chooser *chooser);

/// Appends the specs of one side of a function, in the order of their values. None if unknown.
void spec_chooser_choose(const struct spec_chooser *chooser, const struct saved_module *module,
			 const struct saved_symbol *symbol, enum value_side side, value_specs *out);
