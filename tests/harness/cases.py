"""Programs that carry their expectations in their leading comments.

    // compile: gcc -O2           one line for each way to build it
    // record: -F main            starts a check, with these options
    // arguments: deep            the program's own
    // status: 139                its exit status, if not 0
    // tree: main { work }        the whole outline; further lines continue it
    // part: work { leaf }        a piece of the outline
    // count: work=4 leaf=40      exact numbers of calls
"""

import dataclasses
import re

from .compiler import build
from .expect import expect_counts, expect_part, expect_tree

DIRECTIVE = re.compile(r"^// ([a-z]+):(?: |$)(.*)", re.M)


@dataclasses.dataclass
class Check:
    options: str
    arguments: list = dataclasses.field(default_factory=list)
    status: int = 0
    tree: str = ""
    parts: list = dataclasses.field(default_factory=list)
    counts: dict = dataclasses.field(default_factory=dict)

    def add(self, key, value):
        if key == "arguments":
            self.arguments = value.split()
        elif key == "status":
            self.status = int(value)
        elif key == "tree":
            self.tree += f" {value}"
        elif key == "part":
            self.parts.append(value)
        elif key == "count":
            pairs = (pair.rpartition("=") for pair in value.split())
            self.counts.update((name, int(count)) for name, _, count in pairs)
        else:
            raise ValueError(f"unknown directive {key}")

    def run(self, tracer, source, command):
        program = build(source, command)
        tree = tracer.trace(self.options, program, *self.arguments, status=self.status)
        if self.tree:
            expect_tree(tree, self.tree)
        for part in self.parts:
            expect_part(tree, part)
        expect_counts(tree, self.counts)


def parse(source):
    """Returns the compiler commands and the checks."""
    commands, checks = [], []
    for key, value in DIRECTIVE.findall(source.read_text().partition("\n#")[0]):
        if key == "compile":
            commands.append(value)
        elif key == "record":
            checks.append(Check(value))
        else:
            checks[-1].add(key, value)
    if not (commands and checks and all(c.tree or c.parts or c.counts for c in checks)):
        raise ValueError(f"{source} needs a compiler command, and checks that expect something")
    return commands, checks
