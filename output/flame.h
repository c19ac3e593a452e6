/// A flame graph in SVG, with the outermost calls on top. Its own script zooms and searches.
#pragma once

#include "output/call_tree.h"
#include "output/sink.h"

#define FLAME_MAX_DEPTH 256

/// Prints an <svg> element, fit for a file of its own or for an HTML page. Of a large tree it
/// draws the widest frames. Sorts the tree.
void flame_print(const struct reader *reader, struct call_tree *tree, struct sink *sink);

/// A hue in degrees that depends only on the name, so that a function looks the same everywhere.
unsigned flame_hue(const struct reader *reader, uint32_t name);
