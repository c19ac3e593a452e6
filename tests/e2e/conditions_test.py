"""Conditions on texts, results and times, which keep or drop a call whole."""

import os

from harness.calls import replayed_calls
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_refusal,
                            expect_tree)
from harness.marks import each, once, only
from harness.paths import PROGRAMS

VALUES = "--no-libcall -A 'handle@r->id,r->kind' -R handle"
QUICK = "handle { parse { step } save }"
SLOW = "handle { parse { step } save { flush } }"


def requests():
    return build(PROGRAMS / "questions" / "requests.c", "gcc -O1 -g")


def served(tracer, options=""):
    calls = replayed_calls(tracer, options)
    return [int(call.partition("=")[2].partition(",")[0]) for call in calls if "r->id" in call]


@each(("-F", "time>150ms", "a slow jump deepslow", [2, 4, 104]),
      ("-F", "time>150ms", "a hang", [2]),
      ("-F", "time<150ms", "a slow bad", [1, 3]),
      ("-F", "retval<0", "a bad jump deepbad", [2, 104]),
      ("-N", "retval==0", "a bad jump deepbad", [2, 3]),
      ("-F", 'r->kind=="a"', "ab a A", [2]),
      ("-F", 'r->kind~"^b.d$"', "bad bed abad bd", [1, 2]),
      ("-F", 'retval<0&&r->id>1||r->kind=="a"', "bad a bad b", [2, 3]),
      ("-F", 'retval<0&&(r->id>1||r->kind=="a")', "bad a bad b", [3]))
def test_condition_gives_one_tree_when_recording_and_when_viewing(tracer, case):
    flag, condition, kinds, wanted = case
    option = f"{flag} 'handle@if:{condition}'"
    tracer.compare(VALUES, requests(), *kinds.split())
    expect_equal(served(tracer, option), wanted)
    viewed = tracer.replay(option).outline()
    expect_tree(tracer.trace(f"{VALUES} {option}", requests(), *kinds.split()), viewed)
    expect_equal(served(tracer), wanted)


def test_slow_call_is_kept_with_its_quick_children(tracer):
    tree = tracer.trace("--no-libcall -F 'handle@if:time>150ms'", requests(), "a", "slow", "a")
    expect_tree(tree, SLOW)


def test_value_of_a_condition_is_not_shown(tracer):
    tracer.compare("--no-libcall -D 1 -F 'handle@if:retval<0&&r->id==2'", requests(), "bad", "bad")
    expect_equal(replayed_calls(tracer), ["handle();"])


def test_result_finishes_the_trace(tracer):
    tracer.compare(f"{VALUES} -T 'handle@finish,if:retval<0'", requests(), "a", "bad", "slow")
    expect_equal(served(tracer), [1, 2])


@only("fast")
def test_large_undecided_call_is_kept_or_dropped_whole(tracer):
    tree = tracer.trace(f"{VALUES} -F 'handle@if:retval<0'", requests(), "big", "bigbad", "big")
    expect_counts(tree, {"handle": 1, "step": 70001, "save": 1})
    expect_equal(served(tracer), [2])
    expect_equal(sorted(os.listdir()), ["ptr-trace.data", "requests"])


@only("fast")
def test_dropped_calls_take_no_room_and_no_stops(tracer):
    tree = tracer.trace("--no-libcall -F 'handle@if:retval<0&&r->kind~\"^ba\"'", requests(),
                        *["a"] * 5000, *["big"] * 20, "bad")
    expect_tree(tree, QUICK)
    assert os.path.getsize("ptr-trace.data") < 20_000
    assert tracer.number("stops") < 100


@only("fast")
@each("retval<0", "time>150ms", "time<150ms&&retval<0")
def test_quick_path_for_refused_calls_changes_nothing(tracer, condition):
    kinds = ["a", "deep", "jump"] * 1500
    kinds[2000:2003] = "bad", "slow", "deepbad"
    kept = []
    for switch in "1", "0":
        os.environ["PTR_TRACE_QUICK_PATHS"] = switch
        tracer.compare(f"{VALUES} -F 'handle@if:{condition}'", requests(), *kinds)
        kept.append(replayed_calls(tracer))
    assert kept[0]
    expect_equal(*kept)


def test_view_says_when_a_cut_text_may_have_matched(tracer):
    tracer.compare(VALUES, requests(), "x" * 200 + ".conf")
    expect_message(tracer.view("replay -F 'handle@if:r->kind~\"conf$\"'"), "--string-size")
    expect_equal(tracer.view("replay -F 'handle@if:r->kind==\"y\"'").err, "")


@once
def test_time_needs_its_unit(tracer):
    expect_refusal(tracer.record("-F 'handle@if:time>30'", requests()), 2, "30ms")


@once
def test_late_condition_goes_only_with_what_can_wait(tracer):
    expect_refusal(tracer.record("-T 'handle@depth=1,if:retval<0'", requests()), 2,
                   "only with filter, notrace and finish")
