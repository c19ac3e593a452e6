"""Scripts written for uftrace, over a recording and over a live run."""

import ast
import os
import re
import shlex
import shutil
from pathlib import Path

from harness import procfs
from harness.compiler import build, build_text
from harness.expect import (expect_counts, expect_equal, expect_message, expect_refusal,
                            expect_untouched)
from harness.marks import each, once
from harness.paths import ROOT, SAMPLES
from harness.process import output_of, run, wait_until
from harness.stored import store_hostile
from harness.targets import start_responder
from harness.terminal import CTRL_C, Terminal
from harness.tracer import TRACE

STORED = Path(__file__).parent / "traces" / "uftrace-0.19"

ECHO = """
def uftrace_begin(context): print(("begin", context))
def uftrace_entry(call): print(("entry", call))
def uftrace_exit(call): print(("exit", call))
def uftrace_event(event): print(("event", event))
def uftrace_end(): print(("end", {}))
"""

NAMES = """
def uftrace_entry(call): print(call["name"])
def uftrace_end(): print("end")
"""

FAILS = """
def check(call):
    raise ValueError(f"no {call['name']} today")
def uftrace_entry(call):
    check(call)
"""

VALUES = r"""
#include <stdbool.h>
#include <stdio.h>
struct point { int x, y; };
double mix(int number, const char *text, char letter, float real, bool flag, struct point point,
           unsigned long long large, const char *none) { return real / 0.0; }
int main(void) {
    mix(-2, "a\n\"\xff", 'z', 2, true, (struct point){ 1, 2 }, -1ULL, NULL);
    puts("done");
    return 3;
}
"""


def write(text, name="script.py"):
    Path(name).write_text(text)
    return name


def callbacks(text):
    return [ast.literal_eval(line) for line in text.splitlines() if line.startswith("(")]


def over_stored(tracer, text, words="", **options):
    return tracer.view(f"script -S {write(text)} -d {STORED} {words}", **options)


def test_callbacks_get_their_fields_and_typed_values(tracer):
    program = build_text(VALUES, "gcc -g")
    tracer.compare("-a --no-event -F mix", program, status=3)
    text = tracer.view(f"script -S {write(ECHO)}", status=0).out.replace(": inf", ": 1e999")
    (_, begin), (_, entry), (_, leave), end = callbacks(text)
    expect_equal((begin["record"], begin["cmds"], end), (False, (), ("end", {})))
    expect_equal(entry["args"], (-2, 'a\n"\\xff', "z", 2, 1, "{x=1, y=2}", 2**64 - 1, "NULL"))
    assert isinstance(entry["args"][3], float)
    expect_equal((entry["name"], entry["depth"], leave["retval"]), ("mix", 0, float("inf")))
    call = ast.literal_eval(tracer.view("dump --json --no-args", status=0).out)
    expect_equal((entry["tid"], entry["timestamp"], leave["timestamp"], leave["duration"]),
                 (call["tid"], call["start_ns"], call["end_ns"], call["total_ns"]))
    assert f"{entry['address']:x}" in tracer.view("replay -f addr").out
    assert "args" not in tracer.view("script -S script.py --no-args", status=0).out


@once
def test_script_prints_what_it_prints_under_uftrace(tracer):
    write("""
UFTRACE_FUNCS = ["^size$", "strlen", "work", "usleep"]
def show(way, call):
    print(way, *(call.get(key) for key in "name tid depth timestamp duration args retval".split()))
def uftrace_entry(call): show("in", call)
def uftrace_exit(call): show("out", call)
""")
    output_of("uftrace", "record", "-a", build("instrumented.c", "gcc -g -pg -pthread"))
    theirs = output_of("uftrace", "script", "-S", "script.py")
    expect_equal(len(theirs.splitlines()), 14)
    expect_equal(tracer.view("script -S script.py -d uftrace.data", status=0).out, theirs)


@once
def test_events_and_frames_that_do_not_return(tracer):
    made = callbacks(over_stored(tracer, ECHO, status=0).out)
    events = {(event["name"], event.get("args")) for kind, event in made if kind == "event"}
    assert {("linux:sched-out", ""), ("linux:sched-out (pre-empted)", ""), ("linux:sched-in", ""),
            ("read:page-fault", "major=0 minor=46")} < events
    states = {(kind, call["name"], call["state"]) for kind, call in made if "state" in call}
    assert {("exit", "longjmp", "unwound"), ("entry", "fork", "running"),
            ("exit", "execl", "unfinished")} < states
    kinds = [kind for kind, _ in made]
    expect_equal(kinds.count("entry"), kinds.count("exit"))
    expect_equal(over_stored(tracer, NAMES, "-F size -N strlen").out, "size\n" * 3 + "end\n")


