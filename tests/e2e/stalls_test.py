"""A trace or a message that cannot be written holds up nothing but a launched program."""

import fcntl
import os
import re
import shutil
import signal
import threading

from harness import procfs
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_untouched
from harness.marks import each
from harness.process import Process, at_end, wait_until
from harness.targets import start_responder
from harness.terminal import CTRL_C, Terminal
from harness.tracer import TRACE

OPTIONS = "-d pipe -P hear -P descend -A hear@arg1/s --string-size 4000 --max-overhead none"

# With 4,000 bytes each, these are half as much again as the queue holds.
CALLS = 6000


class StalledPipe:
    """A FIFO that nothing is read from, until `drain` copies it to the usual trace file."""

    def __init__(self):
        os.mkfifo("pipe")
        self.fd = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
        self._source = at_end.enter_context(open(self.fd, "rb", buffering=0))
        self._copier = threading.Thread(target=self._copy, daemon=True)

    def _copy(self):
        os.set_blocking(self.fd, True)
        with self._source as source, open(TRACE, "wb", buffering=0) as copy:
            shutil.copyfileobj(source, copy)

    def drain(self):
        self._copier.start()

    def close(self):
        self._source.close()

    def wait_for_end(self):
        self._copier.join()


def noise(depth=2):
    return [build("noise.c"), str(CALLS), str(depth)]


def launch_until_held(tracer):
    front = Process(*tracer.argv("record", OPTIONS, *noise()))
    pid = int(front.read_line())
    front.tell()
    wait_until(lambda: "the program waits" in front.err, "the queue is full")
    return front, pid


def attach_and_fill_the_queue(tracer, depth=2):
    target = Process(*noise(depth))
    target.read_line()
    session = tracer.attach(target.pid, OPTIONS)
    expect_equal(target.ask(), "done")
    return target, session


def test_launched_program_waits_and_loses_nothing(tracer):
    pipe = StalledPipe()
    front, _ = launch_until_held(tracer)
    pipe.drain()
    result = front.finish()
    pipe.wait_for_end()
    expect_equal((result.status, result.out), (3, "done\n"))
    assert "lost" not in result.err
    expect_counts(tracer.replay(), {"hear": CALLS, "descend": 3})


@each(signal.SIGTERM, signal.SIGKILL)
def test_signal_frees_a_launched_program_that_waits(tracer, number):
    StalledPipe()
    front, pid = launch_until_held(tracer)
    controller, = procfs.tracers(pid)
    front.signal(number)
    expect_equal(front.read_line(), "done")
    wait_until(lambda: procfs.has_ended(controller), "the controller gives up")
    expect_untouched(pid)
    expect_equal(front.ask(), "done")
    if number == signal.SIGTERM:
        expect_equal(front.wait(), 125)
        expect_message(front, "cannot write the trace", "stalled")


def test_ctrl_c_reaches_a_launched_program_that_waits(tracer):
    StalledPipe()
    terminal = Terminal(*map(str, tracer.argv("record", OPTIONS, *noise())))
    pid = int(terminal.read_until("\n"))
    terminal.type("\n")
    terminal.read_until("the program waits")
    terminal.type(CTRL_C)
    wait_until(lambda: procfs.has_ended(pid), "the signal ends the program")


def test_program_is_let_go_when_the_reader_of_the_trace_goes(tracer):
    pipe = StalledPipe()
    front, pid = launch_until_held(tracer)
    pipe.close()
    expect_equal(front.read_line(), "done")
    wait_until(lambda: not procfs.tracers(pid), "the controller lets go")
    expect_untouched(pid)
    expect_equal(front.finish().status, 125)
    expect_message(front, "cannot write the trace", "Broken pipe")


@each(2, 5000)
def test_attached_target_runs_on_and_its_losses_are_counted(tracer, depth):
    pipe = StalledPipe()
    target, session = attach_and_fill_the_queue(tracer, depth)
    pipe.drain()
    wait_until(lambda: os.path.exists(TRACE) and os.path.getsize(TRACE) > 16_000_000,
               "the queue is written")
    expect_equal(target.ask(), "done")
    session.detach()
    pipe.wait_for_end()
    expect_untouched(target.pid)
    expect_equal(target.finish().status, 3)

    lost = int(re.search(r"(\d+) events lost", session.err)[1])
    expect_equal(tracer.number("lost events"), lost)
    report = tracer.view("report --format=csv -f calls", status=0)
    expect_equal(len(report.err.splitlines()), 1)
    expect_message(report, f"lacks {lost} lost events")
    heard = int(re.search(r"(\d+),hear", report.out)[1])
    assert CALLS < heard < 2 * CALLS <= heard + lost
    # Each call that is left still lies under all of its callers.
    shallow = tracer.view(f"report --format=csv -D {depth + 1}", status=0).out
    assert "descend" in shallow and "hear" not in shallow


def test_sigterm_frees_an_attached_target_before_the_trace_is_written(tracer):
    pipe = StalledPipe()
    target, session = attach_and_fill_the_queue(tracer)
    session.signal(signal.SIGTERM)
    wait_until(lambda: not procfs.tracers(target.pid), "the controller lets go")
    pipe.drain()
    expect_untouched(target.pid)
    expect_equal(session.wait(), 0)
    pipe.wait_for_end()
    expect_message(session, "events lost")
    assert 0 < tracer.replay().counts()["hear"] < CALLS
    expect_equal(target.finish().status, 3)


def test_sigterm_frees_the_target_while_a_message_is_stuck(tracer):
    pipe = StalledPipe()
    filler = os.open("pipe", os.O_WRONLY)
    at_end.callback(os.close, filler)
    os.write(filler, bytes(fcntl.fcntl(pipe.fd, fcntl.F_GETPIPE_SZ)))
    target = start_responder()
    front = Process("sh", "-c", 'exec "$@" 2>pipe', "sh",
                    *tracer.argv("record", f"-p {target.pid}"))
    wait_until(lambda: "pipe_write" in open(f"/proc/{front.pid}/wchan").read(), "it is stuck")
    assert procfs.tracers(target.pid)
    front.signal(signal.SIGTERM)
    wait_until(lambda: not procfs.tracers(target.pid), "the controller lets go")
    expect_untouched(target.pid)
    target.check()
