"""Runs the cmocka programs of this folder. Each of their cases counts as a test."""

import re

import pytest

from harness.marks import each_named, once
from harness.paths import BUILD, MACHINE, ROOT
from harness.process import run

FOLDER = ROOT / "tests" / "unit"
SOURCES = sorted([*FOLDER.glob("*_test.c"), *(FOLDER / MACHINE).glob("*_test.c")])
PROGRAMS = {source.stem.removesuffix("_test"): BUILD / source.relative_to(ROOT).with_suffix("")
            for source in SOURCES}
assert len(PROGRAMS) == len(SOURCES), "two unit tests have one name"


@once
@each_named(PROGRAMS)
def test_program(tracer, program, record_property):
    result = run(program, cwd=ROOT, env={"CMOCKA_MESSAGE_OUTPUT": "STDOUT"})
    started = re.findall(r"^\[ RUN +\].*\n", result.out, re.M)
    passed = len(re.findall(r"^\[ +OK \]", result.out, re.M))
    record_property("cases", (passed, len(started) - passed))
    if not passed or passed != len(started) or result.status:
        pytest.fail("".join(started[-1:]) + result.err[-6000:], pytrace=False)
