"""Attaching to a running process, and leaving it as it was."""

import os
import random
import signal
import time
from pathlib import Path

from harness import cycles, procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_part, expect_tree,
                            expect_untouched)
from harness.marks import each, needs_root, on, once
from harness.process import Process, wait_until, wait_until_asleep
from harness.targets import Server, collatz_steps, start_responder
from harness.tree import Tree

from .orchard import build_orchard


def trace_two_requests(tracer, target, mappings_may_stay=False):
    session = tracer.attach(target.pid, "--no-libcall")
    target.check(2)
    session.detach()
    target.check()
    expect_untouched(target.pid, mappings_may_stay)
    expect_counts(tracer.replay(), {"respond": 2, "square": 2})
    return session


def test_server_answers_before_during_and_after_a_stream(tracer):
    server = Server()
    clients = [server.connect() for _ in range(3)]
    for client in clients:
        client.check(7)

    session = tracer.attach(server.pid, "-F answer --no-event", verb="", stdout="shown")
    for client in clients:
        client.check(27)
    wait_until(lambda: Path("shown").read_text().count("} /* answer */") == 3, "all is shown")
    session.detach()

    for client in clients:
        client.check(97)
    expect_untouched(server.pid)
    tree = Tree(Path("shown").read_text())
    expect_counts(tree, {"answer": 3, "strtoul": 3, "next_term": 3 * collatz_steps(27)})
    assert len(tree.threads) == 3 and set(tree.threads) < set(procfs.threads(server.pid))


@each("gcc -O1 -pthread", "gcc -O2 -pthread -static", "gcc -O0 -pthread -no-pie -fno-pie")
def test_running_frames_are_shown_as_context(tracer, command):
    target = start_responder(command=command)
    session = tracer.attach(target.pid, "-P '^(main|serve|respond|square)$'")
    target.check(2)
    session.detach()
    expect_tree(tracer.replay(), """main[running,unfinished] { serve[running,unfinished] {
                                    respond { square } respond { square } } }""")


def test_running_frame_satisfies_a_filter(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, "--no-libcall -F serve -D 2")
    target.check()
    session.detach()
    expect_tree(tracer.replay(), "serve[running,unfinished] { respond }")


def test_running_frame_closes_when_it_returns(tracer):
    target = Process(build("waiter.c"), "read")
    target.read_line()
    wait_until_asleep(target.pid)
    session = tracer.attach(target.pid, "--no-libcall")
    expect_equal(target.ask(), "woken")
    wait_until_asleep(target.pid)
    session.detach()
    expect_tree(tracer.replay(),
                "main[running,unfinished] { wait_in[running] report wait_in[unfinished] }")


def test_detach_leaves_maps_descriptors_and_signals_as_they_were(tracer):
    def snapshot():
        wait_until_asleep(target.pid)
        status = procfs.status(target.pid)
        return (procfs.mappings(target.pid), os.listdir(f"/proc/{target.pid}/fd"),
                [status[key] for key in "SigBlk SigIgn SigCgt SigPnd Threads Cpus_allowed".split()])

    target = start_responder()
    target.check()
    before = snapshot()
    session = tracer.attach(target.pid)
    target.check(3)
    assert procfs.changed_code(target.pid), "the comparison with the files notices no probe"
    session.detach()
    expect_equal((snapshot(), procfs.changed_code(target.pid)), (before, []))


def test_duration_detaches(tracer):
    target = start_responder()
    result = tracer.live(f"--duration 100ms --no-event -p {target.pid}", status=0)
    assert Tree(result.out).find("serve")
    target.check()
    expect_untouched(target.pid)


def test_recording_ends_with_the_process(tracer):
    target = start_responder()
    session = tracer.attach(target.pid)
    target.check(3)
    expect_equal((target.finish().status, session.wait()), (0, 0))
    expect_counts(tracer.replay(), {"respond": 3, "exit": 1})


