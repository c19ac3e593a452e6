"""stack: where each thread is now."""

import json
import re

from harness import procfs
from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_refusal, expect_untouched
from harness.marks import each, on, once
from harness.paths import PROGRAMS
from harness.process import Process, wait_until
from harness.targets import Storm

SOURCES = PROGRAMS / "servers"


def start(*words, threads, command="gcc -O1 -g -pthread", source="stuck.c"):
    target = Process(build(SOURCES / source, command), *words)
    expect_equal(target.read_line(), "ready")

    def states():
        return "".join(map(procfs.state, procfs.threads(target.pid)))
    wait_until(lambda: states() == "S" * (threads or len(states())) == states(), "all sleep")
    return target


def survey(tracer, target, options=""):
    found = json.loads(tracer.view(f"stack -p {target.pid} --format=json {options}", status=0).out)
    expect_untouched(target.pid)
    return found


def frame_of(thread, function):
    return next(frame for frame in thread["frames"] if frame["function"] == function)


@once
@each("gcc -g", "gcc -O2 -g", "clang -g", "clang -O1 -g", "gcc -g -static")
def test_deadlock_has_its_locks_holders_lines_and_arguments(tracer, command):
    target = start("deadlock", threads=2, command=f"{command} -pthread")
    first, second = target.pid, max(set(procfs.threads(target.pid)) - {target.pid})
    text = tracer.view(f"stack -p {first}", status=0).out
    for line in [f"thread {first} (stuck), waits for journal, held by {second}",
                 "    take(first=&cache, second=&journal)  stuck.c:17",
                 f"thread {second} (stuck), waits for cache, held by {first}",
                 "    take(first=&journal, second=&cache)  stuck.c:17",
                 f"deadlock:\n    {first} waits for journal, held by {second}"]:
        assert f"\n{line}\n" in text, f"no {line!r} in\n{text}"
    expect_equal(survey(tracer, target)["deadlocks"], [[first, second]])


@once
def test_deadlock_is_found_in_a_stripped_static_program(tracer):
    target = start("deadlock", threads=2, command="gcc -O1 -static -s -pthread")
    expect_equal(list(map(sorted, survey(tracer, target)["deadlocks"])),
                 [sorted(procfs.threads(target.pid))])


@once
def test_waits_for_a_read_write_lock_and_for_a_thread_make_a_ring(tracer):
    target = start("table", threads=3)
    found = survey(tracer, target)
    main, reader, writer = found["threads"]
    expect_equal([(thread["lock"], thread["held_by"]) for thread in (reader, writer)],
                 [("table", target.pid)] * 2)
    expect_equal((main["joins"], found["deadlocks"]),
                 (writer["tid"], [[target.pid, writer["tid"]]]))


@once
def test_holder_that_has_ended_is_no_deadlock(tracer):
    target = start("abandoned", threads=1)
    text = tracer.view(f"stack -p {target.pid}", status=0).out
    assert re.search(r"waits for cache, held by \d+, which has ended\n", text), text
    assert "deadlock" not in text


@once
def test_equal_stacks_are_grouped_with_their_inlined_frames(tracer):
    target = start("pool", threads=4)
    text = tracer.view(f"stack -p {target.pid}", status=0).out
    assert re.search(r"\n3 threads: \d+ \d+ \d+ \(stuck\), in (pause|ppoll)", text), text
    assert "\n    doze(tries=3)  stuck.c:24 (inlined)\n    serve(name=NULL)  stuck.c:30\n" in text


@once
def test_arguments_that_differ_within_a_group_are_not_shown_as_one(tracer):
    target = start("pool", "apart", threads=4)
    assert "    serve(name=...)" in tracer.view(f"stack -p {target.pid}", status=0).out
    text = tracer.view(f"stack -p {target.pid} --no-merge", status=0).out
    expect_equal(re.findall(r"serve\((.*)\)", text), ["name=&cache", "name=NULL", "name=NULL"])


