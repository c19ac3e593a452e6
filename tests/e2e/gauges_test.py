"""The action read=: page faults and memory use at a call's entry and return."""

import json
import os
import re

from harness.compiler import build
from harness.expect import expect_equal, expect_refusal, expect_tree, expect_untouched
from harness.marks import once
from harness.targets import start_responder

PAGE_KB = os.sysconf("SC_PAGESIZE") // 1024
FAULTS = re.compile(r"/\* (read|diff):page-fault \(major=\+?\d+ minor=\+?(\d+)\) \*/")


def replay(tracer):
    return tracer.view("replay -f none --no-sched", status=0).out


def test_each_call_has_its_own_page_faults(tracer):
    tracer.compare("-T 'nest|on_signal@read=page-fault'", build("gauged.c", "gcc -O0"))
    readings = [(kind, int(count)) for kind, count in FAULTS.findall(replay(tracer))]
    expect_equal([kind for kind, _ in readings], "read read diff diff read diff".split() * 3)
    # The first round faults in code as well, and the tracer's own pages.
    expect_equal([round(count, -1) for kind, count in readings[6:] if kind == "diff"],
                 [100, 200, 200] * 2)
    starts = [count for kind, count in readings[6:] if kind == "read"]
    expect_equal([round(start - starts[0], -2) for start in starts], [0, 100, 200, 400, 500, 600])


def test_memory_use_is_read_around_a_library_call(tracer):
    tracer.compare("-F touch -T mmap@read=proc/statm", build("gauged.c", "gcc -O0"))
    grown = re.findall(r"mmap\(\) {\n +/\* read:proc/statm \(vmsize=\d+KB vmrss=\d+KB shared=\d+KB"
                       r"\) \*/\n +/\* diff:proc/statm \(vmsize=\+(\d+)KB ", replay(tracer))
    expect_equal([int(size) // PAGE_KB for size in grown[3:]], [100, 100, 200] * 2)
    last = json.loads(tracer.view("dump --json -F diff:proc/statm").out.splitlines()[-1])
    assert last["event"] == "probe" and f"vmsize={200 * PAGE_KB}," in last["arguments"], last


def test_gauges_are_read_in_an_attached_process(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, "-F respond@read=page-fault --no-libcall")
    target.check(3)
    session.detach()
    expect_untouched(target.pid)
    target.check(1)
    expect_equal([kind for kind, _ in FAULTS.findall(replay(tracer))], ["read", "diff"] * 3)


def test_a_cleared_gauge_is_not_read(tracer):
    tree = tracer.trace("-F on_signal -D 2 -T on_signal@read=page-fault -T '^on_@clear=read'",
                        build("gauged.c", "gcc -O0"))
    expect_tree(tree, "on_signal { touch } " * 3)


@once
def test_other_gauges_are_refused(tracer):
    expect_refusal(tracer.view("-T f@read=pmu-cycle true"), 2, "page-fault", "perf stat")
    expect_refusal(tracer.view("-T 'f@read=page-fault,if:arg1>0' true"), 2, "no condition")
