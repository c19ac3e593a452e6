"""Which functions get probes, and what they are called."""

from harness import elf
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_part, expect_tree
from harness.marks import each, once
from harness.process import run

from .orchard import FUNCTIONS, OWN_TREE, TREE, build_orchard

TREES = {
    "-F main -P.": TREE,
    "-F main --force": TREE,
    "--no-libcall": OWN_TREE,
    "-P main -P pick": "main { pick pick pick pick }",
    "-P '^(climb|pick_.*)$'": "climb { pick_apple pick_pear } pick_pear",
    "--match=glob -P 'pick_*'": "pick_apple pick_pear pick_pear",
    "-P sell@orchard": "sell",
    "-P ^pick_ -U pick_pear": "pick_apple",
    "-F main -U ^pick -U dprintf": "main { harvest { climb } sell }",
}


@each(*TREES)
def test_options_choose_functions(tracer, options):
    expect_tree(tracer.trace(options, build_orchard()), TREES[options])


def test_pattern_for_another_module_selects_nothing(tracer):
    expect_message(tracer.compare("-P sell@libelsewhere", build_orchard()), "-P sell")
    expect_tree(tracer.replay(), "")


def test_pattern_names_a_nameless_function(tracer):
    program = build_orchard()
    name = f"sub_{elf.symbols(program)['pick_apple'][0]:x}"
    run("strip", program, status=0)
    tree = tracer.trace(f"-F {name}", program)
    expect_tree(tree, "sub { sub }")
    expect_counts(tree, {name: 1})


def test_lib_traces_inside_a_system_library(tracer):
    program = build_orchard()
    assert not tracer.trace("", program).find("write")
    tree = tracer.trace("--lib libc.so", program)
    writes = [name for name in tracer.replay("-F sell").counts() if name.endswith("write")]
    assert writes
    expect_part(tree, "pick_apple { pick } pick_pear { pick }")


def test_nested_library_calls_appear_on_request(tracer):
    program = build("allocates.cc", "g++ -O0")
    expect_tree(tracer.trace("-F main", program), "main { operator new operator delete }")
    for option in "-l", "--nest-libcall":
        tree = tracer.trace(f"-F main {option}", program)
        expect_part(tree, "main { operator new { malloc")
        expect_counts(tree, {"free": 1})


@each("", "--demangle=simple", "--demangle=full", "--demangle=no")
def test_demangling_style_is_chosen_when_viewing(tracer, option):
    simple = ["Point::Point", "operator+", "twice", "tagged"]
    names = {
        "--demangle=full": ["geometry::Point::Point(int)", "int geometry::twice<int>(int)"],
        "--demangle=no": ["_ZN8geometry5twiceIiEET_S1_", "_ZN8geometry6taggedB2v2Ei"],
    }.get(option, [f" geometry::{name}()" for name in simple])
    tracer.compare("", build("names.cc", "g++ -O0"))
    text = tracer.view(f"replay {option}", status=0).out
    expect_equal([name for name in names if name not in text], [])


@once
def test_list_gives_address_size_module_and_source(tracer):
    program = build_orchard()
    listed = tracer.functions(f"--no-libcall {program}")
    symbols = elf.symbols(program)
    expect_equal({name: tuple(row[:4]) for name, row in listed.items()},
                 {name: (*symbols[name], "orchard", "symtab") for name in FUNCTIONS})


@once
def test_list_obeys_the_selection_and_runs_nothing(tracer):
    program = build_orchard()
    expect_equal(set(tracer.functions(f"-P ^pick -U pick {program}")), {"pick_apple", "pick_pear"})
    assert "dprintf" in tracer.functions(program)
    assert "getaddrinfo" not in tracer.functions(program)
    assert tracer.functions(f"--lib libc.so {program}")["getaddrinfo"].module == "libc.so.6"
    assert "sold" not in tracer.view(f"list {program}").out
