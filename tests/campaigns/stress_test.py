"""The cycles of tests/stress, for one engine and one kind of target in each test."""

import collections
import random

import pytest

from harness import cycles, process
from harness.launch import planned
from harness.marks import each_named, once
from harness.tracer import Tracer

KILLED_SHARE = 5  # Of the other cycles, one in this many ends with SIGKILL of the front.
VISITS_SHARE = 20  # One in this many is a visit in top, and as many are in stack.


def endings(count, chance):
    """`count` cycles that kill both processes, among as many others."""
    kills = [chance.choice(cycles.KILLS) for _ in range(count // KILLED_SHARE)]
    total_kills = [chance.choice(cycles.TOTAL_KILLS) for _ in range(count)]
    visits = [cycles.browse_in_top, cycles.look_at_stacks] * -(-count // VISITS_SHARE)
    polite = (visits + [cycles.detach_politely] * count)[:count - len(kills)]
    return chance.sample(kills + total_kills + polite, 2 * count)


def is_well(target):
    try:
        with target.checked():
            cycles.check_state(target, has_cleaned=False)
            return not target.err
    except (AssertionError, OSError):
        return False


@once
@each_named(planned())
def test_cycles(tracer, plan, record_property):
    engine, kind, count, seed = plan
    chance = random.Random(f"{seed} {engine} {kind}")
    counts, faults = collections.Counter(), []
    target = None
    for number, ending in enumerate(endings(count, chance), 1):
        if not target:
            target = cycles.start_target(kind)
            process.Process("sh", "-c", "while :; do :; done")
        counts.update(cycles=1, killed=ending in cycles.KILLS,
                      both=ending in cycles.TOTAL_KILLS)
        cuts, leaked = target.history.cuts, target.history.leaked
        try:
            cycles.run_cycle(Tracer(engine), target, ending, chance, chance.choice(cycles.OPTIONS))
            counts.update(cut=target.history.cuts > cuts,
                          leaked=len(target.history.leaked) > len(leaked))
        except (AssertionError, OSError) as fault:
            counts["failed" if is_well(target) else "harmed"] += 1
            faults.append(f"cycle {number}, {ending.__name__}: {fault}\n"
                          f"{target.describe()}\n{process.history[-1].describe()}")
            process.end_descendants()
            target = None
    record_property("counts", dict(counts))
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
