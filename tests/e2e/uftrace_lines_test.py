"""The shapes of uftrace's command lines, and the options and layouts that come from it."""

import os
import re
import shutil
from pathlib import Path

from harness.compiler import build
from harness.expect import expect_equal, expect_message, expect_refusal, expect_tree
from harness.marks import once
from harness.process import output_of
from harness.stored import EVENTFUL, SAMPLE, store
from harness.tree import Tree

from .orchard import TREE, build_orchard


def shown(tracer, words):
    result = tracer.view(words, status=0)
    expect_equal((words, result.err), (words, ""))
    return result.out


def test_options_may_come_before_the_command(tracer):
    program = build_orchard()
    engine = "--fast" * tracer.fast
    result = tracer.view(f"{engine} -q -d replay --color no -F climb record {program} 3", status=3)
    expect_equal((result.out, result.err), (output_of(program), ""))
    expect_equal(shown(tracer, "-d replay -D1 --no-event replay -f none"), "climb();\n")
    shutil.copy(program, "report")
    tracer.live("-f tid --no-event -o calls -- report", status=0)
    expect_tree(Tree(Path("calls").read_text()), TREE)


def test_program_in_this_folder_needs_no_path(tracer):
    build_orchard()
    expect_equal(tracer.record("", "orchard", status=0).out, output_of("./orchard"))
    expect_tree(tracer.replay(), TREE)
    assert "harvest" in tracer.functions("orchard")
    shutil.copy("orchard", "true")
    expect_equal(tracer.record("", "true", status=0).out, "")
    os.chmod("orchard", 0o644)
    expect_refusal(tracer.record("", "orchard"), 127, "not found in PATH", "not executable")


def test_program_may_follow_a_view(tracer):
    tracer.compare("", build_orchard())
    for view in "replay", "report", "graph main", "dump --json", "info":
        expect_equal(shown(tracer, f"{view} orchard 1 2"), shown(tracer, view))
    expect_message(tracer.view("report true", status=0), "is a trace of orchard, not of", "true")
    expect_refusal(tracer.view("report ptr-trace.data"), 2, "named with -d")


@once
def test_option_of_another_command_is_passed_over_if_it_changes_nothing(tracer):
    store(SAMPLE)
    for view, options in [("report", "--no-args --no-comment --format=normal --fast --libname"),
                          ("replay", "--force -q --format normal --diff-policy full --max-stack 1"),
                          ("graph", "--no-merge --color 0 --sample-time 1us --clock mono"),
                          ("info", "-F main -D 1 -f none --demangle no --srcline"),
                          ("dump", "--format=normal -f none")]:
        expect_equal(shown(tracer, f"{view} {options}"), shown(tracer, view))
    result = tracer.view("replay -A main@arg1", status=0)
    expect_equal(result.out, shown(tracer, "replay"))
    expect_message(result, "--argument takes effect only when recording")
    for words in "replay -s self", "record --tid 1 true", "graph --avg-self", "info -r 1ms~":
        expect_refusal(tracer.view(words), 2, "has no option", "belongs to")
    expect_refusal(tracer.view("graph --format=csv"), 2, "takes normal")
    Path("options").write_text("--format=csv -s self")
    expect_equal(shown(tracer, "replay --opt-file options"), shown(tracer, "replay"))


@once
def test_color_takes_the_next_word(tracer):
    store(SAMPLE)
    for words, is_colored in ("no", False), ("yes", True), ("false", False), ("-D 9", True):
        expect_equal("\x1b[" in shown(tracer, f"replay --color {words}"), is_colored)


def test_live_takes_the_options_of_its_view(tracer):
    program = build_orchard()

    def live(options):
        result = tracer.live(f"--no-event -o calls {options}", program, status=0)
        expect_equal(result.out, output_of(program))
        return Path("calls").read_text()

    expect_equal(live("--report -f call -s call,func -F climb").split()[4:],
                 "2 pick 1 climb 1 pick_apple 1 pick_pear".split())
    assert live("-f +time --report --avg-self").split()[:2] == ["Self", "avg"]
    expect_equal(live("-r 1m~"), "")
    expect_equal(live("--tid 2147483647"), "")
    assert not Path("ptr-trace.data").exists()
    expect_tree(Tree(live("-r ~1m -f tid --record")), TREE)
    expect_tree(tracer.replay(), TREE)


