"""Whatever happens to ptr-trace, the target runs on with its code as it was."""

import fcntl
import os
import random
import signal
import struct
import termios
import time
from pathlib import Path

from harness import cycles, procfs
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_untouched
from harness.marks import each, only
from harness.process import Process, wait_until
from harness.targets import Server, start_responder
from harness.tracer import TRACE


def wait_until_free(pid):
    wait_until(lambda: not procfs.tracers(pid), "the controller lets go")


def launch_batches(tracer, size=100):
    """Returns the front, the program's id and the controller's, once probes have been hit."""
    front = Process(*tracer.argv("record", "", build("batches.c", "gcc -O1 -pthread"),
                                 "calls", size))
    pid = int(front.read_line())
    expect_equal(front.ask(), "done")
    controller, = procfs.tracers(pid)
    return front, pid, controller


def test_controller_has_its_own_name_and_group(tracer):
    front, pid, controller = launch_batches(tracer)
    assert "ptr-trace" not in procfs.read(controller, "comm") + procfs.read(controller, "cmdline")
    assert os.getpgid(controller) != os.getpgid(front.pid) == os.getpgid(pid)


@each(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
def test_front_gets_a_signal(tracer, number):
    target = start_responder()
    session = tracer.attach(target.pid)
    target.check(5)
    session.signal(number)
    session.wait()
    session.wait_for_controller()
    target.check()
    expect_untouched(target.pid)
    expect_counts(tracer.replay(), {"respond": 5})


@each(signal.SIGTERM, signal.SIGALRM, signal.SIGPROF, signal.SIGRTMAX)
def test_controller_gets_a_signal(tracer, number):
    target = start_responder()
    session = tracer.attach(target.pid)
    os.kill(session.controller, number)
    expect_equal(session.wait(), 0)
    target.check()
    expect_untouched(target.pid)


def test_front_of_a_launched_program_is_killed(tracer):
    front, pid, controller = launch_batches(tracer)
    front.signal(signal.SIGKILL)
    wait_until(lambda: procfs.has_ended(controller), "the controller ends")
    expect_equal(front.ask(), "done")
    expect_untouched(pid)
    expect_counts(tracer.replay(), {"work": 100})


@each(*cycles.KINDS, "large")
def test_front_is_killed_at_any_moment(tracer, kind):
    target = cycles.start_target(kind)
    chance = random.Random(kind)
    for ending in cycles.KILLS * cycles.rounds(4):
        cycles.run_cycle(tracer, target, ending, chance, chance.choice(cycles.OPTIONS))


@each(*cycles.KINDS, "large")
def test_both_processes_are_killed_at_any_moment(tracer, kind):
    target = cycles.start_target(kind)
    chance = random.Random(kind)
    for ending in [*cycles.TOTAL_KILLS, cycles.detach_politely] * cycles.rounds(3):
        cycles.run_cycle(tracer, target, ending, chance, chance.choice(cycles.OPTIONS))


@each(signal.SIGSEGV, signal.SIGABRT)
def test_controller_crashes(tracer, number):
    target = cycles.start_target("server")
    session = tracer.attach(target.pid, "-F answer")
    target.check()
    os.kill(session.controller, number)
    expect_equal(session.wait(), 125)
    expect_message(session, "controller")
    with target.checked():
        expect_untouched(target.pid, mappings_may_stay=True)
    tracer.view("replay", status=0)


@each("threads", "forks", "signals", "execs", "large")
def test_controller_crashes_at_any_moment(tracer, kind):
    chance = random.Random(kind)
    for _ in range(2 * cycles.rounds(4)):
        target = cycles.start_target(kind)
        session = tracer.attach(target.pid, chance.choice(cycles.OPTIONS))
        time.sleep(chance.uniform(0, 0.02))
        os.kill(session.controller, signal.SIGSEGV)
        expect_equal(session.wait(), 125)
        with target.checked():
            expect_untouched(target.pid, mappings_may_stay=True)
        result = target.finish()
        expect_equal((result.status, result.err), (0, ""))


def test_crash_leaves_a_sigtrap_handler_in_place(tracer):
    target = Process(build("trap_blocker.c"))
    target.read_line()
    session = tracer.attach(target.pid)
    expect_equal(target.ask(), "handled, blocked")
    os.kill(session.controller, signal.SIGSEGV)
    expect_equal(session.wait(), 125)
    result = target.finish()
    expect_equal((result.status, result.out), (0, "trapped\n"))


def test_controller_of_a_launched_program_crashes(tracer):
    front, pid, controller = launch_batches(tracer, 500_000 if tracer.fast else 100)
    os.kill(controller, signal.SIGSEGV)
    wait_until_free(pid)
    expect_equal([front.ask(), front.ask()], ["done", "done"])
    expect_untouched(pid, mappings_may_stay=True)
    expect_message(front.finish(), "controller")


def test_killed_controller_takes_a_launched_program_with_it(tracer):
    front, pid, controller = launch_batches(tracer)
    os.kill(controller, signal.SIGKILL)
    assert front.wait() in (125, 128 + signal.SIGKILL)
    assert procfs.has_ended(pid)
    expect_message(front, "controller")


def test_front_repairs_an_idle_target_after_a_killed_controller(tracer):
    target = start_responder()
    session = tracer.attach(target.pid)
    target.check(3)
    os.kill(session.controller, signal.SIGKILL)
    expect_equal(session.wait(), 125)
    expect_message(session, "controller")
    target.check(3)
    expect_untouched(target.pid, mappings_may_stay=True)


def test_output_pipe_closes(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, verb="")
    target.check()
    session.read_line()
    session.stdout.close()
    wait_until(lambda: target.check() or session.status is not None, "ptr-trace notices")
    wait_until_free(target.pid)
    target.check()
    expect_untouched(target.pid)


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]


