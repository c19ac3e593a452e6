"""report, graph, profile and replay, on stored traces with known numbers."""

import csv
import io
import json
import random
import re
import struct
import textwrap
from pathlib import Path

from harness.expect import expect_equal, expect_message, expect_refusal
from harness.marks import each, once
from harness.process import output_of
from harness.stored import EVENTFUL, HOSTILE_NAMES, SAMPLE, store, store_hostile
from harness.terminal import Terminal

TEXT_VIEWS = ["replay -f all", "replay --fold", "info", "report", "report --task", "graph",
              "graph --task", "profile", "report --diff ptr-trace.data",
              "profile --diff ptr-trace.data"]
SLOWER = SAMPLE.replace("leaf:17", "leaf:30 added:5").replace("+20", "+2")


def show(tracer, words):
    result = tracer.view(words, status=0)
    expect_equal(result.err, "")
    return result.out


def expect_text(got, wanted):
    """`wanted` is indented as a block, and each of its lines starts with a bar."""
    lines = [line[1:] for line in textwrap.dedent(wanted).strip("\n").splitlines()]
    expect_equal([line.rstrip() for line in got.rstrip().splitlines()], lines)


def rows(tracer, options=""):
    return json.loads(show(tracer, f"report --format=json {options}"))


@once
def test_report_counts_recursion_once_and_running_frames_as_no_call(tracer):
    store(SAMPLE)
    expect_text(show(tracer, "report"), """
        |  Total time   Self time       Calls  Function
        |  ==========  ==========  ==========  ====================
        |  145.000 us   75.000 us           1  main
        |   50.000 us   28.000 us           1  work
        |   48.000 us   48.000 us           5  leaf
        |   47.000 us   11.000 us           1  app::parse
        |   28.000 us   10.000 us           2  rec
        |   13.000 us   13.000 us           1  util::leaf
        |    8.000 us    8.000 us           1  app::fail
        |    2.000 us    2.000 us           1  exit
    """)
    expect_equal(show(tracer, "report --format=csv").splitlines()[:2],
                 ["total_ns,self_ns,calls,function", "145000,75000,1,main"])


@once
def test_report_has_statistics_of_each_call(tracer):
    store(["outer{", *(f"f:{length}" for length in range(1, 201)), "}"])
    expect_equal(rows(tracer, "-f avg,min,max,median,p99,stdv,self-max -s self-max")[0], {
        "total_avg_ns": 100500, "total_min_ns": 1000, "total_max_ns": 200000,
        "total_median_ns": 100000, "total_p99_ns": 198000, "total_stdv_ns": 57734,
        "self_max_ns": 200000, "function": "f"})
    expect_equal(rows(tracer, "--avg-self")[1],
                 {"self_avg_ns": 0, "self_min_ns": 0, "self_max_ns": 0, "function": "outer"})
    expect_equal(list(rows(tracer, "--avg-total")[0].values()), [20100000] * 3 + ["outer"])


@once
@each(("self", "main leaf work"), ("call,func", "leaf rec app::fail"),
      ("func", "app::fail app::parse exit"), ("total-min", "main work app::parse"))
def test_report_sorts(tracer, case):
    store(SAMPLE)
    expect_equal([row["function"] for row in rows(tracer, f"-s {case[0]}")[:3]], case[1].split())


@once
def test_report_of_threads_takes_waits_out_of_self_time(tracer):
    store("#5 a{ +3 linux:schedule:40 } +9 b:2 #6/5 c:70")
    expect_equal(rows(tracer, "--task"), [
        {"total_ns": 70000, "self_ns": 70000, "tid": 6, "calls": 1, "task": "worker"},
        {"total_ns": 45000, "self_ns": 5000, "tid": 5, "calls": 2, "task": "prog"}])


