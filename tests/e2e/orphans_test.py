"""An attached process outlives SIGKILL of all of ptr-trace, and a later attach cleans up."""

import contextlib
import itertools
import os
import signal

from harness import procfs
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_untouched
from harness.marks import each, needs_root, on
from harness.process import Process, wait_until, wait_until_asleep
from harness.targets import Storm

MOST_WRITES_TO_CLEAN_UP = 40


class Survivor(Process):
    """programs/survivor.c"""

    def __init__(self, mode="plain", flags=""):
        super().__init__(build("survivor.c", f"gcc -O1 -g -pthread {flags}".strip()), mode)
        expect_equal(self.read_line(), "ready")
        self.lines = 0

    def check(self, times=2):
        for _ in range(times):
            self.lines += 1
            expect_equal(self.ask(), str(self.lines))
        wait_until_asleep(self.pid)

    def signal_state(self):
        # A thread that has yet to run has every signal blocked.
        wait_until(lambda: all(procfs.state(tid) == "S" for tid in procfs.threads(self.pid)),
                   "all threads sleep")
        return [procfs.status(tid)[key] for tid in procfs.threads(self.pid)
                for key in ("SigBlk", "SigIgn", "SigCgt")]

    def orphan(self, tracer, options="-a"):
        session = tracer.attach(self.pid, options)
        self.check()
        session.kill_everything()
        return session


@each("plain", "handlers", "blocked")
def test_later_attach_cleans_up(tracer, mode):
    target = Survivor(mode)
    target.check()
    before = target.signal_state()
    target.orphan(tracer)
    target.check()
    session = tracer.attach(target.pid)
    target.check(3)
    session.detach()
    expect_untouched(target.pid)
    expect_equal((target.signal_state(), "instead of --fast" in session.err), (before, False))
    expect_counts(tracer.replay(), {"count": 3})


def test_later_attach_cleans_up_before_any_trap(tracer):
    target = Survivor()
    target.orphan(tracer)
    tracer.attach(target.pid).detach()
    expect_untouched(target.pid)
    target.check()


@each("", "-static -s", "-no-pie -fno-pie")
def test_first_trap_takes_the_breakpoints_out(tracer, flags):
    target = Survivor(flags=flags)
    target.orphan(tracer, "--lib libc" if not flags else "")
    target.check(20)
    assert tracer.fast or not procfs.changed_code(target.pid)
    expect_equal(target.finish().status, 0)


@on("x86_64")
@each("threads", "threads swept", "threads unswept", "masks swept", "masks unswept")
def test_kill_before_each_write_to_the_target(tracer, case):
    """A thread that has blocked every signal dies at any trap that is left unguarded.

    An earlier kill may have left probes, which the handler has swept or has yet to meet.
    """
    kind, _, leftovers = case.partition(" ")
    killer = build("dies_at_write.c", "gcc -O1 -shared -fPIC")
    tracer.command[:0] = ["env", f"LD_PRELOAD={killer}", ""]
    for count in itertools.count(1):
        target = Storm(kind)
        tracer.command[2] = "DIES_AT_WRITE=0"
        earlier = leftovers and tracer.attach(target.pid, "--max-overhead none")
        for _ in range(2):
            with target.checked():
                pass
        tracer.command[2] = f"DIES_AT_WRITE={count}"
        with target.checked() if leftovers == "unswept" else contextlib.nullcontext():
            if earlier:
                earlier.kill_everything()
                earlier.close()
            if leftovers == "swept":
                with target.checked():
                    pass
            session = tracer.start_attach(target.pid, "--max-overhead none")
            wait_until(lambda: "attached to" in session.err or session.status is not None,
                       "it begins")
        for _ in range(3):
            with target.checked():
                pass
        session.signal(signal.SIGINT)
        session.wait()
        wait_until(lambda: not procfs.tracers(target.pid), "the controller lets go")
        with target.checked():
            pass
        expect_equal(target.finish().status, 0)
        target.close()
        session.close()
        # Those that remove the leftovers come first.
        if session.status == 0 or (leftovers and count > MOST_WRITES_TO_CLEAN_UP):
            break
    assert count > 30


@on("x86_64")
@each(1, 2, 3, 4, 5)
def test_thread_starts_while_the_handler_has_traps_left_to_take_out(tracer, left):
    """pthread_create blocks every signal in one call, and unblocks them in another."""
    target = Process(build("mid_sweep.c", "gcc -O1 -pthread"), left)
    expect_equal(target.read_line(), "ready")
    tracer.attach(target.pid, "-P poke --no-libcall").kill_everything()
    slower = Process("strace", "-f", "-o", "/dev/null", "-e", "trace=pwrite64",
                     "-e", "inject=pwrite64:delay_exit=30000", "-p", target.pid)
    wait_until(lambda: "attached" in slower.err, "its writes are slowed")
    expect_equal(target.ask(), "done")
    expect_equal(target.wait(), 0)


def test_thread_gets_its_own_mask_at_its_first_trap(tracer):
    target = Survivor("blocked")
    before = procfs.status(target.pid)["SigBlk"]
    session = tracer.attach(target.pid)
    wait_until_asleep(target.pid)
    session.kill_everything()
    target.check()
    expect_equal(procfs.status(target.pid)["SigBlk"], before)


@each("attached", "orphaned")
def test_program_gets_its_own_signals(tracer, state):
    target = Survivor("handlers")
    if state == "attached":
        tracer.attach(target.pid, "-a")
    else:
        target.orphan(tracer)
    for _ in range(2):
        expect_equal([target.ask("trap"), target.ask("fault")], ["signal 5", "signal 11"])
        target.check()


@each(("trap", signal.SIGTRAP), ("fault", signal.SIGSEGV))
def test_signal_with_no_handler_still_kills(tracer, case):
    command, number = case
    for is_orphan in (False, True):
        target = Survivor()
        session = tracer.attach(target.pid)
        if is_orphan:
            session.kill_everything()
        target.tell(command)
        expect_equal(target.wait(), 128 + number)
        session.wait()


def test_detach_inside_a_handler_keeps_the_mask_that_it_returns_to(tracer):
    target = Survivor("blocked")
    before = target.signal_state()
    session = tracer.attach(target.pid)
    expect_equal(target.ask("pause"), f"signal {signal.SIGUSR1:d}")
    session.detach()
    target.tell()
    target.check()
    expect_equal(target.signal_state(), before)


@needs_root
@each("forbid-1", "forbid-2")
def test_handler_makes_no_call_that_a_filter_forbids(tracer, mode):
    target = Survivor(mode)
    session = target.orphan(tracer, "")
    target.check(20)
    expect_equal((target.finish().status, "would not survive" in session.err), (0, False))


def test_filter_that_leaves_no_way_is_named_before_any_probe(tracer):
    target = Survivor("forbid-3")
    session = tracer.attach(target.pid)
    expect_message(session, "would not survive", "seccomp")
    assert session.err.index("would not survive") < session.err.index("attached to")
    target.check()
    session.detach()
    expect_untouched(target.pid)


def test_front_cleans_up_after_a_killed_controller(tracer):
    target = Survivor("blocked")
    before = target.signal_state()
    session = tracer.attach(target.pid, "-a")
    target.check()
    os.kill(session.controller, signal.SIGKILL)
    expect_equal(session.wait(), 125)
    expect_message(session, "controller was killed", "1 process is restored")
    expect_untouched(target.pid)
    expect_equal(target.signal_state(), before)
    target.check()
