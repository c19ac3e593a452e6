"""Ordinary users, the kernel's refusals, and targets in containers."""

import os
import shutil

from harness import procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_refusal,
                            expect_tree, expect_untouched)
from harness.marks import each, needs_root
from harness.paths import MACHINE, PROGRAMS
from harness.process import Process, output_of, wait_until
from harness.targets import Responder, start_responder

from .orchard import TREE, build_orchard

NOBODY = 65534


def as_ordinary_user(tracer):
    """Returns the words that run a command as an ordinary user, and puts them before ptr-trace."""
    if os.geteuid():
        return []
    os.chown(".", NOBODY, NOBODY)
    prefix = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    # The build folder may be closed to that user.
    tracer.command = [*prefix, os.path.abspath(shutil.copy(tracer.command[0], "."))]
    return prefix


def expect_attach_works(tracer, target, pid, calls=3):
    session = tracer.attach(pid)
    target.check(3)
    session.detach()
    target.check()
    expect_untouched(pid)
    expect_counts(tracer.replay(), {"respond": calls, "square": calls})
    return session


def test_ordinary_user_launches(tracer):
    as_ordinary_user(tracer)
    expect_tree(tracer.trace("-F main", build_orchard()), TREE)


def start_as_ordinary_user(tracer, *mode):
    return Responder(*as_ordinary_user(tracer), build("responder.c", "gcc -O1 -pthread"), *mode)


def test_ordinary_user_attaches(tracer):
    target = start_as_ordinary_user(tracer)
    expect_attach_works(tracer, target, target.pid)


def test_ordinary_user_attaches_to_a_deleted_program(tracer):
    target = start_as_ordinary_user(tracer)
    os.remove("responder")
    expect_attach_works(tracer, target, target.pid)


def test_ordinary_user_injects_nothing_under_a_filter_it_cannot_read(tracer):
    target = start_as_ordinary_user(tracer, "no-mmap")
    # With neither memory nor single steps, a probe cannot be passed.
    calls = 0 if MACHINE in ("arm", "riscv64") else 3
    session = expect_attach_works(tracer, target, target.pid, calls)
    expect_message(session, "seccomp", *([] if calls else ["taken out"]))


def test_undumpable_process_needs_a_capability(tracer):
    target = start_as_ordinary_user(tracer, "undumpable")
    result = tracer.record(f"-p {target.pid}")
    expect_refusal(result, 125, target.pid)
    assert "CAP_SYS_PTRACE" in result.err or "sudo" in result.err
    target.check()


@each((1, "sysctl"), (3, "reboot"))
def test_refusal_by_yama_names_the_cure(tracer, scope_and_cure):
    """The setting is a stand-in that only ptr-trace sees. The refusal itself has another cause."""
    scope, cure = scope_and_cure
    command = tracer.command
    target = start_as_ordinary_user(tracer, "undumpable")
    script = (f"mount -t tmpfs tmpfs /proc/sys/kernel && mkdir /proc/sys/kernel/yama && "
              f"echo {scope} >/proc/sys/kernel/yama/ptrace_scope && "
              'exec setpriv --bounding-set=-all "$@"')
    tracer.command[-len(command):-len(command)] = [
        "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    expect_refusal(tracer.record(f"-p {target.pid}"), 125, target.pid, "ptrace_scope", cure)
    target.check()


@needs_root
def test_process_of_another_user_is_refused(tracer):
    target = start_responder()
    as_ordinary_user(tracer)
    expect_refusal(tracer.record(f"-p {target.pid}"), 125, target.pid, "root", "sudo")
    target.check()


@needs_root
def test_root_without_the_capability_is_refused(tracer):
    command = tracer.command
    target = start_as_ordinary_user(tracer)
    os.chown(".", 0, 0)
    tracer.command = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace", *command]
    expect_refusal(tracer.record(f"-p {target.pid}"), 125, target.pid, "CAP_SYS_PTRACE")
    target.check()


def install_set_uid_program():
    shutil.copy("/usr/bin/id", "privileged")
    os.chmod("privileged", 0o4755)


@needs_root
def test_set_uid_child_is_let_go_and_keeps_its_privileges(tracer):
    install_set_uid_program()
    prefix = as_ordinary_user(tracer)
    script = "./privileged -u; id -u"
    result = tracer.record("", "sh", "-c", script, status=0)
    expect_equal([result.out, output_of(*prefix, "sh", "-c", script)], [f"0\n{NOBODY}\n"] * 2)
    expect_message(result, "privileged", "is not traced", "privileges")


@needs_root
def test_set_uid_program_is_traced_without_its_privileges(tracer):
    install_set_uid_program()
    as_ordinary_user(tracer)
    result = tracer.record("", "./privileged", "-u", status=0)
    expect_equal(result.out, f"{NOBODY}\n")
    expect_message(result, "privileged", "without its privileges", "sudo")
    expect_counts(tracer.replay(), {"main": 1})


def test_target_in_other_mount_and_pid_namespaces(tracer):
    """Outside, the path that the target was started by leads to another program."""
    build("responder.c", "gcc -O1 -pthread")
    os.mkdir("app")
    build_orchard(name="app/program")
    script = "mount -t tmpfs tmpfs app && cp responder app/program && exec app/program"
    target = Responder("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc",
                       "sh", "-c", script)
    pid, = procfs.descendants(target.pid)
    assert procfs.status(pid)["NSpid"].split()[-1] == "1"
    expect_attach_works(tracer, target, pid)


def test_program_that_enters_new_namespaces_is_followed(tracer):
    tree = tracer.trace("-F harvest", "unshare", "--map-root-user", "--mount", "--pid", "--fork",
                        build_orchard())
    expect_counts(tree, {"harvest": 1, "pick": 3})


def test_ordinary_user_looks_at_its_own_server(tracer):
    program = build(PROGRAMS / "servers" / "stuck.c", "gcc -O1 -g -pthread")
    target = Process(*as_ordinary_user(tracer), program, "deadlock")
    expect_equal(target.read_line(), "ready")
    wait_until(lambda: "deadlock:" in tracer.view(f"stack -p {target.pid}", status=0).out,
               "it is stuck")
    tracer.record(f"--locks --children --duration 300ms -p {target.pid}", status=0)
    assert "journal" in tracer.view("report --locks", status=0).out
    assert "CALLS/S" in tracer.view(f"top --duration 100ms -p {target.pid}", status=0).out
    expect_untouched(target.pid)