@once
def test_events_show_inside_the_calls_that_had_them(tracer):
    store(EVENTFUL)
    expect_text(show(tracer, "replay"), """
        |# DURATION     TID     FUNCTION
        |            [     5] | main() {
        |            [     5] |   sys_read() {
        |  40.000 us [     5] |     /* linux:schedule */
        |  42.000 us [     5] |   } /* sys_read */
        |            [     5] |   /* usdt:done */
        |            [     5] |   f() {
        |   7.000 us [     5] |     /* linux:schedule (pre-empted) */
        |   7.000 us [     5] |   } /* f */
        |  50.000 us [     5] | } /* main */
        |   9.000 us [     5] | main.(*T).run();
    """)
    expect_equal({row["function"]: row["self_ns"] for row in rows(tracer)}, {
        "main": 1000, "sys_read": 2000, "linux:schedule": 40000, "usdt:done": 0, "f": 0,
        "linux:schedule (pre-empted)": 7000, "main.(*T).run": 9000})
    assert "40.000 us :  |  | (1) linux:schedule\n" in show(tracer, "graph")
    expect_text(show(tracer, "graph --task"), """
        |========== TASK GRAPH ==========
        |# TOTAL TIME   SELF TIME     TID     TASK NAME
        |   50.000 us    3.000 us  [     5] : prog
        |    9.000 us    9.000 us  [     5] :  +-goroutine
    """)
    assert "[schedule]" in show(tracer, "profile")


@once
def test_on_cpu_leaves_waits_out_of_every_duration(tracer):
    store(EVENTFUL)
    expect_equal({row["function"]: row["total_ns"] for row in rows(tracer, "--on-cpu --tid 5")},
                 {"main": 3000, "sys_read": 2000, "usdt:done": 0, "f": 0, "main.(*T).run": 9000})
    expect_equal(show(tracer, "dump --flame-graph --on-cpu -t 3us -r ~50us"), "main 3000\n")
    expect_refusal(tracer.view("report --on-cpu --raw-time"), 2, "--raw-time")
    store(SAMPLE)
    expect_message(tracer.view("report --on-cpu", status=0), "no scheduler events")
    store("#1 a:1 +5 b:1")
    expect_equal(tracer.view("profile --on-cpu", status=0).out, show(tracer, "profile"))


@once
def test_replay_parts_threads_and_the_ends_of_a_call(tracer):
    store("#1 a{ +1 #2/1 b:1 +1 #1 }")
    expect_equal(show(tracer, "replay -f none --task-newline"), "a();\n\nb();\n")
    expect_equal(show(tracer, "replay -f none --task-newline --no-merge --no-comment"),
                 "a() {\n\nb() {\n}\n\n}\n")


@once
def test_only_a_parameter_list_stands_in_for_the_parentheses(tracer):
    bare = ["http.(*conn).serve", "(anonymous namespace)::f", "F::operator()",
            "drop_in_place<fn(u8)>", "f(int)::{lambda()#1}"]
    whole = ["f(int)", "F::operator()(int) const", "app/Main.f (I)I", "f(int) [clone .isra.0]"]
    store([f"{name}:1" for name in bare + whole])
    expect_equal(show(tracer, "replay -f none --demangle=no").splitlines(),
                 [f"{name}();" for name in bare] + [f"{name};" for name in whole])


@once
def test_slower_is_plus_in_a_comparison(tracer):
    store(SAMPLE)
    store(SLOWER, "other")
    expect_text("\n".join(show(tracer, "report --diff other").splitlines()[5:10]), """
        |   Total time    Self time        Calls  Function
        |  ===========  ===========  ===========  ====================
        |   -18.000 us   -18.000 us           +0  work
        |   +13.000 us   +13.000 us           +0  leaf
        |    +5.000 us    +5.000 us           +1  added
    """)
    changes = rows(tracer, "--diff other --diff-policy percent,no-abs -f total")
    expect_equal([list(row.values()) for row in (changes[0], changes[1], changes[-1])],
                 [[0, 5000, None, "added"], [48000, 61000, 27.08, "leaf"],
                  [50000, 32000, -36.0, "work"]])
    for column, second in enumerate(["work", "leaf", "leaf"]):
        expect_equal(rows(tracer, f"--diff other --sort-column {column}")[1]["function"], second)
    profile = show(tracer, "profile -d other --diff ptr-trace.data")
    assert "       10        28        +18   +180.00         1         1  work\n" in profile
    assert "        5         0         -5   -100.00         1         0  added\n" in profile


@once
def test_graph_merges_threads_under_the_program(tracer):
    store(SAMPLE)
    expect_text(show(tracer, "graph -N rec -f total,self"), """
        |# Function Call Graph for 'prog'
        |========== FUNCTION CALL GRAPH ==========
        |# TOTAL TIME   SELF TIME   FUNCTION
        |  195.000 us             : (1) prog
        |  145.000 us   75.000 us :  +-(1) main
        |   47.000 us   39.000 us :  |  +-(1) app::parse
        |    8.000 us    8.000 us :  |  | (1) app::fail
        |                         :  |  |
        |   21.000 us   21.000 us :  |  +-(2) leaf
        |                         :  |  |
        |    2.000 us    2.000 us :  |  +-(1) exit
        |                         :  |
        |   50.000 us   28.000 us :  +-(1) work
        |    9.000 us    9.000 us :     +-(1) leaf
        |                         :     |
        |   13.000 us   13.000 us :     +-(1) util::leaf
    """)
    expect_text(show(tracer, "graph --task"), """
        |========== TASK GRAPH ==========
        |# TOTAL TIME   SELF TIME     TID     TASK NAME
        |  137.000 us  137.000 us  [    10] : prog
        |   50.000 us   50.000 us  [    11] :  +-worker
        |    8.000 us    8.000 us  [    12] :  +----prog
    """)


