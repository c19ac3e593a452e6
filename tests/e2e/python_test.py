"""Python's functions. PYTHON names another interpreter than the system's."""

import collections
import itertools
import json
import os
import re
import signal
import time
from pathlib import Path

from generators.python_programs import generate
from harness import procfs
from harness.compiler import build
from harness.expect import (expect_counts, expect_equal, expect_message, expect_part, expect_tree,
                            expect_untouched)
from harness.marks import each, on, once, only
from harness.paths import PROGRAMS
from harness.process import Process, output_of, run, wait_until
from harness.targets import Responder
from harness.tree import outline, walk

PYTHON = [os.environ.get("PYTHON", "/usr/bin/python3"), "-S", "-B"]
FOLDER = PROGRAMS / "python"
on_64_bits = on("x86_64", "aarch64")

SHAPES = {
    "exceptions": "through[unwound] { fail[unwound] leaf } leaf "
                  "Box.__init__ Box.__getattr__[unwound]",
    "generators": "count[suspended] { leaf } count[resumed,suspended] { leaf } count[resumed] "
                  "guarded[suspended] guarded[resumed,suspended] { leaf } guarded[resumed]",
    "coroutines": "outer[suspended] { inner[suspended] { Pause.__await__[suspended] } } "
                  "outer[resumed] { inner[resumed] { Pause.__await__[resumed] leaf } } leaf",
    "callbacks": "callbacks.<locals>.<lambda> { leaf } " * 2,
    "warm": "Box.__init__ Box.__getitem__ Box.size " * 300,
    "reborn": "".join(f"<module> {{ made{n} {{ leaf }} }} " for n in range(40)),
}


def trace_shape(tracer, shape, options=""):
    return tracer.trace(f"--python -U .@zlib -U adler32 {options}",
                        *PYTHON, FOLDER / "shapes.py", shape)


def calls_shown(tracer, options=""):
    text = tracer.view(f"replay -f none --no-event {options}", status=0).out
    return [line.strip() for line in text.splitlines()]


@on_64_bits
@each(*SHAPES)
def test_tree_of(tracer, shape):
    expect_tree(trace_shape(tracer, shape, f"-F {shape}"), f"{shape} {{ {SHAPES[shape]} }}")


@on_64_bits
def test_library_call_follows_an_exception_that_c_has_swallowed(tracer):
    tree = tracer.trace("--python -F exceptions", *PYTHON, FOLDER / "shapes.py", "exceptions")
    last = [node for node, _ in walk(tree.threads.popitem()[1])][-1]
    expect_equal(last.name, "adler32")
    expect_equal(tracer.replay("-F Box.__getattr__").outline(), "Box.__getattr__[unwound]")


@on_64_bits
def test_exception_passes_hidden_frames(tracer):
    expect_tree(trace_shape(tracer, "exceptions", "-F exceptions -H through -N ^Box"),
                "exceptions { fail[unwound] leaf leaf }")
    expect_tree(trace_shape(tracer, "exceptions", "-F exceptions -D 2 -N ^Box"),
                "exceptions { through[unwound] leaf }")


@on_64_bits
def test_recursion_limit_is_as_untraced(tracer):
    depth = int(tracer.compare("--python -F recursion", *PYTHON, FOLDER / "shapes.py",
                               "recursion").out)
    rows = tracer.view("report -f call", status=0).out
    assert re.search(rf"^ *{depth}  dive$", rows, re.M), rows


@on_64_bits
def test_settrace_sees_what_it_does_untraced(tracer):
    tree = trace_shape(tracer, "settrace", "-F settrace -N spy")
    expect_tree(tree, f"settrace {{ callbacks {{ {SHAPES['callbacks']} }} }}")


@on_64_bits
def test_each_thread_has_its_own_tree(tracer):
    tree = trace_shape(tracer, "threads", "-F worker")
    expect_equal([[len(root.children) for root in roots] for roots in tree.threads.values()],
                 [[200]] * 3)


@on_64_bits
def test_child_of_a_fork_goes_on_in_its_parents_frames(tracer):
    expect_tree(trace_shape(tracer, "forks", "-F forks"),
                "forks { leaf } | forks[running] { leaf }")


@on_64_bits
def test_asyncio_tasks_are_suspended_and_resumed(tracer):
    tree = tracer.trace("--python -P ^(step|stuck|leaf)$", *PYTHON, FOLDER / "tasks.py", "asyncio")
    again = "step[resumed,suspended] { leaf } "
    expect_tree(tree, "stuck[suspended] step[suspended] step[suspended] " + again * 2 +
                "step[resumed] { leaf } " + again + "step[resumed] { leaf } "
                "stuck[resumed,unwound] { leaf }")


