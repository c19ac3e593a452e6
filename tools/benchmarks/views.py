"""The views beside uftrace's on the same calls, and on a trace of a billion calls."""

import os
import subprocess
import time

from harness.compiler import build
from harness.paths import TRACER
from harness.process import output_of, run
from harness.terminal import Terminal

from .timing import FAST, medians, require_calls, row

CALLS, BILLION = 10_000_000, 1_000_000_000
VIEWS = ["report", "graph", "replay", "dump --chrome"]


def cost(*argv):
    """Seconds, and peak memory in MiB, of a command whose output is thrown away."""
    start = time.perf_counter()
    child = subprocess.Popen(argv, stdout=subprocess.DEVNULL)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    assert child.returncode == 0, argv
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def processor_time(*argv):
    before = os.times()
    cost(*argv)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def compare_on_their_recording(rounds):
    """Both tools on uftrace.data. They must print the same figures."""
    commands = [[tool, "report", "-d", "uftrace.data"] for tool in [TRACER, "uftrace"]]
    ours, theirs = (output_of(*argv, "-F", "main").split() for argv in commands)
    assert ours == theirs, "the reports of uftrace.data differ"
    for name, clock in [("", lambda *argv: cost(*argv)[0]), (", by CPU time", processor_time)]:
        ours, theirs = medians(rounds, *(lambda argv=argv: clock(*argv) for argv in commands))
        row(f"report of uftrace.data{name}", f"{CALLS / ours / 1e6:.1f}",
            f"{CALLS / theirs / 1e6:.1f}", f"{theirs / ours:.1f}")


def compare_with_uftrace(program, rounds):
    FAST.record("-q --no-libcall", program, CALLS, status=0)
    require_calls("ptr-trace", FAST.number("calls"), CALLS)
    run("uftrace", "record", "--no-libcall", build("many_calls.c", "gcc -O1 -pg", "instrumented"),
        CALLS, status=0)
    assert f" {CALLS // 10}  branch" in output_of("uftrace", "report"), "uftrace lost calls"
    row("Million calls a second", "ptr-trace", "uftrace", "ratio")
    for view in VIEWS:
        ours, theirs = medians(rounds, *(lambda tool=tool: cost(tool, *view.split())[0]
                                         for tool in [TRACER, "uftrace"]))
        row(view, f"{CALLS / ours / 1e6:.1f}", f"{CALLS / theirs / 1e6:.1f}",
            f"{theirs / ours:.1f}")
    compare_on_their_recording(rounds)
    for function in ["branch", "leaf"]:
        slow, report = medians(rounds, lambda: cost(TRACER, "slow", function)[0],
                               lambda: cost(TRACER, "report")[0])
        row(f"slow {function}, to our report", f"{CALLS / slow / 1e6:.1f}",
            f"{CALLS / report / 1e6:.1f}", f"{report / slow:.2f}")


def time_to_first_screen():
    start = time.perf_counter()
    terminal = Terminal(str(TRACER), "tui")
    terminal.read_until("branch")
    elapsed = time.perf_counter() - start
    terminal.type("q")
    os.waitpid(terminal.pid, 0)
    return elapsed


def read_a_billion_calls(program, rounds):
    start = time.perf_counter()
    FAST.record("-q --no-libcall", program, BILLION, status=0)
    middle = int((time.perf_counter() - start) * 500)
    require_calls("ptr-trace", FAST.number("calls"), BILLION)
    replay = [TRACER, "replay", "-r", f"{middle}ms~{middle + 1}ms"]
    assert "trunk" in output_of(*replay)

    print()
    row(f"A billion calls, in {os.path.getsize('ptr-trace.data') / 1e6:.0f} MB", "time", "memory")
    seconds, memory = cost(TRACER, "report")
    row("report", f"{seconds:.2f} s", f"{memory:.0f} MiB")
    replaying, browsing = medians(rounds, lambda: cost(*replay)[0], time_to_first_screen)
    row("replay -r of a millisecond in the middle", f"{replaying:.2f} s")
    row("tui, until its first screen of calls", f"{browsing:.2f} s")


def measure(rounds):
    program = build("many_calls.c", "gcc -O1", "plain")
    compare_with_uftrace(program, rounds)
    read_a_billion_calls(program, rounds)
