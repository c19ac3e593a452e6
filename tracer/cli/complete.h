/// `ptr-trace --complete WORD...`, which the scripts for bash, zsh and fish all call, so that
/// they hold no list of options.
///
/// The first line printed says what else the shell should offer: `nothing`, `files`, `processes`,
/// or `program N` when word N, counted from 1, starts the traced program's own command line. Each
/// further line is a whole word, a tab and a description.
#pragma once

#include "output/sink.h"

/// `words` follow `ptr-trace`. The last is the one being typed, so there is at least one.
void complete_words(char *const *words, int count, struct sink *sink);