@on_64_bits
def test_resumed_parts_have_values_and_are_timed(tracer):
    tracer.compare("--python -a -P ^(step|leaf)$ -F step@if:times==3", *PYTHON,
                   FOLDER / "tasks.py", "asyncio")
    expect_equal([line for line in calls_shown(tracer) if line.startswith("step")],
                 ["step(3); /* suspended */"] + ["step(3) { /* resumed */"] * 3)
    text = tracer.view("slow step", status=0).out
    assert text.startswith("step: 1 call and 3 resumed,") and text.count("step(3)") == 4, text


@on_64_bits
@each("fork", "spawn")
def test_multiprocessing_children_are_traced(tracer, method):
    expect_tree(tracer.trace("--python -F child", *PYTHON, FOLDER / "tasks.py", method),
                "child { leaf }")


@on_64_bits
def test_values_are_as_repr_writes_them(tracer):
    wanted = tracer.compare("--python -a -P ^(same|kept|constant|far)$", *PYTHON,
                            FOLDER / "values.py").out
    expect_equal(calls_shown(tracer), wanted.splitlines())


CONDITIONS = {
    "value==None": ["None"],
    "value==True": ["True"],
    "arg1>1&&value<2": ["1.5"],
    "value<-0.5": ["-1", str(-2 ** 62), str(-10 ** 40)],
    'value=="pear"||value~"^caf"': ["'pear'", "'caf\xe9\\xa0'"],
    "retval==1073741824": ["1073741824"],
}


@on_64_bits
@each(*CONDITIONS)
def test_condition(tracer, condition):
    wanted = [f"same({value});" for value in CONDITIONS[condition]]
    tracer.compare(f"--python -A same@arg1 -F 'same@if:{condition}'", *PYTHON, FOLDER / "values.py")
    expect_equal(calls_shown(tracer), wanted)


@on_64_bits
def test_name_alone_is_tested_for_truth(tracer):
    tracer.compare("--python -A same@arg1 -P same -N same@if:value", *PYTHON, FOLDER / "values.py")
    expect_equal(calls_shown(tracer),
                 [f"same({value!r});" for value in [None, False, 0, 0.0, -0.0, "", b""]])


@on_64_bits
def test_what_cannot_be_read_of_a_value_is_named(tracer):
    result = tracer.compare("--python -P same -A same@valeu -R same@retval.real", *PYTHON,
                            FOLDER / "values.py")
    expect_message(result, "valeu is no parameter", "its parameters are value")
    expect_message(result, "retval.real", "read whole")


def expect_cprofiles_counts(tracer, source, kinds):
    """cProfile counts each time that a generator goes on. It changes the opcodes that run."""
    program = [*PYTHON, FOLDER / "counted.py", source]
    env = {"PYTHONHASHSEED": "1"}
    for profiles in [["counts.json"], []]:
        tree = tracer.trace("--python --no-libcall -U .@.so -F work", *program, *profiles, env=env)
        counts = json.loads(Path("counts.json").read_text())
        wanted = {key.split()[1]: count for key, count in counts.items() if key.split()[0] in kinds}
        assert len(wanted) > 10
        names = [node.name for roots in tree.threads.values() for node, _ in walk(roots)]
        known = sorted({key.split()[1] for key in counts}, key=len, reverse=True)
        seen = collections.Counter()
        for name, count in collections.Counter(names).items():
            seen[next(end for end in known if f".{name}".endswith(f".{end}"))] += count
        expect_equal({name: seen[name] for name in wanted}, wanted)


@on_64_bits
@each(1, 2, 3)
def test_generated_program_has_cprofiles_counts(tracer, seed):
    Path("generated.py").write_text(generate(seed))
    expect_cprofiles_counts(tracer, "generated.py", ["function", "generator"])


@on_64_bits
def test_standard_library_has_cprofiles_counts(tracer):
    # For a generator that is dropped unfinished, cProfile's count depends on the version.
    expect_cprofiles_counts(tracer, FOLDER / "library_work.py", ["function"])
    assert tracer.replay().counts()["json.encoder.JSONEncoder.encode"] == 1


