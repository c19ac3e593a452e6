"""Attach and detach cycles against a busy target, ended in various ways at random moments."""

import signal
import time

from . import procfs
from .expect import expect_equal, expect_untouched
from .golang import BusyGoServer
from .process import wait_until
from .targets import BusyServer, Storm

KINDS = ["server", "threads", "forks", "signals", "execs"]

# Each of these changes the probes in its own way while the threads run.
OPTIONS = ["", "-a", "-D 4", "-F sum_to -F answer -D 2", "-N sum_to -N next_term",
           "--limit-calls 20", "--syscalls", "--no-follow", "--lib libc"]


def start_target(kind):
    if kind == "large":
        return Storm("signals", "-include large_code.h")
    servers = {"server": BusyServer, "go": BusyGoServer}
    return servers[kind]() if kind in servers else Storm(kind)


def detach_politely(tracer, target, options, random):
    session = tracer.attach(target.pid, options)
    time.sleep(random.uniform(0, 0.01))
    session.detach()
    return session


def kill_while_tracing(tracer, target, options, random):
    session = tracer.attach(target.pid, options)
    time.sleep(random.uniform(0, 0.01))
    session.signal(signal.SIGKILL)
    return session


def kill_while_attaching(tracer, target, options, random):
    session = tracer.start_attach(target.pid, options)
    wait_until(lambda: procfs.tracers(target.pid) or session.status is not None, "it is seized")
    time.sleep(random.uniform(0, 0.005))
    session.signal(signal.SIGKILL)
    return session


def kill_while_detaching(tracer, target, options, random):
    session = tracer.attach(target.pid, options)
    session.signal(signal.SIGINT)
    time.sleep(random.uniform(0, 0.002))
    session.signal(signal.SIGKILL)
    return session


KILLS = [kill_while_tracing, kill_while_attaching, kill_while_detaching]


def run_cycle(tracer, target, ending, random, options=""):
    """Raises if the target was harmed, or the tracer failed."""
    session = ending(tracer, target, options, random)
    session.wait()
    wait_until(lambda: not procfs.tracers(target.pid), "the controller lets go")
    with target.checked():
        expect_untouched(target.pid)
    expect_equal(target.err, "")
    if ending in (kill_while_tracing, kill_while_detaching):
        tracer.view("info", status=0)
    session.close()
