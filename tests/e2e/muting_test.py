"""Probes that are taken out: by --limit-calls, by --max-overhead, and while they are hidden."""

import re
from pathlib import Path

from harness import procfs
from harness.calls import traced_calls
from harness.compiler import build, build_text
from harness.expect import expect_counts, expect_equal, expect_message, expect_untouched
from harness.marks import only
from harness.process import Process, wait_until
from harness.tree import outline


def muted(tracer):
    return sorted(line.split()[0] for line in tracer.facts().get("muted", "").splitlines())


def test_limit_gives_that_many_calls_and_then_no_stops(tracer):
    result = tracer.compare("--no-libcall --limit-calls 25", build("many_calls.c"), 30_000_000)
    expect_counts(tracer.replay(), {"main": 1, "trunk": 1, "branch": 25, "leaf": 25, "rare": 1})
    expect_equal(muted(tracer), ["branch", "leaf"])
    expect_message(result, "2 muted")
    assert tracer.number("stops") < 400
    assert not any(node.notes for node in tracer.replay().nodes())


def test_limit_holds_for_library_calls_through_the_got(tracer):
    tracer.compare("--limit-calls 3", build("responder.c", "gcc -O1 -fno-plt"), stdin="\n" * 9)
    expect_counts(tracer.replay(), {"respond": 3, "square": 3, "dprintf": 3, "exit": 1})


def start_busy():
    target = Process(build("busy.c"))
    expect_equal(target.ask(), "busy")
    return target


def is_restored(target, tracer, name, program="busy", caller="dispatch"):
    """Whether the function's code, and the return site of its calls, are the file's again."""
    functions = tracer.functions(f"-p {target.pid}")
    start = procfs.load_address(target.pid)
    for function in [functions[name], functions[caller]]:
        with open(f"/proc/{target.pid}/mem", "rb") as memory, open(program, "rb") as file:
            memory.seek(start + function.address)
            file.seek(function.address)
            if memory.read(function.size) != file.read(function.size):
                return False
    return True


def test_budget_mutes_the_hot_and_keeps_the_cold(tracer):
    target = start_busy()
    session = tracer.attach(target.pid, "--no-libcall --max-overhead 5%")

    def has_cold_probes():
        return not is_restored(target, tracer, "cold", caller="cold")

    # A few slow stops can overdraw the budget, and then all probes are out for a while.
    for _ in range(2):
        wait_until(lambda: has_cold_probes() and is_restored(target, tracer, "hot")
                   and has_cold_probes(), "only the hot probes are gone")
        expect_equal(target.ask(), "busy")
    wait_until(lambda: is_restored(target, tracer, "hot"), "the last call has returned")
    session.detach()
    expect_untouched(target.pid)
    expect_equal(muted(tracer), ["dispatch", "hot"])
    calls = tracer.replay("-F cold").find("cold")
    expect_equal([call.notes for call in calls], [[], []])


def attach_until_muted(tracer, options):
    target = start_busy()
    session = tracer.attach(target.pid, f"{options} --max-overhead 5%")
    wait_until(lambda: is_restored(target, tracer, "hot"), "the hot probes are gone")
    session.detach()
    expect_untouched(target.pid)


def test_budget_covers_the_probes_of_a_filter(tracer):
    attach_until_muted(tracer, "-P hot")
    expect_equal(muted(tracer), ["hot"])


@only("fast")
def test_budget_covers_counted_calls(tracer):
    attach_until_muted(tracer, "--no-libcall --summary")
    assert "hot" in muted(tracer)


def test_muted_function_comes_back_when_there_is_room(tracer):
    target = Process(build("bursts.c"))
    expect_equal(target.ask("self 0"), "done")
    session = tracer.attach(target.pid, "-P hot -P single --max-overhead 5%")

    def is_off():
        return is_restored(target, tracer, "hot", "bursts", "hot")

    wait_until(lambda: target.ask("self 3000000") and is_off(), "it is muted")
    wait_until(lambda: not is_off(), "it has a probe again")
    expect_equal(target.ask("self 1"), "done")
    session.detach()
    expect_untouched(target.pid)
    expect_equal((muted(tracer), outline(tracer.replay("-F single").find("single"))),
                 (["hot"], "single { hot }"))


def test_large_program_gets_its_probes_by_and_by(tracer):
    Path("many.c").write_text("".join(f"int f{i}(void) {{ return {i}; }}\n" for i in range(2000)))
    target = Process(build("bursts.c", f"gcc -O1 {Path('many.c').resolve()}"))
    expect_equal(target.ask("self 0"), "done")
    session = tracer.attach(target.pid, "--debug-domain policy")
    wait_until(lambda: re.search(r": 0 functions are still held back", session.err), "all have")
    assert session.err.count("still held back") > 2
    expect_equal(target.ask("self 1"), "done")
    session.detach()
    expect_untouched(target.pid)
    expect_equal(outline(tracer.replay().find("single")), "single { hot }")


def test_bare_attach_has_a_budget_and_says_so(tracer):
    target = start_busy()
    session = tracer.attach(target.pid)
    wait_until(lambda: is_restored(target, tracer, "hot"), "the hot probes are gone")
    session.detach()
    expect_message(session, "20%", "--max-overhead")
    assert "hot" in muted(tracer)


def test_hidden_probes_are_disarmed_until_they_could_show(tracer):
    target = start_busy()
    session = tracer.attach(target.pid, "--no-libcall -F cold")
    for _ in range(3):
        wait_until(lambda: is_restored(target, tracer, "hot"), "the hot probes are gone")
        expect_equal(target.ask(), "busy")
    session.detach()
    expect_untouched(target.pid)
    expect_equal([outline(call.children) for call in tracer.replay().find("cold")],
                 ["dispatch { hot }"] * 3)


def test_disarmed_return_probe_comes_back_for_a_call_that_shows_no_children(tracer):
    calls = traced_calls(tracer, "--no-libcall -P '^(rare|hot)$' -F rare -D 1 -R rare@retval",
                         build("shared_call_site.c"))
    expect_equal(calls, [f"rare() = {number};" for number in range(6)])


@only("fast")
def test_one_hot_function_does_not_cost_the_others_their_calls(tracer):
    result = tracer.compare("--no-libcall --max-overhead 2%", build("bursts.c"),
                            stdin="self 5000000\nself 1\n")
    expect_equal((muted(tracer), len(tracer.replay().find("single"))), (["hot"], 1))
    assert "all were muted" not in result.err


def test_muting_of_all_functions_is_told(tracer):
    names = [f"f{i}" for i in range(3000)]
    text = "".join(f"void {name}(void) {{}}\n" for name in names)
    text += f"int main(void) {{ {'(); '.join(names)}(); }}\n"
    result = tracer.compare("--max-overhead 1%", build_text(text, "gcc -O0"))
    expect_message(result, "all were muted for a while", "--max-overhead")
    assert "all functions that no filter names, for a while" in tracer.facts()["muted"]


def test_attach_with_a_filter_has_no_budget(tracer):
    target = start_busy()
    session = tracer.attach(target.pid, "-P hot --duration 400ms")
    expect_equal(session.wait(), 0)
    expect_equal(muted(tracer), [])
    assert "--max-overhead" not in session.err
