"""--locks: who waits for which lock, and who holds it."""

import json

from harness.compiler import build
from harness.expect import expect_equal, expect_message, expect_refusal, expect_untouched
from harness.marks import each, on, once
from harness.paths import PROGRAMS
from harness.process import Process, wait_until
from harness.stored import store

SOURCES = PROGRAMS / "servers"
WAITS = [("plain", "wait_plain", "hold_plain"), ("queue", "wait_to_fill", "hold_until_filled"),
         ("table", "wait_to_read", "hold_for_writing"), ("timed", "wait_timed", "hold_timed")]


def contended(command="g++ -O1 -g"):
    return build(SOURCES / "contended.cc", f"{command} -std=c++17 -pthread")


def waits(tracer):
    """Less those of a thread that a condition variable wakes, which depend on chance."""
    rows = json.loads(tracer.view("report --locks --format=json", status=0).out)
    return sorted((row["lock"], row["waiter"], row["holder"]) for row in rows
                  if row["waiter"] != "hold_until_filled")


@each("g++ -g", "g++ -O2 -g", "clang++ -O1", "g++ -O1 -static")
def test_each_kind_of_lock_has_its_waiter_and_its_holder(tracer, command):
    tracer.compare("--locks", contended(command))
    expect_equal(waits(tracer), WAITS)
    assert tracer.number("stops") < 100, "a lock that is not contended has cost a stop"


def test_wait_stands_among_the_calls_and_the_system_calls(tracer):
    tree = tracer.trace("--locks --syscalls -P '^(wait|hold)_' --no-libcall", contended())
    expect_equal(waits(tracer), WAITS)
    assert tree.find("wait_plain")
    text = tracer.view("replay -F wait_plain").out
    assert '  lock:wait(lock=&plain, waiter="wait_plain")' in text


def test_wait_that_never_ends_is_seen_from_the_attach_and_outlasts_it(tracer):
    target = Process(build(SOURCES / "stuck.c", "gcc -O1 -g -pthread"), "deadlock")
    expect_equal(target.read_line(), "ready")
    for _ in range(2):
        session = tracer.attach(target.pid, "--locks")
        wait_until(lambda: tracer.view("replay").out.count("lock:wait(") == 2, "both are seen")
        session.detach()
        expect_equal(waits(tracer), [("cache", "take", "?"), ("journal", "take", "?")])
        expect_untouched(target.pid)
    assert "deadlock" in tracer.view(f"stack -p {target.pid}", status=0).out


@on("x86_64")
def test_library_whose_locks_are_not_known_is_named(tracer):
    expect_message(tracer.compare("--locks", build("jobs.c", "musl-gcc"), 1), "no locks to watch")


@once
def test_report_needs_a_recording_with_locks(tracer):
    store("#1 main:1")
    expect_refusal(tracer.view("report --locks"), 1, "not recorded with --locks")
