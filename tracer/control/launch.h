/// Starting the program. It is the front's child, so it has the terminal and the process group
/// that it would have untraced, and the front gets its status even after a detach.
#pragma once

#include "base/error.h"
#include "control/config.h"

/// Forks a child that runs the program once it has been seized. `*socket` leads to it.
MUST_USE struct error *launch_fork(const struct record_config *config, int *pid, int *socket);

/// Seizes the child and lets it go on to its exec.
MUST_USE struct error *launch_seize(int pid, int socket, const char *name);

/// Why the child ended before its exec. `*failure` gets an enum failure.
MUST_USE struct error *launch_failure(int socket, const char *name, int *failure);
