"""uftrace's ways to write patterns and triggers."""

import re
import signal

from harness import elf
from harness.compiler import build
from harness.expect import expect_equal, expect_message, expect_refusal, expect_tree
from harness.marks import each, once
from harness.targets import start_responder

from .orchard import TREE, build_orchard

SWITCHED = "main { harvest sell { dprintf } }"
TREES = {
    "-F 'pick_apple;sell;'": "pick_apple { pick } sell { dprintf }",
    "-N 'climb;sell' -H 'pick;main'": "harvest pick_pear",
    "-C 'pick_apple;sell'": "main { harvest { climb { pick_apple } } sell }",
    "-P 'main;^pick' -U 'pick;pick_pear'": "main { pick_apple }",
    "-F '^(dprintf|pick)$@plt'": "dprintf",
    "-F sell -N .@PLT": "sell",
    "-U '^pick' -P .": TREE,
    "-P . -U '^pick|sell' -P pick_pear -U climb":
        "main { harvest { pick_pear } pick_pear dprintf }",
    "-T 'climb@trace-off;sell@trace-on'": SWITCHED,
    "-T climb@traceoff -T sell@Trace_On": SWITCHED,
    "-T harvest@size=1M": "main { pick_pear { pick } sell { dprintf } }",
    "-Z 1M -T climb@size=0 -T pick_pear@size=1M": "climb { pick_apple { pick } }",
    "-F climb -F climb@clear": TREE,
    "-F '^pick_' -F pick_pear@clear": "pick_apple { pick }",
    "-N '^pick' -D 3 -T pick_pear@clear": "main { harvest { climb } pick_pear sell { dprintf } }",
    "-F harvest@depth=2,hide -T '^harv@clear=hide+color'": "harvest { climb pick }",
    "-T sell@clear -T sell@filter": "sell { dprintf }",
}


def test_each_spelling_gives_one_tree_at_either_time(tracer):
    program = build_orchard()
    for options, tree in TREES.items():
        result = tracer.compare(f"-q {options}", program)
        expect_equal((options, result.err), (options, ""))
        expect_tree(tracer.replay(), tree)
    tracer.compare("", program)
    for options, tree in TREES.items():
        expect_tree(tracer.replay(options), tree)


def test_size_holds_for_the_call_and_all_under_it(tracer):
    program = build_orchard()
    options = f"--no-libcall -T harvest@size={elf.symbols(program)['climb'][1]}"
    tree = "main { harvest { climb } pick_pear { pick } sell }"
    sizes = {name: size for name, (_, size) in elf.symbols(program).items()}
    if sizes["pick"] >= sizes["climb"]:
        tree = "main { harvest { climb { pick pick } pick } pick_pear { pick } sell }"
    expect_tree(tracer.trace(options, program), tree)
    tracer.compare("", program)
    expect_tree(tracer.replay(options), tree)


def test_max_stack_holds_whatever_the_filters_say(tracer):
    for options, tree in {
        "--max-stack 2": "main { harvest pick_pear sell }",
        "--max-stack 3 -F harvest -F climb -F pick":
            "harvest { climb { pick_apple pick_pear } pick } pick",
        "--max-stack 3 -D 2 -T harvest@depth=9": "main { harvest { climb pick } pick_pear sell }",
        "--max-stack 2 -H main -N harvest -T sell@depth=5": "pick_pear { pick } sell { dprintf }",
    }.items():
        expect_tree(tracer.trace(options, build_orchard()), tree)


def test_values_are_asked_for_in_each_way(tracer):
    program = build("ladder.c", "gcc -O0 -g", "my-ladder")
    for options, lines in {
        "-A leaf@my-ladder,arg1": ["leaf(3) {", "getpid();", "}"],
        "-A leaf@my-ladder -R getpid@plt,retval/x8": ["leaf(3) {", "getpid() = X;", "}"],
        "-A '.@plt,arg1/x8'": ["leaf() {", "getpid(X);", "}"],
        "-T leaf@arg1/o,retval": ["leaf(03) {", "getpid();", "} = 4;"],
        "-T leaf@my-ladder,auto-args,depth=1": ["leaf(3) = 4;"],
        "-T leaf@arg1,retval -T leaf@clear=arg": ["leaf() {", "getpid();", "} = 4;"],
        "-A leaf@arg1/o -A 'lea.@arg1'": ["leaf(03) {", "getpid();", "}"],
        "-A 'lea.@arg1/o' -A leaf@arg1": ["leaf(3) {", "getpid();", "}"],
        "-A 'lea.@arg1' -A 'le.f@arg1/o'": ["leaf(03) {", "getpid();", "}"],
    }.items():
        expect_equal(tracer.compare(f"-q -F leaf {options}", program).err, "")
        text = tracer.view("replay -f none --no-event --no-comment", status=0).out
        text = re.sub(r"(getpid\(|getpid\(\) = )(0x[0-9a-f]+|0)", r"\1X", text)
        expect_equal((options, [line.strip() for line in text.splitlines()]), (options, lines))
    expect_refusal(tracer.record("-A leaf@no-ladder,arg1", program), 2, "no-ladder")


def test_signal_triggers_take_each_spelling(tracer):
    target = start_responder()
    session = tracer.attach(target.pid, "-P respond --trace=off "
                                        "--signal 'SIGUSR1@trace-on;SIGUSR2@traceoff'")
    for number, requests in (0, 1), (signal.SIGUSR1, 2), (signal.SIGUSR2, 4):
        target.signal(number)
        target.check(requests)
    session.detach()
    expect_tree(tracer.replay(), "respond respond")


@each("-pg", "-pg -static")
def test_start_up_of_pg_is_not_shown(tracer, flags):
    program = build("ladder.c", f"gcc -O0 {flags}")
    tree = tracer.trace("-P 'atexit;__cxa_atexit;main;farewell'", program, "at-exit")
    callers = [node.name for node in tree.nodes() if node.name in ("main", "atexit")]
    expect_equal(callers, ["main", "atexit"])
    expect_equal(tree.counts()["farewell"], 1)
    assert "__gmon_start__" not in tracer.functions(program)


@once
def test_bad_actions_name_their_cause(tracer):
    for options, *words in [("-T f@size=big", "size= takes"), ("-T f@clear=dpeth", "'dpeth'"),
                            ("-T f@arg1/q", "f@arg1/q"), ("--signal SIGUSR1@hide", "'hide'"),
                            ("--max-stack 0", "--max-stack takes"), ("-F ';a'", "no function")]:
        expect_refusal(tracer.view(f"{options} true"), 2, *words)
    expect_message(tracer.view("-F 'f<[u8; 4]>' true"), "f<[u8; 4]> matches no function")
