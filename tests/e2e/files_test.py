"""-o and -d destroy nothing but an earlier result, and captured values stay private."""

import os
import shutil
import stat
from pathlib import Path

from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_refusal,
                            expect_untouched)
from harness.marks import each, once
from harness.process import Process, run
from harness.targets import start_responder
from harness.tracer import TRACE

from .orchard import build_orchard


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def make_inputs(tracer):
    tracer.record("-d other", build_orchard(), status=0)
    shutil.copy("other", TRACE)
    shutil.copy("orchard", "library.so")
    os.link("orchard", "hard")
    Path("options").write_text("--demangle=no\n")
    os.symlink("options", "soft")
    Path("words").write_text("some words\n")
    Path("chore").write_text("#!/bin/sh\necho ran\n")
    os.chmod("chore", 0o755)


@each("-o hard ./orchard", "-o library.so ./orchard", "-o chore ./chore", "-o ./chore chore",
      "-o words cat ./words", "-o words dd if=words",
      "-o soft --opt-file options ./orchard",
      "-o other -d ./other ./orchard", "-o new -d ./new ./orchard",
      "-o other.old -d other ./orchard")
def test_live_output_is_none_of_the_inputs(tracer, words):
    make_inputs(tracer)
    before = folder()
    result = tracer.live(words, env={"PATH": f"{os.environ['PATH']}:{os.getcwd()}"})
    expect_refusal(result, 125, f"-o {words.split()[1]}", "overwrite")
    assert folder() == before


@once
@each("list -o hard ./orchard", "list -o library.so --with-syms . ./orchard",
      "list -o soft --opt-file options ./orchard", "report -o soft --opt-file options",
      "report -o ./other --diff other", "replay -o orchard", "dump -o hard --json",
      f"replay -o ./{TRACE} --follow", f"graph -o ./{TRACE}", f"profile -o ./{TRACE} --html")
def test_output_of_a_view_is_none_of_the_inputs(tracer, words):
    make_inputs(tracer)
    before = folder()
    expect_refusal(tracer.view(words), 1, f"-o {words.split()[2]}")
    assert folder() == before


@each("exec 3>>words; echo ready; read line", "echo ready; read line")
def test_output_is_no_file_of_an_attached_process(tracer, script):
    Path("words").write_text("some words\n")
    target = Process("sh", "-c", script, "sh" if "words" in script else "words")
    expect_equal(target.read_line(), "ready")
    expect_refusal(tracer.live(f"-o words -p {target.pid}"), 125, "-o words", target.pid)
    expect_equal(folder(), {"words": b"some words\n"})


@each(("stdout", ">>"), ("stderr", "2>>"))
def test_output_to_a_stream_that_appends_keeps_the_file(tracer, case):
    Path("log").write_text("earlier\n")
    run("sh", "-c", f'"$@" {case[1]}log', "sh",
        *tracer.argv("", f"-q -o /dev/{case[0]}", build_orchard()), status=0)
    text = Path("log").read_text()
    assert text.startswith("earlier\n") and "main() {" in text


def test_output_is_not_the_standard_input(tracer):
    Path("words").write_text("some words\n")
    result = run("sh", "-c", '"$@" <words', "sh", *tracer.argv("", "-o words cat"))
    expect_refusal(result, 125, "-o words", "standard input")
    expect_equal(folder(), {"words": b"some words\n"})


@each("words", "orchard", "soft")
def test_trace_does_not_displace_another_kind_of_file(tracer, name):
    make_inputs(tracer)
    before = folder()
    expect_refusal(tracer.record(f"-d {name} ./orchard"), 125, name, "not a trace", "-d")
    assert folder() == before


def test_empty_file_is_replaced_and_the_older_trace_stays(tracer):
    tracer.compare(f"-d {TRACE}.old -F sell", build_orchard())
    older = Path(f"{TRACE}.old").read_bytes()
    Path(TRACE).touch()
    expect_counts(tracer.trace("", "./orchard"), {"harvest": 1})
    expect_equal(Path(f"{TRACE}.old").read_bytes(), older)


def test_old_file_that_is_no_trace_stays(tracer):
    Path(f"{TRACE}.old").write_text("precious")
    tracer.compare("-F sell", build_orchard())
    result = tracer.compare("", "./orchard")
    kept, = Path().glob(f"{TRACE}.??????")
    expect_message(result, f"{TRACE}.old exists and is not a trace", kept)
    expect_equal(Path(f"{TRACE}.old").read_text(), "precious")
    expect_counts(tracer.replay(), {"sell": 1, "harvest": 0})
    expect_counts(tracer.replay(f"-d {kept}"), {"harvest": 1})


def test_trace_that_is_being_written_stays_in_its_place(tracer):
    program = build_orchard()
    tracer.compare("-d first", program)
    target = start_responder()
    session = tracer.attach(target.pid, "-d first.old")
    expect_refusal(tracer.record("-d first.old", program), 125, "first.old", "being written")
    expect_refusal(tracer.view("report -d first -o first.old"), 1, "being recorded")
    expect_message(tracer.compare("-d first", program), "first.old is being written")
    target.check(2)
    session.detach()
    expect_untouched(target.pid)
    expect_counts(tracer.replay("-d first.old"), {"respond": 2})
    expect_equal(tracer.compare("-q -d first.old", program).err, "")


def test_recordings_that_start_together_lose_no_trace(tracer):
    program = build("responder.c", "gcc -O1 -pthread")
    fronts = [Process(*tracer.argv("record", "", program)) for _ in range(4)]
    started = [front for front in fronts if front.stdout.read(6) == b"ready\n"]
    for front in started:
        expect_equal(front.ask(), "1")
    for front in fronts:
        expect_equal(front.finish().status, 0 if front in started else 125)
    traces = list(Path().glob(f"{TRACE}*"))
    assert started and len(traces) == len(started)
    for path in traces:
        expect_counts(tracer.replay(f"-d {path}"), {"respond": 1})


@each("replay", "replay --follow", "dump --json", "dump --chrome", "dump --perfetto",
      "dump --firefox", "profile --html")
def test_results_with_values_are_private(tracer, view):
    os.umask(0o022)
    tracer.compare("-a", build_orchard("-g"))
    Path("existing").touch()
    for words in "-o new", "-o existing", "-o plain --no-args":
        tracer.view(f"{view} {words}", status=0)
    expect_equal([mode("new"), mode("existing"), mode("plain")], [0o600, 0o600, 0o644])
    assert os.path.getsize("new") > os.path.getsize("plain")


@each("dump --json", "dump --chrome", "dump --perfetto", "dump --firefox", "dump --callgrind",
      "profile --html")
def test_export_without_values_lacks_the_programs_arguments(tracer, view):
    tracer.compare("--no-libcall", build_orchard(), "--password=sesame")
    assert "sesame" in tracer.view("info", status=0).out
    tracer.view(f"{view} --no-args -o shared", status=0)
    assert b"orchard" in Path("shared").read_bytes()
    assert b"sesame" not in Path("shared").read_bytes()


@each("", "--stream")
def test_live_results_are_private_only_with_values(tracer, options):
    os.umask(0o027)
    program = build_orchard("-g")
    plain = run(program, status=0)
    for words in "-o values -a", "-o plain", "-o report -a --report":
        stream = "" if "--report" in words else options
        expect_equal(tracer.live(f"{stream} {words}", program, status=0).out, plain.out)
    expect_equal([mode("values"), mode("plain"), mode("report")], [0o600, 0o640, 0o640])
