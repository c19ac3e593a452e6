"""Paths: values behind pointers, in -A and -R.

SEEDS=FIRST-LAST in the environment picks other random programs.
"""

import os

from generators.paths import PathProgram
from harness.calls import expect_calls, replayed_calls, traced_calls
from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_refusal
from harness.marks import each, on, once, only
from harness.paths import PROGRAMS

FIRST, LAST = map(int, os.environ.get("SEEDS", "1-8").split("-"))
SOURCES = PROGRAMS / "questions"
OWN = "-P '(^|::|\\.)t_' --no-libcall"


def expect_values(tracer, program, function, columns):
    """`columns` has each path and its value in each call. One after `-R ` is read at the return."""
    before = [path for path in columns if not path.startswith("-R ")]
    after = [path for path in columns if path not in before]
    name = function.replace(".", "\\.")
    options = f"-P '^{name}$' -A '^{name}$@{','.join(before)}' --no-libcall"
    options += "".join(f" -R '^{name}$@{path[3:]}'" for path in after)

    def listed(paths, call):
        return ", ".join(f"{path.removeprefix('-R ')}={columns[path][call]}" for path in paths)
    expect_calls(traced_calls(tracer, options, program),
                 [f"{function}({listed(before, call)})" + f" = {listed(after, call)}" * bool(after)
                  + ";" for call in range(2)])


@each(*range(FIRST, LAST + 1))
def test_random_paths_and_conditions_agree_with_the_programs_log(tracer, seed):
    program = PathProgram(seed)
    executable = build_text(program.text, program.command)
    log = tracer.compare(f"-P t_f {program.options}", executable).out.splitlines()
    expect_calls(replayed_calls(tracer), [line[1:] for line in log])
    kept = [line[1:] for line in log if line[0] == "+"]
    condition = f"-F 't_f@if:{program.condition}'"
    expect_equal(replayed_calls(tracer, condition), kept)
    expect_equal(traced_calls(tracer, f"-P t_f {program.options} {condition}", executable), kept)


@each("gcc -O1 -g", "clang -g")
def test_members_of_every_kind(tracer, command):
    program = build(SOURCES / "paths.c", command)
    expect_values(tracer, program, "t_look", {
        "box->color": ("GREEN", "BLUE"), "box->low": (5, 0), "box->high": (-9, 0),
        "box->is_open": ("true", "false"), "box->weight": (2.5, 0), "box->right": (-12, 0),
        "box->corners[1]": ("{x=3, y=4}", "{x=0, y=0}"), "box->label": ('"label"', '""'),
        "box->name[0]": ("'f'", "'l'"), "box.next.name": ('"last"', "?"),
        "box->next->next->count": ("?", "?"), "box->bytes[:box->length]": (r'"a\"b\n"', '""'),
        "box->numbers[:3]": ("[5, -6, 7]", "NULL")})


@each("gcc -O1 -g", "clang -g")
def test_roots_of_every_kind(tracer, command):
    expect_values(tracer, build(SOURCES / "paths.c", command), "t_look", {
        "at.y": (20, 40), "words[1]": ('"two"', '"two"'), "*size": (30, 31), "$time": (3, 4),
        "origin.x": (-4, -4), "current->name": ('"first"', '"first"'),
        "-R box->count": (14, 36), "-R *size": (31, 31)})


def test_parameter_hides_a_global_and_a_result_is_followed(tracer):
    expect_values(tracer, build(SOURCES / "paths.c", "gcc -O1 -g"), "t_next", {
        "count": (1, 0), "::count": (77, 77), "-R retval->name": ('"last"', "?")})


def test_offsets_need_no_types(tracer):
    calls = traced_calls(tracer, f"{OWN} -F t_look -A 't_look@*arg1/d32,*(arg1+4)/x32'",
                         build(SOURCES / "paths.c", "gcc -O1"))
    expect_calls(calls, ["t_look(*arg1=1, *(arg1+4)=0x1);", "t_look(*arg1=2, *(arg1+4)=0x2);"])


