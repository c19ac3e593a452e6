"""Attaching to several processes, and what a trace says of processes and of their ends."""

import json
import re

from harness import procfs
from harness.calls import replayed_calls
from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_message, expect_untouched
from harness.paths import PROGRAMS
from harness.process import Process, wait_until
from harness.targets import Responder, start_responder


def start_family(*words):
    parent = Process(build(PROGRAMS / "servers" / "workers.c", "gcc -O1 -g"), *words)
    expect_equal(parent.read_line(), "ready")
    wait_until(lambda: len(procfs.descendants(parent.pid)) >= 3, "the workers are there")
    return parent


def served(tracer):
    return set(map(int, re.findall(r"serve\((\d+)\)", tracer.view("replay").out)))


def test_running_children_are_pointed_out(tracer):
    session = tracer.attach(start_family().pid)
    session.detach()
    expect_message(session, "3 running child processes", "--children")


def test_none_is_missed_while_a_child_makes_more(tracer):
    parent = start_family("breeding")
    session = tracer.attach(parent.pid, "--children -P serve -A serve")
    wanted = {1, 2, 3, 4, *range(100, 160)}
    wait_until(lambda: served(tracer) == wanted, "every process has served")
    session.detach()
    for pid in [parent.pid, *procfs.descendants(parent.pid)]:
        expect_untouched(pid)


def test_one_that_refuses_is_named_and_the_rest_go_on(tracer):
    busy, first, second = start_responder(), Responder("./responder"), Responder("./responder")
    rival = tracer.attach(busy.pid, "-d rival.data")
    session = Process(*tracer.argv("record", f"-p {busy.pid},{first.pid} -p 4194305",
                                   "-p", second.pid))
    wait_until(lambda: "attached to" in session.err, "it attaches")
    expect_message(session, f"attached to {first.pid} and 1 other process")
    expect_message(session, "cannot attach", busy.pid)
    expect_message(session, "cannot attach", 4194305)
    first.check(2)
    second.check(3)
    session.signal(2)
    expect_equal(session.wait(), 0)
    rival.detach()
    expect_equal(len(tracer.replay().find("respond")), 5)
    for target in busy, first, second:
        target.check()
        expect_untouched(target.pid)


def test_attach_fails_if_all_refuse(tracer):
    result = tracer.record("-p 4194305,4194306")
    expect_equal(result.status, 125)
    expect_message(result, "no process could be attached to")


def test_each_process_has_its_command_line(tracer):
    program = build_text('#include <unistd.h>\n#include <sys/wait.h>\n'
                         'int main(int n, char **w) { if (n < 3 && !fork())'
                         ' execl(w[0], "kid", "<b>", "\\033[m", NULL); wait(0); }', "gcc")
    tracer.compare("", program, "one")
    for view in "graph --task", "info":
        expect_equal(re.findall(r"text  \((.*)\)$", tracer.view(view, status=0).out, re.M),
                     ["./text one", r"kid <b> \x1b[m"])
    events = json.loads(tracer.view("dump --chrome", status=0).out)["traceEvents"]
    expect_equal([event["args"]["labels"] for event in events if event["name"] == "process_labels"],
                 ["./text one", "kid <b> \x1b[m"])


def test_fatal_signal_has_its_address_and_line(tracer):
    program = build_text("struct s { char a[8]; int b; } *volatile p;\n"
                         "int main(void) {\n return p->b; }", "gcc -g", "crash.c")
    tracer.record("", program, status=139)
    assert "/* signal SIGSEGV at 0x8 */" in tracer.view("replay").out
    tracer.record("--srcline", program, status=139)
    assert "/* signal SIGSEGV at 0x8, crash.c:3 */" in tracer.view("replay").out


def test_system_calls_show_their_arguments(tracer):
    program = build_text("#include <fcntl.h>\n#include <unistd.h>\n"
                         'int main(void) { openat(AT_FDCWD, "no/such", O_WRONLY | O_CREAT, 0644);'
                         ' write(1, "hello", 4); close(-1); }', "gcc -w")
    tracer.compare("-a --syscalls --no-libcall -F main", program)
    calls = [call.replace("|O_LARGEFILE", "") for call in replayed_calls(tracer, "--no-event")[1:]]
    expect_equal(calls, ['sys_openat(AT_FDCWD, "no/such", O_WRONLY|O_CREAT, 0644) = -1 ENOENT;',
                         'sys_write(1, "hell", 4) = 4;', "sys_close(-1) = -1 EBADF;"])


def test_system_call_that_has_not_returned_is_unfinished(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, "--syscalls")
    target.check()
    session.detach()
    last = [line for line in tracer.view("replay -f none --no-sched").out.splitlines()
            if "sys_read" in line][-1]
    assert "unfinished" in last, last
    target.check()
