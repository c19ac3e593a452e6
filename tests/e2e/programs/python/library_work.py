"""Some of the standard library's modules at work."""

import difflib
import fractions
import json
import re
import textwrap
import tomllib

TEXT = "A tracer shows what a program does, call by call, and needs no rebuild. " * 3


def work():
    print(textwrap.fill(TEXT, 30))
    print(list(difflib.ndiff(TEXT.split(), TEXT.replace("call", "cell").split()))[:9])
    print(json.dumps(tomllib.loads('a = [1, 2.5, "x"]\n[b.c]\nd = true\n'), indent=1))
    print(sum(fractions.Fraction(1, n) for n in range(1, 30)))
    print(re.findall(r"(?i)\b(\w+)(?: by \1|,)", TEXT))