@once
def test_graph_has_the_spread_of_each_path(tracer):
    store("#1 main{ f{ +1 g:2 } f{ +5 g:10 } h{ f:7 } }")
    lines = shown(tracer, "graph -f total-avg,total-min,total-max,self-avg,self-min,self-max")
    expect_equal(lines.splitlines()[2:7], [
        "#  TOTAL AVG   TOTAL MIN   TOTAL MAX    SELF AVG    SELF MIN    SELF MAX   FUNCTION",
        " " * 72 + " : (1) prog",
        "   25.000 us   25.000 us   25.000 us    0.000 us    0.000 us    0.000 us : (1) main",
        "    9.000 us    3.000 us   15.000 us    3.000 us    1.000 us    5.000 us :  +-(2) f",
        "    6.000 us    2.000 us   10.000 us    6.000 us    2.000 us   10.000 us :  | (2) g"])
    assert "   25.000 us    8.333 us    1.000 us    7.000 us : (3) f\n" in \
        shown(tracer, "graph f -f +total-avg -f +self-min,self-max")


@once
def test_task_graph_takes_fields(tracer):
    store(SAMPLE)
    expect_equal(shown(tracer, "graph -f tid,self --task").splitlines()[1:3],
                 ["#  SELF TIME     TID     TASK NAME", "  137.000 us  [    10] : prog"])
    expect_equal(shown(tracer, "graph --task -f none").split()[4:],
                 ["prog", "+-worker", "+----prog"])
    expect_refusal(tracer.view("graph --task -f addr"), 2, "total, self or tid")


@once
def test_report_says_when_the_extreme_calls_started(tracer):
    store("#1 f{ +4 g:1 } f{ +1 g:9 } f{ +2 g:1 } f{ +6 }")
    fields = "-F f -D 2 -f total-min-ts,total-max-ts,self-min-ts,self-max-ts"
    expect_equal(shown(tracer, f"report {fields}").splitlines()[:3:2], [
        "        Total min ts        Total max ts         Self min ts         Self max ts"
        "  Function",
        "       100.000015000       100.000005000       100.000005000       100.000018000  f"])
    expect_equal(shown(tracer, "report -f total-max-ts -s total-max-ts --format=csv").split(),
                 ["total_max_ts_ns,function", "100000006000,g", "100000005000,f"])
    assert " ts" not in shown(tracer, "report -f all")
    expect_refusal(tracer.view(f"report {fields} --diff ptr-trace.data"), 2, "timestamps")


@once
def test_percent_leaves_counts_as_numbers(tracer):
    store("#1 f:10 f:10")
    store("#1 f:10 f:10 f:10", "other")
    expect_equal(shown(tracer, "report --diff other --diff-policy percent").split()[-4:],
                 ["+50.00%", "+50.00%", "+1", "f"])


@once
def test_flat_replay_and_plain_dump_list_each_event(tracer):
    store(EVENTFUL)
    expect_equal(shown(tracer, "replay --flat -N f -N main.(*T).run").splitlines(), [
        "[0] ==> 5/0: ip (main), time (100000000000)",
        "[1] ==> 5/1: ip (sys_read), time (100000001000)",
        "[2] !!! 5: linux:sched-out time (100000003000)",
        "[3] !!! 5: linux:sched-in time (100000043000)",
        "[4] <== 5/1: ip (sys_read), time (100000043000:42000)",
        "[5] !!! 5: usdt:done time (100000043000)",
        "[6] <== 5/0: ip (main), time (100000050000:50000)"])
    store("#1 main{ +1 f{ sig14 +2 }! } #2/1 g:3")
    expect_equal(re.sub(r"\([0-9a-f]+\)", "()", shown(tracer, "dump")).splitlines(), [
        "reading thread 1",
        "100.000000000      1: [entry] main() depth: 0",
        "100.000001000      1: [entry] f() depth: 1",
        "100.000001000      1: [event] signal SIGALRM",
        "100.000003000      1: [exit ] f() depth: 1 /* unwound */",
        "100.000003000      1: [exit ] main() depth: 0",
        "reading thread 2",
        "100.000003000      2: [entry] g() depth: 0",
        "100.000006000      2: [exit ] g() depth: 0"])


def test_plain_dump_has_values(tracer):
    tracer.compare("-a -F leaf -D 1", build("ladder.c", "gcc -g"))
    expect_equal(re.findall(r"\[(args |retval)\] (.*)", shown(tracer, "dump")),
                 [("args ", "3"), ("retval", "4")])
    assert "[args" not in shown(tracer, "dump --no-args")


