"""slow, report --by, replay --diff and --names."""

import csv
import io
import json
import re
from pathlib import Path

from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_message, expect_refusal, expect_tree
from harness.marks import each, once
from harness.paths import PROGRAMS
from harness.process import output_of
from harness.stored import store

VALUES = "--no-libcall -A 'handle@r->id,r->kind' -R handle"


def requests():
    return build(PROGRAMS / "questions" / "requests.c", "gcc -O1 -g")


def test_slow_names_the_call_and_its_cause(tracer):
    tracer.compare(VALUES, requests(), *["a"] * 20, "slow", *["a"] * 9)
    text = tracer.view("slow handle -n 1", status=0).out
    assert text.startswith("handle: 30 calls, median "), text
    call, cause = text.splitlines()[-2:]
    assert 'handle(r->id=21, r->kind="slow") = 0' in call and " in save > flush" in cause, text
    expect_equal(len(tracer.replay(f"-r {call.split()[-1]}").find("flush")), 1)


@once
def test_slow_blames_what_grew_and_not_what_is_always_long(tracer):
    usual = "f{ big:900 small{ deep:10 } } "
    store(f"#1 main{{ {usual * 98} f{{ big:900 small{{ deep:510 }} }} f{{ big:1000 }} }}")
    expect_equal(tracer.view("slow f -n 2", status=0).out, """\
f: 100 calls, median 910.000 us, p99 1.000 ms, max 1.410 ms
   500 us ..   1 ms  98  ##############################
     1 ms ..   2 ms   2  #

   1.410 ms  [     1]  f()   -r 89.180ms~90.591ms
             +500.000 us in small > deep
   1.000 ms  [     1]  f()   -r 90.590ms~91.591ms
             +100.000 us in big
""")


@once
def test_slow_of_no_function_is_refused(tracer):
    store("#1 main:1")
    expect_refusal(tracer.view("slow nothing"), 1, "nothing", "no function")


@each(("r->kind", {'"a"': 2, '"bad"': 1, '"deepa"': 1, '"b,c"': 1}), ("retval", {"0": 4, "-1": 1}),
      ("caller", {"main": 4, "handle": 1}))
def test_report_has_a_row_for_each_value(tracer, case):
    key, wanted = case
    tracer.compare(VALUES, requests(), "a", "bad", "deepa", "b,c")
    text = tracer.view(f"report --by '{key}' -f call --format=csv", status=0).out
    rows = list(csv.reader(io.StringIO(text)))
    expect_equal({value: int(calls) for calls, name, value in rows[1:] if name == "handle"}, wanted)


@once
def test_report_by_a_value_that_was_not_recorded_says_how_to(tracer):
    store("#1 main:1")
    expect_refusal(tracer.view("report --by 'r->id'"), 1, "-A 'FUNCTION@r->id'")


def test_exports_hold_the_values_of_paths(tracer):
    tracer.compare(VALUES, requests(), 'a"b')
    events = json.loads(tracer.view("dump --chrome", status=0).out)["traceEvents"]
    values = [value for event in events if event["name"] == "handle"
              for value in event.get("args", {}).values()]
    expect_equal(values, ['r->id=1, r->kind="a\\"b"', "0"])


def differences(tracer, first, second, options="", status=1):
    store(second)
    Path("ptr-trace.data").rename("other")
    store(first)
    text = tracer.view(f"replay --diff other {options}", status=status).out
    return re.findall(r"^([-+]).*?(\w+)\(", text, re.M)


@once
def test_diff_finds_its_place_again(tracer):
    same = "a:1 b{ c:1 } " * 3000
    found = differences(tracer, f"#1 main{{ {same} old:1 {same} p{{ x:1 }} {same} }}",
                        f"#7 main{{ {same} {same} p{{ y:5 }} {same} new:1 }}")
    expect_equal(found, [("-", "old"), ("-", "x"), ("+", "y"), ("+", "new")])


