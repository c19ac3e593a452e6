"""The programs of cases/, which state their own expected trees."""

import itertools

from harness import cases
from harness.marks import each_named
from harness.paths import CASES, MACHINE


def all_cases():
    table = {}
    sources = [*CASES.glob("*.*"), *(CASES / MACHINE).glob("*.*")]
    for source in sorted(path for path in sources if path.suffix != ".S"):
        for command, check in itertools.product(*cases.parse(source)):
            words = " ".join([check.options, *check.arguments]).strip()
            title = f"{source.name} [{command}] [{words}]"
            assert title not in table, f"two cases are named {title}"
            table[title] = check, source, command
    return table


@each_named(all_cases())
def test_case(tracer, case):
    check, source, command = case
    check.run(tracer, source, command)
