/// Writes a target's names and strings so that they stay text in each format.
#pragma once

#include "output/sink.h"

/// A JSON string with its quotes, safe inside an HTML script too. A byte that is not UTF-8
/// becomes the four characters `\xNN`.
void quote_json(struct sink *sink, const char *text);

/// Text or an attribute's value in XML or HTML.
void quote_xml(struct sink *sink, const char *text);

/// One CSV field. An apostrophe goes before what a spreadsheet would take as a formula.
void quote_csv(struct sink *sink, const char *text);

/// The inside of a quoted label in DOT, and in Mermaid.
void quote_dot(struct sink *sink, const char *text);
void quote_mermaid(struct sink *sink, const char *text);

/// One frame of a folded stack.
void quote_folded(struct sink *sink, const char *text);

/// At most `limit` bytes of whole characters, and then `...` if there were more. The caller frees
/// it.
char *text_shortened(const char *text, size_t limit);
