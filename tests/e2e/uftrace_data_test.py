"""Every view opens a folder that uftrace has recorded, and gives what is sound of a damaged one.

traces/uftrace-0.19 is Debian's uftrace 0.19 on programs/instrumented.c, less what it saved of the
system's libraries. uftrace-0.19.report is that version's own report of it.
"""

import os
import random
import re
import shutil
import struct
from pathlib import Path

from harness.compiler import build, build_text
from harness.expect import (expect_counts, expect_equal, expect_message, expect_part,
                            expect_refusal, expect_tree)
from harness.marks import each, once
from harness.process import output_of
from harness.terminal import Terminal
from harness.tree import Tree

STORED = Path(__file__).parent / "traces" / "uftrace-0.19"
FOLDER = Path("uftrace.data")
COMPILER = "gcc -g -pg -pthread"

# uftrace gives no time to a frame that never returns or that a child inherits, and counts a second
# return as a call.
COUNTED_OTHERWISE = re.compile(r"main|spawn|fork|_setjmp|linux:.*")

SIZES = r"""size("pear\n\x1b[1m", 'a', BLUE, &counter) {
strlen("pear\n\x1b[1m") = 9;
} = 9; /* size */
size(NULL, 'b', RED, NULL) = 0;"""


def record(*options, arguments=()):
    program = build("instrumented.c", COMPILER)
    expect_equal(output_of("uftrace", "record", *options, program, *arguments), "done\n")


def view(tracer, words):
    return tracer.view(f"{words} -d {FOLDER}", status=0)


def sound_view(tracer, words):
    result = view(tracer, words)
    expect_equal(result.err, "")
    return result.out


def tree_of(tracer):
    return Tree(view(tracer, "replay -f tid --no-args --no-event").out)


def calls_text(text):
    return "\n".join(line.strip() for line in text.splitlines())


def rows(report):
    return {name: figures for *figures, name in
            re.findall(r"^ +([\d.]+ +\w+) +([\d.]+ +\w+) +(\d+)  (.*)$", report, re.M)}


def expect_their_figures(tracer, their_report):
    ours = rows(sound_view(tracer, "report -f total,self,call"))
    theirs = {name: figures for name, figures in rows(their_report).items()
              if not COUNTED_OTHERWISE.fullmatch(name)}
    assert len(theirs) > 15
    expect_equal({name: ours.get(name) for name in theirs}, theirs)


def expect_whole_run(tracer):
    tree = tree_of(tracer)
    expect_part(tree, "| work { pthread_self pthread_setname_np usleep } |")
    expect_part(tree, "_setjmp attempt[unwound] { fail[unwound] { longjmp[unwound] } }")
    expect_part(tree, """main[running,unfinished] { spawn[running,unfinished] {
                         fork[running] in_child""")
    expect_part(tree, "execl[unfinished] } } __monstartup __cxa_atexit main {")
    expect_counts(tree, {"main": 2, "in_child": 2, "fork": 1, "puts": 1})


def expect_values(tracer):
    text = calls_text(sound_view(tracer, "replay -f none --no-event"))
    for part in [SIZES, f'size("{"x" * 95}"..., ', "scale({...}, 1.5, 0.25, -3)",
                 'open("/dev/null", O_WRONLY|O_CLOEXEC)', ", NULL, &work, NULL) = 0;"]:
        assert part in text, part


def copy_stored():
    shutil.copytree(STORED, FOLDER)
    return sorted(FOLDER.glob("[0-9]*.dat"))


@once
def test_recording_of_debians_uftrace_has_its_figures_values_and_threads(tracer):
    record("-a")
    expect_their_figures(tracer, output_of("uftrace", "report", "-f", "total,self,call"))
    expect_whole_run(tracer)
    expect_values(tracer)
    facts = sound_view(tracer, "info")
    assert re.search(r"recorded by +: uftrace v0\.\d+\n", facts) and ": complete\n" in facts
    assert "instrumented.c:" in sound_view(tracer, "replay --srcline -F size")


