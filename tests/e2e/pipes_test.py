"""`-d -`: a trace goes to the standard output, and comes from the standard input."""

import gzip
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from harness import procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_refusal,
                            expect_untouched)
from harness.marks import each, once
from harness.process import Process, run, wait_until, wait_until_asleep
from harness.targets import start_responder
from harness.terminal import CTRL_C, Terminal
from harness.tracer import TRACE, without_messages

STORED = Path(__file__).parent / "traces" / "2-sites.data"


def words(argv):
    return shlex.join(map(str, argv))


def piped(tracer, view, source=STORED):
    return run("sh", "-c", f"cat {words([source])} | {words(tracer.command)} {view}")


def test_program_prints_to_standard_error_and_a_view_reads_the_pipe(tracer):
    record = words(tracer.argv("record", "-d -", build("many_calls.c"), 20))
    report = f"{words(tracer.command)} report -d - --format=csv -f calls"
    result = run("sh", "-c", f"{{ {record}; echo $? >status; }} | {report}", status=0)
    expect_equal((Path("status").read_text(), without_messages(result.err)), ("0\n", "19\n"))
    expect_message(result, "in standard output")
    assert re.search(r"^19,leaf", result.out, re.M)
    expect_equal(sorted(os.listdir()), ["many_calls", "status"])


def test_stalled_pipe_does_not_hold_a_launched_program(tracer):
    reading, writing = os.pipe()
    os.set_blocking(writing, False)  # As ssh leaves it.
    calls = 6000  # With 4,000 bytes each, half as much again as the queue holds.
    options = "-d - -P hear -A hear@arg1/s --string-size 4000"
    argv = tracer.argv("record", options, build("noise.c"), calls, 2)
    with open("errors", "w") as errors:
        front = subprocess.Popen(map(str, argv), stdin=subprocess.PIPE, stdout=writing,
                                 stderr=errors)
    os.close(writing)
    front.stdin.write(b"\n")
    front.stdin.close()
    wait_until(lambda: "tracing has ended" in Path("errors").read_text(), "the program ends")
    with open(reading, "rb") as pipe:
        Path(TRACE).write_bytes(pipe.read())
    expect_equal(front.wait(), 3)
    errors = Path("errors").read_text()
    expect_equal(without_messages(errors).split()[1:], ["done"])
    lost = int(re.search(r"(\d+) events lost", errors)[1])
    expect_equal((tracer.number("lost events"), tracer.facts()["state"]), (lost, "complete"))
    assert calls - lost <= tracer.number("calls") < calls


def test_replay_follows_an_attach_and_its_end_lets_the_target_go(tracer):
    target = start_responder()
    record = words(tracer.argv("record", "-d - -F respond -p", target.pid))
    replay = f"{words(tracer.command)} replay --follow -d -"
    pipeline = Process("sh", "-c", f"{record} | {replay}")
    wait_until(lambda: "attached to" in pipeline.err, "it attaches")
    target.check()
    while "respond()" not in pipeline.read_line():
        pass
    pipeline.stdout.close()
    wait_until(lambda: target.check() or not procfs.tracers(target.pid), "it detaches")
    expect_equal(pipeline.wait(), 0)
    expect_untouched(target.pid)
    expect_equal(target.finish().status, 0)


def test_redirected_trace_is_an_ordinary_one(tracer):
    front = Process(*tracer.argv("record", "-d -", build("many_calls.c"), 20), stdout=TRACE)
    expect_equal((front.wait(), without_messages(front.err)), (0, "19\n"))
    expect_counts(tracer.replay(), {"leaf": 19, "branch": 2})
    redirected = run("sh", "-c", f"{words(tracer.command)} graph -d - <{TRACE}", status=0)
    expect_equal(redirected.out, tracer.view("graph").out)


@once
def test_every_view_reads_a_pipe(tracer):
    for view in ["replay", "report", "graph", "profile", "slow main", "dump --json", "info"]:
        wanted = tracer.view(f"{view} -d {STORED}", status=0).out
        result = piped(tracer, f"{view} -d -")
        expect_equal((result.status, result.out.replace("standard input", str(STORED))),
                     (0, wanted))
    expect_equal(piped(tracer, f"replay -d {STORED} --diff -").status, 0)


@once
def test_tui_reads_a_pipe_and_takes_keys_from_the_terminal(tracer):
    terminal = Terminal("sh", "-c", f"cat {STORED} | {words(tracer.command)} tui -d -")
    terminal.read_until("TOTAL TIME")
    terminal.type("q")
    expect_equal(terminal.wait(), 0)


