"""Each command and option in Debian's uftrace manual works, or is refused with a pointer.

One that works must give what uftrace gives on a -pg program, but for times, ids and addresses.
"""

import collections
import json
import re
import shlex
from pathlib import Path

from harness import uftrace
from harness.compiler import build
from harness.expect import expect_equal, expect_refusal
from harness.manual import commands
from harness.marks import each, once
from harness.paths import ROOT
from harness.process import output_of, run
from harness.screen import Screen
from harness.tracer import ENGINES

# Each with a value, and what the message must name in its place.
REFUSED = {
    "--kernel": ("", "--syscalls"), "--kernel-depth": ("2", "--syscalls"),
    "--kernel-full": ("", "--syscalls"), "--kernel-only": ("", "--syscalls"),
    "--watch": ("cpu", "-A"), "--host": ("box", "record -d -"), "--port": ("1", "record -d -"),
    "--nop": ("", "--last"), "--symbols": ("", "ptr-trace list"),
}

# The option goes in the braces of `words`. With `baseline` in their place, the result must differ.
Case = collections.namedtuple("Case", "words program baseline", defaults=["{}", "./ladder", ""])


def neutral(words="{}", program="./ladder"):
    """For an option that is to change nothing in this program's calls."""
    return Case(words, program, None)


SLEEPER, THREADED = "./ladder sleep", "./ladder thread"
# What is recorded of each, so that no run has an event that another lacks.
RECORDING = collections.defaultdict(lambda: "--no-sched", {
    SLEEPER: "-F nap --no-sched-preempt", THREADED: "-F twig --no-sched"})
COMPARING = "--diff OTHER -f call -s call,func"