def test_children_of_an_attached_process_are_followed(tracer):
    build_orchard()
    shell = Process("sh")
    expect_equal(shell.ask("echo ready"), "ready")
    session = tracer.attach(shell.pid, "-F harvest")
    expect_equal(shell.ask("./orchard"), "4 sold")
    session.detach()
    expect_equal(shell.ask("./orchard"), "4 sold")
    expect_counts(tracer.replay(), {"harvest": 1, "pick": 3})


@once
def test_list_reads_a_process_without_touching_it(tracer):
    target = start_responder()
    assert {"main", "serve", "respond", "square"} <= set(tracer.functions(f"-p {target.pid}"))
    target.check()
    expect_untouched(target.pid)


@each("read", "nanosleep", "epoll_wait", "sigtimedwait", "recv", "ppoll", "sigsuspend",
      "sem_timedwait")
def test_waiting_system_call_is_not_interrupted(tracer, call):
    def wake():
        wait_until_asleep(target.pid)
        if call in ("read", "epoll_wait"):
            target.tell()
        else:
            target.signal(signal.SIGUSR1)
        expect_equal(target.read_line(), "woken")
        wait_until_asleep(target.pid)

    target = Process(build("waiter.c"), call)
    target.read_line()
    wake()
    session = tracer.attach(target.pid)
    wake()
    # Untraced, the kernel would discard this signal without waking the thread.
    target.signal(signal.SIGWINCH)
    wait_until(lambda: not int(procfs.status(target.pid)["ShdPnd"], 16), "the signal is taken")
    wake()
    session.detach()
    wake()
    expect_untouched(target.pid, finisher_may_stay=call in ("epoll_wait", "sigtimedwait", "recv"))
    expect_counts(tracer.replay(), {"report": 2})


@on("x86_64")
def test_restartable_sequence_is_aborted(tracer):
    target = Process(build("restartable.c"))
    for _ in range(10):
        expect_equal(target.ask(), "guarded")
        tracer.attach(target.pid).detach()
    expect_equal(target.ask(), "guarded")
    expect_untouched(target.pid)


@on("x86_64")
def test_program_keeps_its_gs_base(tracer):
    target = Process(build("own_gs.c"))
    expect_equal(target.ask(), "42")
    session = tracer.attach(target.pid)
    expect_equal([target.ask(), target.ask()], ["42", "42"])
    session.detach()
    expect_equal((target.ask(), "instead of --fast" in session.err), ("42", tracer.fast))
    expect_counts(tracer.replay(), {"read_own": 2})


@on("x86_64")
def test_program_dispatches_its_own_system_calls(tracer):
    target = Process(build("dispatcher.c"))
    expect_equal(target.ask(), "1")
    session = tracer.attach(target.pid)
    expect_equal(target.ask(), "2")
    session.detach()
    expect_equal(target.ask(), "3")
    expect_untouched(target.pid)
    expect_counts(tracer.replay(), {"make_call": 1})


def test_parent_of_a_vfork_is_waited_for(tracer):
    """Its child shares the memory, and the parent cannot stop until the child has gone."""
    target = Process(build("lender.c"))
    expect_equal(target.read_line(), "borrowed")
    session = tracer.attach(target.pid, "--no-libcall")
    expect_equal(target.ask(), "child")
    session.signal(signal.SIGINT)
    wait_until(lambda: f"waiting for thread {target.pid}" in session.err, "the wait is explained")
    expect_equal((target.ask(), target.read_line(), session.wait()), ("child", "parent", 0))
    expect_untouched(target.pid)
    expect_counts(tracer.replay(), {"answer": 1})


def start_slow_birth():
    target = Process(build("slow_birth.c", "gcc -O1 -pthread"))
    expect_equal(target.read_line(), "held")
    return target


@needs_root
def test_birth_that_began_before_the_attach_is_waited_for(tracer):
    """The child is not born traced, so it would die at its first probe."""
    target = start_slow_birth()
    session = tracer.start_attach(target.pid)
    wait_until(lambda: procfs.tracers(target.pid), "it is seized")
    time.sleep(0.3)  # Any other thread that has not stopped is given up on by now.
    target.tell()
    session.wait_for_probes()
    expect_equal([target.ask(), target.ask(), session.wait()], ["child", "parent", 0])


