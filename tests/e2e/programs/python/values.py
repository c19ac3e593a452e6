"""Prints the calls that -a should show."""


class Box:
    pass


class Word(str):
    pass


def same(value):
    return value


def kept(first, second, *rest, key=None, **more):
    return lambda: first


def constant(which):
    if which:
        return "yes"
    return 2.5


exec("def far():\n" + "".join(f"    a = {1000 + n}\n" for n in range(300)) + "    return 77777")

for value in [None, True, False, 0, -1, 2 ** 30, -2 ** 62, 2 ** 63 - 1, 2 ** 63, -10 ** 40,
              0.0, -0.0, 1.5, 1e15, 1e16, 12345678901234567.0, 1e-4, 1e-5, float("inf"),
              float("nan"), 2j, 1.5 - 1j, "", "pear", "it's", "\"'", "a\\\t\n\r\0\x1b\x7f",
              "caf\xe9\xa0", "\u65e5\u672c\u2028", "\U0001f350", "\udc80", b"", b"\0'\xff"]:
    same(value)
    print(f"same({value!r}) = {value!r};")
for value, text in [(Box(), "<Box>"), ([], "<list>"), (Word("a"), "<Word>"), (9 ** 999, "<int>"),
                    ("ab" * 99, repr("ab" * 48) + "...")]:
    same(value)
    print(f"same({text}) = {text};")
kept(1, "b", 3, key=4.0)
print("kept(1, 'b', 4.0, <tuple>, <dict>) = <function>;")
for which in [1, 0]:
    print(f"constant({which}) = {constant(which)!r};")
print(f"far() = {globals()['far']()};")