@once
def test_recording_of_0_19_has_its_figures_values_and_events(tracer):
    copy_stored()
    expect_their_figures(tracer, STORED.with_name(f"{STORED.name}.report").read_text())
    expect_whole_run(tracer)
    expect_values(tracer)
    text = sound_view(tracer, "replay")
    assert re.search(r"usleep\(20000\) \{\n +20\.066 ms .* /\* linux:schedule \*/", text)
    for part in ["linux:schedule (pre-empted)", "/* read:page-fault (major=1 minor=1458) */",
                 "one(4) = 5;"]:
        assert part in text, part
    assert " worker\n" in sound_view(tracer, "report --task")


@once
def test_every_view_opens_it(tracer):
    copy_stored()
    for words in ["replay --follow", "graph", "profile", "profile --html", "slow size",
                  "report --by caller", "report --diff uftrace.data", "dump --chrome",
                  "dump --json", "dump --flame-graph", "dump --svg", "dump --graphviz"]:
        assert "size" in sound_view(tracer, words), words
    sound_view(tracer, "replay --diff uftrace.data")
    expect_equal(calls_text(sound_view(tracer, "replay -f none -F 'size@if:arg2==98'")),
                 "size(NULL, 'b', RED, NULL) = 0;")
    terminal = Terminal(*map(str, tracer.command), "tui", "-d", str(FOLDER))
    terminal.read_until("strlen")
    terminal.type("q")
    expect_equal(terminal.wait(), 0)


@once
@each("--no-event", "--no-libcall")
def test_child_has_its_parents_frames_with(tracer, option):
    record(option)
    child = list(tree_of(tracer).threads.values())[-1]
    assert child[0].name == "main" and "running" in child[0].notes, child
    expect_counts(tree_of(tracer), {"main": 2, "in_child": 2})


@once
def test_libraries_of_one_name_at_one_address_are_told_apart(tracer):
    for name in ["one", "two"]:
        os.mkdir(name)
        library = build_text(f"int {name}(int n) {{ return n; }}"
                             f"int enter(int n) {{ return {name}(n); }}", "gcc -pg -shared -fPIC")
        os.rename(library, f"{name}/lib.so")
    record("--no-libcall", arguments=["one/lib.so", "two/lib.so"])
    expect_part(tree_of(tracer), "use { enter { one } } use { enter { two } }")


@once
@each(("-A size@arg3/x,arg2/c -A size@arg1/s,arg3/d32", r"""size(6, 'a', "pear\n\x1b[1m") {"""),
      ("-A size@arg2/c -A ^siz@arg2/x,arg3/u8", "size('a', 6) {"),
      ("-a -A size@arg2/i16 -R size@retval/x", "size(97) {\n" + SIZES.split("\n")[1] + "\n} = 0x9"),
      ("-A strlen@plt,arg1/s -A size@libc,arg1 -R ^s", "size() {\n" + SIZES.split("\n")[1]),
      ("--match glob -A s?ze", SIZES.split("\n")[0] + "\nstrlen();"))
def test_values_are_those_that_its_options_chose(tracer, case):
    options, wanted = case
    record("--no-event", *options.split())
    text = calls_text(sound_view(tracer, "replay -f none -F size"))
    expect_equal(text[:len(wanted)], wanted)


@once
def test_many_calls_have_its_figures_with_and_without_the_quick_path(tracer):
    output_of("uftrace", "record", "--no-event", build("many_calls.c", "gcc -O1 -pg"), 200_000)
    theirs = rows(output_of("uftrace", "report", "-F", "main"))
    expect_equal(theirs["leaf"][2], "180001")
    for quick in "01":
        ours = tracer.view(f"report -F main -d {FOLDER}", env={"PTR_TRACE_QUICK_PATHS": quick})
        expect_equal((rows(ours.out), ours.err), (theirs, ""))


@once
def test_calls_that_began_before_tracing_did_hold_what_follows(tracer):
    program = build_text("""
        void leaf(void) {}
        void on(void) { leaf(); }
        void outer(void) { leaf(); on(); leaf(); }
        int main(void) { leaf(); outer(); leaf(); }""", "gcc -pg")
    output_of("uftrace", "record", "--no-event", "--disable", "-T", "on@trace_on", program)
    sound_view(tracer, "report")
    expect_tree(tree_of(tracer), "main[running] { outer[running] { on { leaf } leaf } leaf }")


