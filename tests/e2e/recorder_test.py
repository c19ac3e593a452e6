"""Long runs: the flight recorder, and -t."""

import os
import re

from harness import procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_part, expect_refusal, expect_tree,
                            expect_untouched)
from harness.marks import once, only
from harness.process import Process, forgo_quarantine
from harness.tracer import TRACE

LAST = "--no-libcall --last 64K"
REQUEST = "request { " + "leaf " * 9


def build_long_run():
    return build("long_run.c", "gcc -O1 -pthread")


def many(tracer):
    """More calls than 64 KiB hold."""
    return 2_000_000 if tracer.fast else 30_000


def expect_only_the_last(tracer, made):
    kept, seen = map(int, re.findall(r"\d+", tracer.facts()["kept"]))
    assert 1000 < kept < made * 0.9 < seen
    expect_equal(tracer.number("calls"), kept)
    assert os.path.getsize(TRACE) < 72 << 10
    expect_equal(tracer.view("replay", status=0).err, "")


def test_calls_that_led_to_a_crash_are_kept(tracer):
    calls = many(tracer)
    result = tracer.compare(f"{LAST} -A request@arg1", build_long_run(), calls, "crash", status=139)
    assert "lost" not in result.err
    expect_only_the_last(tracer, calls)
    tree = tracer.replay("--no-args")
    expect_part(tree, "main[running,unfinished] { serve[running,unfinished] {")
    expect_part(tree, REQUEST + "} fault[unfinished] } }")
    numbers = re.findall(r"request\((\w+)\)", tracer.view("replay -F request").out)
    expect_equal([int(number, 0) for number in numbers],
                 list(range(calls // 10 - len(numbers), calls // 10)))
    assert "SIGSEGV" in tracer.view("replay -F fault").out


def test_slow_call_ends_the_recording(tracer):
    calls = many(tracer)
    tracer.compare(f"{LAST} -T request@finish,time=350ms", build_long_run(), calls, "slow")
    expect_only_the_last(tracer, calls)
    tree = tracer.replay()
    expect_part(tree, REQUEST + "stall } } }")
    expect_counts(tree, {"stall": 1, "serve": 0})


def start_waiting(calls):
    target = Process(build_long_run(), calls, "wait")
    expect_equal(target.read_line(), "0")
    return target


def test_detaching_writes_what_was_kept(tracer):
    calls = many(tracer)
    target = start_waiting(calls)
    session = tracer.attach(target.pid, f"{LAST} --max-overhead none")
    expect_equal(target.ask(), str(calls // 10 * 9))
    assert os.path.getsize(TRACE) < 8 << 10
    session.detach()
    expect_untouched(target.pid)
    expect_only_the_last(tracer, calls)
    tree = tracer.replay()
    expect_part(tree, "main[running,unfinished] { serve[running] {")
    expect_part(tree, "idle[running,unfinished]")


@only("fast")
def test_memory_does_not_grow_with_the_calls(tracer):
    forgo_quarantine()
    target = start_waiting(10_000_000)
    session = tracer.attach(target.pid, "--last 1M --max-overhead none")
    peaks = []
    for _ in range(11):
        target.ask()
        peaks.append(procfs.peak_memory(session.controller))
    session.detach()
    # The first rounds fill the buffers. The rest make 80 million calls, of about a byte each.
    # ASan's caches can add 1 MB, however many calls there are.
    assert peaks[-1] - peaks[2] < 2 << 20, peaks
    assert peaks[-1] < 1.5 * peaks[0], peaks


def test_short_run_is_kept_whole(tracer):
    tree = tracer.trace(f"{LAST} -F serve", build_long_run(), 10, "crash", status=139)
    expect_tree(tree, f"serve[unfinished] {{ {REQUEST} }} fault[unfinished] }}")


def test_time_filter_keeps_the_trace_of_a_long_run_small(tracer):
    tracer.compare("--no-libcall -t 350ms -A request@arg1", build_long_run(), many(tracer), "slow")
    assert os.path.getsize(TRACE) < 4 << 10
    expect_part(tracer.replay("--no-args"), "request { stall }")
    assert "request(-1) {" in tracer.view("replay").out


@once
def test_nothing_can_be_streamed(tracer):
    expect_refusal(tracer.view("--stream --last 1M true"), 2, "--stream", "--last")
