"""Runs a script that was written for uftrace: python3 -c THIS SCRIPT recording|after|during

Descriptor 3 is a socket to ptr-trace. Once the script is loaded, we send a line with a bit for each
callback that it has, a line for each of its UFTRACE_FUNCS, and an empty one. Then we get a line of
JSON for each callback, as feed.h says. A last line of ours says that all went well.
"""

from __future__ import annotations

import sys

# A json.py in the current folder is not to stand in for the real one.
sys.path[:] = [folder for folder in sys.path if folder]

import io  # noqa: E402
import json  # noqa: E402
import os  # noqa: E402
import signal  # noqa: E402
import types  # noqa: E402

CHANNEL = 3
CALLBACKS = ["uftrace_entry", "uftrace_exit", "uftrace_event", "uftrace_begin", "uftrace_end"]
EVENT, BEGIN, END = 2, 3, 4


def send(text: str) -> None:
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(text.encode(errors="surrogateescape"))


def load(path: str) -> types.ModuleType:
    """As uftrace imports it: under its file's name, and with its folder on the path."""
    name = os.path.splitext(os.path.basename(path))[0]
    script = types.ModuleType(name)
    script.__file__ = path
    sys.modules.setdefault(name, script)
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    sys.argv[:] = [path]
    with open(path, "rb") as source:
        code = compile(source.read(), path, "exec", dont_inherit=True)
    exec(code, vars(script))
    return script


def introduce(script: types.ModuleType) -> None:
    patterns = getattr(script, "UFTRACE_FUNCS", [])
    if not isinstance(patterns, (list, tuple, set, frozenset)) or \
            not all(isinstance(text, str) and text and text.isprintable() for text in patterns):
        raise TypeError("UFTRACE_FUNCS must be a list of names or patterns")
    bits = sum(hasattr(script, name) << number for number, name in enumerate(CALLBACKS))
    send("".join(f"{line}\n" for line in [bits, *patterns, ""]))


def stop_at_next_interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def serve(script: types.ModuleType, timing: str) -> None:
    callbacks = [getattr(script, name, lambda *context: None) for name in CALLBACKS]
    unread = b""
    while True:
        sys.stdout.flush()
        data = os.read(CHANNEL, 1 << 16)
        if not data:
            return
        lines, _, unread = (unread + data).rpartition(b"\n")
        for number, context in json.loads(b"[" + lines.replace(b"\n", b",") + b"]"):
            if number == END:
                callbacks[END]()
                return
            if number == BEGIN:
                # The first Ctrl-C ends a run, which the script is to see to its end.
                signal.signal(signal.SIGINT,
                              stop_at_next_interrupt if timing == "during" else signal.SIG_DFL)
                context["cmds"] = tuple(context["cmds"])
            elif number != EVENT and "args" in context:
                context["args"] = tuple(context["args"])
            callbacks[number](context)


def run(path: str, timing: str) -> None:
    try:
        script = load(path)
        if timing != "recording":  # Until it begins, the terminal's keys are for the program.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGQUIT, signal.SIG_IGN)
        introduce(script)
        serve(script, timing)
    except SystemExit as request:
        if request.code:
            raise
    finally:
        sys.stdout.flush()


def show(error: Exception) -> None:
    """Our own frames are of no use to the script's author."""
    import traceback
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def output_is_closed() -> bool:
    import select
    watch = select.poll()
    watch.register(1, 0)
    return bool(watch.poll(0))


def main(path: str, timing: str) -> int:
    os.set_inheritable(CHANNEL, False)
    stop_at_next_interrupt()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run(path, timing)
    except Exception as error:
        if not (isinstance(error, BrokenPipeError) and output_is_closed()):
            show(error)
            return 1
        # As for any view, a reader that went away is no error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        send("done\n")
    except OSError:
        pass  # ptr-trace has gone.
    return 0


sys.exit(main(*sys.argv[1:]))