@once
def test_graph_of_a_function_has_its_paths_and_merged_callees(tracer):
    store("main{ a{ f{ x:1 f{ y:2 } } } f{ x:4 } f{ x:4 } }")
    expect_text(show(tracer, "graph f"), """
        |# Function Call Graph for 'f'
        |=============== BACKTRACE ===============
        | backtrace #0: hit 2, time   8.000 us
        |   [0] main (0x1010)
        |   [1] f (0x1030)
        |
        | backtrace #1: hit 1, time   3.000 us
        |   [0] main (0x1010)
        |   [1] a (0x1020)
        |   [2] f (0x1030)
        |
        |========== FUNCTION CALL GRAPH ==========
        |# TOTAL TIME   FUNCTION
        |   11.000 us : (3) f
        |    9.000 us :  +-(3) x
        |             :  |
        |    2.000 us :  +-(1) f
        |    2.000 us :    (1) y
    """)
    expect_refusal(tracer.view("graph mains"), 1, "mains", "did you mean main?")
    expect_refusal(tracer.view("graph y -D 2"), 1, "no call of y")


@once
def test_profile_has_threads_and_classes(tracer):
    store("#1 main{ +100 a::b<c::d>::run:30 a::operator<:20 } #2/1 e::run:50")
    tables = show(tracer, "profile").split("=" * 70 + "\n")
    expect_text(tables[3].strip("\n"), """
        |Elapsed times for each thread, sorted by elapsed time.
        |
        |    Usecs   self %  sum % tid   ThreadName
        |      150   75.00  75.00    1   prog
        |       50   25.00 100.00    2   worker
    """)
    expect_equal(re.findall(r"^-+\n *(\d+) .* (\S+)$", tables[4], re.M),
                 [("100", "prog"), ("50", "e"), ("30", "a::b<c::d>"), ("20", "a")])
    expect_equal(re.findall(r"^-+\n *(\d+) .* (\S+)$", tables[5], re.M),
                 [("100", "main"), ("80", "run"), ("20", "operator<")])


@once
def test_long_calls_have_decimal_fractions_in_every_unit(tracer):
    store("hour:3600000000 long:5400000000 minute:61500000 second:1262000")
    for view in ["replay", "report", "graph"]:
        text = show(tracer, view)
        for time, name in [("1.000  h", "hour"), ("1.500  h", "long"), ("1.025  m", "minute"),
                           ("1.262  s", "second")]:
            assert re.search(rf"  {time} .*\b{name}\b", text), (view, name)
    assert "\n3600000000   39.72  99.31  [2] hour\n" in show(tracer, "profile")
    expect_refusal(tracer.view("dump --dmtrace"), 1, "71 minutes", "-r")
    show(tracer, "dump --dmtrace -F hour -o hour.trace")
    expect_equal(rows(tracer, "-d hour.trace")[0]["total_ns"], 3600 * 10**9)


def random_script(seed):
    chance = random.Random(seed)
    names = ["a::f", "a::g", "b::f", "b::h", "plain", "other"]
    words = []
    for thread in range(1, 4):
        depth = 0
        words.append(f"#{thread}/1")
        for _ in range(chance.choice([12, 200])):
            closing = depth and chance.random() < 0.48
            words += [chance.choice(["}", "}", "}!"]) if closing else chance.choice(names) + "{",
                      chance.choice(["+0", "+1", "+2", "+5", "*7"])]
            depth += -1 if closing else 1
        words += ["}?"] * depth
    return words


