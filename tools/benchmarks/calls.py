"""The time added to a small call, beside uftrace on a -pg build and ltrace -x.

Each tracer records the same program with many calls and with none. The difference, less the
untraced program's own, is divided by the calls that one thread makes.
"""

import os
import re
from pathlib import Path

from harness.compiler import build
from harness.process import output_of

from .timing import (BREAKPOINTS, FAST, PROGRAMS, median_seconds, medians, require_calls, row,
                     seconds)

MANY, FEW, HIDDEN = 20_000_000, 20_000, 30_000_000


def count_uftrace():
    report = output_of("uftrace", "report", "--no-pager", "-f", "call")
    return sum(map(int, re.findall(r"(\d+) +(?:leaf|branch)$", report, re.M)))


def count_ltrace():
    return len(re.findall(r"^(leaf|branch)\(", Path("ltrace.out").read_text(), re.M))


def cost(argv, calls, threads, count):
    """A measure of the nanoseconds that `argv` adds. `count` gives the calls in its trace."""
    def added():
        untraced = seconds("./plain", calls, threads) - seconds("./plain", 0, threads)
        idle, busy = seconds(*argv, 0, threads), seconds(*argv, calls, threads)
        if count:
            require_calls(argv[0], count(), calls * max(threads, 1))
        return (busy - idle - untraced) / calls * 1e9
    return added


def compare(rounds, label, ours, peer):
    ours, peer = medians(rounds, ours, peer)
    row(label, f"{ours:,.1f} ns", f"{peer:,.1f} ns", f"{ours / peer:.2f}")


def compare_fast(rounds, label, filters="", threads=0):
    ours = FAST.argv("record", f"-q --no-libcall {filters}", "./plain")
    peer = ["uftrace", "record", "--no-libcall", *filters.split(), "./instrumented"]
    compare(rounds, label,
            cost(ours, MANY, threads, None if filters else lambda: FAST.number("calls")),
            cost(peer, MANY, threads, None if filters else count_uftrace))


def compare_breakpoints(rounds, label, *prefix):
    ours = BREAKPOINTS.argv("record", "-q -P leaf -P branch", "./plain")
    peer = ["ltrace", "-L", "-x", "leaf+branch", "-o", "ltrace.out", "./plain"]
    compare(rounds, label, cost([*prefix, *ours], FEW, 0, lambda: BREAKPOINTS.number("calls")),
            cost([*prefix, *peer], FEW, 0, count_ltrace))


def compare_condition(rounds, function, condition):
    recorded = FAST.argv("record", f"-q -P leaf -P {function} -F {function}", "./plain")
    refused = FAST.argv("record", f"-q -P leaf -P {function} -F '{function}@if:{condition}'",
                        "./plain")
    compare(rounds, f"-F {function}@if:{condition}, to no if:",
            cost(refused, MANY, 0, None), cost(recorded, MANY, 0, None))


def measure(rounds):
    build(PROGRAMS / "calls.c", "gcc -O1 -pthread", "plain")
    build(PROGRAMS / "calls.c", "gcc -O1 -pthread -pg", "instrumented")
    row("", "ptr-trace", "peer", "ratio")
    compare_fast(rounds, "--fast, to uftrace")
    compare_fast(rounds, "--fast, two busy threads", threads=2)
    for filters in ["-F rare", "-N trunk", "-D 2"]:
        compare_fast(rounds, f"--fast, all hidden by {filters}", filters)
    for filters in ["-N leaf", "-D 3"]:
        compare_fast(rounds, f"--fast, 9 in 10 hidden by {filters}", filters)
    for condition in ["arg1==-7", "retval==-7", "time>1s"]:
        compare_condition(rounds, "leaf", condition)
    compare_condition(rounds, "branch", "time>1s")
    compare_breakpoints(rounds, "breakpoints, to ltrace")
    compare_breakpoints(rounds, "breakpoints, both on one processor",
                        "taskset", "-c", min(os.sched_getaffinity(0)))

    program = ["./plain", HIDDEN, 0]
    filtered, untraced = median_seconds(
        rounds, BREAKPOINTS.argv("record", "-q -F main -D 2", *program), program)
    row("-F main -D 2 over 30 M calls, to untraced", f"{filtered:.3f} s", f"{untraced:.3f} s",
        f"{filtered / untraced:.2f}")
