"""Picks tests by name, runs a few at a time, and prints the failures and the totals."""

import argparse
import multiprocessing
import multiprocessing.connection
import sys
import textwrap
import time

from .discovery import Tally, all_tests
from .isolation import run_isolated


def outcomes(tests, jobs):
    """Yields each test as it ends, with its Tally and the seconds that it took."""
    context = multiprocessing.get_context("fork")
    waiting, running = tests[::-1], {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                test = waiting.pop()
                reader, writer = context.Pipe(duplex=False)
                worker = context.Process(target=run_isolated, args=(test, writer))
                worker.start()
                writer.close()
                running[reader] = test, worker, time.monotonic()
            for reader in multiprocessing.connection.wait(list(running)):
                test, worker, start = running.pop(reader)
                try:
                    tally = reader.recv()
                except EOFError:
                    tally = Tally(failed=1, report="the test's own process died")
                reader.close()
                worker.join()
                yield test, tally, time.monotonic() - start
    finally:
        for _, worker, _ in running.values():
            worker.terminate()
            worker.join()


def run_tests(tests, jobs=2, verbose=False):
    """Returns the exit status. Running nothing is a failure."""
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")
    passed, failed, skipped, failures = 0, 0, 0, []
    for test, tally, seconds in outcomes(tests, jobs):
        passed += tally.passed
        failed += tally.failed
        skipped += tally.skipped
        if tally.failed:
            failures.append(test.name)
            print(f"FAIL {test.name}\n{textwrap.indent(tally.report, '    ')}\n")
        elif tally.skipped:
            print(f"skipped {test.name}: {tally.report}")
        elif verbose:
            print(f"ok {seconds:6.2f} s, {tally.cpu_seconds:6.2f} s of CPU  {test.name}")
    for name in failures:
        print(f"failed: {name}")
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed or not passed else 0


def main(find_tests=all_tests):
    parser = argparse.ArgumentParser(description="Runs the unit and end-to-end tests.")
    parser.add_argument("patterns", metavar="PATTERN", nargs="*",
                        help="run the tests whose names contain one of these")
    parser.add_argument("-x", "--exclude", metavar="PATTERN", action="append", default=[],
                        help="leave out the tests whose names contain this")
    parser.add_argument("-j", "--jobs", type=int, default=2, help="tests at a time (default: 2)")
    parser.add_argument("-r", "--repeat", type=int, default=1, help="run each test this often")
    parser.add_argument("-l", "--list", action="store_true", help="print the names and stop")
    parser.add_argument("-v", "--verbose", action="store_true", help="print passes, with times")
    options = parser.parse_intermixed_args()
    if not __debug__:
        parser.error("the tests need Python's assertions; unset PYTHONOPTIMIZE")

    tests = [test for test in find_tests()
             if any(pattern in test.name for pattern in options.patterns or [""])
             and not any(pattern in test.name for pattern in options.exclude)]
    if options.list:
        print("\n".join(test.name for test in tests))
        return 0
    try:
        return run_tests(tests * options.repeat, max(options.jobs, 1), options.verbose)
    except KeyboardInterrupt:
        return 130
