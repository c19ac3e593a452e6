"""top, typed at in tmux and printed to a pipe. It always uses the fast engine."""

import os
import re
import signal

from harness import procfs
from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_untouched
from harness.marks import each, only
from harness.paths import PROGRAMS
from harness.process import Process, wait_until
from harness.screen import Screen


def start_shop():
    shop = Process(build(PROGRAMS / "servers" / "shop.c", "gcc -O1 -g"))
    expect_equal(shop.read_line(), "ready")
    return shop


def rates(table):
    return {name: int(calls) for calls, name in re.findall(r"^ +(\d+)\+? .* (\w+)$", table, re.M)}


def open_function(top, name):
    """The rows move each second, so the cursor is moved until it has opened the right one."""
    def is_open():
        rows = top.wait_for(f"  {name}")[1:]
        index = next(i for i, row in enumerate(rows) if row.endswith(f"  {name}"))
        top.tmux("send-keys", "Home", *"j" * index, "Enter")
        if top.wait_for("since it was opened|SLOWEST", regex=True)[1].endswith(f"  {name}"):
            return True
        top.tmux("send-keys", "BSpace")
    wait_until(is_open, f"{name} is opened")


@only("fast")
def test_pipe_gets_a_table_each_second(tracer):
    shop = start_shop()
    tables = tracer.view(f"top -p {shop.pid} --duration 3200ms", status=0).out.split("\n\n")
    assert len(tables) >= 2, tables
    last = rates(tables[-1])
    assert 90 < last["price"] / last["order"] < 110 and 25 < last["order"] / last["restock"] < 75
    expect_untouched(shop.pid)


@only("fast")
def test_program_that_ends_at_once_gets_one_table(tracer):
    program = build_text("void f(void) {} int main(void) { f(); return 3; }", "gcc")
    result = tracer.view(f"top {program}")
    expect_equal((result.status, sorted(rates(result.out))), (3, ["f", "main"]))


@only("fast")
def test_function_with_no_events_is_seen_running(tracer):
    target = Process(build_text("void spin(void) { for (;;); } int main(void) { spin(); }", "gcc"))
    row = tracer.view(f"top -p {target.pid} --duration 1500ms", status=0).out.splitlines()[2]
    assert row.endswith(" spin"), row


@only("fast")
def test_opened_function_has_its_relatives_and_its_slow_calls_with_values(tracer):
    shop = start_shop()
    top = Screen(tracer, f"top -p {shop.pid}", "ptr-trace top")
    open_function(top, "order")
    text = "\n".join(top.wait_for(r"order\(\d*7\) = 7", regex=True))
    assert re.search(r"CALLER\n.* main\n(?s:.*)CALLEE\n.* restock\n(?s:.*)SLOWEST(?s:.*)"
                     r"order: \d+ calls", text)
    top.press("w", "saved as ptr-trace.data")
    top.wait_for("of a processor")
    top.press("BSpace", "of a processor")
    open_function(top, "price")
    top.wait_for(r"price\(\d+\)", regex=True)
    top.quit()
    expect_untouched(shop.pid)
    result = tracer.view("slow order -n 1", status=0)
    assert "restock > usleep" in result.out and "breaks off" not in result.err


@only("fast")
@each(signal.SIGINT, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)
def test_any_way_out_detaches(tracer, number):
    shop = start_shop()
    top = Screen(tracer, f"top -p {shop.pid}", "ptr-trace top")
    open_function(top, "order")
    controller, = procfs.tracers(shop.pid)
    os.kill(int(procfs.status(controller)["PPid"]), number)
    wait_until(lambda: procfs.has_ended(controller), "the controller ends")
    expect_untouched(shop.pid)


@only("fast")
def test_launched_programs_output_is_kept_for_afterwards(tracer):
    program = build_text('#include <stdio.h>\nint main(void) { puts("spoken"); }', "gcc")
    Screen(tracer, f"top {program}; read line", "spoken")


@only("fast")
def test_launched_program_runs_on_after_quitting(tracer):
    top = Screen(tracer, f"top {build(PROGRAMS / 'servers' / 'shop.c', 'gcc -O1 -g')}", "price")
    top.quit()