# By option, or by command and option.
CASES = {
    "--filter": Case("{} 'leaf;trunk' -D 1", baseline="-D 1"),
    "--notrace": Case("{} getpid@plt"),
    "--caller-filter": Case("{} twig"),
    "--trigger": Case("{} trunk@depth=2"),
    "--depth": Case("{} 2"),
    "--time-filter": Case("{} 1m -T twig@trace", baseline="-T twig@trace"),
    "--size-filter": Case("{} 17"),
    "--loc-filter": Case("{} ladder.c"),
    "--hide": Case("{} twig"),
    "--no-libcall": Case(),
    "--no-event": Case("{} --no-merge", SLEEPER, "--no-merge"),
    "--no-sched": Case("{} --no-merge", SLEEPER, "--no-merge"),
    "--no-sched-preempt": neutral("{}", SLEEPER),
    "--match": Case("{} glob -N 'g?tpid'", baseline="-N '^g?tpid'"),
    "--disable": Case("{} -T leaf@trace-on -F leaf", baseline="--disable"),
    "replay --disable": Case("{} -T main@trace-on", baseline="--disable"),
    "--with-syms": neutral("{} ."),
    "--demangle": Case("{} no", "./scoped"),
    "--time-range": Case("{} 100s~"),
    "graph --time-range": neutral("{} ~100s"),  # uftrace fails on an empty graph.
    "tui --time-range": neutral("{} ~100s"),
    "--tid": Case("{} TID", THREADED),
    "--event-full": neutral(),
    "--list-event": Case(),
    "--record": neutral(),
    "--report": Case(),
    "--argument": Case("{} leaf@arg1/x"),
    "--retval": Case("{} leaf@retval"),
    "--auto-args": Case("{} -F twig -D 2", baseline="-F twig -D 2"),
    "--patch": Case("{} 'main;twig' --no-libcall", "./plain", "-P . --no-libcall"),
    "--unpatch": Case("-P . {} twig --no-libcall", "./plain", "-P . --no-libcall"),
    "--event": Case("{} ladder:climbed"),
    "--nest-libcall": neutral("{} -F leaf"),
    "--clock": neutral("{} mono"),
    "--signal": neutral("{} SIGUSR1@finish"),
    "--force": neutral(),
    "--time": Case(),
    "--estimate-return": neutral("{} -F main"),
    "--libmcount-path": neutral("{} LIBMCOUNT"),
    "--libmcount-single": neutral(),
    "--buffer": neutral("{} 1M"),
    "--kernel-buffer": neutral("{} 1M"),
    "--no-pltbind": neutral(),
    "--max-stack": Case("{} 3"),
    "--num-thread": neutral("{} 1"),
    "--rt-prio": neutral("{} 1"),
    "--keep-pid": neutral(),
    "--no-randomize-addr": neutral(),
    "--srcline": Case(),
    "record --srcline": neutral(),
    "--output-fields": Case("{} time,elapsed,addr,task,module"),
    "report --output-fields": Case("{} +total-avg,total-min,self-max"),
    "graph --output-fields": Case("{} +self"),
    "tui --output-fields": Case("--report {} call", baseline="--report"),
    "--flat": Case("{}", THREADED),
    "--column-view": Case("{}", THREADED),
    "--column-offset": Case("--column-view {} 3", THREADED, "--column-view"),
    "--task-newline": Case("{}", THREADED),
    "--no-comment": Case(),
    "--libname": Case(),
    "--no-args": Case(),
    "live --no-args": Case("{} -A leaf@arg1", baseline="-A leaf@arg1"),
    "--format": neutral("{} normal"),
    "--sort": Case("{} func", baseline="-s total --raw-time"),
    "tui --sort": Case("--report {} func", baseline="--report -s total --raw-time"),
    "--avg-total": Case(),
    "--avg-self": Case(),
    "--task": Case("{}", THREADED),
    "--diff": Case("{} OTHER -f call", baseline="-f call"),
    "--diff-policy": Case("--diff OTHER -f total,call {} percent",
                          baseline="--diff OTHER -f total,call"),
    "--sort-column": Case(f"{COMPARING} {{}} 0", baseline=COMPARING),
    "--chrome": Case(),
    "--flame-graph": Case("{}", SLEEPER),
    "--sample-time": Case("--flame-graph {} 10s", SLEEPER, "--flame-graph"),
    # uftrace's plain dump ignores some filters, and has the depth at which each call was recorded.
    "dump --filter": Case("--chrome {} twig", baseline="--chrome"),
    "dump --hide": Case("--chrome {} twig", baseline="--chrome"),
    "dump --caller-filter": Case("--chrome {} twig", baseline="--chrome"),
    "dump --size-filter": Case("--chrome {} 17", baseline="--chrome"),
    "dump --time-filter": Case("--chrome {} 1m -T twig@trace", baseline="--chrome"),
    "--graphviz": Case(),
    "--mermaid": Case(),
    "--debug": neutral(),
    "--verbose": neutral(),
    "--debug-domain": neutral("{} filter:1"),
    "--data": Case("{} OTHER"),
    "--logfile": neutral("{} log"),
    "--color": neutral("{} no"),
    "--no-pager": neutral(),
    "--opt-file": Case("{} options"),
    "--script": Case("{} calls.py -F twig", baseline="-F twig"),
    "script --script": neutral("{} calls.py"),
    "script --record": neutral("{} --no-sched ./ladder", "./ladder whose-trace-is-replaced"),
}

# Each tool answers these in its own words.
ANSWERS = {"--help": "record", "--usage": "[OPTION...]", "--version": "0."}

SCRIPT = """
def uftrace_entry(call): print("entry", call["depth"], call["name"], call.get("args"))
def uftrace_exit(call): print("exit", call["depth"], call["name"], call.get("retval"))
"""