@once
def test_cxx_has_its_libraries_and_the_values_that_were_chosen_by_uftraces_names(tracer):
    program = build_text("""
        #include <cstdio>
        #include <string>
        struct big { long a[20]; };
        std::string text(int n) { return std::string(n, 'x'); }
        namespace { big hidden(int n) { return {}; } }
        int main() { text(3); hidden(4); delete new int; puts(""); }""", "g++ -pg", "text.cc")
    output_of("uftrace", "record", "--no-event", "-D", 2, "-R", "text::cxx11@retval/S",
              "-A", "_GLOBAL__N_1::hidden@arg2", program)
    text = sound_view(tracer, "replay -f none --libname")
    for part in ['text() = "xxx";', "hidden(4);", "operator new@libstdc++.so.6", "puts@libc.so.6("]:
        assert part in text, text


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def cut(path, size):
    os.truncate(path, path.stat().st_size - size)


def replace(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


def cut_lines(path, count):
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:-count]))


def unfilter():
    replace(FOLDER / "info", b" -T in_child@read=page-fault", b" -P.")
    replace(FOLDER / "info", b" one/libone.so", b" -F one/libone.so")


# How to damage the folder, given the threads' files; what must be said; calls that must remain.
DAMAGE = {
    "cut records": (lambda files: cut(files[1], 30), "11725.dat", {"usleep": 1, "main": 2}),
    "garbled records": (lambda files: overwrite(files[0], 0, b"\xff" * 40),
                        "bytes of 11722.dat", {"size": 3, "puts": 1}),
    "added bytes": (lambda files: files[0].write_bytes(b"abc" + files[0].read_bytes()),
                    "3 bytes of 11722.dat", {"size": 3, "main": 2}),
    "lost thread": (lambda files: (files[1].unlink(), replace(FOLDER / "info", b" -T ", b" ")),
                    "11725.dat is missing", {"work": 0, "main": 2}),
    "pipe for records": (lambda files: (files[1].unlink(), os.mkfifo(files[1])),
                         "11725.dat: it is not a regular file", {"main": 2}),
    "lost info": (lambda files: (FOLDER / "info").unlink(), "info is missing",
                  {"size": 3, "work": 1, "main": 2}),
    "wrong specs": (lambda files: replace(FOLDER / "instrumented.dbg", b"arg1/s,arg2/c", b"arg1"),
                    "the values of", {"size": 3, "puts": 1}),
    "lost tasks": (lambda files: (FOLDER / "task.txt").unlink(), "task.txt is missing",
                   {"size": 3, "work": 1, "main": 2}),
    "garbled task": (lambda files: replace(FOLDER / "task.txt", b"FORK time", b"FO\0K time"),
                     "line 5 of task.txt", {"in_child": 2, "main": 2}),
    "lost symbols": (lambda files: (FOLDER / "libone.so.sym").unlink(), "libone.so.sym is missing",
                     {"one": 0, "dlclose": 1}),
    "cut symbols": (lambda files: cut(FOLDER / "instrumented.sym", 5), "of instrumented.sym",
                    {"main": 2}),
    "lost map": (lambda files: (FOLDER / "sid-99d9f7cf704b0048.map").unlink(), ".map is missing",
                 {"main": 1, "size": 3}),
    "cut switches": (lambda files: cut(max(FOLDER.glob("perf*"), key=os.path.getsize), 4),
                     "some waits are left out", {"main": 2}),
    "lost thread with options": (lambda files: (files[1].unlink(), unfilter()),
                                 "11725.dat is missing, with", {"work": 0, "main": 2}),
    "lost thread under a filter": (lambda files: files[2].unlink(),
                                   "11779.dat is missing: it is lost, or", {"main": 1}),
    "empty records": (lambda files: os.truncate(files[1], 0), "11725.dat is empty", {"main": 2}),
    "cut between records": (lambda files: (os.truncate(files[1], 16), unfilter()),
                            "11725.dat", {"work": 1, "main": 2}),
    "lost last return": (lambda files: (cut(files[0], 24), unfilter()),
                         "11722.dat ends inside a call", {"puts": 1, "main": 2}),
    "garbled depth": (lambda files: (overwrite(files[0], 9, b"\1"), unfilter()),
                      "11722.dat has returns that fit no call", {"size": 3, "main": 2}),
    "cut info": (lambda files: cut_lines(FOLDER / "info", 3), "info is cut short", {"main": 2}),
    "cut tasks": (lambda files: cut_lines(FOLDER / "task.txt", 2), "task.txt lacks the start",
                  {"size": 3}),
    "cut map": (lambda files: cut_lines(FOLDER / "sid-306ae3f593056da8.map", 1),
                ".map is cut short", {"main": 2}),
    "garbled map": (lambda files: replace(FOLDER / "sid-99d9f7cf704b0048.map", b"000-", b"010-"),
                    "of sid-99d9f7cf704b0048.map", {"size": 3}),
    "garbled name": (lambda files: replace(FOLDER / "instrumented.sym", b" work", b" w\xffrk"),
                     "of instrumented.sym", {"work": 0, "main": 2}),
    "garbled address": (lambda files: replace(FOLDER / "libone.so.sym", b"01109", b"91109"),
                        "libone.so.sym has an address out of order", {"main": 2}),
    "lost debug file": (lambda files: (FOLDER / "libone.so.dbg").unlink(),
                        "libone.so.dbg is missing", {"main": 2}),
    "cut debug file": (lambda files: cut_lines(FOLDER / "libone.so.dbg", 3),
                       "libone.so.dbg is cut short", {"main": 2}),
    "lost switches": (lambda files: (FOLDER / "perf-cpu1.dat").unlink(),
                      "perf-cpu1.dat is missing", {"main": 2}),
    "emptied switches": (lambda files: ([os.truncate(path, 0) for path in FOLDER.glob("perf*")],
                                        unfilter()), "lacks records of thread", {"main": 2}),
}


