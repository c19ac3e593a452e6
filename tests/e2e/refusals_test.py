"""Each mistake gets one clear line and the right status."""

import os
from pathlib import Path

from harness.expect import expect_equal, expect_refusal, expect_tree, expect_untouched
from harness.marks import each, once
from harness.process import Process
from harness.targets import start_responder
from harness.tracer import TRACE

from .orchard import build_orchard


@each("./missing", "ptr-trace-test-missing")
def test_missing_program(tracer, program):
    expect_refusal(tracer.live("", program), 127, program)
    expect_refusal(tracer.record("", program), 127, program)


def test_program_that_cannot_be_run(tracer):
    program = build_orchard()
    os.chmod(program, 0o644)
    expect_refusal(tracer.record("", program), 126, program)
    os.mkdir("folder")
    expect_refusal(tracer.record("", "./folder"), 126, "folder")


@once
def test_program_of_another_kind_of_processor(tracer):
    program = Path(build_orchard())
    original = program.read_bytes()
    byte_order, machine = 5, 18
    for offset, value, reason in (byte_order, 2, "big-endian"), (machine, 8, "architecture"):
        program.write_bytes(original[:offset] + bytes([value]) + original[offset + 1:])
        expect_refusal(tracer.record("", f"./{program}"), 125, program, reason)


def test_dead_process(tracer):
    ended = Process("true")
    ended.wait()
    expect_refusal(tracer.live(f"-p {ended.pid}"), 125, ended.pid)


def test_process_with_another_tracer(tracer):
    target = start_responder()
    first = tracer.attach(target.pid)
    expect_refusal(tracer.record(f"-d second -p {target.pid}"), 125, target.pid, first.controller)
    target.check()
    first.detach()
    expect_untouched(target.pid)


@once
@each("-D 0", "-D -1", "-D two", "-D 99999999999999999999", "-t 5parsecs", "-t -1ms", "-t ms",
      "--duration soon", "-f colour", "--demangle=maybe", "--match=fuzzy", "--color=loud",
      "-F (", "-P [", "--no-such-option")
def test_bad_option_value(tracer, option):
    culprit = option.replace("=", " ").split()[-1]
    expect_refusal(tracer.live("", *option.split(), build_orchard()), 2, culprit)


@once
@each("-p 0", "-p -3", "-p 12x", "-p 99999999999", "record", "list", "replay surplus", "record -F")
def test_bad_command_line(tracer, words):
    expect_refusal(tracer.view(words), 2)


@once
def test_both_a_process_and_a_program(tracer):
    target = start_responder()
    expect_refusal(tracer.live(f"-p {target.pid}", build_orchard()), 2, "-p")


@each("missing/trace", "/proc/trace", ".")
def test_unwritable_trace_path_runs_nothing(tracer, path):
    expect_refusal(tracer.record(f"-d {path}", build_orchard()), 125, path)


@once
def test_unwritable_output(tracer):
    tracer.record("", build_orchard(), status=0)
    expect_refusal(tracer.view("replay -o missing/text"), 1, "missing/text")
    expect_refusal(tracer.view("replay -o /dev/full"), 1, "space")


def test_failed_start_leaves_earlier_traces_in_place(tracer):
    program = build_orchard()
    for name in "pick_apple", "sell":
        tracer.record(f"-D 1 -F {name}", program, status=0)
    ended = Process("true")
    ended.wait()
    Path("text").write_text("not a program")
    before = sorted(os.listdir())
    for words in "./missing", "./text", f"-p {ended.pid}", f"-D 0 {program}", f"-F '(' {program}":
        assert tracer.record(words).status
        expect_tree(tracer.replay(), "sell")
        expect_tree(tracer.replay(f"-d {TRACE}.old"), "pick_apple")
        expect_equal(sorted(os.listdir()), before)


@once
@each("replay", "info")
def test_file_that_is_no_trace(tracer, verb):
    Path("blank").touch()
    Path("prose").write_text("It was a dark and stormy night.\n" * 10)
    os.mkdir("place")
    expect_refusal(tracer.view(verb), 1, TRACE)
    expect_refusal(tracer.view(f"{verb} -d blank"), 1, "blank", "empty")
    expect_refusal(tracer.view(f"{verb} -d place"), 1, "place", "folder")
    expect_refusal(tracer.view(f"{verb} -d prose"), 1, "prose", "not a")


@once
def test_list_of_what_is_no_program(tracer):
    Path("prose").write_text("It was a dark and stormy night.\n" * 10)
    os.chmod("prose", 0o755)
    expect_refusal(tracer.view("list ./prose"), 1, "prose")
    expect_refusal(tracer.view("list ./missing"), 1, "missing")
