"""Go programs: one tree for each goroutine."""

import random

from harness import cycles
from harness.expect import expect_counts, expect_equal, expect_tree, expect_untouched
from harness.golang import BusyGoServer, build_go
from harness.marks import each
from harness.process import Process
from harness.tree import outline

OWN = "-P '^main[.][a-z]+$' -U main.together"


def outlines(tree):
    return sorted(outline(roots) for roots in tree.threads.values())


@each("", "-ldflags=-s", "-buildmode=pie", "-gcflags=-N")
def test_stacks_that_grow_keep_their_frames(tracer, flag):
    tree = tracer.trace(OWN, build_go("goroutines.go", *flag.split()), "grow")
    dive = "main.deepen { " * 201 + "main.leaf" + " }" * 201
    expect_equal(outlines(tree), [dive] * 3 + ["main.main"])


def test_goroutines_that_change_threads_keep_their_trees(tracer):
    tree = tracer.trace(OWN, build_go("goroutines.go"), "wander", env={"GOMAXPROCS": "4"})
    walk = "main.wander { " + "main.hop { main.leaf } " * 300 + "}"
    expect_equal(outlines(tree), ["main.main"] + [walk] * 8)


def test_each_short_goroutine_is_a_thread_of_the_trace(tracer):
    tree = tracer.trace("-P main.leaf", build_go("goroutines.go"), "many")
    expect_equal(outlines(tree), ["main.leaf"] * 5000)


def test_panic_and_goexit_unwind(tracer):
    survival = "main.survive { main.attempt[unwound] { main.fail[unwound] { main.mend } } }"
    expect_tree(tracer.trace(OWN, build_go("goroutines.go"), "panic"),
                f"main.main {{ {survival} {survival} }} | main.quit[unwound]")


def test_filters_follow_the_goroutine(tracer):
    tree = tracer.trace(f"{OWN} -F main.wander -D 2", build_go("goroutines.go"), "wander")
    expect_equal(outlines(tree), ["main.wander { " + "main.hop " * 300 + "}"] * 8)


def test_runtime_is_left_out_unless_named(tracer):
    program = build_go("goroutines.go")
    for options in ["", "-P."]:
        names = tracer.trace(options, program, "grow").counts()
        assert names["fmt.Fprintln"] == 1 and names["main.deepen"] == 603
        expect_equal([name for name in names if name.startswith("runtime.")], [])
    expect_counts(tracer.trace("-P. -P runtime.GC", program, "grow"),
                  {"runtime.GC": 3, "main.deepen": 603})


def test_values_follow_the_register_convention(tracer):
    tracer.compare("-a -P main.describe", build_go("goroutines.go"), "values")
    expect_equal(tracer.view("replay -f none --no-event", status=0).out.strip(),
                 'main.describe("seven", 7, 2.5) = ("seven!", 9);')


@each("", "-ldflags=-s")
def test_attach_finds_the_frames_of_waiting_goroutines(tracer, flag):
    target = Process(build_go("goroutines.go", *flag.split()), "wait")
    expect_equal(target.ask("a"), "1")
    session = tracer.attach(target.pid, OWN)
    expect_equal([target.ask("ab"), target.ask("abc")], ["0", "1"])
    session.detach()
    expect_untouched(target.pid)
    expect_equal(outlines(tracer.replay()),
                 ["main.main[running,unfinished]",
                  "main.serve[running,unfinished] { main.leaf main.leaf }"])
    expect_equal(target.finish().out, "done\n")


def test_busy_http_server_survives_attaching(tracer):
    server, chance = BusyGoServer(), random.Random(1)
    for ending in [cycles.detach_politely] * 5 + cycles.KILLS:
        cycles.run_cycle(tracer, server, ending, chance)
    session = tracer.attach(server.pid, "-F main.answer -P '^main[.]'")
    server.check([7])
    session.detach()
    answers = [outline([node]) for node in tracer.replay().find("main.answer")]
    assert "main.answer { " + "main.sum { " * 7 + "main.sum" + " }" * 8 in answers
