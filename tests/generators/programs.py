"""Writes random programs that log their own calls, and reads those logs.

Each function logs its number and its depth on entry, which fixes the tree without any code after
a call, so tail calls stay tail calls. C programs escape with longjmp, C++ programs with throw.
"""

import random

from harness.paths import MACHINE
from harness.tree import Node

FUNCTIONS = 12
CLEAN_UP = f"f{FUNCTIONS}"
NAMES = [f"f{number}" for number in range(FUNCTIONS + 1)]
LEVELS = ["-O0", "-O1", "-O2", "-O3", "-Os"]
COMPILERS = [("gcc", ".c"), ("clang", ".c"), ("g++", ".cc"), ("clang++", ".cc")]
PROTECTION = {"x86_64": "-fcf-protection", "i386": "-fcf-protection",
              "aarch64": "-mbranch-protection=standard"}.get(MACHINE, "")
FLAGS = ["", "", "-no-pie -fno-pie", PROTECTION, "-fno-plt", "-fno-omit-frame-pointer",
         "-falign-functions=1"]


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        # Any 20 seeds in a row cover each compiler at each level.
        compiler, self.suffix = COMPILERS[seed % len(COMPILERS)]
        self.command = (f"{compiler} {LEVELS[seed % len(LEVELS)]} {self.random.choice(FLAGS)} "
                        f"-pthread -DSEED={seed} -DTHREADS={self.random.randint(1, 4)}")
        self.text = "\n".join([
            '#include "logged.h"',
            *(f"DECLARE({name});" for name in NAMES),
            f"function *volatile table[] = {{ {', '.join(NAMES)} }};",
            *(self.function(number) for number in range(FUNCTIONS)),
            f"DEFINE({CLEAN_UP}) {{ note(CALLED, {FUNCTIONS}, depth); return 0; }}\n"])

    def function(self, number):
        lines = [f"ENTER({number});"]
        if self.suffix == ".cc" and self.random.random() < 0.3:
            lines.append(f"Guard guard = {{ {CLEAN_UP}, depth }};")
        lines += [self.statement(2) for _ in range(self.random.randint(1, 3))]
        lines.append(self.ending(number))
        return f"DEFINE(f{number})\n{{\n\t" + "\n\t".join(lines) + "\n}"

    def callee(self, names):
        name = self.random.choice(names)
        return name if self.random.random() < 0.75 else f"table[{NAMES.index(name)}]"

    def statement(self, nesting):
        kinds = ["call", "call", "call", "work", "escape"]
        kinds += ["if", "loop", "switch", "try"] * bool(nesting)
        match self.random.choice(kinds):
            case "call":
                return f"sink += {self.callee(NAMES)}(depth + 1);"
            case "work":
                return f"sink = sink * {self.random.randrange(3, 999)} + depth;"
            case "escape":
                return "if (!pick(6)) ESCAPE();"
            case "if":
                return (f"if (pick(2)) {{ {self.statement(nesting - 1)} }} "
                        f"else {{ {self.statement(nesting - 1)} }}")
            case "loop":
                return f"for (volatile int i = pick(4); i; i = i - 1) " \
                       f"{{ {self.statement(nesting - 1)} }}"
            case "switch":
                cases = [f"case {label}: {{ {self.statement(0)} }} "
                         f"{self.random.choice(['break;', 'break;', ''])}" for label in range(7)]
                return f"switch (pick(8)) {{ {' '.join(cases)} }}"
            case "try":
                return f"TRY({self.statement(nesting - 1)} {self.statement(0)})"

    def ending(self, number):
        # A function's tail call of itself is a loop, to the compiler and to the tracer.
        others = [name for name in NAMES if name != f"f{number}"]
        first, second = (f"return {self.callee(others)}(depth + 1);" for _ in range(2))
        return self.random.choice(["return sink;", first, f"if (pick(2)) {first} {second}",
                                   f"if (pick(2)) {first} return depth;"])

    def filters(self):
        """Random -F, -N and -D options."""
        options = [f"{option} {name}" for option in ("-F", "-N")
                   for name in self.random.sample(NAMES, self.random.randint(0, 2))]
        if not options or self.random.random() < 0.5:
            options.append(f"-D {self.random.randint(1, 6)}")
        return " ".join(options)

    def triggers(self):
        """Some of the other filters, with or without those."""
        forms = ["-C {}", "-H {}", "-T {}@depth=0", "-T {}@depth=2", "-T {}@time=1h",
                 "-t 1h -T {}@trace", "-T {}@trace_off -T {}@trace_on",
                 "--trace=off -T {}@trace_on -T {}@trace_off", "-T {}@size=400 -T {}@size=0",
                 "-Z 300 -T {}@size=200", "-H '^f[0-4]$' -T {}@clear"]
        options = [form.format(*self.random.sample(NAMES, 2))
                   for form in self.random.sample(forms, self.random.randint(1, 2))]
        return " ".join(options + [self.filters()] * self.random.randint(0, 1))


def read_log(line):
    """The top-level calls in one thread's log; programs/logged.h gives the format."""
    path, escaping = [Node("thread")], []
    for kind, number, depth in zip(line[0::3], line[1::3], line[2::3]):
        number, depth = ord(number) - ord("a"), ord(depth) - ord("a")
        if kind == "c":
            path[depth:] = [Node(NAMES[number])]
            path[depth - 1].children.append(path[depth])
        elif kind == "e":
            escaping = path[:depth + 1]
        else:
            for node in escaping[depth + 1:]:
                node.notes.append("unwound")
    return path[0].children
