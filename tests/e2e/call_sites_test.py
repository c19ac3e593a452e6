"""Where calls come from, and the time of inlined functions and of lines."""

import re

from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_message
from harness.marks import each, on, only
from harness.paths import PROGRAMS, SAMPLES

WORK = """work() { /* from sites.c:42 */
  leaf(); /* from sites.c:35 */
  outer() { /* inlined */ /* from sites.c:36 */
    inner() { /* inlined */ /* from sites.c:23 */
      leaf(); /* from sites.c:17 */
      leaf(); /* from sites.c:18 */
    } /* inner */
  } /* outer */
} /* work */
"""


def sites(command="gcc -O1 -g"):
    return build(PROGRAMS / "questions" / "sites.c", command)


def shown(tracer, options=""):
    return tracer.view(f"replay -f none --no-event -F work {options}", status=0).out


@each("gcc -O1 -g", "clang -O1 -g", "gcc -gdwarf-4 -static")
def test_replay_draws_inlined_functions_around_calls(tracer, command):
    tracer.compare("--callsite", sites(command))
    expect_equal(shown(tracer), WORK)
    expect_equal(shown(tracer, "--no-callsite"),
                 "work() {\n" + "  leaf();\n" * 3 + "} /* work */\n")


def test_trigger_keeps_the_sites_of_one_function(tracer):
    tracer.compare("-T leaf@callsite", sites())
    expect_equal(shown(tracer), WORK.replace(" /* from sites.c:42 */", ""))


def test_graph_parts_calls_by_site_and_report_does_not(tracer):
    tracer.compare("--callsite", sites())
    graph = tracer.view("graph --no-event", status=0).out
    expect_equal(re.findall(r"\(1\) leaf /\* from sites.c:(\d+)", graph), ["35", "17", "18"])
    assert "(3) leaf\n" in tracer.view("graph --no-event --no-callsite", status=0).out
    assert re.search(r" 3  leaf$", tracer.view("report", status=0).out, re.M)


def test_pattern_of_an_inlined_function_says_where_it_went(tracer):
    expect_message(tracer.compare("-F inner", sites()), "inlined into work")


def test_function_whose_own_copy_is_never_called_says_where_it_went(tracer):
    program = build_text("volatile int n; void add(void) { n++; } int main(void) { add(); }",
                         "gcc -O2 -g")
    expect_message(tracer.compare("-F add", program), "-F add has no calls", "inlined into main")


@on("x86_64")
@only("fast")
def test_short_callee_gets_no_lines_of_its_caller(tracer):
    tracer.compare("--srcline", build(SAMPLES / "sort.c", "gcc -g"), 200_000)
    text = tracer.view("report --on-cpu --by line", status=0).out
    lines = {int(line) for line in re.findall(r"comes_before  sort.c:(\d+)", text)}
    assert "merge  sort.c:22" in text and lines <= {14, 15, 16}, text


@on("x86_64")
def test_samples_give_time_to_inlined_functions_and_lines(tracer):
    tracer.compare("--callsite", sites(), 300_000_000)

    def heaviest(words):
        return tracer.view(f"report --no-event -s self {words}", status=0).out.splitlines()[2]
    assert heaviest("").endswith(" work")
    assert heaviest("--inline").endswith(" spin (inlined)")
    assert heaviest("--by line").endswith((" work  sites.c:29", " work  sites.c:30"))
    assert "main;work;spin (inlined) " in tracer.view("dump --flame-graph --inline", status=0).out