# What differs from run to run, and lines that only uftrace prints.
MASKS = [
    (r"[ +\-\d]{2}\d\.\d{3} (us|ms| s)", "      TIME"), (r" *\d+\.\d{9}", " STAMP"),
    (r"time \([\d:]+\)", "time ()"), (r"\[ +\d+\]|\[\d{6,}\]", "[TID]"),
    (r" +\d+(/\d+: ip|: \[)", r" TID\1"), (r"\b[0-9a-f]{12}\b", "ADDRESS"),
    (r" +[+-][\d.]+%", " PERCENT"), (r" \(session: \w+\)", ""), (r" +\|$| +$", ""),
    (r"(?<=\w) +TID ", " TID "),  # Ours is wider for ids of seven digits.
    (r"^.*(linux:task-|uftrace: install signal|__monstartup|__cxa_atexit).*\n", ""),
]


def table_rows(text, words):
    rows = [line.replace("N/A", "new").split()
            for line in text.partition("# uftrace replay")[0].splitlines()
            if re.match(r" *[^ #=]", line)]
    if "--task" in words:
        rows[1:] = [[*row[:2], *row[3:]] for row in rows[1:]]
    return rows if re.search(r"-s |--sort", words) else rows[:1] + sorted(rows[1:])


def diagram_edges(text):
    """The callers, callees and counts in either tool's Graphviz or Mermaid."""
    names = dict(re.findall(r'(\w+)(?: \[[^"\n]*label=|\(?\[)"([a-z]\w*)', text))
    edges = re.findall(r'(\w+)"? -> "?(\w+)"? \[x?label ?= ?"(\d+)', text)
    edges += [(caller, callee, count) for caller, count, callee in
              re.findall(r'^ *(\w+)(?:\["\w+"\])? -->\|(\d+)\| (\w+)', text, re.M)]
    return sorted((names.get(caller, caller), names.get(callee, callee), count)
                  for caller, callee, count in edges)


def essence(command, words, text):
    """What both tools must agree on. docs/from-uftrace.md lists what this leaves out."""
    if "--chrome" in words:
        return [(phase, event["name"]) for event in json.loads(text)["traceEvents"]
                for phase in {"X": "BE", "B": "B", "E": "E"}.get(event["ph"], "")]
    if "--graphviz" in words or "--mermaid" in words:
        return diagram_edges(text)
    if "--flame-graph" in words:
        return re.findall(r"^(.*;linux:schedule) \d+$", text, re.M)
    for pattern, mask in MASKS:
        text = re.sub(pattern, mask, text, flags=re.M)
    if command == "tui":
        text = re.sub(r"^.* : |^.*(uftrace|ptr-trace) (graph|report).*", "", text, flags=re.M)
        return table_rows(re.sub(r"[*>]|(?<=CALL)S", " ", text), words)
    if command == "report" or "--report" in words:
        return table_rows(text, words)
    if command == "dump":
        return re.findall(r"\[(?:entry|exit )\].*|\[args \]|\[retval\]|linux:sched-\w+", text)
    if "--task" in words:
        return re.findall(r"^#.*|^.*\[TID\][ :+-]*ladder", text, re.M)
    return text.strip("\n").splitlines()


class Tool:
    """uftrace, or ptr-trace with one engine, and the recordings that it has made."""

    def __init__(self, name, command, recording=()):
        self.name, self.command, self.recording = name, command, list(recording)
        self.traces, self.results = {}, {}

    def run(self, *words):
        return output_of(*self.command, *words)

    def trace(self, command, words, program):
        return self.run(command, *self.recording, *shlex.split(f"{RECORDING[program]} {words}"),
                        *program.split())

    def trace_of(self, program):
        if program not in self.traces:
            path = self.traces[program] = f"{self.name}{len(self.traces)}.data"
            values = "-A leaf@arg1 -R leaf@retval" * ("ladder" in program)
            expect_equal(self.trace("record", f"-d {path} --srcline {values}", program), "")
        return self.traces[program]

    def browse(self, words):
        Path("status").unlink(missing_ok=True)
        view = "report" if "--report" in words else "graph"
        screen = Screen(self, f"tui {words}", f"{Path(self.command[0]).name} {view}")
        text = "\n".join(screen.lines())
        screen.quit()
        return text

    def show(self, command, words, program):
        if command == "live":
            return self.trace("live", words, program)
        if command == "record":
            printed = self.trace("record", f"-d {self.name}.data {words}", program)
            # With this file, uftrace would apply -t once more, and without the triggers.
            if self.name == "uftrace":
                Path("uftrace.data/default.opts").write_text("")
            return printed + self.run("replay", "-d", f"{self.name}.data")
        path = self.trace_of(program)
        if "OTHER" in words:
            words = words.replace("OTHER", self.trace_of("./ladder more"))
        if "TID" in words:
            tids = re.findall(r"\[ *(\d+)\]", self.run("info", "--task", "-d", path))
            words = words.replace("TID", tids[-1])
        if command == "tui":
            return self.browse(f"-d {path} {words}")
        if command == "script" and "calls.py" not in words:
            words = f"-S calls.py {words}"
        return self.run(command, "-d", path, *shlex.split(words))

    def result(self, command, words, program):
        key = command, words, program
        if key not in self.results:
            self.results[key] = essence(command, words, self.show(*key))
        return self.results[key]


