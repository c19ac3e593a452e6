"""Random linked structs, paths through them and a condition, in a program that logs each path's
value and the condition's verdict by its own code."""

import collections
import random

INTEGERS = {"short": (16, True), "unsigned short": (16, False), "int": (32, True),
            "unsigned": (32, False), "long long": (64, True), "unsigned long long": (64, False)}
WORDS = ["", "a", "GET", "/index.html", "two words"]
COMMANDS = ["gcc -O2 -g", "clang -O0 -g", "g++ -x c++ -O1 -g", "clang -O2 -gdwarf-4"]
STRUCTS, COPIES = 4, 3

Member = collections.namedtuple("Member", "name kind detail size")
# The program reads it if every pointer in `guards` is sound.
Path = collections.namedtuple("Path", "text guards member")

HEAD = """#include <stdio.h>
#include <string.h>
#define SOUND(pointer) ((unsigned long)(pointer) > 4096)
"""


class PathProgram:
    """Each line of the log is a verdict, `+` or `-`, and the call as a replay shows it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.command = COMMANDS[seed % len(COMMANDS)] + " -w"
        self.structs = [self.members(number) for number in range(STRUCTS)]
        before, after = self.paths(6), self.paths(3)
        self.condition, verdict = self.expression(before, 2)
        self.options = (f"-A 't_f@{','.join(path.text for path in before)}' "
                        f"-R 't_f@retval,{','.join(path.text for path in after)}'")
        self.text = "\n".join([HEAD, *self.declarations(), *self.objects(),
                               *self.function(before, after, verdict), *self.main()])

    def members(self, number):
        kinds = ["integer", "pointer", "pointer", "text", "bits", "bits", "array"]
        kinds += ["inner"] * (number > 0)
        self.random.shuffle(kinds)
        return [self.member(f"m{index}", kind, number) for index, kind in enumerate(kinds)]

    def member(self, name, kind, owner):
        pick = self.random
        if kind in ("pointer", "inner"):
            return Member(name, kind, pick.randrange(owner if kind == "inner" else STRUCTS), 0)
        integer = pick.choice(list(INTEGERS))
        size = pick.randint(2, INTEGERS[integer][0] - 1) if kind == "bits" else pick.randint(2, 4)
        return Member(name, kind, integer, size)

    def declarations(self):
        forms = {"integer": "{1} {0}", "pointer": "struct s{1} *{0}", "text": "const char *{0}",
                 "bits": "{1} {0} : {2}", "array": "{1} {0}[{2}]", "inner": "struct s{1} {0}"}
        for number, members in enumerate(self.structs):
            packing = self.random.choice(["", "", "__attribute__((packed))"])
            fields = (forms[m.kind].format(m.name, m.detail, m.size) for m in members)
            yield f"struct {packing} s{number} {{ {'; '.join(fields)}; }};"
            yield f"extern struct s{number} g{number}[{COPIES}];"

    def number(self, member):
        bits, is_signed = INTEGERS[member.detail]
        bits = member.size if member.kind == "bits" else bits
        value = self.random.getrandbits(self.random.choice([min(2, bits - 1), bits - is_signed]))
        return -value if is_signed and self.random.random() < 0.4 else value

    def literal(self, member):
        return f"{self.number(member)}{'LL' if INTEGERS[member.detail][1] else 'ULL'}"

    def value(self, member):
        if member.kind == "inner":
            return self.initializer(member.detail)
        if member.kind == "pointer":
            sound = [f"&g{member.detail}[{copy}]" for copy in range(COPIES)] * 2
            return self.random.choice([*sound, "0", f"(struct s{member.detail} *)24"])
        if member.kind == "text":
            return f'"{self.random.choice(WORDS)}"'
        if member.kind == "array":
            return "{" + ", ".join(self.literal(member) for _ in range(member.size)) + "}"
        return self.literal(member)

    def initializer(self, number):
        return "{" + ", ".join(map(self.value, self.structs[number])) + "}"

    def objects(self):
        for number in range(STRUCTS):
            copies = ", ".join(self.initializer(number) for _ in range(COPIES))
            yield f"struct s{number} g{number}[{COPIES}] = {{{copies}}};"

    def path(self):
        text, number = self.random.choice([("p->", STRUCTS - 1), ("q->", 1), ("g2[1].", 2)])
        guards = [text[0]] if text.endswith(">") else []
        while True:
            members = self.structs[number]
            member = self.random.choice([m for m in members if len(text) < 18 or not is_link(m)])
            text += member.name
            if not is_link(member):
                text += f"[{self.random.randrange(member.size)}]" * (member.kind == "array")
                return Path(text, guards, member)
            guards += [text] * (member.kind == "pointer")
            text, number = text + ("->" if member.kind == "pointer" else "."), member.detail

    def paths(self, count):
        found = {}
        while len(found) < count:
            path = self.path()
            found[path.text] = path
        return list(found.values())

    def expression(self, paths, depth):
        """A condition, and the C that gives its verdict."""
        if depth:
            parts = zip(*(self.expression(paths, self.random.randrange(depth)) for _ in "ab"))
            operator = self.random.choice(["&&", "||", "||"])
            return tuple(f"({operator.join(sides)})" for sides in parts)
        path = self.random.choice(paths)
        if path.member.kind == "text":
            operator, word = self.random.choice(["==", "!="]), self.random.choice(WORDS)
            return (f'{path.text}{operator}"{word}"',
                    f'({is_sound(path)} && strcmp({path.text}, "{word}") {operator} 0)')
        operator = self.random.choice(["==", "!=", "<", "<=", ">", ">="])
        number = self.number(path.member)
        cast = f"({widest(path.member)})"
        return (f"{path.text}{operator}{number}",
                f"({is_sound(path)} && {cast}{path.text} {operator} {cast}{number}ULL)")

    def function(self, before, after, verdict):
        yield (f"__attribute__((noinline)) int t_f(struct s{STRUCTS - 1} *p, int n, "
               "struct s1 *q) {")
        yield f'printf("%ct_f(", {verdict} ? \'+\' : \'-\');'
        yield from (log(path, ", " * bool(index)) for index, path in enumerate(before))
        for path in after:
            if path.member.kind != "text":
                yield f"if ({is_sound(path)}) {path.text} = {self.literal(path.member)};"
        yield 'printf(") = %d", n);'
        yield from (log(path, ", ") for path in after)
        yield 'puts(";"); __asm__ volatile("" :: "g"(p), "g"(q) : "memory"); return n; }'

    def main(self):
        yield f"int (*volatile call)(struct s{STRUCTS - 1} *, int, struct s1 *) = t_f;"
        yield "int main(void) {"
        for round in range(12):
            first, second = (self.value(Member("", "pointer", s, 0)) for s in (STRUCTS - 1, 1))
            yield f"call({first}, {round}, {second});"
        yield "}"


def is_link(member):
    return member.kind in ("pointer", "inner")


def is_sound(path):
    return " && ".join(["1", *(f"SOUND({guard})" for guard in path.guards)])


def widest(member):
    return "long long" if INTEGERS[member.detail][1] else "unsigned long long"


def log(path, comma):
    if path.member.kind == "text":
        form, value = '\\"%s\\"', path.text
    else:
        form = "%lld" if INTEGERS[path.member.detail][1] else "%llu"
        value = f"({widest(path.member)}){path.text}"
    return (f'if ({is_sound(path)}) printf("{comma}{path.text}={form}", {value}); '
            f'else printf("{comma}{path.text}=?");')
