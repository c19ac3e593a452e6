"""-E: the probes that a program declares for itself."""

import signal

from harness.compiler import build
from harness.expect import expect_equal, expect_message, expect_untouched
from harness.marks import each
from harness.process import Process


def lines(tracer, options=""):
    text = tracer.view(f"replay -f none --no-sched {options}", status=0).out
    return [line.strip() for line in text.splitlines()]


@each("gcc -O0", "gcc -O2", "clang -O2 -static")
def test_probes_show_with_their_arguments(tracer, command):
    tracer.compare("-P sell -E shop:sold -E bank:paid", build("usdt.c", command), stdin="\n\n")
    expect_equal(lines(tracer), [
        line for count in [1, 2] for line in [
            "sell() {", f"/* shop:sold({count}, -20) */", f"/* bank:paid({count * -20}) */",
            "} /* sell */"]])


def test_pattern_picks_several_and_filters_apply(tracer):
    program = build("usdt.c")
    tracer.compare("--no-libcall -E 'shop:.*' -N sell", program, stdin="\n")
    expect_equal(lines(tracer), ["main() {", "/* shop:opened */", "} /* main */"])


def test_mistyped_probe_gets_the_nearest_name(tracer):
    expect_message(tracer.compare("-E shop:solt", build("usdt.c")), "-E shop:solt", "shop:sold")


@each(signal.SIGINT, signal.SIGKILL)
def test_semaphore_is_raised_only_while_attached(tracer, ending):
    target = Process(build("usdt.c"), "semaphore")
    expect_equal(target.ask(), "0")
    session = tracer.attach(target.pid, "-P sell -E shop:sold")
    expect_equal(target.ask(), "1")
    session.signal(ending)
    session.wait_for_controller()
    expect_equal(target.ask(), "0")
    expect_untouched(target.pid)
    assert "/* shop:sold(2, -20) */" in lines(tracer)
