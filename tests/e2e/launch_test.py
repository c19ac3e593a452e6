"""What a launched program sees, and what its user sees."""

import os
import re
import signal
import stat
from pathlib import Path

from harness import procfs
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_part, expect_tree
from harness.marks import each, once, only
from harness.paths import MACHINE
from harness.process import Process, lasting, run, wait_until
from harness.terminal import CTRL_C, CTRL_D, CTRL_Z, Terminal
from harness.tracer import TRACE
from harness.tree import Tree

from .orchard import OWN_TREE, TREE, build_orchard


@each("", "live")
def test_one_shot_prints_output_then_replay_and_keeps_no_file(tracer, verb):
    program = build_orchard()
    os.mkdir("tmp")
    result = run(*tracer.argv(verb, "-F main --no-event", program),
                 env={"TMPDIR": os.path.abspath("tmp")}, status=0)
    output, _, replay = result.out.partition("\n")
    expect_equal(output, "4 sold")
    expect_tree(Tree(replay), TREE)
    expect_equal((sorted(os.listdir()), os.listdir("tmp")), (["orchard", "tmp"], []))


def test_one_shot_needs_no_writable_folder(tracer):
    result = tracer.live("--no-event --no-libcall", os.path.abspath(build_orchard()), cwd="/proc")
    expect_tree(Tree(result.out.removeprefix("4 sold\n")), OWN_TREE)


def test_one_shot_keeps_the_trace_and_the_replay_where_asked(tracer):
    result = tracer.live("-F main --no-event -d kept -o shown", build_orchard(), 3, status=3)
    expect_equal(result.out, "4 sold\n")
    expect_part(Tree(Path("shown").read_text()), "harvest { climb {")
    expect_equal(tracer.view("replay --no-event -d kept").out, Path("shown").read_text())


def test_stream_prints_calls_while_the_program_runs(tracer):
    front = Process(*tracer.argv("", "--stream --no-event -F respond -o shown",
                                 build("responder.c", "gcc -O1 -pthread")))
    expect_equal([front.read_line(), front.ask()], ["ready", "1"])
    wait_until(lambda: "} /* respond */" in Path("shown").read_text(), "the call is shown")
    expect_equal((front.ask(), front.finish().status), ("4", 0))
    expect_tree(Tree(Path("shown").read_text()), "respond { square dprintf } " * 2)


def test_trace_is_private_and_the_one_before_is_kept(tracer):
    program = build_orchard()
    os.umask(0)
    for name in "sell", "pick_apple":
        tracer.record(f"-D 1 -F {name}", program, status=0)
    expect_equal(stat.S_IMODE(os.stat(TRACE).st_mode), 0o600)
    expect_tree(tracer.replay(), "pick_apple")
    expect_tree(tracer.replay(f"-d {TRACE}.old"), "sell")


def test_oldest_trace_gives_up_its_room_while_the_program_runs(tracer):
    for _ in range(2):
        tracer.record("", build_orchard(), status=0)
    earlier = Path(TRACE).read_bytes()
    front = Process(*tracer.argv("record", "", build("responder.c", "gcc -O1 -pthread")))
    expect_equal([front.read_line(), front.ask()], ["ready", "1"])
    wait_until(lambda: not any(".old" in path for pid in [front.pid, *procfs.descendants(front.pid)]
                               for path in procfs.open_files(pid)), "the oldest trace is freed")
    expect_equal(Path(f"{TRACE}.old").read_bytes(), earlier)
    expect_equal(front.finish().status, 0)


@each(0, 1, 125, 255)
def test_exit_status_is_the_programs(tracer, status):
    tracer.compare("", build_orchard(), status, status=status)
    expect_counts(tracer.replay(), {"sell": 1})


@each(signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE)
def test_death_by_signal_gives_128_more(tracer, number):
    tracer.compare("", "sh", "-c", f"kill -{int(number)} $$", status=128 + number)
    expect_counts(tracer.replay(), {"kill": 1})


@each("", "--")
def test_our_options_end_at_the_program(tracer, separator):
    result = tracer.compare(separator, "echo", "-F", "main", "--help", "--", "-p", "1")
    expect_equal(result.out, "-F main --help -- -p 1\n")


def test_environment_and_input_are_the_programs(tracer):
    tracer.compare("", "env", env={"SPACED": "a b", "EMPTY": ""})
    expect_equal(tracer.compare("", "cat", stdin="one\ntwo\n").out, "one\ntwo\n")