@once
@each("", "-F a::g -D 3", "-N b::h -t 20us", "-U plain --tid 1,3", "-r 100us~500us --raw-time")
def test_all_views_agree_on_self_time(tracer, filters):
    store(random_script(5))
    wanted = {row["function"]: row["self_ns"] for row in rows(tracer, filters) if row["self_ns"]}
    assert len(wanted) > 2

    def expect_sums(pairs):
        sums = {}
        for name, ns in pairs:
            sums[name] = sums.get(name, 0) + ns
        expect_equal({name: ns for name, ns in sums.items() if ns}, wanted)

    calls = map(json.loads, show(tracer, f"dump --json {filters}").splitlines())
    expect_sums((call["function"], call["self_ns"]) for call in calls)
    stacks = re.findall(r"([^;\n]+) (\d+)$", show(tracer, f"dump --flame-graph {filters}"), re.M)
    expect_sums((name, int(ns)) for name, ns in stacks)
    nodes = re.findall(r"(\d+)\.000 us : .*\) (.*)", show(tracer, f"graph -f self {filters}"))
    expect_sums((name, int(us) * 1000) for us, name in nodes)
    exclusive = show(tracer, f"profile {filters}").split("=" * 70)[1]
    methods = re.findall(r"^ *(\d+) .*\] (\w.*)", exclusive, re.M)
    expect_sums((name, int(us) * 1000) for us, name in methods)


def without_thread_table(profile):
    return re.sub(r"Elapsed times for each thread.*?={70}\n\n", "", profile, flags=re.S)


@once
def test_dmtracedump_prints_the_same_profile_of_our_export(tracer):
    for seed in range(25):
        store(random_script(seed))
        show(tracer, "dump --dmtrace -o export.trace")
        expect_equal(without_thread_table(show(tracer, "profile -d export.trace")),
                     output_of("dmtracedump", "export.trace"))
        figures = [sorted(list(row.values())[:3] for row in rows(tracer, f"-d {path}"))
                   for path in ["export.trace", "ptr-trace.data"]]
        expect_equal(*figures)


def store_method_trace(version, clock, records):
    layout = {1: "<BII", 2: "<HII", 3: "<HIII" if clock == "dual" else "<HII"}[version]
    header = struct.pack("<4sHHQ", b"SLOW", version, 32, 0)
    header += struct.pack("<H", struct.calcsize(layout)) if version == 3 else b""
    key = (f"*version\n{version}\nclock={clock}\n*threads\n1\tmain thread\n2\tworker\n*methods\n"
           "0x10\tapp/Main\trun\t()V\tMain.java\t3\n0x14\tapp/Main\tf\t(I)I\tMain.java\t9\n"
           "0x18\tapp/Main\tf\t(J)J\tMain.java\t12\n*end\n")
    fields = len(layout) - 1
    Path("app.trace").write_bytes(key.encode() + header.ljust(32, b"\0") + b"".join(
        struct.pack(layout, *(thread, method, time, 2 * time % 2**32)[:fields])
        for thread, method, time in records))


@once
@each((1, "global"), (2, "thread-cpu"), (3, "wall"), (3, "dual"))
def test_android_method_traces_open(tracer, kind):
    store_method_trace(*kind, [(1, 0x10, 0), (2, 0x18, 5), (1, 0x14, 10), (1, 0x16, 40),
                               (2, 0x19, 55), (1, 0x18, 60), (1, 0x19, 150)])
    expect_equal(without_thread_table(show(tracer, "profile -d app.trace")),
                 output_of("dmtracedump", "app.trace"))
    expect_text(show(tracer, "replay -d app.trace --tid 1 -f duration --srcline"), """
        |# DURATION    FUNCTION [SOURCE]
        |            | app/Main.run ()V { /* Main.java:3 */
        |  30.000 us |   app/Main.f (I)I; /* unwound */ /* Main.java:9 */
        |  90.000 us |   app/Main.f (J)J; /* Main.java:12 */
        | 150.000 us | } /* app/Main.run ()V: unfinished */
    """)
    wall_time = rows(tracer, "-d app.trace --raw-time")[0]["total_ns"]
    expect_equal(wall_time, 300000 if kind[1] == "dual" else 150000)


@once
def test_odd_android_method_traces(tracer):
    store_method_trace(2, "wall", [(1, 0x15, 2**32 - 20), (1, 0x40, 2**32 - 10), (1, 0x41, 5)])
    expect_equal([list(row.values()) for row in rows(tracer, "-d app.trace")],
                 [[15000, 15000, 1, "(unknown)"], [0, 0, 0, "app/Main.f (I)I"]])
    whole = Path("app.trace").read_bytes()
    Path("app.trace").write_bytes(whole[:-3])
    expect_message(tracer.view("report -d app.trace", status=0), "breaks off")
    Path("app.trace").write_bytes(whole[:60])
    expect_refusal(tracer.view("report -d app.trace"), 1, "cut short")
    Path("app.trace").write_bytes(whole.replace(b"SLOW\2", b"SLOW\5"))
    expect_refusal(tracer.view("report -d app.trace"), 1, "version 5")