@each("script --record", "record", "", "--stream")
def test_live_run_takes_the_scripts_options_with(tracer, verb):
    Path("script.py").write_bytes(("\ufeff# uftrace-option: -A mix@arg1/d32\n"
                                   "#uftrace-option: -F mix --no-event" + ECHO)
                                  .replace("\n", "\r\n").encode())
    program = build_text(VALUES, "gcc -g")
    result = run(*tracer.argv(verb, "-S script.py", program, "a b"), status=3)
    (_, begin), (_, entry), _, _ = callbacks(result.out)
    expect_equal((begin["record"], begin["cmds"], entry["args"]),
                 (verb != "script --record", (program, "a b"), (-2,)))
    assert "done\n" in result.out
    expect_equal(("mix(-2);" in result.out, os.path.exists(TRACE)), (not verb, "record" in verb))


def test_attached_script_sees_calls_as_they_happen_and_ends_at_ctrl_c(tracer):
    target = start_responder()
    argv = tracer.argv("script", f"-S {write(NAMES)} -P respond -p", target.pid)
    terminal = Terminal(*map(str, argv))
    terminal.read_until("attached to")
    target.check()
    terminal.read_until("respond\r\n")
    terminal.type(CTRL_C)
    terminal.read_until("end\r\n")
    expect_equal(terminal.wait(), 0)
    expect_untouched(target.pid)
    target.check()
    expect_equal(target.finish().status, 0)


def expect_traceback(text):
    expect_equal(re.findall(r'File "(.*)", line (\d+)', text),
                 [("script.py", "5"), ("script.py", "3")])
    assert "ValueError: no " in text and "ptr-trace: the script script.py has failed" in text


def test_error_leaves_an_attached_target_unharmed(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, f"-S {write(FAILS)} -P respond", "script")
    target.check()
    expect_equal(session.wait(), 1)
    expect_traceback(session.err)
    expect_untouched(target.pid)
    target.check(2)
    expect_equal(target.finish().status, 0)


def test_error_loses_neither_the_run_nor_its_trace(tracer):
    result = tracer.record(f"-S {write(FAILS)}", build("many_calls.c"), 20, status=1)
    expect_equal(result.out, "19\n")
    expect_traceback(result.err)
    expect_counts(tracer.replay(), {"leaf": 19})


def test_stuck_script_does_not_hold_the_target(tracer):
    write("import signal\ndef uftrace_begin(context): signal.pause()\n"
          "def uftrace_entry(call): pass")
    target = start_responder()
    session = tracer.attach(target.pid, "-S script.py -P respond --duration 1s", "script")
    while procfs.tracers(target.pid):
        target.check(100)
    expect_untouched(target.pid)
    python, = wait_until(lambda: len(rest := procfs.descendants(session.pid)) == 1 and rest,
                         "only the script is left")
    os.kill(python, 9)
    expect_equal((session.wait(), target.finish().status), (1, 0))
    expect_message(session, "script.py was killed")


@once
@each(("def broken(:", "SyntaxError"), ("import no_such_module", "ModuleNotFoundError"),
      ("UFTRACE_FUNCS = 'main'", "must be a list"), ("UFTRACE_FUNCS = ['(']", "not a valid"),
      ("raise SystemExit(7)", "status 7"), ("# uftrace-option: --no-such", "script.py: "))
def test_script_that_does_not_load_starts_nothing(tracer, case):
    result = tracer.view(f"record -S {write(case[0])} touch ran")
    assert result.status in (1, 2) and case[1] in result.err
    expect_equal(os.listdir(), ["script.py"])


@once
def test_script_is_imported_as_under_uftrace_and_may_end_early(tracer):
    os.mkdir("folder")
    write("WORD = 'helped'", "folder/helper.py")
    write("raise SystemExit('the wrong json')", "json.py")
    write("import helper\nprint(__name__)\n"
          "def uftrace_entry(call):\n    print(helper.WORD)\n    raise SystemExit", "folder/a.py")
    write("older and longer text", "out")
    result = tracer.view(f"script -S folder/a.py -d {STORED} -o out", status=0)
    expect_equal((Path("out").read_text(), result.out, result.err), ("a\nhelped\n", "", ""))