@needs_root
def test_birth_that_does_not_end_is_a_refusal(tracer):
    target = start_slow_birth()
    session = tracer.start_attach(target.pid)
    wait_until(lambda: "waiting for thread" in session.err, "it gives up")
    target.tell()
    expect_equal(session.wait(), 125)
    expect_message(session, "cannot attach", "try again")
    expect_equal([target.ask(), target.ask()], ["child", "parent"])


@needs_root
def test_signal_ends_an_attach_that_is_waiting(tracer):
    target = start_slow_birth()
    session = tracer.start_attach(target.pid)
    wait_until(lambda: procfs.tracers(target.pid), "it is seized")
    session.signal(signal.SIGTERM)
    wait_until(lambda: "waiting for thread" in session.err, "it lets the other threads go")
    target.tell()
    expect_equal(session.wait(), 125)
    expect_message(session, "cannot attach", "interrupted")
    expect_equal([target.ask(), target.ask()], ["child", "parent"])


def stop(target):
    target.signal(signal.SIGSTOP)
    wait_until(lambda: procfs.state(target.pid) in "tT", "the target stops")


def test_stopped_process_stays_stopped(tracer):
    target = start_responder()
    stop(target)
    target.tell()
    tracer.attach(target.pid).detach()
    wait_until(lambda: procfs.state(target.pid) == "T", "the target is stopped again")
    expect_untouched(target.pid)
    expect_counts(tracer.replay(), {"respond": 0})
    target.signal(signal.SIGCONT)
    expect_equal(target.read_line(), "1")


def test_stopped_process_can_be_continued_while_traced(tracer):
    target = start_responder()
    stop(target)
    session = tracer.attach(target.pid)
    target.signal(signal.SIGCONT)
    target.check(2)
    target.signal(signal.SIGSTOP)
    os.waitid(os.P_PID, target.pid, os.WSTOPPED)
    session.detach()
    wait_until(lambda: procfs.state(target.pid) == "T", "the target is still stopped")
    target.signal(signal.SIGCONT)
    target.check()
    expect_untouched(target.pid)
    expect_counts(tracer.replay(), {"respond": 2})


def test_stops_and_continues_throughout(tracer):
    target = cycles.start_target("threads")

    def jolt():
        target.signal(signal.SIGSTOP)
        os.sched_yield()
        target.signal(signal.SIGCONT)

    for _ in range(10):
        session = tracer.start_attach(target.pid)
        wait_until(lambda: jolt() or "attached" in session.err or session.status, "it attaches")
        for _ in range(50):
            jolt()
        session.signal(signal.SIGINT)
        wait_until(lambda: jolt() or session.status is not None, "it detaches")
        expect_equal(session.status, 0)
        with target.checked():
            expect_untouched(target.pid)


def test_leader_is_a_zombie(tracer):
    target = start_responder("zombie")
    wait_until(lambda: procfs.state(target.pid) == "Z", "the leader has exited")
    trace_two_requests(tracer, target)


@each("deleted", "replaced")
def test_executable_is_gone(tracer, fate):
    target = start_responder()
    os.remove("responder")
    if fate == "replaced":
        build_orchard(name="responder")
    trace_two_requests(tracer, target)


def test_seccomp_filter_kills_on_mmap(tracer):
    trace_two_requests(tracer, start_responder("no-mmap"), mappings_may_stay=True)


def test_blocked_sigtrap_keeps_its_handler_and_mask(tracer):
    target = Process(build("trap_blocker.c"))
    target.read_line()
    expect_equal(target.ask(), "handled, blocked")
    session = tracer.attach(target.pid)
    expect_equal([target.ask(), target.ask()], ["handled, blocked"] * 2)
    session.detach()
    expect_equal(target.ask(), "handled, blocked")
    result = target.finish()
    expect_equal((result.status, result.out), (0, "trapped\n"))
    expect_part(tracer.replay(), "describe { sigaction sigprocmask")


@each("server", "threads", "execs")
def test_two_hundred_cycles(tracer, kind):
    target = cycles.start_target(kind)
    chance = random.Random(kind)
    for _ in range(200):
        cycles.run_cycle(tracer, target, cycles.detach_politely, chance)
