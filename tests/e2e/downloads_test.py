"""A slow or silent debuginfod server holds up only the thread that needs its file."""

import http.server
import os
import signal
import threading
from pathlib import Path

from harness import elf, procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_tree,
                            expect_untouched)
from harness.marks import each, once
from harness.process import Process, at_end, wait_until

from .orchard import OWN_TREE, build_orchard
from .symbols_test import NAMELESS_TREE, split_off_debug_file


class SlowDebuginfod:
    """Strips `path`. Sends `share` of its debug file when asked, and the rest when told."""

    def __init__(self, path, share=0):
        split_off_debug_file(path, "served")
        wanted, data = f"/buildid/{elf.build_id(path)}/debuginfo", Path("served").read_bytes()
        self.asked, self.finish = threading.Event(), threading.Event()

        def answer(handler):
            if handler.path != wanted:
                return handler.send_error(404)
            reply = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data) + data
            first = int(len(reply) * share)
            handler.wfile.write(reply[:first])
            self.asked.set()
            self.finish.wait()
            handler.wfile.write(reply[first:])

        handler = type("Handler", (http.server.BaseHTTPRequestHandler,),
                       {"do_GET": answer, "log_message": lambda *_: None})
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for release in server.server_close, server.shutdown, self.finish.set:
            at_end.callback(release)
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                    "no_proxy": "127.0.0.1", "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache"),
                    "DEBUGINFOD_TIMEOUT": "600"}

    def wait_until_asked(self):
        wait_until(self.asked.is_set, "the server is asked")


def serve_plugin():
    build("plugin.c", "gcc -g -O1 -shared -fPIC", "libred.so")
    return SlowDebuginfod("libred.so"), build("two_jobs.c", "gcc -O1 -pthread")


def test_debuginfod_progress_is_shown(tracer):
    program = build_orchard("-g")
    plain = Process(program).finish()
    server = SlowDebuginfod(program, share=0.5)
    front = Process(*tracer.argv("record", "--no-libcall", program), env=server.env)
    wait_until(lambda: "debug file of orchard: 49% of" in front.err, "it reports")
    server.finish.set()
    traced = front.finish()
    expect_equal((traced.status, traced.out), (plain.status, plain.out))
    expect_tree(tracer.replay(), OWN_TREE)


def test_debuginfod_that_stays_silent_is_given_up_on(tracer):
    program = build_orchard("-g")
    env = {**SlowDebuginfod(program).env, "DEBUGINFOD_TIMEOUT": "2"}
    result = tracer.compare("--no-libcall", program, env=env)
    expect_message(result, "waiting for debuginfod", "orchard")
    expect_message(result, "going on without the debug file", os.path.abspath(program))
    expect_tree(tracer.replay(), NAMELESS_TREE)


@once
def test_debuginfod_that_stays_silent_does_not_stop_a_list(tracer):
    program = build_orchard("-g")
    env = {**SlowDebuginfod(program).env, "DEBUGINFOD_TIMEOUT": "1"}
    names = tracer.functions(program, env=env)
    assert "main" in names and "climb" not in names


def test_debuginfod_does_not_keep_sigterm_from_freeing_a_launched_program(tracer):
    program = build("responder.c", "gcc -g -O1 -pthread")
    server = SlowDebuginfod(program)
    front = Process(*tracer.argv("record", "", program), env=server.env)
    server.wait_until_asked()
    pid, = [pid for pid in procfs.descendants(front.pid) if procfs.tracers(pid)]
    front.signal(signal.SIGTERM)
    expect_equal([front.read_line(), front.ask(), front.wait()], ["ready", "1", 128 + 15])
    expect_untouched(pid)


def test_debuginfod_is_waited_for_before_an_attach_touches_the_target(tracer):
    server = SlowDebuginfod(build("responder.c", "gcc -g -O1 -pthread"))
    target = Process("./responder")
    expect_equal(target.read_line(), "ready")
    first = tracer.start_attach(target.pid, env=server.env)
    server.wait_until_asked()
    expect_untouched(target.pid)
    first.signal(signal.SIGTERM)
    expect_equal(first.wait(), 125)
    expect_message(first, "interrupted")

    server.finish.set()
    second = tracer.attach(target.pid, "-a", env=server.env)
    expect_equal(target.ask(), "1")
    second.detach()
    expect_untouched(target.pid)
    assert "square(1) = 1" in tracer.view("replay --no-event", status=0).out


@each("sent", "terminated", "killed")
def test_debuginfod_holds_up_only_the_thread_that_loads(tracer, fate):
    server, program = serve_plugin()
    front = Process(*tracer.argv("record", "--no-libcall", program), env=server.env)
    pid = int(front.read_line())
    front.tell("load")
    server.wait_until_asked()
    expect_equal([front.ask(), front.ask()], ["answer", "answer"])
    if fate == "killed":
        os.kill(pid, signal.SIGKILL)
        expect_equal(front.wait(), 128 + 9)
        return
    if fate == "sent":
        server.finish.set()
    else:
        front.signal(signal.SIGTERM)
    expect_equal(front.read_line(), "loaded 9")
    if fate == "terminated":
        expect_equal(front.wait(), 128 + 15)
        expect_untouched(pid)
        expect_equal(front.ask(), "answer")
    else:
        expect_equal(front.finish().status, 0)
    expect_counts(tracer.replay(), {"answer": 2, "red_helper": 2 if fate == "sent" else 0})


def test_debuginfod_holds_an_attached_process_only_briefly(tracer):
    server, program = serve_plugin()
    target = Process(program)
    target.read_line()
    session = tracer.attach(target.pid, "--max-overhead none", env=server.env)
    expect_equal(target.ask("load"), "loaded 9")
    session.detach()
    expect_untouched(target.pid)
    expect_message(session, "without the debug file", "libred.so")
    expect_counts(tracer.replay(), {"plugin_run": 1})


def test_debuginfod_gives_the_types_of_calls_into_a_library_that_is_not_traced(tracer):
    """A library counts as the system's if it has the symbol that marks the C library."""
    build("plugin.c", "gcc -g -O1 -shared -fPIC -Wl,--defsym=__libc_start_main=plugin_run",
          "libred.so")
    server = SlowDebuginfod("libred.so")
    server.finish.set()
    program = build("linked.c", "gcc -O1 -Wl,--no-as-needed -lc -L. -lred -Wl,-rpath,$ORIGIN")
    tracer.compare("-a", program, env=server.env)
    replay = tracer.view("replay --no-event", status=0).out
    assert "red_helper" not in replay and "plugin_run(5) = 9" in replay
