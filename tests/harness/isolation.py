"""Runs one test in a process, a session and a folder of its own, and explains its failure."""

import os
import re
import resource
import signal
import traceback

from . import process, procfs
from .discovery import Tally
from .paths import ROOT

STEERING_VARIABLES = ["DEBUGINFOD_URLS", "NO_COLOR", "PAGER", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"]


def prepare(folder):
    """Makes the test independent of how the runner was started."""
    os.setsid()
    for name in STEERING_VARIABLES:
        os.environ.pop(name, None)
    os.environ["LC_ALL"] = "C"
    # The controller's standard error may be closed by the time that a sanitizer reports.
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        os.environ[name] = f"log_path={folder}/sanitizer:{os.environ.get(name, '')}"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP:
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, give_up)
    signal.signal(signal.SIGTERM, give_up)


def give_up(number, frame):
    cause = "out of time" if number == signal.SIGALRM else "interrupted"
    raise TimeoutError(f"{cause}\n{describe_processes()}")


def describe_processes():
    return "\n".join(
        f"process {pid} {procfs.read(pid, 'comm').strip()}: " + ", ".join(
            f"{tid} {procfs.state(tid)} {procfs.read(tid, 'wchan')}"
            for tid in procfs.threads(pid)[:8])
        for pid in procfs.descendants(os.getpid())[:8])


def explain(error):
    lines = []
    for frame, number in traceback.walk_tb(error.__traceback__):
        path = os.path.relpath(frame.f_code.co_filename, ROOT)
        if path.startswith("tests/") and path != "tests/harness/isolation.py":
            source = traceback.StackSummary.extract([(frame, number)])[0].line
            lines.append(f"{path}:{number}: {source}")
            if source.startswith("assert") and not error.args:
                names = sorted(set(re.findall(r"\w+", source)) & set(frame.f_locals))
                lines += [f"  {name} = {frame.f_locals[name]!r:.1000}" for name in names]
    lines.append(f"{type(error).__name__}: {error}")
    lines += [command.describe().rstrip() for command in process.history[-4:]]
    if not isinstance(error, TimeoutError):
        lines.append(describe_processes())
    return "\n".join(lines).rstrip()


def run_isolated(test, connection):
    """The body of the test's process. Sends a Tally."""
    with process.scratch_folder() as folder:
        prepare(folder)
        signal.alarm(test.time_limit)
        try:
            tally = test.body() or Tally(passed=1)
        except Exception as error:
            tally = Tally(failed=1, report=explain(error))
        signal.alarm(0)
        for log in folder.glob("sanitizer.*"):
            tally = Tally(failed=1, report=f"{tally.report}\n{log.read_text()[:6000]}")
    tally.cpu_seconds = sum(os.times()[:4])
    connection.send(tally)
