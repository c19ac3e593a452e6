"""Makes a test of each function for each value and engine, names it, and picks tests by name.

A name is FILE/FUNCTION [VALUE] [ENGINE], as in "attach/attach_leaves_no_mark [fast]".
"""

import collections
import inspect
import itertools
import zlib

import pytest

from harness.tracer import ENGINES, Tracer


def pytest_addoption(parser):
    group = parser.getgroup("ptr-trace")
    group.addoption("--named", metavar="PATTERN", action="append", default=[],
                    help="run the tests whose names contain one of these")
    group.addoption("--not-named", metavar="PATTERN", action="append", default=[],
                    help="leave out the tests whose names contain this")
    group.addoption("--one-variant", action="store_true",
                    help="run each test with one of its values and one engine")
    group.addoption("--repeat", type=int, default=1, help="run each test this often")


def titles_and_arguments(function):
    if hasattr(function, "table"):
        return [(title, [value]) for title, value in function.table.items()]
    title = function.__name__.removeprefix("test_")
    if hasattr(function, "values"):
        return [(f"{title} [{getattr(value, 'name', value)}]" if value is not None else title,
                 [value]) for value in function.values]
    return [(title, [])]


def variants(module, function):
    """Yields the name, the engine and the further arguments of each test."""
    topic = module.__name__.rpartition(".")[2].removesuffix("_test")
    engines = getattr(function, "engines", ENGINES)
    for (title, arguments), engine in itertools.product(titles_and_arguments(function), engines):
        yield f"{topic}/{title}" + (f" [{engine}]" if engine else ""), engine, arguments


def is_picked(name, options):
    return (any(pattern in name for pattern in options.named or [""])
            and not any(pattern in name for pattern in options.not_named))


def picked(module, function, options):
    """The variants to run. With --one-variant, a test's title decides which."""
    found = [variant for variant in variants(module, function) if is_picked(variant[0], options)]
    if not options.one_variant:
        return found
    by_title = collections.defaultdict(list)
    for variant in found:
        by_title[variant[0].partition(" [")[0]].append(variant)
    return [same[zlib.crc32(title.encode()) % len(same)] for title, same in by_title.items()]


def pytest_pycollect_makeitem(collector, name, obj):
    """Picks before pytest makes its items, which is slow on an emulated board."""
    if collector.istestfunction(obj, name):
        names = [variant[0] for variant in variants(collector.module, obj)]
        if names and not any(is_picked(name, collector.config.option) for name in names):
            return []
    return None


def pytest_generate_tests(metafunc):
    function, options = metafunc.function, metafunc.config.option
    skip = [pytest.mark.skip(reason=function.skipped)] if hasattr(function, "skipped") else []
    rows = [pytest.param(engine, *arguments, marks=[pytest.mark.named(name), *skip],
                         id=name.partition("/")[2].removeprefix(function.__name__[5:] + " "))
            for name, engine, arguments in picked(metafunc.module, function, options)]
    has_value = hasattr(function, "table") or hasattr(function, "values")
    parameters = list(inspect.signature(function).parameters)[:1 + has_value]
    metafunc.parametrize(parameters, rows * options.repeat, indirect=["tracer"])


def pytest_itemcollected(item):
    item.user_properties.append(("name", item.get_closest_marker("named").args[0]))


@pytest.fixture
def tracer(request):
    return Tracer(request.param or "breakpoint")