@each("g++ -O1 -g", "clang++ -g -fstandalone-debug")
def test_cxx_paths_cross_bases_references_and_smart_pointers(tracer, command):
    expect_values(tracer, build(SOURCES / "paths.cc", f"{command} -std=c++17"),
                  "shop::Order::t_pay", {
        "this->id": (7, 7), "this->state": ("Open", "Paid"), "this->prices[1]": (20, 20),
        "this->buyer->name": ('"a name that is too long to lie inside"',) * 2,
        "this->seller->name": ("?", '"bank"'), "by.name": ('"first"', '"second"'),
        "to->name": ('"bank"', '"bank"'), "shop::orders": (3, 3),
        "-R this->state": ("Paid", "Paid")})


@each("rustc -g")
def test_rust_paths_cross_boxes_and_counted_pointers(tracer, command):
    expect_values(tracer, build(SOURCES / "paths.rs", command), "paths::t_handle", {
        "r.id": (1, 2), "r.path": ('"/a"', '"/missing"'), "r.peer.name": ('"boxed"',) * 2,
        "r.shared.name": ('"shared"',) * 2, "r.local.port": (3, 3), "r.sizes[2]": (6, 6),
        "r.sizes[3]": ("?", "?"), "r.pair.1": (-8, -8), "parts[1]": (10, 10),
        "-R r.id": (101, 102)})


@on("x86_64", "aarch64")
@each("go build")
def test_go_paths_cross_embedded_structs_and_slices(tracer, command):
    expect_values(tracer, build(SOURCES / "paths.go", command), "main.t_handle", {
        "r.ID": (1, 2), "r.Path": ('"/a"', '"/missing"'), "r.Peer.Name": ('"local"', "?"),
        "r.Sizes[1]": (5, "?"), "r.Body": ('"hello"', "nil"), "main.served": (0, 1),
        "-R r.Status": (201, 202)})


def test_deref_shows_structs_one_level_deep(tracer):
    program = build_text("struct link { int id; struct link *next; } a = { 1, &a };\n"
                         "void t_f(struct link *sound, struct link *none, struct link *wild) {}\n"
                         "int main(void) { t_f(&a, 0, (struct link *)16); }", "gcc -g")
    expect_calls(traced_calls(tracer, f"-a --deref {OWN}", program),
                 ["t_f(&{id=1, next=&a}, NULL, 0x10);"])


@only("fast")
def test_null_on_the_way_costs_no_stop(tracer):
    program = build_text("struct link { struct link *next; int id; } a;\n"
                         "void t_f(struct link *l) {}\n"
                         "int main(void) { for (int i = 0; i < 5000; i++) t_f(&a); }", "gcc -g")
    calls = traced_calls(tracer, f"{OWN} -A 't_f@l->next->next->id'", program)
    expect_equal(calls, ["t_f(l->next->next->id=?);"] * 5000)
    assert tracer.number("stops") < 100


@once
@each(("-A t_look@box->cont", "no member cont", "count, color"),
      ("-A t_look@bx->count", "bx", "box, at, words"),
      ("-A t_look@at.x.y", "at.x"),
      ("-F t_look@if:box->color==PINK", "PINK", "RED"),
      ("-F t_look@if:box->label==3", "quotes"),
      ("-A t_look@box" + "->next" * 17, "16"),
      ("-F t_look@if:" + "&&".join(["at.x==1"] * 17), "16"),
      ("-A t_look@" + "(" * 50 + "box" + ")" * 50, "16"),
      ("-A t_look@" + "b" * 1025, "1024"))
def test_path_that_cannot_be_is_refused_before_the_program_runs(tracer, case):
    options, *words = case
    flag, value = options.split(" ")
    program = build(SOURCES / "paths.c", "gcc -O1 -g")
    expect_refusal(tracer.record(f"{flag} '{value}'", program), 2, *words)
    assert not os.path.exists("ptr-trace.data")


def test_bare_result_has_its_own_type_and_a_wild_array_is_unknown(tracer):
    program = build_text("struct r { int id; char name[8]; } a = { 1, \"one\" };\n"
                         "double t_f(struct r *r) { return 0.25; }\n"
                         "int main(void) { t_f(&a); t_f((void *)64); }", "gcc -g")
    expect_calls(traced_calls(tracer, f"{OWN} -R 't_f@retval,r->name'", program),
                 ['t_f() = 0.25, r->name="one";', "t_f() = 0.25, r->name=?;"])
