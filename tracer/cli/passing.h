/// Which options of other commands a command passes over. Those could not change its result, so one
/// set of options can be given to `record` and to each view, as with uftrace. Any other is refused.
#pragma once

enum passing { PASSING_REFUSED, PASSING_SILENT, PASSING_WITH_NOTE };

/// For an option, by its long name, that `command` does not have. PASSING_WITH_NOTE is for one that
/// asks for more to be recorded, which the user may take a view to do.
enum passing passing_of(const char *command, const char *option);