@once
def test_output_may_be_closed(tracer):
    write("def uftrace_begin(context):\n    while True: print('line')")
    ours = shlex.join(map(str, tracer.command))
    script = f"{ours} script -S script.py -d {STORED}"
    result = run("sh", "-c", f"{{ {script}; echo $? >&2; }} | head -1")
    expect_equal((result.out, result.err), ("line\n", "0\n"))


@once
def test_names_stay_text(tracer):
    store_hostile()
    text = tracer.view(f"script -S {write(NAMES)}", status=0, env={"LC_ALL": "C.UTF-8"}).out
    assert "größe" in text and all(line.isprintable() for line in text.split("\n"))


@once
def test_mistakes_are_named(tracer):
    write(NAMES)
    expect_refusal(tracer.view("script"), 2, "-S FILE.py", "ptr-trace -- script")
    expect_refusal(tracer.view("script -S a.lua"), 2, "Lua", "Python")
    expect_refusal(tracer.view(f"script -S gone.py -d {STORED}"), 1, "gone.py", "No such file")
    expect_refusal(tracer.view("script -S script.py true"), 2, "--record")
    expect_refusal(tracer.view("script -S script.py --duration 1s"), 2, "--record or -p")
    expect_refusal(tracer.view("record -S script.py -d - true"), 2, "script -d -")
    expect_refusal(over_stored(tracer, NAMES, "-o script.py"), 1, "would overwrite")
    expect_refusal(over_stored(tracer, NAMES, env={"PATH": os.getcwd()}), 1, "needs python3")
    expect_message(over_stored(tracer, "pass", status=0), "has no uftrace_entry")
    expect_message(over_stored(tracer, f"UFTRACE_FUNCS = ['sise']{NAMES}", status=0),
                   "UFTRACE_FUNCS sise", "size")


def test_program_called_script_is_still_traced(tracer):
    shutil.copy(build("many_calls.c"), "script")
    result = tracer.record("--", "script", 20, env={"PATH": os.getcwd()}, status=0)
    expect_equal(result.out, "19\n")


def test_samples_find_leaks_and_count_calls(tracer):
    program = build("leaky.cc", "g++ -O1 -g")
    leaks = f"-q --record -S {SAMPLES / 'scripts' / 'leaks.py'}"
    result = run(*tracer.argv("script", leaks, program), status=0)
    expect_equal(result.err, "")
    assert f"./leaky\n{result.out}```" in (ROOT / "docs" / "scripts.md").read_text(), result.out
    counted = tracer.view(f"script -S {SAMPLES / 'scripts' / 'count.py'}", status=0).out
    counts = {name: int(count) for count, name in re.findall(r"(\d+)  (.*)", counted)}
    expect_equal(counts.pop("in all"), tracer.number("calls"))
    expect_equal(counts, dict(tracer.replay().counts()))


def test_leaks_are_found_however_the_block_was_got(tracer):
    program = build("leaky_kinds.cc", "g++ -std=c++17")
    leaks = f"-q --record -S {SAMPLES / 'scripts' / 'leaks.py'}"
    result = run(*tracer.argv("script", leaks, program), status=0)
    expect_equal(result.err, "")
    expect_equal([" ".join(line.split()) for line in result.out.splitlines()[1:]], [
        "1000 1 main > line > malloc", "256 1 main > operator new[]", "132 2 main > operator new",
        "101 1 main > aligned > posix_memalign", "98 1 main > valloc", "97 1 main > memalign",
        "96 1 main > aligned_alloc", "6 1 main > printed > asprintf", "? 1 main > realpath"])


@once
def test_words_after_the_options_are_the_scripts(tracer):
    write("def uftrace_begin(context): print(context['cmds'])")
    for words, wanted in [("top 3", ("top", "3")), ("-- -x", ("-x",)), ("", ())]:
        result = tracer.view(f"script -S script.py -d {STORED} {words}", status=0)
        expect_equal((result.out, result.err), (f"{wanted}\n", ""))
    expect_refusal(tracer.view(f"script -S script.py -d {STORED} /bin/echo a"), 2, "--record")