@once
def test_diff_ignores_times_waits_and_ids(tracer):
    expect_equal(differences(tracer, "#1 main{ f:1 } #2/1 work{ g:1 }",
                             "#5 main{ linux:schedule:9 f:70 } #9/5 work{ g:3 }", status=0), [])


@once
def test_diff_pairs_threads_by_their_first_function(tracer):
    found = differences(tracer, "#1 main:1 #2/1 read{ a:1 } #3/1 write{ b:1 }",
                        "#1 main:1 #2/1 write{ b:1 c:1 } #3/1 read{ a:1 }")
    expect_equal(found, [("+", "c")])


def test_diff_compares_values_and_then_looks_inside(tracer):
    tracer.compare("-a -d other", requests(), "a", "a")
    tracer.compare("-a", requests(), "a", "a")
    tracer.view("replay --diff other", status=0)
    tracer.compare(f"{VALUES} -d other", requests(), "a", "deep")
    tracer.compare(VALUES, requests(), "a", "bad")

    def changed(options):
        text = tracer.view(f"replay --diff other {options}", status=1).out
        return re.findall(r"^([-+]) +(.*handle.*)", text, re.M)
    expect_equal(changed(""), [
        ("-", 'handle(r->id=2, r->kind="bad") {'), ("+", 'handle(r->id=2, r->kind="deep") {'),
        ("+", 'handle(r->id=102, r->kind="") {'), ("+", "} = 0; /* handle */"),
        ("-", "} = -1; /* handle */"), ("+", "} = 0; /* handle */")])
    expect_equal(changed("--no-args"), [("+", "handle() {"), ("+", "} /* handle */")])


@once
def test_diff_with_no_other_trace_is_an_error(tracer):
    store("#1 main:1")
    expect_refusal(tracer.view("replay --diff missing"), 2, "missing")


def test_names_serve_patterns_and_views_of_a_stripped_program(tracer):
    functions = tracer.functions(str(requests()))
    output_of("strip", "-o", "bare", requests())
    lines = [f"sub_{functions[name].address:x} {name}" for name in ("handle", "parse", "step")]
    Path("names").write_text("\ufeff# from a disassembler\r\n\r\n" + "\r\n".join(lines))
    wanted = "handle { parse { step } }"
    save = f"sub_{functions['save'].address:x}"
    expect_tree(tracer.trace(f"--names names --no-libcall -F handle -N {save}", "./bare", "a"),
                wanted)
    tracer.compare("--no-libcall", "./bare", "a")
    expect_tree(tracer.replay(f"--names names -F handle -N {save}"), wanted)


@once
def test_bad_line_of_names_is_pointed_at(tracer):
    Path("names").write_text("sub_10 good\nmain 1234\n")
    expect_refusal(tracer.record("--names names", "true"), 2, "names", "2")


@once
def test_slow_call_among_its_like_is_explained_by_its_whole_time(tracer):
    store(f"#1 main{{ {'f{ db:5000 log:10 } ' * 4} f{{ db:5000 log:90 }} }}")
    assert tracer.view("slow f -n 1", status=0).out.endswith("   5.000 ms in db\n")


@once
def test_diff_finds_its_place_after_thousands_of_calls_with_other_values(tracer):
    program = build_text("#include <stdlib.h>\nvoid f(int n) {} void odd(void) {}\n"
                         "int main(int n, char **w) { for (int i = 0; i < 12000; i++)"
                         " if (n < 2 || i < 100 || i >= 5100) f(i); if (n > 1) odd(); }", "gcc -g")
    tracer.view(f"record --fast -A f {program}", status=0)
    tracer.view(f"record --fast -A f -d other {program} skips", status=0)
    text = tracer.view("replay --diff other", status=1).out
    expect_equal(re.findall(r"^\+ +(.*)", text, re.M), ["odd();"])


def test_names_that_fit_nothing_are_pointed_out(tracer):
    Path("names").write_text("sub_7654321 parse\n")
    expect_message(tracer.compare("--names names", requests()), "--names fits no function")
