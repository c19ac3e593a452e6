/// First hits: all that a site needs before its hits can do without a stop. A function is prepared
/// as a whole, with the return address of each call that it makes.
#pragma once

#include "source/engine.h"

/// Introduces the site's functions, and gives its actions their plans and rules.
void preparing_site(struct space *space, const struct site *site);

/// Plants what it takes to see the end of a call of `function` that returns to `address`. If the
/// call is made at a `site`, the helper is told that such calls need no stop.
enum return_kind preparing_watch_return(struct space *space, const struct site *site,
					struct function *function, uint64_t address);

/// Under --fast, plants probes after the calls that come next from `address`, before any of them is
/// made. That is a function's entry, or a return address in it.
void preparing_return_sites(struct space *space, uint64_t address);

/// Under --fast, prepares each function of a module that has just been armed, if it has run in an
/// earlier process. No thread may be running.
void preparing_module(struct space *space, const struct module *module);

/// The part of preparing_site() that gives its calls their plans. No thread need be stopped.
void preparing_details(struct space *space, const struct site *site);
