"""Deep stacks, many threads, signal floods and sandboxes."""

from pathlib import Path

from harness import procfs
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message
from harness.marks import only
from harness.process import Process, forgo_quarantine

from .orchard import build_orchard

MIB = 1 << 20
MAX_DEPTH = 1 << 20


def build_recursion():
    return build("recursion.c", "gcc -O1 -pthread")


def test_recursion_100000_deep(tracer):
    tree = tracer.trace("-P recurse", build_recursion(), 100_000, 16 * 1024)
    expect_equal((tree.depth(), tree.counts()), (100_000, {"recurse": 100_000}))
    assert not any(node.notes for node in tree.nodes())


def test_trace_is_whole_up_to_a_stack_overflow(tracer):
    tree = tracer.trace("-P recurse", build_recursion(), 10 ** 9, 128, status=139)
    depth = int(Path("depth").read_text())
    frames = tree.find("recurse")
    # The last call may have begun and not yet counted itself.
    assert depth > 1000 and depth <= len(frames) <= depth + 1
    assert all(node.notes == ["unfinished"] for node in frames)


@only("fast")
def test_calls_below_the_depth_limit_are_counted_as_lost(tracer):
    result = tracer.compare("-q -P recurse", build_recursion(), MAX_DEPTH + 500, 64 * 1024)
    expect_message(result, "lost")
    expect_equal(tracer.number("calls"), MAX_DEPTH)


def test_timer_signals_lose_no_call_and_never_see_our_code(tracer):
    tracer.compare("-P work -P count_tick", build("ticker.c"))
    expect_equal(tracer.number("calls"), int(Path("calls").read_text()) + 200)
    expect_counts(tracer.replay("-F count_tick"), {"count_tick": 200})


def memory_growth(tracer, kind, size, warm_up, batches):
    """How much the controller's peak memory grows in the batches that follow the warm-up."""
    forgo_quarantine()
    front = Process(*tracer.argv("record", "-P work", build("batches.c", "gcc -O1 -pthread"),
                                 kind, size))
    controller, = procfs.tracers(int(front.read_line()))
    peaks = []
    for _ in range(warm_up + batches):
        expect_equal(front.ask(), "done")
        peaks.append(procfs.peak_memory(controller))
    expect_equal(front.finish().status, 0)
    return peaks[-1] - peaks[warm_up - 1]


def test_20000_short_threads_are_counted_in_bounded_memory(tracer):
    growth = memory_growth(tracer, "threads", 2000, 2, 8)
    expect_counts(tracer.replay(), {"work": 20_000})
    assert growth < 1 * MIB


def test_memory_does_not_grow_with_calls(tracer):
    # A chunk's buffers are made on first use, and under --fast several are in use at once only
    # when the scheduler has it so.
    size, warm_up = (4_000_000, 6) if tracer.fast else (80_000, 1)
    growth = memory_growth(tracer, "calls", size, warm_up, 4)
    expect_equal(tracer.number("calls"), (warm_up + 4) * size)
    assert growth < 2 * MIB


def test_seccomp_filter_allows_only_read_write_and_exit(tracer):
    """The fast engine's ring fills many times over, with no system call left to wait with."""
    size = 2_000_000 if tracer.fast else 1000
    front = Process(*tracer.argv("record", "-P work -P run_batch",
                                 build("batches.c", "gcc -O1 -pthread"), "confined", size))
    front.read_line()
    expect_equal([front.ask(), front.ask(), front.finish().status], ["done", "done", 0])
    expect_equal(tracer.number("calls"), 2 * (size + 1))


def test_program_built_with_asan(tracer):
    """Its leak check stops all threads with ptrace, so it runs untraced or the user is warned."""
    program = build_orchard("-fsanitize=address")
    result = tracer.record("-F harvest", program, env={"ASAN_OPTIONS": ""})
    expect_equal(result.out, "4 sold\n")
    if result.status:
        expect_message(result, "detect_leaks=0")
    expect_counts(tracer.replay(), {"harvest": 1, "pick": 3})
    tracer.compare("-F harvest", program, env={"ASAN_OPTIONS": "detect_leaks=0"})