def test_info_lists_tasks(tracer):
    program = build("ladder.c", "gcc -g")
    # The shell makes calls for each variable, and they count in its size.
    for name in os.environ.keys() - {"PATH", "LC_ALL", "ASAN_OPTIONS", "UBSAN_OPTIONS"}:
        del os.environ[name]
    tracer.compare("", "sh", "-c", f"{program} fork; true")
    rows = re.findall(r"^ +\d+\.\d{9}  (\w*) +\[ *(\d+)\]  (\w+) +0\.00\d MB$",
                      shown(tracer, "info --task"), re.M)
    expect_equal([(flags, name) for flags, _, name in rows],
                 [("FS", "sh"), ("FS", "ladder"), ("F", "ladder")])
    expect_equal({int(tid) for _, tid, _ in rows}, set(tracer.replay().threads))


@once
def test_info_describes_this_machine(tracer):
    facts = dict(re.findall(r"^# (.*?) +: (.*)$", shown(tracer, "info --system"), re.M))
    system = os.uname()
    expect_equal((facts["kernel version"], facts["hostname"], facts["number of cpus"].split()[0]),
                 (f"Linux {system.release}", system.nodename, str(os.cpu_count())))
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    assert f" / {total:.1f} GB" in facts["memory info"]


def test_addresses_can_be_the_same_each_time(tracer):
    program = build("ladder.c", "gcc -g")
    printed = {tracer.record("--no-randomize-addr", program, "address", status=0).out
               for _ in range(2)}
    assert len(printed) == 1 and printed.pop().startswith("0x")
    for options, persona in ("--no-randomize-addr", 0x40000), ("", 0):
        result = tracer.record(f"-P none {options}", "cat", "/proc/self/personality", status=0)
        expect_equal(int(result.out, 16) & 0x40000, persona)
    expect_refusal(tracer.record("--no-randomize-addr -p 2147483647"), 2, "not for -p")


def test_logfile_takes_messages_and_the_log_but_not_the_programs_errors(tracer):
    Path("log").write_text("earlier\n")
    result = tracer.record("--logfile log -v -F absent", "sh", "-c", "echo oops >&2", status=0)
    expect_equal(result.err, "oops\n")
    log = Path("log").read_text()
    assert log.startswith("earlier\n") and " control: " in log and "absent matches no" in log
    expect_refusal(tracer.view("report --logfile log -d missing"), 1, "missing")
    assert "missing" in Path("log").read_text()
    expect_refusal(tracer.view("report --logfile ptr-trace.data"), 2, "not a file of text")
    expect_refusal(tracer.view("report --logfile no/log"), 2, "No such file")


def test_time_is_the_programs(tracer):
    text = tracer.record("--time", build("ladder.c", "gcc -g"), "sleep", status=0).out
    times = re.fullmatch(r"elapsed time: +(\S+) sec\n system time: +(\S+) sec\n"
                         r"   user time: +(\S+) sec\n", text)
    elapsed, system, user = map(float, times.groups())
    assert elapsed >= 0.02 + system + user and system + user > 0, text


def test_events_are_listed_and_asked_for(tracer):
    program = build("ladder.c", "gcc -g")
    result = tracer.live("--list-event", program, "address", status=0)
    assert result.out.startswith("[SDT event] ladder:climbed\n") and "0x" not in result.out
    result = tracer.compare("-q --no-event -E 'linux:schedule;ladder:climbed' -F 'nap;trunk'",
                            program, "sleep")
    expect_equal(result.err, "")
    names = {node.name for node in tracer.replay(events=True).nodes()}
    assert {"<linux:schedule>", "<ladder:climbed>"} <= names


@once
def test_what_is_not_built_names_the_nearest_thing(tracer):
    for words, *advice in [("recv --port 1", "recv", "record -d -"),
                           ("record --host box true", "--host", "record -d -"),
                           ("-k true", "--syscalls"), ("-W cpu true", "-W", "FUNCTION@::NAME"),
                           ("-E sched:sched_switch@kernel true", "--syscalls"),
                           ("--clock=boot true", "CLOCK_MONOTONIC"),
                           ("replay --format=html", "profile --html"),
                           ("-e malloc true", "ltrace", "-P 'malloc'"),
                           ("record -e malloc+free true", "-P 'malloc;free'")]:
        expect_refusal(tracer.view(words), 2, *advice)
