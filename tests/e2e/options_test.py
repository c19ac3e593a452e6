"""--opt-file, PTR_TRACE_OPTIONS and the options that come from uftrace."""

import re
from pathlib import Path

from harness.expect import expect_equal, expect_refusal, expect_tree
from harness.marks import each, once
from harness.process import run

from .orchard import TREE, build_orchard

OPTIONS = """# Only the picking.
-F 'climb|sell'   # a regex
--notrace="pick_pear" \\
    -D 2
--no-libcall -f none
"""
WANTED = "climb { pick_apple } sell"
SAVED_FORMS = {
    "plain": OPTIONS,
    "Windows": "\ufeff" + OPTIONS.replace("\n", "\r\n"),
    "old Mac": OPTIONS.replace("\n", "\r"),
    "pasted": OPTIONS.replace(" ", "\u00a0").rstrip(),
}


def test_one_file_serves_recording_and_viewing(tracer):
    Path("options").write_text("-A pick@arg1 --fast " * tracer.fast + OPTIONS)
    program = build_orchard()
    expect_tree(tracer.trace("--opt-file options", program), WANTED)
    tracer.compare("", program)
    expect_tree(tracer.replay("--opt-file options -f tid"), WANTED)


@once
@each(*SAVED_FORMS)
def test_file_reads_the_same_however_it_was_saved(tracer, form):
    Path("options").write_bytes(SAVED_FORMS[form].encode())
    tracer.view(f"record --opt-file options {build_orchard()}", status=0)
    expect_tree(tracer.replay(), WANTED)


@once
def test_file_may_name_the_command_the_program_and_other_files(tracer):
    Path("inner").write_text(OPTIONS)
    Path("outer").write_text(f"record --opt-file inner {build_orchard()} 7")
    tracer.view("record --opt-file outer", status=7)
    expect_tree(tracer.replay(), WANTED)
    expect_refusal(tracer.view("--opt-file outer"), 2, "ptr-trace record --opt-file outer")


def test_command_line_overrides_the_variable(tracer):
    environment = {"PTR_TRACE_OPTIONS": "-F main -D 1 --no-pager --string-size 9"}
    tracer.compare("-D 2", build_orchard(), env=environment)
    expect_tree(tracer.replay(), "main { harvest pick_pear sell }")
    assert tracer.facts()["command"].startswith("PTR_TRACE_OPTIONS='-F main")
    expect_equal(tracer.view("replay -f none", env=environment).out.split(), ["main();"])


BAD_FILES = {
    b"-D 2\r\n-F 'main\n": ["options, line 2", "quote is not closed"],
    "-F \u201cmain\u201d".encode(): ["options, line 1", "typographic"],
    "-F main".encode("utf-16"): ["UTF-16"],
    b"-D deep": ["options: -D takes"],
    b"--no-such-thing": ["options: ", "no-such-thing"],
    b"--opt-file options": ["nested too deeply"],
    b"--opt-file missing": ["missing", "No such file"],
}


@once
def test_bad_options_are_refused_with_their_source(tracer):
    for text, words in BAD_FILES.items():
        Path("options").write_bytes(text)
        expect_refusal(tracer.view("--opt-file options true"), 2, *words)
    expect_refusal(tracer.view("true", env={"PTR_TRACE_OPTIONS": "ls"}), 2,
                   "PTR_TRACE_OPTIONS", "only options")


def test_options_with_no_meaning_here_are_ignored(tracer):
    options = "--libmcount-path /none --no-pltbind -e -b 1M --num-thread=2 --keep-pid -v"
    expect_tree(tracer.trace(options, build_orchard()), TREE)
    expect_tree(tracer.replay(options), TREE)


@once
def test_options_that_are_not_built_name_the_nearest(tracer):
    for options, nearest in [("-k", "--syscalls"), ("--watch cpu", "-A"), ("--host box", "copy")]:
        expect_refusal(tracer.view(f"record {options} true"), 2, options.split()[0], nearest)


@once
def test_some_command_knows_each_option_of_uftrace(tracer):
    names = re.findall(r"^  (?:-\w,? | {4}) ?(--[\w-]+)", run("uftrace", "--help").out, re.M)
    assert len(names) > 70
    unknown = [name for name in names if name != "--usage" and all(
        "no option" in tracer.view(f"{command} {name}").err
        for command in ["live", "report", "dump", "graph"])]
    expect_equal(unknown, [])
