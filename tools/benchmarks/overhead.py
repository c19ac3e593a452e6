"""Redis under redis-benchmark, attached with --max-overhead 5%, once the muting has settled."""

import csv
import json
import os
import shutil
import socket
import statistics

from harness.process import Process, output_of, run, wait_until

from .timing import BREAKPOINTS, FAST, medians, row

REQUESTS = 100_000


def start_server():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    # Debian's redis-server is such a link, in a package that also starts a daemon.
    os.symlink(shutil.which("redis-check-rdb"), "redis-server")
    server = Process("./redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                     stdout="redis.log")
    wait_until(lambda: run("redis-cli", "-h", "127.0.0.1", "-p", port, "ping").out == "PONG\n",
               "redis answers")
    return server, port


def throughput(port):
    text = output_of("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-t", "set,get", "-n",
                     REQUESTS, "--csv")
    return statistics.mean(float(line["rps"]) for line in csv.DictReader(text.splitlines()))


def measure(rounds):
    server, port = start_server()
    seen = {}

    def traced(tracer):
        session = tracer.attach(server.pid, "--max-overhead 5%")
        throughput(port)
        settled = throughput(port)
        session.detach()
        rows = json.loads(tracer.view("report --format=json", status=0).out)
        handled = sum(line["calls"] for line in rows
                      if line["function"] in ["getCommand", "setCommand"])
        seen[tracer] = len(tracer.facts().get("muted", "").splitlines()), handled
        return settled

    def watched():
        session = FAST.attach(server.pid, verb="top", stdout="/dev/null")
        throughput(port)
        settled = throughput(port)
        session.detach()
        return settled

    untraced, under_top, *rates = medians(rounds, lambda: throughput(port), watched,
                                          lambda: traced(FAST), lambda: traced(BREAKPOINTS))
    row("", "requests/s", "kept", "muted", "handler calls")
    row("untraced", f"{untraced:,.0f}")
    row("top", f"{under_top:,.0f}", f"{under_top / untraced:.0%}")
    for (tracer, (muted, handled)), rate in zip(seen.items(), rates):
        row(tracer.engine, f"{rate:,.0f}", f"{rate / untraced:.0%}", muted,
            f"{handled:,}")