@each("", "--ignore-signal=INT,PIPE,CHLD,HUP,TRAP --block-signal=USR1,TERM,CHLD")
def test_nothing_else_is_inherited_differently(tracer, dispositions):
    start = ["env", *dispositions.split(), "bash", "-c", 'ulimit -Sn 500; exec "$@" 7<&0', "bash"]
    program = build("inheritance.c")
    plain = run(*start, program, "", "two words", status=0)
    traced = run(*start, *tracer.argv("record", "", program, "", "two words"), status=0)
    expect_equal(traced.out, plain.out)


def test_closed_standard_input_stays_closed(tracer):
    start = ["sh", "-c", 'exec "$@" <&-', "sh"]
    program = build("inheritance.c")
    traced = run(*start, *tracer.argv("record", "", program), status=0)
    expect_equal(traced.out, run(*start, program).out)


def test_summary_is_one_line_unless_quiet(tracer):
    program = build_orchard()
    summary = tracer.record("--no-libcall", program, status=0).err
    assert re.fullmatch(r"ptr-trace: .*\b11 calls.*\b1 thread.*\b7 of \d+ functions.*\n", summary)
    expect_equal(tracer.record("-q", program, status=0).err, "")


@only("breakpoint")
def test_slow_recording_earns_one_hint(tracer):
    front = Process(*tracer.argv("record", "", build("batches.c", "gcc -O1 -pthread"),
                                 "calls", lasting(5000)))
    front.read_line()
    wait_until(lambda: front.ask() and "--fast" in front.err, "the hint appears")
    front.ask()
    hints = [line for line in front.finish().err.splitlines() if "--fast" in line]
    assert len(hints) == 1 and "-F" in hints[0] and "-D" in hints[0]
    assert re.search(r"--fast would save about \d\d%", hints[0])


def test_messages_that_cannot_be_shown_are_counted(tracer):
    """Each pattern earns a warning, and nobody reads them until the end."""
    patterns = [f"-F{'missing' * 20}_{number}" for number in range(1500)]
    front = Process("sh", "-c", 'exec "$@" 2>&1', "sh",
                    *tracer.argv("record", "", *patterns, build_orchard()))
    expect_equal(front.read_line(), "4 sold")
    wait_until(lambda: "stops" in tracer.view("info").out, "the recording is complete")
    # Alone and asleep, the controller waits to send its last report. Given room, it has ended.
    controller, = (pid for pid in procfs.descendants(front.pid)
                   if procfs.status(pid).get("Name") == "ptrt-control")
    wait_until(lambda: len(procfs.threads(controller)) == 1 and procfs.state(controller) in "SZ",
               "the controller has said everything")
    text = front.finish().out
    dropped = int(re.search(r"(\d+) more messages", text)[1])
    expect_equal(text.count("matches no function") + dropped, len(patterns))


def test_info_says_what_was_recorded_and_how(tracer):
    tracer.record("--no-libcall", build_orchard(), 3, status=3)
    facts = tracer.facts()
    assert "./orchard 3" in facts["command"] and "--no-libcall" in facts["command"]
    assert facts["engine"].startswith(tracer.engine)
    expect_equal((tracer.number("calls"), tracer.number("threads")), (11, 1))


def test_duration_lets_a_launched_program_run_on(tracer):
    front = Process(*tracer.argv("record", "--duration 200ms",
                                 build("batches.c", "gcc -O1 -pthread"), "calls", 10))
    pid = int(front.read_line())
    wait_until(lambda: not procfs.tracers(pid), "the recording stops")
    expect_equal((front.ask(), procfs.leftovers(pid)), ("done", []))
    expect_equal(front.finish().status, 0)
    expect_counts(tracer.replay(), {"work": 0})


def test_signal_is_a_line_unless_events_are_off(tracer):
    program = build("sleeper.c")
    tracer.compare("--no-libcall --no-sched -F interrupt", program)
    expect_part(tracer.replay(events=True), "<SIGUSR1> on_signal { quick }")
    expect_tree(tracer.replay(), "interrupt { on_signal { quick } }")
    tracer.record("--no-libcall -F interrupt --no-event", program, status=0)
    expect_tree(tracer.replay(events=True), "interrupt { on_signal { quick } }")


def test_replay_has_the_documented_layout(tracer):
    program = build_orchard()
    tracer.record("-F pick_apple --no-event", program, status=0)
    text = tracer.view("replay", status=0).out
    duration, tid = r" [ \d]{2}\d\.\d{3} (?:us|ms| s)", r" \[[ \d]{6,7}\] \| "
    assert re.fullmatch(rf"# DURATION +TID +FUNCTION\n {{11}}{tid}pick_apple\(\) \{{\n"
                        rf"{duration}{tid}  pick\(\);\n"
                        rf"{duration}{tid}\}} /\* pick_apple \*/\n", text), text
    expect_equal(tracer.view("replay -f none").out,
                 "pick_apple() {\n  pick();\n} /* pick_apple */\n")
    assert "orchard" in tracer.view("replay -f duration,tid,addr,time,delta,elapsed,module").out