@on_64_bits
@only("fast")
@each("-F work", "-F work -D 3 -N f2 -U f3", "-F f1")
def test_quick_paths_change_nothing(tracer, options):
    Path("generated.py").write_text(generate(4))
    program = [*PYTHON, FOLDER / "counted.py", "generated.py"]
    quick, plain = (tracer.trace(f"--python {options}", *program,
                                 env={"PTR_TRACE_QUICK_PATHS": setting}) for setting in "10")
    assert len(plain.counts()) > 5
    expect_tree(quick, plain.outline())


@on_64_bits
@only("fast")
def test_calls_cost_no_stops(tracer):
    stops = []
    for calls in [10, 100000]:
        tracer.compare("--python", *PYTHON, "-c",
                       f"def f(n): return n\nfor n in map(f, range({calls})): f(n)")
        stops.append(tracer.number("stops"))
    assert stops[1] - stops[0] < 200, stops


@on_64_bits
def test_script_implies_python_and_an_interpreter_is_named(tracer):
    script = Path("job").resolve()
    script.write_text(f"#!{PYTHON[0]} -S\n\ndef work():\n    print(1)\nwork()\n")
    script.chmod(0o755)
    tracer.compare("--srcline -F work", script)
    expect_equal(calls_shown(tracer, "--srcline"), [f"work(); /* {script}:3 */"])
    hint = "--python traces its Python functions"
    assert hint not in tracer.compare("--no-python -P work", "./job").err
    expect_tree(tracer.replay(), "")
    expect_message(tracer.compare("-P work", *PYTHON, "job"), "is CPython 3.", hint)


def setting(name):
    return output_of(*PYTHON, "-c",
                     f"import sysconfig; print(sysconfig.get_config_var('{name}'))").strip()


def link_with_python(source, program):
    folder = setting("LIBDIR")
    run("gcc", "-g", source, f"{folder}/libpython{setting('VERSION')}.so.1.0",
        f"-Wl,-rpath,{folder}", "-o", program, status=0)


@on_64_bits
def test_interpreter_in_a_library(tracer):
    link_with_python(FOLDER / "embeds.c", "embeds")
    tree = tracer.trace("--python -A inside -F run", "./embeds")
    expect_tree(tree, "run { PyRun_SimpleString { <module> { inside } } }")
    assert "inside(None);" in calls_shown(tracer)


@on_64_bits
def test_launcher_of_an_interpreter_in_a_library_is_not_shown(tracer):
    Path("launcher.c").write_text("int Py_BytesMain(int, char **);\n"
                                  "int main(int n, char **v) { return Py_BytesMain(n, v); }\n")
    link_with_python("launcher.c", "python3")
    tree = tracer.trace("--python -P ^(main|Py_BytesMain|inside)$", "./python3", "-S", "-c",
                        "def inside(): pass\ninside()", env={"PYTHONHOME": setting("prefix")})
    expect_tree(tree, "inside")


@on_64_bits
@each(("0x030a00f0", "CPython 3.10", "only CPython 3.11 to 3.14"),
      ("0x030c00f0", "CPython 3.12", "another layout"))
def test_unknown_interpreter_is_traced_as_native_code(tracer, case):
    program = build("python/impostor.c", f"gcc -rdynamic -DVERSION={case[0]}")
    expect_message(tracer.compare("--python", program), *case[1:])
    expect_tree(tracer.replay(), "main { _PyEval_EvalFrameDefault { PyEval_EvalFrameEx } }")


def start_responder(*mode):
    target = Responder(*PYTHON, FOLDER / "responder.py", *mode)
    target.check()
    wait_until(lambda: procfs.state(target.pid) == "S", "it waits for a request")
    return target


@on_64_bits
def test_attach_shows_the_frames_that_are_running(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, "--python --no-libcall -U .@.so -N ^codecs -F serve "
                                        "-F respond")
    target.check(2)
    wait_until(lambda: procfs.state(target.pid) == "S", "it waits for a request")
    session.detach()
    expect_untouched(target.pid)
    target.check()
    assert "respond matches no function" not in session.err
    expect_part(tracer.replay(), "serve[running,unfinished] { lines[running,suspended] "
                "respond { square } lines[resumed,suspended] respond { square }")


def endings(nodes, above=""):
    """The path of each call and how it ended, in the order of their ends."""
    for node in nodes:
        if node.name[0] != "<":
            yield from endings(node.children, f"{above}{node.name}/")
            yield " ".join([above + node.name, *set(node.notes) - {"running", "resumed"}])


