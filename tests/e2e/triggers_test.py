"""-C, -H, -Z, -L, -T, conditions and --signal, when recording and when replaying."""

import re
import signal

from harness import elf, procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_refusal,
                            expect_tree, expect_untouched)
from harness.marks import each, once
from harness.process import Process

from .orchard import TREE, build_orchard

ORCHARD_TREES = {
    "-C pick_pear": "main { harvest { climb { pick_pear } } pick_pear }",
    "-C pick_apple -C sell": "main { harvest { climb { pick_apple } } sell }",
    "-C pick -F climb": "climb { pick_apple { pick } pick_pear { pick } }",
    "-H climb -H pick": "main { harvest { pick_apple pick_pear } pick_pear sell { dprintf } }",
    "-H harvest -D 2": "main { climb pick pick_pear sell }",
    "-F harvest -H harvest -D 1": "climb pick",
    "-L orchard.c": TREE.replace(" { dprintf }", ""),
    "-L programs@hide": "dprintf",
    "-T harvest@depth=2": "main { harvest { climb pick } pick_pear { pick } sell { dprintf } }",
    "-D 2 -T sell@depth=2": "main { harvest pick_pear sell { dprintf } }",
    "-F climb@depth=2": "climb { pick_apple pick_pear }",
    "-T harvest@time=1m": "main { pick_pear { pick } sell { dprintf } }",
    "-t 1m -T pick_apple@trace": "main { harvest { climb { pick_apple } } }",
    "-T climb@filter -T pick_apple@notrace -T pick_pear@hide": "climb { pick }",
    "-T climb@trace_off -T sell@trace_on": "main { harvest sell { dprintf } }",
    "--trace=off": "",
    "--trace=off -T pick_apple@trace_on -T pick_pear@trace_off": "pick_apple { pick }",
    "-T climb@finish": "main[unfinished] { harvest[unfinished] { climb[unfinished] } }",
}


@each(*ORCHARD_TREES)
def test_option_gives_one_tree_at_either_time(tracer, options):
    program = build_orchard("-g")
    expect_tree(tracer.trace(options, program), ORCHARD_TREES[options])
    tracer.compare("--srcline", program)
    expect_tree(tracer.replay(options), ORCHARD_TREES[options])


@each(0, 1)
def test_size_filter_gives_one_tree_at_either_time(tracer, excess):
    tree = ("main { pick pick pick pick sell }" if excess else
            "main { harvest { climb { pick pick } pick } pick sell }")
    program = build_orchard("-g")
    options = f"--no-libcall -Z {elf.symbols(program)['climb'][1] + excess}"
    expect_tree(tracer.trace(options, program), tree)
    tracer.compare("", program)
    expect_tree(tracer.replay(options), tree)


def test_color_and_backtrace_apply_at_either_time(tracer):
    options = "-T pick_apple@color=red,backtrace"
    tracer.compare(f"-d styled {options}", build_orchard())
    tracer.compare("", build_orchard())
    for words in "-d styled", options:
        text = tracer.view(f"replay -f none --color=yes -F climb {words}", status=0).out
        assert re.search(r"\x1b\[[\d;]*[39]1mpick_apple", text), text
        expect_equal(re.findall(r"backtrace \[\d\] (\w+)", re.sub(r"\x1b.*?m", "", text)),
                     ["main", "harvest", "climb"])


JOBS = -1, 2, 6, 7
CHOSEN_JOBS = {"==6": 1, "!=6": 3, "<2": 1, "<=2": 2, ">2": 2, ">=-1": 4, "&4": 3, "==0x7": 1}


@each("gcc -O1", "gcc -O1 -g")
def test_condition_chooses_calls_at_either_time(tracer, command):
    program = build("jobs.c", command)
    tracer.compare("-d all -A job@arg1/i32", program, *JOBS)
    for test, count in CHOSEN_JOBS.items():
        option = f"-F 'job@if:arg1{test}'"
        expect_tree(tracer.trace(option, program, *JOBS), "job { part } " * count)
        expect_tree(tracer.replay(f"-d all --no-args {option}"), "job { part } " * count)