def test_sleep_is_measured(tracer):
    tracer.record("-F usleep --no-event", build("sleeper.c"), status=0)
    value, unit = tracer.view("replay -f duration").out.splitlines()[-1].split()[:2]
    assert unit == "s" or (unit == "ms" and float(value) >= 599)


def test_script_and_its_pipeline_are_followed(tracer):
    build_orchard()
    Path("script").write_text('#!/bin/sh\n./orchard | tr a-z A-Z | cat\nexec ./orchard "$1"\n')
    os.chmod("script", 0o755)
    expect_counts(tracer.trace("", "./script", 5, status=5), {"harvest": 2, "pick": 8})


def start_daemon(tracer, options):
    program = build("daemon.c")
    os.mkfifo("request")
    return Process(*tracer.argv("record", options, program))


def test_no_follow_leaves_a_child_untraced_and_clean(tracer):
    front = start_daemon(tracer, "--no-follow")
    expect_equal(front.wait(), 4)
    expect_equal(procfs.leftovers(daemon_pid()), [])
    expect_daemon_replies()
    expect_counts(tracer.replay(), {"leave_parent": 1, "copy_byte": 0})


def daemon_pid():
    path = Path("pid")
    return int(wait_until(lambda: path.exists() and path.read_text(), "the daemon is up"))


def expect_daemon_replies():
    Path("request").write_text("x")
    reply = Path("reply")
    expect_equal(wait_until(lambda: reply.exists() and reply.read_text(), "a reply comes"), "x")


def start_traced_daemon(tracer):
    front = start_daemon(tracer, "--no-libcall")
    wait_until(lambda: "child" in front.err, "ptr-trace says that children outlive the program")
    return front


def test_daemon_is_followed_to_its_end(tracer):
    front = start_traced_daemon(tracer)
    expect_daemon_replies()
    expect_equal(front.wait(), 4)
    expect_counts(tracer.replay(), {"leave_parent": 2, "copy_byte": 1})


def test_interrupt_lets_a_daemon_go(tracer):
    front = start_traced_daemon(tracer)
    pid = daemon_pid()
    front.signal(signal.SIGINT)
    expect_equal((front.wait(), procfs.leftovers(pid)), (4, []))
    expect_daemon_replies()


def test_job_control_works_on_a_terminal(tracer):
    command = " ".join(map(str, tracer.argv("record", "--no-libcall", build("interactive.c"))))
    shell = Terminal("bash", "--norc", "--noediting", "-i", env={"HISTFILE": ""})
    for keys, answer in [(f"{command}\n", "ready"), ("\n", "line 1"),
                         (CTRL_C, "caught the interrupt"), ("\n", "line 2"), (CTRL_Z, "Stopped"),
                         ("fg\n", "./interactive"), ("\n", "line 3"), (CTRL_D, "calls"),
                         ("echo status $?\n", "status 43")]:
        shell.type(keys)
        shell.read_until(answer)
    expect_counts(tracer.replay(), {"acknowledge": 3, "on_interrupt": 1})


def test_ctrl_c_ends_a_program_that_does_not_catch_it(tracer):
    terminal = Terminal(*map(str, tracer.argv("", "--no-pager -F respond",
                                              build("responder.c", "gcc -O1 -pthread"))))
    terminal.read_until("ready")
    terminal.type("\n")
    terminal.read_until("1")
    terminal.type(CTRL_C)
    terminal.read_until("square")
    expect_equal(os.waitstatus_to_exitcode(os.waitpid(terminal.pid, 0)[1]) % 128,
                 signal.SIGINT)


@once
def test_version_names_the_architecture(tracer):
    text = tracer.view("--version", status=0).out
    assert re.fullmatch(rf"ptr-trace \d+\.\d+\.\d+ \( {MACHINE}( \S+)* \)\n", text)


@once
def test_help_names_every_command(tracer):
    text = tracer.view("--help", status=0).out
    expect_equal([word for word in ["record", "replay", "info", "list", "--fast"]
                  if word not in text], [])


def test_both_traces_survive_when_the_older_cannot_be_moved_aside(tracer):
    tracer.record("-F sell", build_orchard(), status=0)
    earlier = Path("ptr-trace.data").read_bytes()
    Path("ptr-trace.data.old/occupied").mkdir(parents=True)
    result = tracer.compare("", build_orchard())
    kept, = Path().glob("ptr-trace.data.??????")
    assert f"the new trace is in {kept}\n" in result.err
    expect_equal(Path("ptr-trace.data").read_bytes(), earlier)
    assert "harvest" in tracer.view(f"replay -d {kept}", status=0).out
