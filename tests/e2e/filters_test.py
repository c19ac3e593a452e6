"""-F, -N, -D and -t, when recording and when replaying."""

from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_tree
from harness.marks import each, only

from .orchard import TREE, build_orchard

TREES = {
    "-F main": TREE,
    "-F climb": "climb { pick_apple { pick } pick_pear { pick } }",
    "-F pick_pear -F sell": "pick_pear { pick } pick_pear { pick } sell { dprintf }",
    "-F pick": "pick pick pick pick",
    "-F ^pick_": "pick_apple { pick } pick_pear { pick } pick_pear { pick }",
    "-F 'apple|sell' -D 1": "pick_apple sell",
    "--match=glob -F 'pick_*e'": "pick_apple { pick }",
    "-F dprintf": "dprintf",
    "-F main -D 1": "main",
    "-F main -D 2": "main { harvest pick_pear sell }",
    "-F main -F pick_apple -D 2": "main { harvest { pick_apple { pick } } pick_pear sell }",
    "-F main -N climb": "main { harvest { pick } pick_pear { pick } sell { dprintf } }",
    "-F main -N pick -N sell": "main { harvest { climb { pick_apple pick_pear } } pick_pear }",
    "-F pick_pear -N harvest": "pick_pear { pick }",
    "-F sell -N sell": "",
    "--no-libcall -D 3 -N sell": "main { harvest { climb pick } pick_pear { pick } }",
}


@each(*TREES)
def test_filter_gives_one_tree_at_either_time(tracer, options):
    program = build_orchard()
    expect_tree(tracer.trace(options, program), TREES[options])
    tracer.compare("", program)
    expect_tree(tracer.replay(options.replace("--no-libcall", "")), TREES[options])


def test_short_calls_are_dropped_at_either_time(tracer):
    program = build("sleeper.c")
    expect_tree(tracer.trace("-t 500ms", program), "main { slow { usleep } }")
    tracer.record("", program, status=0)
    for time in "500ms", "0.5s", "500000us", "500000000ns":
        expect_tree(tracer.replay(f"-t {time}"), "main { slow { usleep } }")
    expect_tree(tracer.replay("-t 10m"), "")


def test_mistyped_name_selects_nothing_and_suggests_the_nearest(tracer):
    program = build_orchard()
    expect_message(tracer.compare("-F harvets", program), "-F harvets", "harvest")
    expect_tree(tracer.replay(), "")
    tracer.record("", program, status=0)
    expect_message(tracer.view("replay -F harvets"), "-F harvets", "harvest")
    expect_tree(tracer.replay("-F harvets"), "")


def test_name_in_an_untraced_library_suggests_lib(tracer):
    expect_message(tracer.compare("-F getaddrinfo", build_orchard()), "getaddrinfo", "--lib libc")


def test_name_with_regex_characters_means_itself(tracer):
    program = build("names.cc", "g++ -O0")
    expect_tree(tracer.trace("-D 1 -F geometry::operator+", program), "geometry::operator+")


def test_name_covers_its_clones(tracer):
    tree = tracer.trace("-F scale", build("clone.c", "gcc -O2"))
    expect_tree(tree, "scale.constprop.0 scale.constprop.0")


@each("-F main -D 2", "-N trunk", "-F rare", "-P rare -P main")
def test_thirty_million_hidden_calls_cost_few_stops(tracer, options):
    tree = tracer.trace(options, build("many_calls.c"), 30_000_000)
    expect_counts(tree, {"rare": 1, "branch": 0})
    assert 0 < tracer.number("stops") < 200


@only("breakpoint")
def test_each_event_costs_one_stop(tracer):
    program = build("many_calls.c")
    stops = []
    for calls in 1000, 2000:
        tracer.record("", program, calls, status=0)
        stops.append(tracer.number("stops"))
    expect_equal(stops[1] - stops[0], 2 * 1000)


def test_hot_function_with_no_room_takes_its_unused_neighbours(tracer):
    program = build("cramped.c", "gcc -O1 -falign-functions=1 -fno-toplevel-reorder")
    tree = tracer.trace("--no-libcall", program, 2000)
    expect_equal(tree.outline(), "main { " + "nothing " * 2000 + "neighbour " * 3 + "nothing }")
    assert tracer.number("stops") < (200 if tracer.fast else 4100)


@only("fast")
def test_three_million_shown_calls_cost_few_stops(tracer):
    tracer.compare("--no-libcall", build("many_calls.c"), 3_000_000)
    expect_equal(tracer.number("calls"), 3_000_000 + 4)
    assert 0 < tracer.number("stops") < 200
