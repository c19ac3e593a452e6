"""Whose time is whose. The arithmetic is tested on known samples, in tests/unit/costs_test.c."""

import json
import re

from harness import procfs
from harness.compiler import build
from harness.expect import expect_equal, expect_message
from harness.marks import each, needs_root, on, only
from harness.process import lasting, run
from harness.targets import start_responder

STOPS_ALONE = "by leaving out the stops"


def rows(tracer, options=""):
    text = tracer.view(f"report -f total,self,call,partial --format=json {options}", status=0).out
    return {row["function"]: row for row in json.loads(text)}


def sample_period(tracer):
    return 1000 * int(re.fullmatch(r"by a sample every (\d+) us",
                                   tracer.facts()["times corrected"])[1])


def test_views_agree_and_no_call_outlasts_its_caller(tracer):
    tracer.compare("", build("many_calls.c"), lasting(500_000 if tracer.fast else 5000))
    report = rows(tracer)
    frames = list(map(json.loads, tracer.view("dump --format=json", status=0).out.splitlines()))
    for name in "trunk", "branch", "leaf":
        own = [frame for frame in frames if frame["function"] == name]
        expect_equal([sum(frame[key] for frame in own) for key in ("total_ns", "self_ns")],
                     [report[name]["total_ns"], report[name]["self_ns"]])
    assert all(0 <= frame["self_ns"] <= frame["total_ns"] <= frame["end_ns"] - frame["start_ns"]
               for frame in frames)
    assert report["trunk"]["total_ns"] < rows(tracer, "--raw-time")["trunk"]["total_ns"]


def mute_busy_leaf(tracer, options=""):
    tracer.compare(f"--no-libcall --limit-calls 25 {options}",
                   build("many_calls.c", "gcc -O1 -DROUNDS=100"), 3_000_000)


def test_muted_function_keeps_its_row_and_gets_its_samples(tracer):
    mute_busy_leaf(tracer)
    report = rows(tracer)
    expect_equal({name: (row["calls"], row["partial"]) for name, row in report.items()
                  if name in ("trunk", "leaf")},
                 {"trunk": (1, 0), "leaf": (25, 2)})
    assert report["leaf"]["self_ns"] > 10 * sample_period(tracer)
    expect_equal(sum(row["self_ns"] for row in rows(tracer, "-F main").values()),
                 report["main"]["total_ns"])
    assert re.search(r" 25\+ +leaf$", tracer.view("report", status=0).out, re.M)


def test_muted_function_that_a_filter_names_gets_its_samples(tracer):
    mute_busy_leaf(tracer, "-F leaf")
    report = rows(tracer, "--no-event")
    expect_equal([(name, row["calls"]) for name, row in report.items()], [("leaf", 25)])
    assert report["leaf"]["self_ns"] > 10 * sample_period(tracer)


@needs_root
@each("fill store 40000", "fetch read 400")
def test_muted_function_gets_its_time_in_the_kernel(tracer, case):
    caller, muted, count = case.split()
    tracer.compare("--limit-calls 2", build("kernel_work.c"), caller, lasting(int(count)))
    report = rows(tracer, "--on-cpu")
    assert report[muted]["self_ns"] > report[caller]["self_ns"]


@on("x86_64")
@only("fast")
def test_summary_records_a_function_that_makes_system_calls(tracer):
    tracer.compare("--summary", build("kernel_work.c", "gcc -O1 -static"), "quick", 1_000_000)
    report = rows(tracer)
    expect_equal([(report[name]["calls"], report[name]["partial"]) for name in ("read", "tiny")],
                 [(1_000_000, 0), (1_000_000, 1)])


@each("--no-sched", "--no-event", "--no-sched --no-sample")
def test_stops_are_measured_by_the_schedulers_records_under(tracer, options):
    session = tracer.attach(start_responder().pid, f"-F respond {options}")
    rings = [one for one in procfs.mappings(session.controller) if "perf_event" in one.path]
    session.detach()
    # The target's, and the controller's own.
    expect_equal(len(rings), 0 if "--no-sample" in options else 2)


def test_report_says_when_a_muted_function_has_no_samples(tracer):
    tracer.compare("--no-libcall --no-sample --limit-calls 25", build("many_calls.c"), 3000)
    expect_message(tracer.view("report", status=0), "2 functions lack frames", "no samples")


def test_no_sample_says_how_times_are_corrected(tracer):
    tracer.compare("--no-sample", build("many_calls.c"), 100)
    expect_equal(tracer.facts()["times corrected"],
                 "by calibrated costs, with no samples" if tracer.fast else STOPS_ALONE)


@only("breakpoint")
def test_breakpoints_take_no_samples_unless_they_may_be_muted(tracer):
    tracer.compare("", build("many_calls.c"), 100)
    expect_equal(tracer.facts()["times corrected"], STOPS_ALONE)


def taken_off(tracer, name):
    corrected, raw = (rows(tracer, f"-F {name} {clock}") for clock in ("", "--raw-time"))
    return raw[name]["total_ns"] - corrected[name]["total_ns"]


def record_burst(tracer, how):
    calls = lasting(20_000_000 if tracer.fast else 20_000)
    tracer.compare("", build("bursts.c", "gcc -O1 -pthread"), stdin=f"{how} {calls}\n")


@each("wait", "read", "pthread_join", "drain")
def test_others_probes_are_not_charged_to(tracer, how):
    record_burst(tracer, how)
    assert taken_off(tracer, how) > taken_off(tracer, "burst") / 2 > 0


def test_wait_for_an_idle_child_keeps_its_length_beside_a_slowed_one(tracer):
    record_burst(tracer, "overtake")
    assert taken_off(tracer, "wait") < taken_off(tracer, "burst") / 2


@only("fast")
def test_calls_that_the_time_filter_drops_are_not_charged_to_their_caller(tracer):
    tracer.compare("-t 1ms", build("many_calls.c"), lasting(30_000_000))
    assert taken_off(tracer, "trunk") > rows(tracer, "--raw-time")["trunk"]["total_ns"] / 2


@only("fast")
def test_summary_counts_every_call(tracer):
    tracer.compare("--summary", build("many_calls.c"), 30_000_000)
    report = rows(tracer)
    expect_equal({name: (report[name]["calls"], report[name]["partial"])
                  for name in ("trunk", "branch", "leaf", "rare")},
                 {"trunk": (1, 0), "branch": (3_000_000, 1), "leaf": (27_000_001, 1),
                  "rare": (1, 0)})
    assert len(tracer.replay().find("leaf")) < 27_000_000 / 10


@only("fast")
def test_summary_counts_the_calls_of_children(tracer):
    tracer.compare("--summary", build("bursts.c"), stdin="self 3000000\nwait 2000000\nself 1\n")
    expect_equal(rows(tracer)["hot"]["calls"], 5_000_001)


@only("fast")
def test_summary_with_no_command_prints_the_report(tracer):
    result = run(*tracer.command, "--summary", build("many_calls.c"), 1000, status=0)
    assert re.search(r"Total time.*\n(.*\n)*.* 901 +leaf$", result.out, re.M), result.out
