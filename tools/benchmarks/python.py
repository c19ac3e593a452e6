"""The time added to a call of a Python function, beside cProfile and viztracer.

Each figure is the difference between a run with many calls and one with almost none, so that
starting up does not count. All use conda-forge's Python.
"""

from pathlib import Path

from harness.paths import ROOT
from harness.process import output_of

from .timing import FAST, median_seconds, require_calls, row

PROGRAM = """import sys
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
print(fib(int(sys.argv[1])))
"""
DEPTH, CALLS = 30, 2692537


def measure(rounds: int) -> None:
    folder = output_of(ROOT / "tools/conda-env", "viztracer", "viztracer", cwd=ROOT).strip()
    python = f"{folder}/bin/python3"
    Path("fib.py").write_text(PROGRAM)
    ways = {
        "untraced": [python],
        "--fast": FAST.argv("record", "--python", python),
        "--fast -a": FAST.argv("record", "--python -a", python),
        "cProfile": [python, "-m", "cProfile", "-o", "profile.out"],
        # Its ring of a million calls is left as it is, so it saves fewer than the others.
        "viztracer": [python, "-m", "viztracer", "--quiet", "-o", "calls.data.json"],
    }
    times = median_seconds(rounds, *([*argv, "fib.py", depth] for argv in ways.values()
                                     for depth in (DEPTH, 1)))
    costs = {name: (times[2 * index] - times[2 * index + 1]) / CALLS * 1e9
             for index, name in enumerate(ways)}
    plain = costs.pop("untraced")
    FAST.record("--python", python, "fib.py", DEPTH, status=0)
    require_calls("--fast", FAST.number("calls"), CALLS)
    print(f"{output_of(python, '-V').strip()}: a call takes {plain:.0f} ns untraced, and --fast "
          f"stops {FAST.number('stops')} times in {CALLS} calls\n")
    row("", "adds", "of cProfile's")
    for name, cost in costs.items():
        row(name, f"{cost - plain:.0f} ns", f"{(cost - plain) / (costs['cProfile'] - plain):.2f}")
