"""Keeps the tests that share a worker from affecting each other, and explains their failures."""

import contextlib
import gc
import os
import resource
import signal
import threading

import pytest

from harness import process, procfs

STEERING_VARIABLES = ["DEBUGINFOD_URLS", "NO_COLOR", "PAGER", "MAKEFLAGS", "MFLAGS", "MAKELEVEL"]
# A shell or nohup may have left these ignored, which the traced programs would inherit.
TERMINAL_SIGNALS = [signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP]
CATCHABLE_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
PROCESSES_AT_TIMEOUT = pytest.StashKey()


@contextlib.contextmanager
def own_environment(folder):
    before = dict(os.environ)
    for name in STEERING_VARIABLES:
        os.environ.pop(name, None)
    os.environ["LC_ALL"] = "C"
    # The controller's standard error may be closed by the time that a sanitizer reports.
    for name in "ASAN_OPTIONS", "UBSAN_OPTIONS":
        os.environ[name] = f"log_path={folder}/sanitizer:{os.environ.get(name, '')}"
    yield
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


@contextlib.contextmanager
def own_signals():
    before = {number: signal.getsignal(number) for number in CATCHABLE_SIGNALS}
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    for number in TERMINAL_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    yield
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    for number, handler in before.items():
        if handler is not None and signal.getsignal(number) != handler:
            signal.signal(number, handler)


@contextlib.contextmanager
def own_settings():
    """The umask, the processors and the limits. No test dumps core."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    limits = {kind: resource.getrlimit(kind)
              for name, kind in vars(resource).items() if name.startswith("RLIMIT_")}
    processors = os.sched_getaffinity(0)
    umask = os.umask(0)
    os.umask(umask)
    yield
    os.umask(umask)
    os.sched_setaffinity(0, processors)
    for kind, limit in limits.items():
        if resource.getrlimit(kind) != limit:
            resource.setrlimit(kind, limit)


def end_activity(earlier_threads):
    """Ends the test's processes, and so its threads. Returns a complaint for each that goes on."""
    process.end_descendants()
    process.at_end.close()
    threads = set(threading.enumerate()) - earlier_threads
    for thread in threads:
        thread.join(process.PATIENCE)
    return [f"{thread.name} outlives the test; stop it with process.at_end"
            for thread in threads if thread.is_alive()]


def cpu_seconds():
    return sum(os.times()[:4])


@pytest.fixture(autouse=True)
def isolation(request):
    """Runs the test in a new folder, and then puts the worker back as it was."""
    threads, start = set(threading.enumerate()), cpu_seconds()
    with process.scratch_folder() as folder, own_environment(folder), own_signals(), own_settings():
        yield
        faults = end_activity(threads)
        faults += [log.read_text(errors="replace")[:6000] for log in folder.glob("sanitizer.*")]
    commands = describe_commands() if faults else []
    process.history.clear()
    # Closes the pipes of the test's commands. Freezing spares the next test a look at what stays.
    gc.collect()
    gc.freeze()
    request.node.user_properties.append(("cpu_seconds", cpu_seconds() - start))
    if faults:
        pytest.fail("\n".join(faults + commands), pytrace=False)


def describe_commands():
    return [command.describe().rstrip() for command in process.history[-4:]]


def describe_processes():
    return [f"process {pid} {procfs.read(pid, 'comm').strip()}: " + ", ".join(
                f"{tid} {procfs.state(tid)} {procfs.read(tid, 'wchan')}"
                for tid in procfs.threads(pid)[:8])
            for pid in procfs.descendants(os.getpid())[:8]]


@pytest.hookimpl(hookwrapper=True)
def pytest_timeout_set_timer(item):
    """Looks at the processes before the timeout's exception ends the one that is waited for."""
    yield
    give_up = signal.getsignal(signal.SIGALRM)

    def look_and_give_up(number, frame):
        item.stash[PROCESSES_AT_TIMEOUT] = describe_processes()
        give_up(number, frame)

    signal.signal(signal.SIGALRM, look_and_give_up)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if not report.failed:
        return
    lines = [report.longreprtext]
    if call.when == "call":
        lines += describe_commands()
        lines += item.stash.get(PROCESSES_AT_TIMEOUT, None) or describe_processes()
    # A command's output may hold bytes that are not UTF-8, which xdist cannot send.
    report.longrepr = "\n".join(lines).encode(errors="backslashreplace").decode()