@once
def test_what_cannot_carry_a_trace_is_refused(tracer):
    ours = words(tracer.command)
    expect_refusal(tracer.view("report -d -"), 1, "standard input is empty")
    expect_refusal(tracer.view("replay --follow -d -"), 1, "before a trace began")
    expect_refusal(tracer.view("report -d -", stdin="hello " * 20), 1, "is not a ptr-trace")
    expect_refusal(run("sh", "-c", f"{ours} report -d - <&-"), 1, "standard input", "closed")
    expect_refusal(tracer.view("-d - touch ran"), 2, "only `ptr-trace record`")
    expect_refusal(run("sh", "-c", f"{ours} record -d - touch ran >&-"), 125, "closed")
    assert "would mix" in run("sh", "-c", f"{ours} record -d - touch ran 2>&1", status=125).out
    for command in ["record -d - touch ran", "report -d -"]:
        terminal = Terminal("sh", "-c", f"{ours} {command}")
        terminal.read_until("a terminal")
        assert terminal.wait()
    expect_equal(os.listdir(), [])


def is_reading_view(pid, view):
    """A view catches SIGINT from when it opens its pipe."""
    caught = int(procfs.status(pid).get("SigCgt", "0"), 16)
    return view.split()[0] in procfs.read(pid, "cmdline").split("\0") and (
        caught >> (signal.SIGINT - 1) & 1)


@once
@each("report", "replay --follow")
def test_interrupt_ends_the_recording_and_the_view_shows_it_all(tracer, view):
    target = start_responder()
    record = words(tracer.argv("record", "-d - -F respond -p", target.pid))
    terminal = Terminal("sh", "-c", f"trap : INT; {record} | {words(tracer.command)} {view} -d - "
                        ">shown 2>errors")
    terminal.read_until("attached to")
    target.check(3)
    wait_until(lambda: any(is_reading_view(pid, view) for pid in procfs.descendants(terminal.pid)),
               "the view has started")
    terminal.type(CTRL_C)
    expect_equal((terminal.wait(), Path("errors").read_text()), (0, ""))
    shown = Path("shown").read_text()
    assert re.search(r" 3  respond\n", shown) or shown.count("respond()") == 3, shown
    expect_equal(target.finish().status, 0)


@once
def test_second_interrupt_ends_a_view_whose_pipe_stays_open(tracer):
    os.mkfifo("pipe")
    view = Process(*tracer.command, "report", "-d", "pipe")
    with open("pipe", "wb"):
        wait_until_asleep(view.pid)
        view.signal(signal.SIGINT)
        wait_until(lambda: "Ctrl-C again" in view.err, "it says why it reads on")
        view.signal(signal.SIGINT)
        expect_equal(view.wait(), 128 + signal.SIGINT)


@once
def test_pipe_with_a_name_is_read_as_the_standard_input_is(tracer):
    os.mkfifo("pipe")
    ours, source = words(tracer.command), words([STORED])
    for view in ["report", "replay --follow"]:
        wanted = tracer.view(f"{view} -d {STORED}", status=0).out
        for line in [f"{ours} {view} -d <(cat {source})",
                     f"cat {source} | {ours} {view} -d /dev/stdin",
                     f"{{ sleep 0.05; cat {source} >pipe; }} & {ours} {view} -d pipe"]:
            result = run("bash", "-c", line, status=0)
            expect_equal((result.out, result.err), (wanted, ""))


@once
def test_compressed_and_joined_traces_are_refused_with_the_way_out(tracer):
    trace = STORED.read_bytes()
    Path(TRACE).write_bytes(gzip.compress(trace))
    expect_refusal(tracer.view("report"), 1, "is compressed", "gzip -dc")
    expect_refusal(piped(tracer, "report -d -", TRACE), 1, "is compressed", "gzip -dc")
    for size in [len(trace), len(trace) - 48, len(trace) - 60, len(trace) // 2, 100]:
        Path(TRACE).write_bytes(trace[:size] + trace)
        whole = tracer.view("report", status=1)
        expect_equal(whole.out, "")
        expect_message(whole, f"head -c {size}`", f"tail -c +{size + 1}`")
        followed = piped(tracer, "replay --follow -d -", TRACE)
        expect_equal(followed.status, 1)
        expect_message(followed, "one trace after another")
