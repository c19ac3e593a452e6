"""The options of replay."""

from pathlib import Path

from harness.expect import expect_equal
from harness.marks import once
from harness.process import Process, wait_until
from harness.stored import store
from harness.targets import start_responder

from .orchard import build_orchard


def replay(tracer, options):
    return tracer.view(f"replay {options}", status=0).out.splitlines()


@once
def test_fold_merges_only_identical_neighbours(tracer):
    store("main{ f{ g:1 g:1 } f{ g:2 g:2 } f{ g:1 } h:1 h{ +1 }! }")
    expect_equal(replay(tracer, "--fold -f duration")[1:], [
        "            | main() {",
        "            |   f() { /* 2 times */",
        "   6.000 us |     g(); /* 2 times */",
        "   6.000 us |   } /* f */",
        "            |   f() {",
        "   1.000 us |     g();",
        "   1.000 us |   } /* f */",
        "   1.000 us |   h();",
        "   1.000 us |   h(); /* unwound */",
        "   9.000 us | } /* main */"])


@once
def test_column_view_reuses_the_column_of_a_thread_that_has_ended(tracer):
    store("#1 a{ +1 #2/1 b:1 +1 #3/1 c:1 +1 #1 d:1 }")
    expect_equal(replay(tracer, "-f none --column-offset 2 --no-comment"),
                 ["a() {", "    b();", "    c();", "  d();", "}"])


@once
def test_triggers_add_colour_and_the_hidden_callers(tracer):
    store("main{ a{ b:1 } }")
    expect_equal(replay(tracer, "-f none -F b -T b@backtrace"),
                 ["/* backtrace [0] main */", "/* backtrace [1] a */", "b();"])
    expect_equal(replay(tracer, "-f none -F b -T b@color=red --color=yes"), ["\x1b[31mb\x1b[0m();"])


def test_libname_names_the_library_of_a_call(tracer):
    tracer.compare("--no-event", build_orchard())
    expect_equal(replay(tracer, "-f none -F dprintf --libname"), ["dprintf@libc.so.6();"])


def test_follow_prints_calls_while_they_are_recorded_and_ends_with_the_trace(tracer):
    target = start_responder()
    session = tracer.attach(target.pid)
    follower = Process(*tracer.command, "replay", "--follow", "-F", "respond", stdout="followed")
    for count in [1, 2]:
        target.check()
        wait_until(lambda: Path("followed").read_text().count("respond(") >= count, "it shows")
    session.detach()
    expect_equal(follower.wait(), 0)
    expect_equal(Path("followed").read_text().splitlines(), replay(tracer, "-F respond"))