@once
def test_an_empty_trace_shows_in_every_view(tracer):
    store("")
    expect_equal(show(tracer, "replay"), "")
    expect_equal(rows(tracer), [])
    assert "0.000 us : (1) prog\n" in show(tracer, "graph")
    assert "Total cycles: 0\n" in show(tracer, "profile")
    for view in TEXT_VIEWS:
        assert "nan" not in show(tracer, view)


@once
def test_a_deep_recursion_shows_in_every_view(tracer):
    store(["down{", "+1"] * 100000 + ["}"] * 100000)
    expect_equal(list(rows(tracer)[0].values()), [10**8, 10**8, 100000, "down"])
    expect_equal(show(tracer, "graph down").count("(1) down"), 100000)
    assert "1+99999" in show(tracer, "profile")
    assert len(show(tracer, "profile --html")) < 200000
    expect_message(tracer.view("dump --svg", status=0), "more than 256 deep")
    folded = tracer.view("dump --flame-graph", status=0)
    expect_message(folded, "more than 4096 deep")
    expect_equal(sum(int(line.split()[1]) for line in folded.out.splitlines()), 10**8)


@once
def test_hostile_names_stay_text(tracer):
    store_hostile()
    for view in TEXT_VIEWS:
        text = show(tracer, view)
        assert text.replace("\n", "").replace("\t", "").isprintable(), view
        assert not re.search(r"^line", text, re.M), view
    assert r"\x1b[31mred\x1b]0;title\x07();" in show(tracer, "replay")
    table = list(csv.reader(io.StringIO(show(tracer, "report --format=csv")), strict=True))
    expect_equal({len(row) for row in table}, {4})
    names = {row[3] for row in table}
    assert {'quo"te\\', "a,b&lt;", "'=1+2", r"new\nline", r"bad\xffutf", "größe"} <= names, names
    expect_equal({row["function"] for row in rows(tracer)},
                 {name.replace("\udcff", r"\xff") for name in ["main", *HOSTILE_NAMES]})


@once
def test_lost_events_are_mentioned_beside_totals(tracer):
    store("a{ lost7 }")
    for view in ["report", "graph", "profile --html", "dump --svg", "dump --json"]:
        expect_message(tracer.view(view, status=0), "7 lost events")


@once
@each(("report -s size,speed", "speed"), ("report --task --diff x", "--task"),
      ("report --format xml", "xml"), ("graph -f calls", "calls"), ("graph a b", "'b'"),
      ("graph (", "regular expression"), ("dump --format=crome", "chrome"),
      ("dump --svg --json", "one format"),
      ("dump --format=png", "perfetto"), ("dump --flame-graph --sample-time 0", "more than 0"),
      ("profile --html --diff x", "--html"), ("replay -r 2s~1s", "ends before"),
      ("--report --stream true", "--report"))
def test_bad_options_are_usage_errors(tracer, case):
    store(SAMPLE)
    expect_refusal(tracer.view(case[0]), 2, case[1])


@once
def test_output_that_cannot_be_written_is_an_error(tracer):
    store(SAMPLE)
    expect_refusal(tracer.view("report -o /dev/full"), 1, "No space left")
    Path("kept").write_text("earlier")
    expect_refusal(tracer.view("report -d missing -o kept"), 1, "missing")
    expect_equal(Path("kept").read_text(), "earlier")
    expect_refusal(tracer.view("replay -o ./ptr-trace.data"), 1, "the trace itself")
    expect_equal(len(rows(tracer)), 8)


@once
def test_a_terminal_gets_colour_and_a_pager_but_no_binary(tracer):
    store(SAMPLE)
    plain = {"NO_COLOR": "", "PAGER": "sed s/^/paged:/"}
    Terminal(*tracer.command, "replay", env=plain).read_until("paged:  11.000 us [    10] |"
                                                              "       } \x1b[90m/* rec */")
    shown = Terminal(*tracer.command, "replay", "--no-pager",
                     env={**plain, "NO_COLOR": "1"}).read_until("main: unfinished")
    assert "\x1b" not in shown and "paged" not in shown
    Terminal(*tracer.command, "dump", "--pprof").read_until("send it to a file with -o")
