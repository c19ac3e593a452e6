"""Starts pytest for tests/run and the other scripts, and prints the failures and the totals."""

import argparse
import collections
import dataclasses
import json
import os
import sys
import tempfile
import textwrap
from pathlib import Path

from .paths import ROOT

try:
    import pytest
except ImportError:
    sys.exit(f"{sys.executable} has no pytest; run make deps")

TESTS = ROOT / "tests"
PLAN = "PTR_TRACE_TEST_PLAN"


@dataclasses.dataclass
class Outcome:
    """What pytest has reported of one test's setup, call and teardown."""

    name: str = ""
    properties: dict = dataclasses.field(default_factory=dict)
    faults: list = dataclasses.field(default_factory=list)
    skipped: str = ""
    seconds: float = 0


class Totals:
    """A plugin that prints each failure at once, and counts.

    A test that stands for several cases records them as the property "cases": (passed, failed).
    """

    def __init__(self, verbose=False):
        self.verbose = verbose
        self.passed = self.failed = self.skipped = 0
        self.failures = []
        self._running = collections.defaultdict(Outcome)

    def add(self, outcome):
        if outcome.skipped:
            self.skipped += 1
            print(f"skipped {outcome.name}: {outcome.skipped}")
            return
        passed, failed = outcome.properties.get("cases", (int(not outcome.faults), 0))
        self.passed += passed
        if outcome.faults:
            self.failed += max(failed, 1)
            self.failures.append(outcome.name)
            print(f"FAIL {outcome.name}", *(textwrap.indent(fault, "    ")
                                            for fault in outcome.faults), "", sep="\n")
        elif self.verbose:
            print(f"ok {outcome.seconds:6.2f} s, {outcome.properties['cpu_seconds']:6.2f} s of CPU"
                  f"  {outcome.name}")

    def print(self):
        for name in self.failures:
            print(f"failed: {name}")
        print(f"{self.passed} passed, {self.failed} failed"
              + (f", {self.skipped} skipped" if self.skipped else ""))

    def pytest_collectreport(self, report):
        if report.failed and report.nodeid not in self.failures:
            self.add(Outcome(report.nodeid, faults=[report.longreprtext]))

    def pytest_runtest_logreport(self, report):
        outcome = self._running[report.nodeid]
        outcome.properties.update(report.user_properties)
        outcome.name = outcome.properties.get("name", report.nodeid)
        outcome.seconds += report.duration
        if report.failed:
            outcome.faults.append(f"{report.longreprtext}\n{report.capstdout}{report.capstderr}"
                                  .rstrip())
        elif report.skipped:
            outcome.skipped = report.longrepr[2].removeprefix("Skipped: ")
        # The last report is that of the teardown, or that of the worker's death.
        if report.when not in ("setup", "call"):
            self.add(self._running.pop(report.nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report):
        """No dots."""
        return report.outcome, "", ""


class Names:
    """A plugin that prints the names of the tests that were collected."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session):
        for item in session.items:
            print(dict(item.user_properties)["name"])
        session.items.clear()  # Or pytest would list them too.


def run_pytest(paths, words, totals, jobs=2):
    """Returns the exit status. Running nothing is a failure."""
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    status = pytest.main([*(str(TESTS / path) for path in paths), "-qq", "--no-summary",
                          "-oconsole_output_style=classic", f"--numprocesses={jobs}", *words],
                         plugins=[totals])
    return 1 if status or totals.failed or not totals.passed else 0


def run_campaign(name, plan, totals, time_limit=0):
    """Runs campaigns/NAME_test.py. `plan` maps each test's name to its value, in JSON's types."""
    if not plan:
        sys.exit("these options leave nothing to run")
    with tempfile.NamedTemporaryFile("w", prefix="ptr-trace-plan.") as file:
        json.dump(plan, file)
        file.flush()
        os.environ[PLAN] = file.name
        return run_pytest([f"campaigns/{name}_test.py"], [f"--timeout={time_limit}"], totals)


def planned():
    """In a worker, the `plan` of run_campaign()."""
    return json.loads(Path(os.environ[PLAN]).read_text())


def main(description, *folders):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("patterns", metavar="PATTERN", nargs="*",
                        help="run the tests whose names contain one of these")
    parser.add_argument("-x", "--exclude", metavar="PATTERN", action="append", default=[],
                        help="leave out the tests whose names contain this")
    parser.add_argument("-1", "--one-variant", action="store_true",
                        help="run each test with one of its values and one engine")
    parser.add_argument("-j", "--jobs", type=int, default=3, help="tests at a time (default: 3)")
    parser.add_argument("-r", "--repeat", type=int, default=1, help="run each test this often")
    parser.add_argument("-l", "--list", action="store_true", help="print the names and stop")
    parser.add_argument("-v", "--verbose", action="store_true", help="print passes, with times")
    options = parser.parse_intermixed_args()

    words = [*(f"--named={pattern}" for pattern in options.patterns),
             *(f"--not-named={pattern}" for pattern in options.exclude),
             *(["--one-variant"] if options.one_variant else [])]
    if options.list:
        return pytest.main([*(str(TESTS / folder) for folder in folders), *words, "--collect-only",
                            "-qq"], plugins=[Names()])
    totals = Totals(options.verbose)
    status = run_pytest(folders, [*words, f"--repeat={options.repeat}"], totals,
                        max(options.jobs, 1))
    totals.print()
    return status