@once
@each(*DAMAGE)
def test_damage_is_named_and_the_rest_is_shown(tracer, name):
    damage, words, counts = DAMAGE[name]
    damage(copy_stored())
    expect_message(view(tracer, "report"), FOLDER, words)
    assert re.search(f"# damage +: .*{words}", view(tracer, "info").out)
    table = view(tracer, "report --format=csv -f calls").out
    found = {name: int(calls) for calls, name in re.findall(r"^(\d+),([^,\n]+)", table, re.M)}
    expect_equal({name: found.get(name, 0) for name in counts}, counts)


@once
def test_time_that_is_too_late_costs_only_its_record(tracer):
    first = copy_stored()[0]
    wanted = rows(sound_view(tracer, "report"))["pthread_join"]
    time, = struct.unpack_from("<Q", first.read_bytes(), 32)
    overwrite(first, 32, struct.pack("<Q", time + 500_000_000))
    result = view(tracer, "report")
    expect_message(result, "16 bytes of 11722.dat")
    expect_equal(rows(result.out)["pthread_join"], wanted)


@once
def test_random_damage_gives_a_view_or_an_error(tracer):
    copy_stored()
    chance = random.Random(20)
    for path in sorted(FOLDER.iterdir()) * 3:
        sound = path.read_bytes()
        for _ in range(4 * bool(sound)):
            overwrite(path, chance.randrange(len(sound)), chance.randbytes(chance.choice([1, 9])))
        result = tracer.view(f"replay -d {FOLDER}")
        assert result.status == 0 or "version" in result.err
        assert "\x1b" not in result.out + result.err
        path.write_bytes(sound)


@once
def test_what_cannot_be_read_is_refused(tracer):
    copy_stored()
    expect_refusal(tracer.view("report"), 1, "add -d uftrace.data")
    expect_refusal(tracer.view(f"report -d {FOLDER} -o {FOLDER}/task.txt"), 1, "would overwrite")
    expect_equal((FOLDER / "task.txt").read_bytes(), (STORED / "task.txt").read_bytes())
    overwrite(FOLDER / "info", 8, b"\5")
    expect_refusal(tracer.view(f"report -d {FOLDER}"), 1, "version 5 of uftrace's format")
    overwrite(FOLDER / "info", 8, b"\0\0\0\4\0\x28\2")
    expect_refusal(tracer.view(f"report -d {FOLDER}"), 1, "big-endian")