def test_output_stalls(tracer):
    server = Server()
    session = tracer.attach(server.pid, "-F answer", verb="")
    capacity = fcntl.fcntl(session.stdout, fcntl.F_GETPIPE_SZ)
    wait_until(lambda: server.check() or unread_bytes(session.stdout) > capacity // 2,
               "the pipe fills")
    # More than any pipe, buffer or ring holds.
    for _ in range(1000 if tracer.fast else 30):
        server.check(837799)
    session.signal(signal.SIGINT)
    wait_until_free(server.pid)
    server.check()
    expect_untouched(server.pid)
    assert "next_term();" in session.finish().out


def test_disk_fills(tracer):
    target = start_responder()
    os.mkdir("disk")
    mounter = Process("unshare", "--map-root-user", "--mount", "sh", "-c",
                      "mount -t tmpfs -o size=64k tmpfs disk && cd disk && echo mounted && cat")
    expect_equal(mounter.read_line(), "mounted")
    os.chdir(f"/proc/{mounter.pid}/cwd")

    session = tracer.attach(target.pid, "-F respond")
    wait_until(lambda: target.check(100) or session.status is not None, "the full disk ends it")
    expect_equal(session.wait(), 125)
    expect_message(session, "space")
    target.check()
    expect_untouched(target.pid)
    assert tracer.replay().counts()["respond"] > 0 and Path(TRACE).stat().st_size <= 64 * 1024


@only("fast")
@each(0, 255, "random")
def test_target_overwrites_its_rings(tracer, filling):
    result = tracer.record("-q -P work -P afterwards", build("vandal.c"), filling, status=0)
    expect_equal(result.out, "1001000\n")
    expect_counts(tracer.replay("-F afterwards"), {"afterwards": 1})
    expect_message(result, "lost")


def test_controller_runs_out_of_descriptors(tracer):
    tracer.command[:0] = ["prlimit", "--nofile=128"]
    expect_message(tracer.compare("", build("brood.c")), "ulimit -n", "detaching")
