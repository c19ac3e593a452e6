"""Attach and detach cycles against a busy target, ended in various ways at random moments."""

import os
import signal
import time

from . import procfs
from .expect import expect_equal
from .golang import BusyGoServer
from .paths import MACHINE
from .process import wait_until
from .targets import BusyServer, Storm
from .terminal import Terminal

KINDS = ["server", "threads", "forks", "signals", "execs", "masks", "transfers"]

# These may be in a transfer or a long timed wait at a detach. Go's poller waits for its next timer.
WAITING_KINDS = ["transfers", "go"]

# The signals that probes raise. A thread that outlives its tracer may go on with them unblocked.
RAISED = sum(1 << number - 1
             for number in (signal.SIGTRAP, signal.SIGILL, signal.SIGSEGV, signal.SIGBUS))

# Each of these changes the probes in its own way while the threads run.
OPTIONS = ["", "-a", "-D 4", "-F sum_to -F answer -D 2", "-N sum_to -N next_term",
           "--limit-calls 20", "--syscalls", "--no-follow", "--lib libc",
           "--children", "--locks -P ."]


def rounds(count):
    """The variable MOST_ROUNDS shortens the tests that repeat cycles."""
    return min(count, int(os.environ.get("MOST_ROUNDS", count)))


class History:
    """What the cycles so far have done to a target."""

    def __init__(self, target):
        with target.checked():
            self.masks = procfs.signal_masks(target.pid)
        self.is_orphan = False  # Its tracer was killed, and no attach has cleaned up since.
        self.leaked = set()  # Mappings that were made or removed as a tracer was killed.
        self.cuts = 0  # Calls that a kill has left cut short.
        self.may_be_cut = False


def start_target(kind):
    if kind == "large":
        target = Storm("signals", "-include large_code.h")
    elif kind == "transfers":
        target = Storm(kind, source="hauler.c")
    else:
        servers = {"server": BusyServer, "go": BusyGoServer}
        target = servers[kind]() if kind in servers else Storm(kind)
    target.kind, target.history = kind, History(target)
    return target


def detach_politely(tracer, target, options, random):
    session = tracer.attach(target.pid, options)
    time.sleep(random.uniform(0, 0.01))
    session.detach()
    return session


class Visit:
    """Stands for the session of a command that has ended well."""

    def __init__(self, has_cleaned):
        self.err = "attached to" * has_cleaned

    def wait(self):
        pass

    close = wait


def browse_in_top(tracer, target, options, random):
    """Opens and closes whichever functions are in the first rows."""
    top = Terminal(*tracer.command, "top", "--children", "-p", str(target.pid))
    top.read_until("%")  # In the first row of figures. A notice may be hiding the summary.
    for _ in range(12):
        top.type("j" * random.randrange(4) + random.choice(["\r", "\r", "\x7f"]))
        time.sleep(random.uniform(0, 0.03))
    top.type("q")
    expect_equal(top.wait(), 0)
    return Visit(has_cleaned=True)


def look_at_stacks(tracer, target, options, random):
    assert "thread" in tracer.view(f"stack --children -p {target.pid}", status=0).out
    return Visit(has_cleaned=False)


def while_tracing(tracer, target, options, random):
    session = tracer.attach(target.pid, options)
    time.sleep(random.uniform(0, 0.01))
    return session


def while_attaching(tracer, target, options, random):
    session = tracer.start_attach(target.pid, options)
    wait_until(lambda: procfs.tracers(target.pid) or session.status is not None, "it is seized")
    time.sleep(random.uniform(0, random.choice([0.005, 0.05])))
    return session


def while_detaching(tracer, target, options, random):
    session = tracer.attach(target.pid, options)
    session.signal(signal.SIGINT)
    time.sleep(random.uniform(0, random.choice([0.002, 0.02])))
    return session


def kill_front(session, target):
    session.signal(signal.SIGKILL)


def has_unseen_interruption(pid):
    """Whether the kernel has ended a call for a stop that the frozen controller may not have seen.

    No tracer can act between the two, so a kill there leaves the call ended.
    """
    wait_until(lambda: all(procfs.state(tid) != "R" for tid in procfs.threads(pid)), "all stop")
    # Beyond x86, the kernel has forgotten the call by the time that it stops the thread.
    forgets = MACHINE not in ("x86_64", "i386")
    return any(procfs.state(tid) == "t"
               and (forgets or not procfs.read(tid, "syscall").startswith("-1"))
               for tid in procfs.threads(pid))


def kill_everything(session, target):
    target.history.is_orphan = True
    for pid in procfs.tracers(target.pid) if target.kind == "transfers" else []:
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: procfs.state(pid) in "TZX", "the controller freezes")
        target.history.may_be_cut = has_unseen_interruption(target.pid)
    session.kill_everything()


def ending_by(kill, moment):
    def ending(tracer, target, options, random):
        session = moment(tracer, target, options, random)
        kill(session, target)
        return session

    ending.__name__, ending.moment = f"{kill.__name__} {moment.__name__}", moment
    return ending


MOMENTS = [while_tracing, while_attaching, while_detaching]
KILLS = [ending_by(kill_front, moment) for moment in MOMENTS]
TOTAL_KILLS = [ending_by(kill_everything, moment) for moment in MOMENTS]


def check_state(target, has_cleaned):
    history = target.history
    if history.is_orphan and has_cleaned:
        history.is_orphan = False
        history.leaked = set(procfs.foreign_mappings(target.pid, finisher_may_stay=True))
    if target.kind == "masks":
        # A worker may still be on its way through the orphan handler, which blocks everything.
        wait_until(lambda: all(procfs.state(tid) == "S" for tid in procfs.threads(target.pid)),
                   "the workers sleep")
        free = RAISED if history.is_orphan else 0
        expect_equal({mask | free for mask in procfs.signal_masks(target.pid)},
                     {mask | free for mask in history.masks})
    if not history.is_orphan:
        expect_equal(procfs.leftovers(target.pid, mappings_may_stay=True), [])
        expect_equal(set(procfs.foreign_mappings(target.pid, target.kind in WAITING_KINDS))
                     - history.leaked, set())
    cuts = os.path.getsize("cut") if target.kind == "transfers" else 0
    assert cuts == history.cuts or history.may_be_cut, "a call was cut short"
    history.cuts, history.may_be_cut = cuts, False


def run_cycle(tracer, target, ending, random, options=""):
    """Raises if the target was harmed, or the tracer failed."""
    session = ending(tracer, target, options, random)
    session.wait()
    wait_until(lambda: not procfs.tracers(target.pid), "the controller lets go")
    has_ended_well = ending not in TOTAL_KILLS and "attached to" in session.err
    with target.checked():
        check_state(target, has_ended_well)
    expect_equal(target.err, "")
    if ending in KILLS and ending.moment != while_attaching:
        tracer.view("info", status=0)
    session.close()
