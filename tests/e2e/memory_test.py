"""What ptr-trace maps in a target leaves its limits and its heap as useful as they were."""

import re
import resource

from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_untouched
from harness.marks import each, on
from harness.process import Process, run
from harness.tracer import expect_same_behaviour

MIB = 1 << 20
CALLS, THREADS = 500, 24
# In a user namespace, not even root may lock more than its limit.
UNPRIVILEGED = ["unshare", "--user", "--map-root-user"]


def memory(flags=""):
    return build("memory.c", f"gcc -O1 -pthread {flags}")


def compare_under(tracer, prefix, program, *steps):
    plain = run(*prefix, program, *steps, status=0)
    traced = run(*prefix, *tracer.argv("record", "-q -P work", program, *steps))
    expect_same_behaviour(traced, plain)
    rounds = len(steps) + THREADS * steps.count("threads")
    expect_counts(tracer.replay(), {"work": CALLS * rounds})
    return traced


def test_small_program_gets_about_two_mib(tracer):
    program = memory()
    added = int(tracer.record("-q", program, "size", status=0).out) - int(run(program, "size").out)
    assert 0 < added < (2.5 if tracer.fast else 0.5) * MIB, added


@each("lock", "lock threads", "threads lock", "fork threads lock")
def test_mlockall_works_under_the_usual_limit(tracer, steps):
    prefix = ["prlimit", f"--memlock={8 * MIB}", *UNPRIVILEGED]
    compare_under(tracer, prefix, memory("-DLOCKS"), *steps.split())


def test_soft_limit_on_locked_memory_is_raised(tracer):
    program = memory("-DLOCKS")
    size = int(run(program, "threads", "size").out.split()[-1])
    prefix = ["prlimit", f"--memlock={size + 65536}:{8 * MIB}", *UNPRIVILEGED]
    compare_under(tracer, prefix, program, "lock")


@each("fill", "threads fill", "fork threads fill")
def test_soft_limit_on_address_space_is_raised(tracer, steps):
    command = ["prlimit", f"--as={64 * MIB}:unlimited", memory(), *steps.split()]
    plain, traced = run(*command, status=0), tracer.record("-q -P work", *command, status=0)
    expect_same_behaviour(traced, plain)
    assert "ptr-trace:" not in traced.err


def test_tight_hard_limit_costs_only_speed(tracer):
    result = tracer.compare("-q -P work", "prlimit", f"--as={9 * MIB}", memory(), "threads")
    expect_counts(tracer.replay(), {"work": CALLS * (1 + THREADS)})
    if tracer.fast:
        expect_message(result, "limit on address space", "no room")


@each(("pause", 64), ("limit", 500))
def test_detach_lowers_the_soft_limit_unless_the_program_has_set_it(tracer, case):
    step, final = case
    target = Process("prlimit", f"--as={64 * MIB}:unlimited", memory(), "pause", step, "pause")
    expect_equal(target.read_line(), "paused")
    session = tracer.attach(target.pid)
    assert resource.prlimit(target.pid, resource.RLIMIT_AS)[0] > 64 * MIB
    expect_equal(target.ask(), "paused")
    session.detach()
    expect_equal(resource.prlimit(target.pid, resource.RLIMIT_AS)[0], final * MIB)
    expect_untouched(target.pid)
    target.tell("\n")
    expect_equal(target.wait(), 0)


def test_raises_do_not_add_up_over_execs(tracer):
    def raised(*wrappers):
        command = ["prlimit", f"--as={64 * MIB}:unlimited", *wrappers, "sh", "-c", "ulimit -S -v"]
        return int(tracer.record("-q", *command, status=0).out)

    expect_equal(raised("env", "env", "env"), raised())


@on("x86_64", "aarch64", "riscv64")
def test_soft_limit_of_the_shell_does_not_bind_the_controller(tracer):
    script = ("id=$(sed -n 's/^TracerPid:.//p' /proc/$$/status); "
              "grep -h 'address space' /proc/$id/limits /proc/$$/limits")
    # It leaves room for a sanitizer's shadow memory.
    traced = run("prlimit", f"--as={1 << 46}:unlimited",
                 *tracer.argv("record", "-q --no-follow", "sh", "-c", script), status=0)
    controller, program = (line.split()[3] for line in traced.out.splitlines())
    expect_equal(controller, "unlimited")
    assert 0 <= int(program) - (1 << 46) < 64 * MIB


@each("-no-pie", "-static", "-pie -fPIE")
def test_sbrk_is_not_capped(tracer, flags):
    result = compare_under(tracer, [], memory(f"-DSBRK {flags}"), "threads", "sbrk")
    assert "ptr-trace:" not in result.err
    assert not tracer.fast or tracer.number("stops") < CALLS


@on("x86_64")
def test_attach_does_not_cap_sbrk(tracer):
    target = Process(memory("-DSBRK -no-pie"), "pause", "sbrk", "pause")
    expect_equal(target.read_line(), "paused")
    session = tracer.attach(target.pid, "-P work")
    target.tell("\n")
    expect_equal((target.wait(), session.wait()), (0, 0))
    expect_counts(tracer.replay(), {"work": 2 * CALLS})


@each("confine threads", "confine fork threads")
def test_threads_that_follow_a_seccomp_filter_have_rings(tracer, steps):
    result = compare_under(tracer, UNPRIVILEGED, memory(), *steps.split())
    assert "ptr-trace:" not in result.err
    assert not tracer.fast or tracer.number("stops") < CALLS


def test_tables_grow(tracer):
    tracer.compare("-a --no-libcall", build("many_sites.c", "gcc -O0 -g"))
    calls = re.findall(r'take_(\d+)\(.*"text (\d+)"', tracer.view("replay", status=0).out)
    expect_equal((len(calls), all(name == text for name, text in calls)), (30000, True))
    assert not tracer.fast or tracer.number("stops") < 15000
