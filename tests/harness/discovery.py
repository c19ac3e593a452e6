"""Finds the tests: cmocka programs, self-describing programs and Python functions."""

import dataclasses
import functools
import importlib
import itertools
import re
import typing

from . import cases
from .paths import BUILD, CASES, E2E, MACHINE, ROOT
from .process import run
from .tracer import ENGINES, Tracer


@dataclasses.dataclass
class Test:
    name: str
    body: typing.Callable  # Raises on failure. May return a Tally, if it stands for many cases.
    time_limit: int = 240


@dataclasses.dataclass
class Tally:
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    report: str = ""
    cpu_seconds: float = 0


def run_cmocka(program):
    result = run(program, cwd=ROOT, env={"CMOCKA_MESSAGE_OUTPUT": "STDOUT"})
    started = len(re.findall(r"^\[ RUN +\]", result.out, re.M))
    passed = len(re.findall(r"^\[ +OK \]", result.out, re.M))
    if passed and passed == started and not result.status:
        return Tally(passed)
    last_started = re.findall(r"^\[ RUN +\].*\n", result.out, re.M)[-1:]
    report = "".join(last_started) + f"{result.err[-6000:]}status {result.status}"
    return Tally(passed, max(started - passed, 1), report=report)


def unit_tests():
    folder = ROOT / "tests" / "unit"
    sources = [*folder.glob("*_test.c"), *(folder / MACHINE).glob("*_test.c")]
    for source in sorted(sources):
        program = BUILD / source.relative_to(ROOT).with_suffix("")
        yield Test(f"unit/{source.stem.removesuffix('_test')}",
                   functools.partial(run_cmocka, program))


def case_tests():
    sources = [*CASES.glob("*.*"), *(CASES / MACHINE).glob("*.*")]
    for source in sorted(path for path in sources if path.suffix != ".S"):
        commands, checks = cases.parse(source)
        for command, check, engine in itertools.product(commands, checks, ENGINES):
            words = " ".join([check.options, *check.arguments]).strip()
            yield Test(f"cases/{source.name} [{command}] [{words}] [{engine}]",
                       functools.partial(check.run, Tracer(engine), source, command))


def function_tests(prefix, function):
    engines = getattr(function, "engines", ENGINES)
    variants = [(value,) for value in getattr(function, "values", [])] or [()]
    for arguments, engine in itertools.product(variants, engines):
        labels = [str(getattr(value, "name", value)) for value in (*arguments, engine)
                  if value is not None]
        name = " ".join([prefix + function.__name__.removeprefix("test_"),
                         *(f"[{label}]" for label in labels)])
        body = functools.partial(function, Tracer(engine or "breakpoint"), *arguments)
        if hasattr(function, "skipped"):
            body = functools.partial(Tally, skipped=1, report=function.skipped)
        yield Test(name, body)


def python_tests(folder=E2E):
    for source in sorted(folder.glob("*_test.py")):
        module = importlib.import_module(f"{folder.name}.{source.stem}")
        for name, function in vars(module).items():
            if name.startswith("test_"):
                yield from function_tests(source.stem.removesuffix("_test") + "/", function)


def all_tests():
    return [*unit_tests(), *case_tests(), *python_tests()]
