"""How long attaching and detaching hold up a server with 16 threads, beside gdb.

The server itself reports the longest time that any thread was late. The first row is what the
machine adds with no tracer.
"""

import collections
import functools
import statistics
import time

from harness import process
from harness.compiler import build
from harness.tracer import ENGINES, Tracer

from .timing import row

SETTLING_TIME = 0.02


def lateness(server):
    time.sleep(SETTLING_TIME)
    return int(server.ask()) / 1000


def untraced(server):
    return lateness(server), lateness(server)


def traced(engine, options, server):
    session = Tracer(engine).attach(server.pid, f"--no-libcall {options}")
    attaching = lateness(server)
    session.detach()
    return attaching, lateness(server)


def debugged(server):
    """gdb keeps the threads stopped from its attach to its detach, so both are one pause."""
    process.run("gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p", server.pid,
                status=0)
    return lateness(server), None


def looked_at(server):
    Tracer("breakpoint").view(f"stack -p {server.pid}", status=0)
    return lateness(server), None


def describe(times):
    return [] if None in times else [f"{statistics.median(times):.1f} ms", f"{max(times):.1f} ms"]


def measure(rounds):
    rows = {"no tracer": untraced}
    for engine in ENGINES:
        rows[engine] = functools.partial(traced, engine, "")
        rows[f"{engine} --lib libc"] = functools.partial(traced, engine, "--lib libc")
    rows["stack"] = looked_at
    rows["gdb -p"] = debugged

    times = collections.defaultdict(list)
    server = process.Process(build("heartbeat.c", "gcc -O1 -pthread"))
    for _ in range(3 * rounds):
        for name, pauses in rows.items():
            lateness(server)
            times[name].append(pauses(server))
    row("", "attach", "worst", "detach", "worst")
    for name, pairs in times.items():
        row(name, *(cell for side in zip(*pairs) for cell in describe(side)))
