"""--help, advice on mistyped words, and completion in real shells."""

import os
import re
import shutil
from pathlib import Path

from harness.expect import expect_equal, expect_refusal
from harness.manual import commands, options_of
from harness.marks import each, once
from harness.paths import ROOT, TRACER
from harness.process import output_of
from harness.stored import SAMPLE, store, store_hostile
from harness.terminal import Terminal

COMPLETIONS = ROOT / "tools" / "packaging" / "completions"


@once
def test_help_fits_one_screen_and_leads_with_examples(tracer):
    overview = tracer.view("--help", status=0).out
    assert len(overview.splitlines()) < 24
    expect_equal(tracer.view("help", status=0).out, overview)
    for text in [overview, *(tracer.view(f"help {name}", status=0).out for name in commands())]:
        assert max(map(len, text.splitlines())) < 80
        assert text.isascii() and text.count("\nUsage: ") == 1 and "  ptr-trace ptr" not in text
        assert text.index("\n  ptr-trace ") < text.index("\nUsage: ")
    expect_equal(tracer.view("graph -h", status=0).out, tracer.view("help graph").out)


@once
@each(("--fsat true", 2, "did you mean --fast or --flat?"),
      ("record --args true", 2, "did you mean --auto-args?"),
      ("replay --last 1M", 2,
       "replay has no option --last; it belongs to live, record, top and script"),
      ("graph -s self", 2, "it belongs to live, report and tui"),
      ("replay -y", 2, "no option -y; see `ptr-trace replay --help`"),
      ("report --avg", 2, "--avg could be --avg-total or --avg-self"),
      ("report --task -d", 2, "-d needs a value: FILE"),
      ("replay --fold=3", 2, "--fold takes no value"),
      ("help grpah", 2, "did you mean graph?"),
      ("reprot -s self", 127, "neither a command nor a program in PATH; did you mean report?"),
      ("-- replay", 127, "start with `ptr-trace replay`"))
def test_a_slip_gets_advice(tracer, case):
    expect_refusal(tracer.view(case[0]), *case[1:])


def test_a_program_may_be_named_like_a_command(tracer):
    shutil.copy("/bin/echo", "lint")
    result = tracer.live("-q -o calls", "lint", "clean", env={"PATH": os.getcwd()}, status=0)
    expect_equal(result.out, "clean\n")


def search_path():
    return f"{TRACER.parent}:{os.environ['PATH']}"


class Shell:
    """Types a line and Tab. What the line has become is then printed by a key bound to that."""

    def complete(self, line):
        self.terminal.type(f"{line}\t\x14")
        self.terminal.read_until("<<")
        return self.terminal.read_until(">>")[:-2].strip()

    def start(self, argv, setup):
        Path("setup").write_text(setup)
        self.terminal = Terminal(*argv, env={"PATH": search_path(), "HOME": os.getcwd(),
                                             "TERM": "dumb", "INPUTRC": "/dev/null"})
        self.terminal.type(". ./setup; echo read''y\n")
        self.terminal.read_until("ready")


class Bash(Shell):
    def __init__(self):
        self.start(["bash", "--norc"], f"""
            . /usr/share/bash-completion/bash_completion
            . '{COMPLETIONS}/ptr-trace.bash'
            show() {{ echo "<<$READLINE_LINE>>"; READLINE_LINE=; }}
            bind -x '"\\C-t": show'""")


class Zsh(Shell):
    def __init__(self):
        Path("functions").mkdir()
        shutil.copy(COMPLETIONS / "ptr-trace.zsh", "functions/_ptr-trace")
        self.start(["zsh", "-f"], """
            fpath=($PWD/functions $fpath); autoload compinit; compinit -u -D
            show() { print -r -- "<<$BUFFER>>"; BUFFER=; }
            zle -N show; bindkey -e; bindkey '^T' show""")


class Fish:
    def complete(self, line):
        found = output_of("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                          COMPLETIONS / "ptr-trace.fish", line,
                          env={"PATH": search_path(), "HOME": os.getcwd()}).splitlines()
        start, _, typed = line.rpartition(" ")
        words = [word.split("\t")[0] for word in found if word.startswith(typed)]
        return f"{start} {os.path.commonprefix(words) or typed}"


SHELLS = {"bash": Bash, "zsh": Zsh, "fish": Fish}


@once
@each(*SHELLS)
def test_completion_in(tracer, name):
    store(SAMPLE)
    store("elsewhere:1", "other.data")
    shell = SHELLS[name]()
    for typed, rest in [("repo", "rt"), ("--fas", "t"), ("report --format=c", "sv"),
                        ("replay --demangle f", "ull"), ("replay -d oth", "er.data"),
                        ("replay --data=oth", "er.data"), ("replay -F app::p", "arse"),
                        ("graph -d other.data els", "ewhere"), ("record --fast no_such", ""),
                        ("record --match=glob -a ptr-tra", "ce"), ("-a cat oth", "er.data"),
                        ("record ptr-trace repl", "ay"), ("replay --fas", "")]:
        expect_equal(shell.complete(f"ptr-trace {typed}"), f"ptr-trace {typed}{rest}")


@once
def test_completion_offers_each_option_and_no_control_character(tracer):
    def offered(words):
        return set(re.findall(r"^(.*)\t", tracer.view(f"--complete {words}", status=0).out, re.M))

    expect_equal(offered("''"), set(commands()))
    for name in commands():
        expect_equal(offered(f"{name} -"), options_of(name))
    store_hostile()
    names = offered("replay -F ''")
    assert "größe" in names and all(name.isprintable() for name in names), names
    expect_equal(tracer.view("--complete record -p ''").out, "processes\n")