@on("x86_64")
def test_attach_at_any_instruction_gives_the_rest_of_the_tree(tracer):
    whole = ["scene/inner/leaf", "scene/inner", "scene/items/leaf", "scene/items suspended",
             "scene/leaf", "scene"]
    library = build("python/stepping.c", "gcc -O1 -shared -fPIC")
    target = Process(*PYTHON, FOLDER / "stepped.py", library)
    copies = target.read_line()
    session = tracer.start_attach(copies, "--python --no-libcall -U .@.so -F scene "
                                          "--max-overhead none")
    wait_until(lambda: "attached to" in session.err, "it attaches")
    target.tell()
    expect_equal((target.wait(), session.wait()), (0, 0))
    threads = tracer.replay().threads
    seen = [list(endings(threads.get(int(pid), []))) for pid in copies.split(",")]
    expect_equal([ends for ends, _ in itertools.groupby(seen)],
                 [whole[ended:] for ended in range(len(whole))])


@on_64_bits
def test_budget_mutes_all_at_once_and_the_frames_come_back(tracer):
    target = start_responder("busy")
    session = tracer.attach(target.pid, "--python --max-overhead 5 -P ^(spin|tick|tock)$")

    def stretches():
        return next(iter(tracer.replay("-D 1").threads.values()), [])

    wait_until(lambda: len(stretches()) > 1, "the probes come back")
    session.detach()
    expect_untouched(target.pid)
    target.check()
    assert "Python's functions" in tracer.facts()["muted"]
    expect_equal({outline([root]) for root in stretches()}, {"spin[running,unfinished]"})
    paths = re.findall(r"^\S+", tracer.view("dump --flame-graph", status=0).out, re.M)
    expect_equal({path.split(";linux:")[0] for path in paths},
                 {"spin", "spin;tick", "spin;tick;tock"})


@on_64_bits
def test_thread_that_sleeps_when_the_budget_mutes_is_not_charged_for_it(tracer):
    target = start_responder("parked")
    session = tracer.attach(target.pid, "--python --max-overhead 5 --no-libcall -U .@.so")
    time.sleep(0.6)
    os.kill(target.pid, signal.SIGUSR1)
    wait_until(lambda: "tick" in tracer.replay().counts(), "the busy thread has started")
    session.detach()
    assert "Python's functions" in tracer.facts()["muted"]
    working, whole = (
        int(re.search(r"(\d+),park", tracer.view(f"report -f total --format=csv {option}").out)[1])
        for option in ["--on-cpu", ""])
    assert working < whole / 10, (working, whole)


@on_64_bits
def test_attach_counts_no_calls_of_the_interpreter_or_libc_as_traced(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, "--python")
    target.check()
    session.detach()
    assert int(re.search(r"(\d+) of \d+ functions traced", session.err)[1]) < 150, session.err
    expect_counts(tracer.replay(), {"respond": 1, "adler32": 1})


@on_64_bits
def test_process_outlives_a_kill_of_the_tracer(tracer):
    target = start_responder("busy")
    session = tracer.attach(target.pid, "--python -a --max-overhead none")
    target.check(2)
    session.kill_everything()
    target.check(20)
    expect_equal((target.err, len(os.listdir(f"/proc/{target.pid}/task"))), ("", 2))


@on_64_bits
def test_call_limit_mutes_one_function(tracer):
    tree = trace_shape(tracer, "warm", "-F warm --limit-calls 100")
    expect_counts(tree, {"warm": 1, "Box.__init__": 100, "Box.size": 100})


@on_64_bits
@once
def test_stack_shows_pythons_frames(tracer):
    target = start_responder()
    text = tracer.view(f"stack -p {target.pid}", status=0).out
    lines = [line.strip() for line in text.splitlines()]
    first = lines.index("lines(name='stdin')  responder.py:21")
    expect_equal(lines[first + 1:first + 3],
                 ["serve(port=8080)  responder.py:27", "<module>()  responder.py:64"])
    assert "_PyEval_EvalFrameDefault" in tracer.view(f"stack --no-python -p {target.pid}").out
    target.check()


@on_64_bits
@once
def test_stack_finds_the_frames_of_a_thread_that_keeps_changing_them(tracer):
    target = start_responder("called-back")

    def has_frames():
        return "call_back()" in tracer.view(f"stack -p {target.pid}", status=0).out

    wait_until(has_frames, "the thread has started")
    expect_equal([look for look in range(100) if not has_frames()], [])
    expect_untouched(target.pid)
    target.check()