def test_condition_applies_to_any_action(tracer):
    tree = tracer.trace("--no-libcall -N job@if:arg1==2 -T job@depth=1,if:arg1==6",
                        build("jobs.c"), *JOBS)
    expect_tree(tree, "main { job { part } job job { part } report }")


def test_condition_on_an_argument_that_was_not_recorded_is_explained(tracer):
    tracer.compare("", build("jobs.c"), 1)
    expect_message(tracer.view("replay -F job@if:arg1==1"), "never holds", "-A 'job@arg1'")


def test_slow_call_finishes_the_trace_and_the_program_runs_on(tracer):
    program = build("jobs.c")
    options = "--no-libcall -T job@finish,time=200ms"
    wanted = "main[unfinished] { job { part } job { part rest } }"
    expect_tree(tracer.trace(options, program, 1, 3, 4, 5, status=0), wanted)
    tracer.compare("", program, 1, 3, 4, 5)
    expect_tree(tracer.replay(options), wanted)


def start_jobs():
    target = Process(build("jobs.c"))
    expect_equal(target.read_line(), "0")
    return target


def test_finish_detaches_from_a_running_process(tracer):
    target = start_jobs()
    session = tracer.attach(target.pid, "-F job -T job@finish,if:arg1==2")
    expect_equal([target.ask(), target.ask()], ["1", "2"])
    expect_equal(session.wait(), 0)
    expect_message(session, "finish trigger")
    expect_untouched(target.pid)
    expect_tree(tracer.replay(), "job { part } job[unfinished]")


def test_signals_switch_tracing_and_do_not_reach_the_program(tracer):
    target = start_jobs()
    session = tracer.attach(target.pid, "-F job --trace=off --signal SIGUSR1@trace_on "
                            "--signal usr2@trace_off --signal SIGRTMIN+1@finish")
    expect_equal(target.ask(), "1")
    for answer, number in enumerate([signal.SIGUSR1, signal.SIGUSR2, signal.SIGUSR1], 2):
        target.signal(number)
        expect_equal(target.ask(), str(answer))
    target.signal(signal.SIGRTMIN + 1)
    expect_equal(session.wait(), 0)
    expect_equal(target.ask(), "5")
    assert not procfs.tracers(target.pid)
    expect_tree(tracer.replay(), "job { part } job { part }")


def test_signal_still_reaches_a_handler(tracer):
    tree = tracer.trace("--trace=off --signal SIGUSR1@trace_on", build("sleeper.c"))
    expect_tree(tree, "on_signal { quick }")


@each("--trace=off -T rare@trace_on", "-H leaf -H branch", "-T trunk@depth=1")
def test_thirty_million_hidden_calls_cost_few_stops(tracer, options):
    tree = tracer.trace(options, build("many_calls.c"), 30_000_000)
    expect_counts(tree, {"rare": 1, "branch": 0})
    assert 0 < tracer.number("stops") < 200


REFUSALS = {
    "-T main": "needs an action",
    "-T main@deep=1": "'deep=1' is no action",
    "-T main@color=pink": "color= takes red",
    "-F main@if:arg0==1": "a number from 1 to 100",
    "-F main@if:arg1=1": "expected ==, !=",
    "-L a.c@show": "only @hide",
    "-Z big": "takes a size",
    "--trace=maybe": "on or off",
    "--signal SIGUSR1": "SIGNAL@ACTION",
    "--signal SIGNONE@finish": "such as SIGUSR1",
    "--signal KILL@finish": "cannot use KILL",
    "--last 10": "at least 64K",
    "--limit-calls 0": "whole number",
    "--max-overhead 0%": "above 0",
}


@once
def test_bad_option_is_refused_with_its_cause(tracer):
    for options, cause in REFUSALS.items():
        expect_refusal(tracer.view(f"record {options} true"), 2, cause)
