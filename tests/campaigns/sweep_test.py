"""The commands of tests/sweep, each untraced and traced."""

import os
import shutil
from pathlib import Path

from harness.expect import expect_equal
from harness.launch import planned
from harness.marks import each_named, once
from harness.process import run
from harness.tracer import TRACE, Tracer, expect_same_behaviour

WORDS = "pear apple quince fig cherry date banana grape lemon melon".split()


def lines(items):
    return "".join(f"{item}\n" for item in items)


def lay_out(folder):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "tree" / "branch").mkdir(parents=True)
    for name, text in {"words": lines(WORDS), "sorted": lines(sorted(WORDS)),
                       "numbers": lines(range(20)), "tree/branch/leaf": "green\n",
                       "hello.c": "int main(void) { return 6 * 7; }\n"}.items():
        (folder / name).write_text(text)
    run("gcc", "-c", "hello.c", cwd=folder, status=0)


def run_afresh(*argv):
    """Returns the result and the files that are there afterwards."""
    folder = Path("work").resolve()
    lay_out(folder)
    result = run(*argv, cwd=folder, stdin=lines(WORDS), env={"HOME": str(folder)})
    return result, {str(path): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@once
@each_named(planned())
def test_command(tracer, plan):
    engine, argv = plan
    tracer = Tracer(engine)
    plain, plain_files = run_afresh(*argv)
    options = f"--lib libc -d {os.path.abspath(TRACE)}"
    traced, traced_files = run_afresh(*tracer.argv("record", options, *argv))
    expect_same_behaviour(traced, plain)
    expect_equal(traced_files, plain_files)
    assert tracer.number("calls") > 10
