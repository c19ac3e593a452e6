/// Fills an inventory without running or stopping anything: for `list`, and ahead of an attach.
#pragma once

#include "analysis/inventory.h"

/// The path that a shell would run for `name`, or else a program of that name in the current
/// folder, or else `name`. The caller frees it.
char *survey_find_program(const char *name);

/// Refuses a program that cannot be traced here, which execvp() would take for a shell script.
MUST_USE struct error *survey_check_architecture(const char *name);

/// Adds the program, found as a shell would find it, and the libraries that it names.
MUST_USE struct error *survey_program(struct inventory *inventory, const char *name);

/// Adds the files that a process has mapped.
MUST_USE struct error *survey_process(struct inventory *inventory, int pid);

/// Whether it is a file that may be executed.
bool survey_is_program(const char *path);

/// Whether the program's first line names a Python interpreter.
bool survey_is_python_script(const char *name);