def prepare(tracer):
    """Returns uftrace, and ptr-trace with each engine."""
    build("ladder.c", "gcc -O0 -g -pg")
    build("ladder.c", "gcc -O0 -g", "plain")
    build("scoped.cc", "g++ -O0 -g -pg")
    Path("options").write_text("-D 2")
    Path("calls.py").write_text(SCRIPT)
    # It shows two calls that the start-up code of -pg makes.
    return (Tool("uftrace", ["uftrace", "--no-pager", "-H", "__monstartup;__cxa_atexit"]),
            [Tool(name, tracer.command, ["-q", *words]) for name, words in ENGINES.items()])


def check_refusal(tracer, command, option):
    value, pointer = REFUSED[option.name]
    for spelling in filter(None, option):
        expect_refusal(tracer.view(f"{command} {spelling} {value} ./ladder"), 2, pointer)
    manual = (ROOT / "docs" / "from-uftrace.md").read_text()
    assert any(re.search(rf"[` ]{word}[` ]", manual) for word in filter(None, option)), option


def check_case(command, option, case, theirs, engines):
    """One engine gets the option's letter, which uftrace gets too, and the other its name."""
    words = case.words.replace("LIBMCOUNT", str(uftrace.library_folder()))
    short = words.format(option.letter or option.name)
    wanted = theirs.result(command, short, case.program)
    for ours, spelt in zip(engines, [words.format(option.name), short]):
        expect_equal((spelt, ours.result(command, spelt, case.program)), (spelt, wanted))
    if case.baseline is None:
        assert wanted, f"{short} shows nothing"
    else:
        assert wanted != engines[0].result(command, case.baseline, case.program), \
            f"{short} changes nothing"


@once
@each("", "live", "record", "replay", "report", "graph", "dump", "info", "tui", "script")
def test_options_of(tracer, page):
    theirs, engines = prepare(tracer)
    command, options = page or "replay", uftrace.options(page)
    assert len(options) >= (2 if page == "info" else 10)
    if page == "tui":
        # A server that has lost its last session may be ending as the next one starts.
        run("tmux", "-f", "/dev/null", "-S", "tmux.socket", "new-session", "-d", "cat", status=0)
    for option in options:
        case = CASES.get(f"{command} {option.name}", CASES.get(option.name))
        if case:
            check_case(command, option, case, theirs, engines)
        elif option.name in ANSWERS:
            for tool in theirs, engines[0]:
                assert ANSWERS[option.name] in tool.run(option.name)
        else:
            check_refusal(tracer, command, option)


@once
def test_commands(tracer):
    expect_equal(set(uftrace.commands()) - set(commands()), {"recv"})
    expect_equal(set(uftrace.commands()) - {"recv"}, set(test_options_of.values) - {""})
    for words in "", *(f"{option.name} 1" for option in uftrace.options("recv")):
        expect_refusal(tracer.view(f"recv {words}"), 2, "recv", "record -d -")
