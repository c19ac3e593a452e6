"""The x86-64 ptr-trace traces i386 programs. An i386 build runs the other tests as a board."""

import os
import signal

from harness import cases
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_part, expect_untouched
from harness.marks import each, on
from harness.paths import CASES
from harness.targets import start_responder
from harness.tracer import Tracer

CC = "i686-linux-gnu-gcc"
LIBRARIES = "/usr/i686-linux-gnu/lib"
DYNAMIC = f"-Wl,--dynamic-linker={LIBRARIES}/ld-linux.so.2,-rpath={LIBRARIES}"


def run_case(tracer, source):
    commands, checks = cases.parse(source)
    for check in checks:
        check.run(tracer, source, f"{commands[0].replace('gcc', CC, 1)} {DYNAMIC}")


@on("x86_64")
@each(*sorted((CASES / "i386").glob("*.c")),
      *(CASES / name for name in ("nesting.c", "library_calls.c", "long_jumps.c", "nameless.c",
                                  "own_sigtrap.c", "queued_signals.c")))
def test_case(tracer, source):
    run_case(tracer, source)


@on("x86_64")
def test_jumps_fit_in_the_three_gigabytes_of_a_32_bit_kernel(tracer):
    cramped = Tracer(tracer.engine, ["setarch", "--3gb", *tracer.command])
    run_case(cramped, CASES / "i386" / "cramped.c")
    traced = cramped.compare("-F main", build("many_calls.c", f"{CC} -O2 -static"), 2000)
    assert "keeps its breakpoints" not in traced.err
    assert (tracer.number("stops") < 200) == tracer.fast


@on("x86_64")
def test_exec_leads_from_one_word_size_to_the_other_and_back(tracer):
    wide, narrow = build("relay.c"), build("relay.c", f"{CC} -O1 {DYNAMIC}", "narrow")
    tracer.compare("-R word_size@retval -P word_size", wide, narrow, wide, narrow)
    lines = tracer.view("replay -f none --no-event", status=0).out.split()
    expect_equal("".join(lines), ("word_size()=8;" * 3 + "word_size()=4;" * 3) * 2)


@on("x86_64")
def test_library_calls_show_their_values(tracer):
    tracer.compare("-a -F main", build("imports.c", f"{CC} -O2 -fno-builtin -s {DYNAMIC}"), "1234")
    text = tracer.view("replay -f none --no-event", status=0).out
    for call in 'strlen("1234") = 4;', 'strtod("2.5", NULL) = 2.5;', '"/no/such") = -1 ENOENT':
        assert call in text


@on("x86_64")
def test_attach_shows_the_running_stack_and_leaves_no_mark(tracer):
    target = start_responder(command=f"{CC} -O1 -pthread {DYNAMIC}")
    session = tracer.attach(target.pid)
    target.check(3)
    session.detach()
    target.check()
    expect_untouched(target.pid)
    expect_counts(tracer.replay(), {"respond": 3})
    expect_part(tracer.replay(), "main[running,unfinished] { serve[running,unfinished] {"
                                 " read[running] respond { square dprintf }")


@on("x86_64")
def test_target_outlives_a_crash_of_the_controller(tracer):
    target = start_responder(command=f"{CC} -O1 -pthread -static")
    session = tracer.attach(target.pid)
    target.check(3)
    os.kill(session.controller, signal.SIGSEGV)
    expect_equal(session.wait(), 125)
    target.check(3)
    expect_untouched(target.pid, mappings_may_stay=True)
