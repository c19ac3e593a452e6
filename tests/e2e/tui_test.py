"""The tui, typed at in tmux."""

import re

from harness.compiler import build
from harness.expect import expect_equal, expect_refusal
from harness.marks import once, only
from harness.screen import Screen
from harness.stored import EVENTFUL, SAMPLE, store, store_hostile


class Tui(Screen):
    def __init__(self, tracer, options="", locale="C.UTF-8"):
        super().__init__(tracer, f"tui {options}", "ptr-trace graph", locale)


def trees(rows):
    return [row.partition(" : ")[2] for row in rows if re.search(r" : .*\w", row)]


@once
def test_graph_folds_and_moves(tracer):
    store(SAMPLE)
    tui = Tui(tracer)
    expect_equal(tui.lines()[:5], [
        "  TOTAL TIME   SELF TIME : FUNCTION",
        "  195.000 us             : (1) prog",
        "  145.000 us   75.000 us :  ├─(1) main",
        "   47.000 us   11.000 us :  │  ├─(1) app::parse",
        "   28.000 us    6.000 us :  │  │  ├─(1) rec"])
    tui.press("l l l", "14.36% in rec")
    tui.press("n", "4.10% in app::fail")
    tui.press("p u", "24.10% in app::parse")
    expect_equal(trees(tui.press("u Enter Down", "25.64% in work")),
                 ["(1) prog", " ├▶(1) main", " └─(1) work", "    ├─(1) leaf",
                  "    └─(1) util::leaf"])
    expect_equal(trees(tui.press("Home c", "graph: prog")),
                 ["(1) prog", " ├▶(1) main", " └▶(1) work"])
    expect_equal(len(trees(tui.press("e End", "in util::leaf"))), 13)
    expect_equal(trees(tui.press("Home C l", "74.36% in main"))[1:3],
                 [" ├▶(1) main", " └▶(1) work"])
    assert " │  │  └─(1) app::fail" in trees(tui.press("/ fail Enter", "in app::fail"))
    tui.press("/ leaf Enter", "10.77% in leaf")
    tui.press("N", "4.62% in leaf")
    tui.press("P P", "5.64% in leaf")
    tui.press("/ absent Enter", "nothing matches 'absent'")
    expect_equal(trees(tui.press("Home E s", "sorted by total time"))[-1], "    └─(1) leaf")
    tui.quit()


@once
def test_report_function_info_and_help(tracer):
    store(SAMPLE)
    tui = Tui(tracer)
    rows = tui.press("l l r", "report: 24.10% in app::parse")
    expect_equal(rows, tracer.view("report", status=0).out.splitlines()[2:])
    expect_equal(tui.press("s s", "sorted by calls")[0].split()[-2:], ["5", "leaf"])
    assert "*CALLS" in tui.lines()[0]
    expect_equal(trees(tui.press("Down g", "function: 14.36% in rec")), [
        "(1) rec", " ├─== Callers ==", " │▶(1) app::parse", " └─== Callees ==",
        "    ├─(1) rec", "    │ (1) leaf", "    └─(1) leaf"])
    tui.press("BSpace", "report: 14.36% in rec")
    assert "# calls               : 13" in tui.press("I", "ptr-trace info")
    tui.tmux("send-keys", "?")
    tui.wait_for("Down to the longest child")
    tui.press("x G", "graph: 24.10% in app::parse")
    tui.quit()


@once
def test_replay_unfolds_threads_and_reads_long_runs_in_parts(tracer):
    store(["#1", "main>{", "run>{", *(f"f{i}:{i % 2}" for i in range(1500)), "}", "sig2",
           "last{", "+9", "}!", "}", "#2/1", "work:4"])
    tui = Tui(tracer)
    expect_equal(trees(tui.press("t", "ptr-trace replay")), ["▶ [1] prog", "▶ [2] worker"])
    expect_equal(trees(tui.press("l l l", "in f1"))[:5], [
        "▼ [1] prog", "  ▼ main(); /* running */", "    ▼ run(); /* running */",
        "        f0();", "        f1();"])
    expect_equal(trees(tui.press("End Up", "in last"))[-5:], [
        "        f199();", "        ... (Enter reads more)", "      /* signal SIGINT */",
        "      last(); /* unwound */", "▶ [2] worker"])
    tui.press("Up Up Enter", "in f200")
    tui.press("/ more Enter Enter", "in f1200")
    expect_equal(trees(tui.press("End Up", "in last"))[-5:-3],
                 ["        f1498();", "        f1499();"])
    tui.quit()


