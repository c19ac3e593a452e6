/// Options that are not on the command line: PTR_TRACE_OPTIONS and --opt-file. Both hold words,
/// quoted as for a shell but with nothing expanded, and `#` comments.
#pragma once

#include "base/error.h"
#include "base/vec.h"

/// The words are the owner's to free.
typedef VEC(char *) word_list;

/// Appends the words of `text`. `source` names it in errors.
MUST_USE struct error *words_split(const char *source, const char *text, word_list *words);

/// The same for the text file at `path`.
MUST_USE struct error *words_read(const char *path, word_list *words);

/// The text of a file that `option` names, with no byte-order mark. The caller frees `*out`.
MUST_USE struct error *text_file_read(const char *option, const char *path, char **out);
