"""Reads a replay's values back, as one line for each call: `f(1, "a") = 2;`."""

import re

from .expect import expect_equal

CLOSING = re.compile(r"\}(?: (= .*);)? /\* .* \*/")


def calls_in(replay):
    """The calls of a one-thread replay without columns, in order of entry."""
    calls, open_calls = [], []
    for line in map(str.strip, replay.split("\n")):
        if found := CLOSING.fullmatch(line):
            calls[open_calls.pop()] += f" {found[1]};" if found[1] else ";"
        elif line.endswith(" {"):
            open_calls.append(len(calls))
            calls.append(line.removesuffix(" {"))
        elif line and not line.startswith("#"):
            calls.append(line)
    expect_equal(open_calls, [])
    return calls


def replayed_calls(tracer, options=""):
    return calls_in(tracer.view(f"replay -f none --no-event {options}", status=0).out)


def traced_calls(tracer, options, *program):
    tracer.compare(options, *program)
    return replayed_calls(tracer)


def commented_calls(source):
    """The lines that follow `// |`. One that ends in `=` goes on in the next."""
    text = "\n".join(re.findall(r"^\s*// \| (.*)", source.read_text(), re.M))
    return text.replace("=\n", "= ").split("\n")


def expect_calls(calls, wanted):
    """In `wanted`, ADDRESS stands for any number in hex."""
    assert wanted
    for call, line in zip(calls, wanted):
        if not re.fullmatch(re.escape(line).replace("ADDRESS", "0x[0-9a-f]+"), call):
            expect_equal(call, line)
    expect_equal(calls[len(wanted):], wanted[len(calls):])