@once
def test_waits_and_probes_have_rows(tracer):
    store(EVENTFUL)
    tui = Tui(tracer)
    tui.press("l l l", "67.80% in linux:schedule")
    rows = trees(tui.press("t l l l", "replay: 67.80% in linux:schedule"))
    expect_equal([row.strip() for row in rows[2:5]],
                 ["▼ sys_read();", "/* linux:schedule */", "/* usdt:done */"])
    tui.quit()


def test_lower_bounds_are_marked_as_in_report_and_graph(tracer):
    tracer.compare("--no-libcall --limit-calls 25", build("many_calls.c"), 3000)
    tui = Tui(tracer)
    tui.wait_for("(25+) leaf")
    report = [row for row in tracer.view("report", status=0).out.splitlines() if "leaf" in row]
    expect_equal([row for row in tui.press("R", "report") if "leaf" in row], report)
    assert report[0].count("+") == 2
    tui.quit()


@only("fast")
def test_a_long_trace_is_read_in_parts_to_the_same_figures(tracer):
    tracer.compare("", build("many_calls.c", "gcc -O1"), 10_000_000)
    whole = tracer.view("report -r ~1h", status=0).out
    expect_equal(tracer.view("report", status=0).out, whole)
    expect_equal(tracer.view("graph", status=0).out, tracer.view("graph -r ~1h", status=0).out)
    tui = Tui(tracer)
    expect_equal(tui.press("R", "ptr-trace report: "), whole.splitlines()[2:])
    tui.quit()


@once
def test_resizing_and_a_terminal_with_no_utf8(tracer):
    store(["main{", "größe:1", *(f"f{i}:1" for i in range(40)), "}"])
    tui = Tui(tracer, locale="C")
    expect_equal(trees(tui.lines()[1:])[2:4], [" +-(1) gr??e", " +-(1) f0"])
    tui.press("End", "in f39")
    for width, height in [(3, 2), (50, 8), (120, 50)]:
        tui.tmux("resize-window", "-x", str(width), "-y", str(height))
        if height > 2:
            lines = tui.wait_for("? help 100%", height - 1)
            expect_equal((len(lines[-1]), trees(lines)[-1]), (width - 1, " `-(1) f39"))
    tui.quit()


@once
def test_hostile_names_stay_text(tracer):
    store_hostile()
    tui = Tui(tracer)
    screen = "\n".join(tui.lines())
    assert r"(1) \x1b[31mred\x1b]0;title\x07" in screen and "größe" in screen, screen
    assert r"\n\x1b[2J" in tui.press("t", "ptr-trace replay")[0]
    tui.quit()


@once
def test_every_key_is_safe_on_an_empty_trace(tracer):
    store("")
    tui = Tui(tracer)
    for keys, status in [("Enter l u n p c e s r", "report"), ("Enter Down s l t", "replay")]:
        expect_equal(tui.press(keys, f"ptr-trace {status}"), [])
    tui.press("Enter l e End / x Enter g", "this row is no function")
    tui.quit()


@once
def test_tui_needs_a_terminal(tracer):
    store(SAMPLE)
    expect_refusal(tracer.view("tui"), 1, "needs a terminal")


@once
def test_slow_calls_lead_to_their_replay(tracer):
    store(f"#1 main{{ {'f{ usual:5 } ' * 50} f{{ rare:900 }} f:1 }}")
    tui = Tui(tracer)
    tui.press("l l", "in f")
    tui.tmux("send-keys", "S")
    assert "+900.000 us in rare" in "\n".join(tui.wait_for("f: 52 calls"))
    assert "  900.000 us  900.000 us :         rare();" in tui.press("Enter", "ptr-trace replay")
    tui.quit()


@once
def test_columns_and_first_screen_come_from_the_options(tracer):
    store(SAMPLE)
    tui = Tui(tracer, "-f total-max,self-min -s call")
    expect_equal(tui.lines()[:3:2], ["   TOTAL MAX    SELF MIN : FUNCTION",
                                     "  137.000 us   71.000 us :  ├─(1) main"])
    expect_equal(tui.press("R", "ptr-trace report")[0].split()[-2:], ["5", "leaf"])
    tui.quit()
    options = "-f total-avg,call -s total-avg"
    tui = Screen(tracer, f"tui --report {options}", "ptr-trace report")
    expect_equal(tui.lines()[0], "  *TOTAL AVG       CALLS  FUNCTION")
    expect_equal(tui.press("Down", "in work"),
                 tracer.view(f"report {options}", status=0).out.splitlines()[2:])
    tui.press("s", "sorted by calls")
    tui.press("s s", "sorted by total avg")
    tui.quit()
