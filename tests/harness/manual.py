"""What the program's own --help says it has."""

import functools
import re

from .paths import TRACER
from .process import output_of


@functools.cache
def commands():
    names = re.findall(r"^  ([a-z]+)  ", output_of(TRACER, "--help"), re.M)
    assert {"live", "record", "replay"} <= set(names), names
    return names


def options_of(command):
    """Both spellings of each option, with their dashes."""
    rows = re.findall(r"^  (?:(-\w)\b|  )(?:, |  )?(--[\w-]+)?", help_of(command), re.M)
    options = {option for row in rows for option in row if option}
    assert {"-h", "--help"} < options, options
    return options


def help_of(command):
    return output_of(TRACER, command, "--help")
