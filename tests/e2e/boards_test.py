"""What an embedded engineer does, at a size that an emulated board gets through in seconds.

On a board, BUSYBOX names Debian's static busybox for it, and HOST_TRACER the host's ptr-trace.
"""

import os
import shutil
import signal
import time

from harness import procfs
from harness.compiler import build
from harness.expect import expect_equal, expect_part, expect_tree, expect_untouched
from harness.marks import each, on, once, only
from harness.paths import MACHINE, TRACER
from harness.process import Process, output_of, wait_until, wait_until_asleep
from harness.targets import Responder
from harness.tracer import Tracer

from .orchard import OWN_TREE, build_orchard

BUSYBOX = os.environ.get("BUSYBOX", "/bin/busybox")
HOST = Tracer("breakpoint", [os.environ.get("HOST_TRACER", TRACER)])


def nameless_functions(tree):
    return [name for name in tree.counts() if name.startswith("sub_")]


def test_static_busybox_is_launched(tracer):
    tree = tracer.trace("-F main", BUSYBOX, "expr", "6", "*", "7", "-", "42", status=1)
    assert tree.counts()["main"] == 1 and tree.depth() > 6 and len(nameless_functions(tree)) > 20


def test_static_busybox_is_attached(tracer):
    shell = Process(BUSYBOX, "sh")
    expect_equal(shell.ask("echo $((6 * 7))"), "42")
    wait_until(lambda: procfs.system_call(shell.pid) is not None, "the shell reads")
    # On a slow board, one command's stops are enough to use a budget up.
    session = tracer.attach(shell.pid, "--max-overhead none")
    expect_equal(shell.ask("echo $((7 * 8))"), "56")
    session.detach()
    expect_equal(shell.ask("echo $((8 * 9))"), "72")
    expect_untouched(shell.pid)
    tree = tracer.replay()
    assert "[running" in tree.outline() and len(nameless_functions(tree)) > 20


@each("gcc -O2", "gcc -O0", "gcc -O2 -static", "clang -O2")
def test_attach_finds_the_stack_without_unwind_tables(tracer, command):
    flags = "-s -fno-asynchronous-unwind-tables -fno-unwind-tables"
    target = Responder(build("endless.c", f"{command} {flags}"))
    session = tracer.attach(target.pid, "-F main -D 3")
    target.check()
    session.detach()
    expect_part(tracer.replay(),
                "main[running,unfinished] { sub[running,unfinished] { sub[running]")


@on("arm")
@once
def test_attach_reads_an_epilogue_that_is_conditional(tracer):
    target = Responder(build("endless.c", "clang -O2 -s -marm"))
    session = tracer.attach(target.pid)
    target.check(2)
    session.detach()
    expect_part(tracer.replay(), "sub[running] { read[running] } dprintf")


@each("gcc", "musl-gcc")
def test_stripped_program_shows_library_calls_with_values(tracer, compiler):
    tracer.compare("-a -F main", build("imports.c", f"{compiler} -O2 -fno-builtin -s"), "1234")
    text = tracer.view("replay -f none --no-event", status=0).out
    for call in ('strtol("1234", NULL, 10) = 1234;', 'strlen("1234") = 4;',
                 'strtod("2.5", NULL) = 2.5;',
                 'chdir("/no/such") = -1 ENOENT', 'puts("1234")'):
        assert call in text


def test_host_replays_with_names_from_the_unstripped_copy(tracer):
    program = build_orchard("-Wl,--build-id")
    shutil.copy(program, "unstripped")
    output_of("strip", program)
    here = tracer.trace("--no-libcall -F main", program).outline()
    assert "sub" in here and "harvest" not in here
    expect_tree(HOST.replay(), here)
    expect_tree(HOST.replay("--with-syms unstripped"), OWN_TREE)


def added_calls_and_stops(tracer, options, short_run, long_run):
    counts = []
    for command in short_run, long_run:
        tracer.compare(options, *command)
        counts.append((tracer.number("calls"), tracer.number("stops")))
    (few_calls, few_stops), (many_calls, many_stops) = counts
    return many_calls - few_calls, many_stops - few_stops


@only("fast")
@each("gcc -O2", "gcc -O2 -s", "gcc -O2 -s -static", "gcc -O2 -include large_code.h")
def test_no_stop_for_each_call(tracer, command):
    program = build("many_calls.c", command)
    calls, stops = added_calls_and_stops(tracer, "-F main", [program, 100], [program, 20_100])
    assert calls >= 20_000 and stops < 20


@only("fast")
def test_no_stop_for_each_call_back_from_the_c_library(tracer):
    program = build("sorts.c")
    calls, stops = added_calls_and_stops(tracer, "-a", [program, 100], [program, 3000])
    assert calls >= 20_000 and stops < 20


@only("fast")
def test_no_stop_for_each_call_of_static_busybox(tracer):
    counting = "i=0; while [ $i -lt {} ]; do i=$((i + 1)); done".format
    calls, stops = added_calls_and_stops(tracer, "", [BUSYBOX, "sh", "-c", counting(120)],
                                         [BUSYBOX, "sh", "-c", counting(220)])
    # A far jump takes eight bytes, for which a few places have no room.
    assert calls >= 20_000 and stops < calls / (40 if MACHINE == "riscv64" else 100)


@once
def test_attach_does_not_start_a_sleep_afresh(tracer):
    target = Process(build("long_sleep.c"))
    expect_equal(target.read_line(), "ready")
    wait_until_asleep(target.pid)
    asleep = time.monotonic()
    time.sleep(1)
    tracer.attach(target.pid).detach()
    wait_until_asleep(target.pid)
    at_most = 3600 - (time.monotonic() - asleep)
    target.signal(signal.SIGUSR1)
    # A slow machine only leaves less. The kernel may add its timer slack.
    assert float(target.read_line()) < at_most + 0.1


@on("aarch64", "riscv64")
def test_scalable_vectors_survive_injected_system_calls(tracer):
    def user_ticks():
        return int(procfs.read(target.pid, "stat").rpartition(")")[2].split()[11])

    target = Process(build("scalable_vectors.c"))
    expect_equal(target.read_line(), "ready")
    start = user_ticks()
    wait_until(lambda: user_ticks() > start + 10, "it spins")
    tracer.attach(target.pid).detach()
    target.signal(signal.SIGUSR1)
    expect_equal(target.read_line(), "kept")


@on("arm")
@each("-mfloat-abi=soft -march=armv4t -marm", "-mfloat-abi=soft -mthumb", "-mfloat-abi=hard")
def test_floating_point_values_follow_the_files_convention(tracer, options):
    tracer.compare("-a -P pick", build("bare_floats.c", f"gcc -O1 -g -nostdlib -static {options}"))
    expect_equal(tracer.view("replay -f none --no-event", status=0).out.split("\n")[:3],
                 ["pick(1, 2.5, 3.25, 4) = 3.25;"] * 3)