@once
@on("x86_64", "aarch64")
@each("go build")
def test_goroutines_are_grouped(tracer, command):
    target = start(threads=None, command=command, source="parked.go")
    wait_until(lambda: "\n3 goroutines: " in tracer.view(f"stack -p {target.pid}").out, "they park")
    lines = [frame_of(thread, "main.consume")["line"]
             for thread in survey(tracer, target)["threads"]
             if "goroutine" in thread and "main.consume" in str(thread)]
    expect_equal(lines, [9] * 3)


@once
def test_children_are_looked_at_too(tracer):
    target = start(threads=1, source="workers.c", command="gcc -g")

    def workers():
        threads = survey(tracer, target, "--children")["threads"]
        return sorted(frame["arguments"] for thread in threads for frame in thread["frames"]
                      if frame["function"] == "work")
    wait_until(lambda: len(workers()) == 3, "all are at work")
    expect_equal(workers(), ["id=1", "id=2", "id=3"])


@once
def test_transfers_and_timed_waits_are_not_cut_short(tracer):
    target = Storm("transfers", source="hauler.c")
    for _ in range(15):
        assert "main(" in tracer.view(f"stack -p {target.pid} --no-args", status=0).out
    with target.checked():
        expect_untouched(target.pid, finisher_may_stay=True)
    expect_equal((open("cut").read(), target.err), ("", ""))


@once
@each("gcc -O1 -g", "gcc -O1 -g -static")
def test_thread_that_is_not_stopped_has_the_callers_of_a_leaf(tracer, command):
    """On a board, syscall() leaves its return address in a register, which /proc does not show."""
    target = start(threads=1, source="leaf_wait.c", command=command)
    thread, = survey(tracer, target)["threads"]
    expect_equal([(frame["function"], frame["line"]) for frame in thread["frames"][1:4]],
                 [("await_input", 10), ("serve", 17), ("main", 23)])


@once
def test_missing_process_is_refused(tracer):
    expect_refusal(tracer.view("stack"), 2, "-p PID")
    expect_refusal(tracer.view("stack -p 4194305"), 1, "no such process")


@once
@each("execs", "forks", "threads")
def test_process_that_keeps_changing_is_seen_and_let_go(tracer, kind):
    target = Storm(kind)
    for _ in range(25):
        text = tracer.view(f"stack -p {target.pid} --children --no-args", status=0).out
        assert f"process {target.pid}: " in text, text
    with target.checked():
        expect_untouched(target.pid)


@once
def test_time_limit_of_a_socket_is_not_started_again(tracer):
    target = Process(build_text(
        "#include <sys/socket.h>\n#include <sys/time.h>\n#include <unistd.h>\n"
        "void listen_on(int fd, int tag) { recv(fd, &tag, 1, 0); }\n"
        "int main(void) { int s[2]; socketpair(AF_UNIX, SOCK_STREAM, 0, s);"
        " setsockopt(s[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ 900 },"
        " sizeof(struct timeval));"
        ' write(1, "ready\\n", 6); listen_on(s[0], 42); }', "gcc -g -w"))
    expect_equal(target.read_line(), "ready")
    wait_until(lambda: procfs.state(target.pid) == "S", "it sleeps")
    turns = procfs.status(target.pid)["voluntary_ctxt_switches"]
    text = tracer.view(f"stack -p {target.pid}", status=0).out
    assert re.search(r"listen_on\(fd=\d+, tag=42\).*\n    main\(", text), text
    expect_equal(procfs.status(target.pid)["voluntary_ctxt_switches"], turns)


@once
@on("x86_64")
def test_float_under_a_signal_handler_is_not_made_up(tracer):
    target = Process(build_text(
        "#include <signal.h>\n#include <unistd.h>\nvolatile double sink;\n"
        'void on_alarm(int n) { write(1, "ready\\n", 6); for (;;) pause(); }\n'
        "__attribute__((noipa)) void spin(double d) { for (;;) sink += d; }\n"
        "int main(void) { signal(SIGALRM, on_alarm); ualarm(50000, 0); spin(9.5); }",
        "gcc -O2 -g -w"))
    expect_equal(target.read_line(), "ready")
    text = tracer.view(f"stack -p {target.pid}", status=0).out
    assert re.search(r"<signal handler>\n    spin\(d=(\?|9.5)\)", text), text
