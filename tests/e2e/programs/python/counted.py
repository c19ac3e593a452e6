"""Runs `work` from the file that is named, and with a second argument writes cProfile's counts."""

import collections
import gc
import json
import sys

names = {"__name__": "__main__"}
with open(sys.argv[1]) as source:
    exec(compile(source.read(), sys.argv[1], "exec"), names)
gc.disable()
if len(sys.argv) == 2:
    names["work"]()
else:
    import _lsprof
    profile = _lsprof.Profiler(builtins=False)
    profile.enable(builtins=False)
    names["work"]()
    profile.disable()
    counts = collections.Counter()
    for entry in profile.getstats():
        kind = "generator" if entry.code.co_flags & 0x2a0 else "function"
        counts[f"{kind} {entry.code.co_qualname}"] += entry.callcount
    with open(sys.argv[2], "w") as out:
        json.dump(counts, out)
