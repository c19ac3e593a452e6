"""Random Python programs, whose `work` calls functions of every kind."""

import random

KINDS = {
    "function": ("def f{0}(n):\n    {1}\n    return n", "f{0}(n - 1)"),
    "closure": ("def f{0}(n):\n    def inner(n):\n        {2}\n    return (lambda: inner(n))()",
                "f{0}(n - 1)"),
    "method": ("class C{0}:\n    def __init__(self, n):\n        {2}\n"
               "    def __getitem__(self, n):\n        return n", "C{0}(n - 1)[n]"),
    "generator": ("def f{0}(n):\n    yield n\n    {1}\n    yield from range(2)",
                  "for _ in f{0}(n - 1): pass"),
    "summed": ("def f{0}(n):\n    {1}\n    return 1", "sum(f{0}(n - 1) for _ in 'a')"),
    "callback": ("def f{0}(n):\n    {1}", "list(map(f{0}, [n - 1]))"),
    "raiser": ("def f{0}(n):\n    {1}\n    if n % 2: raise KeyError", "f{0}(n - 1)"),
    "manager": ("class C{0}:\n    def __enter__(self): pass\n"
                "    def __exit__(self, *failure): return True\n"
                "def f{0}(n):\n    with C{0}():\n        {2}", "f{0}(n - 1)"),
}


def generate(seed, count=14):
    chance = random.Random(seed)
    kinds = [chance.choice(list(KINDS.values())) for _ in range(count)]

    def calls():
        lines = ["if n > 0:"]
        for callee in chance.sample(range(count), 2):
            call = kinds[callee][1].format(callee)
            lines += chance.choice([[f"    {call}"],
                                    ["    try:", f"        {call}", "    except KeyError: pass"]])
        return lines

    parts = [definition.format(index, "\n    ".join(calls()), "\n        ".join(calls()))
             for index, (definition, _) in enumerate(kinds)]
    parts.append("def work():\n    for n in [2, 3, 4] * 6:")
    for index, (_, call) in enumerate(kinds):
        parts.append(f"        try:\n            {call.format(index)}\n"
                     "        except KeyError: print(n)")
    return "\n".join(parts) + "\n"
