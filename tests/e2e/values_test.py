"""Arguments and results. Functions named t_* are traced, and `// |` comments hold their calls.

SEEDS=FIRST-LAST in the environment picks other random prototypes.
"""

import os
import re
import shutil
from pathlib import Path

from generators.awkward import AwkwardProgram
from generators.golang import GoProgram
from generators.prototypes import Program
from generators.rust import RustProgram
from harness.calls import commented_calls, expect_calls, replayed_calls, traced_calls
from harness.compiler import build, build_text
from harness.expect import expect_equal, expect_message, expect_refusal
from harness.marks import each, on, once
from harness.paths import MACHINE, PROGRAMS
from harness.process import output_of
from harness.scoring import score

FIRST, LAST = map(int, os.environ.get("SEEDS", "1-8").split("-"))
SOURCES = PROGRAMS / "values"
OWN = "-P '(^|::|\\.)t_' --no-libcall"
QUIET = "-w -Wno-psabi"


def expect_as_commented(tracer, source, program, options=f"-a {OWN}"):
    expect_calls(traced_calls(tracer, options, program), commented_calls(SOURCES / source))


@each(*range(FIRST, LAST + 1))
def test_random_prototypes_show_what_was_passed(tracer, seed):
    program = Program(seed, MACHINE)
    executable = build_text(program.text, program.command, f"random{program.suffix}")
    expect_calls(traced_calls(tracer, f"-a {OWN}", executable), program.calls)


@on("x86_64")
@each(*(("c", seed) for seed in (0, 3, 4, 12, 13, 15, 17, 31)), ("rust", 0), ("rust", 3), ("go", 1))
def test_awkward_programs_show_no_wrong_value(tracer, case):
    language, seed = case
    program = {"c": AwkwardProgram, "rust": RustProgram, "go": GoProgram}[language](seed)
    counts, lines = score(tracer, program)
    expect_equal(lines["wrong"], [])
    assert counts["right"] > counts.total() * (0.95 if program.level == "-O0" else 0.25), counts


@each("g++", "clang++ -O1 -fstandalone-debug")
def test_containers_and_buffers_show_their_contents(tracer, command):
    program = build(SOURCES / "contents.cc", f"{command} -g -std=c++17 {QUIET}")
    expect_as_commented(tracer, "contents.cc", program)


@on("x86_64")
@each("-O0", "-O1")
def test_fortran_scalars(tracer, level):
    output_of("gfortran", "-g", level, "-fno-inline", SOURCES / "scalars.f90", "-o", "scalars")
    expect_calls(traced_calls(tracer, f"-a {OWN}", "./scalars"),
                 ["shapes::t_area(1.5, 4, true) = 6;", "shapes::t_grow(7);"])


@on("x86_64")
@each("g++", "clang++-19")
def test_parts_of_a_coroutine_show_nothing_wrong(tracer, compiler):
    program = build(SOURCES / "coroutine.cc", f"{compiler} -g -std=c++20")
    first, *parts = traced_calls(tracer, "-a --no-libcall -P '^t_count'", program)
    assert first.startswith("t_count(41, 42)") and len(parts) >= 2
    for part in parts:
        assert re.fullmatch(r"t_count\.\w+\(((0x\w+(, )?)*|(41|\?), (42|\?))\)( = \?)?;", part)


def test_dwarf_that_is_compressed_with_zstd(tracer):
    program = build(SOURCES / "types.c", f"gcc -g {QUIET}")
    output_of("objcopy", "--compress-debug-sections=zstd", program)
    assert "ZSTD" in output_of("readelf", "-t", program)
    expect_as_commented(tracer, "types.c", program)


@on("x86_64")
def test_function_in_several_ranges(tracer):
    program = build_text("int t_f(int a, int b) { if (a > b) return a - b; return 0; }\n"
                         "int main(void) { return t_f(9, 2) != 7; }",
                         "clang -g -fbasic-block-sections=all -ffunction-sections")
    expect_calls(traced_calls(tracer, "-a --no-libcall -P t_f", program), ["t_f(9, 2) = 7;"])


@each("-L. -lown -Wl,-rpath,.", "own.c -static")
def test_own_function_does_not_get_the_prototype_of_its_namesake_in_libc(tracer, linking):
    Path("own.c").write_text("double send(double weight) { return weight; }")
    Path("user.c").write_text("double send(double); int main(void) { return send(0.5) != 0.5; }")
    output_of("gcc", "-w", "-shared", "-fPIC", "own.c", "-o", "libown.so")
    output_of("gcc", "-w", "user.c", *linking.split(), "-o", "user")
    expect_calls(traced_calls(tracer, "-a -F send", "./user"), ["send();"])


@each("gcc -gdwarf-2", "gcc -O2 -gdwarf-4", "gcc -O2 -gdwarf-5", "clang -O2 -g",
      "gcc -O2 -g -gz -flto -rdynamic")
def test_c_types(tracer, command):
    expect_as_commented(tracer, "types.c", build(SOURCES / "types.c", f"{command} {QUIET}"))


@each("gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-5")
def test_split_dwarf(tracer, command):
    output_of(*f"{command} -O2 -gsplit-dwarf {QUIET} -c".split(), SOURCES / "types.c")
    output_of("gcc", "types.o", "-o", "types")
    assert Path("types.dwo").exists()
    expect_as_commented(tracer, "types.c", "./types")


def test_separate_debug_file(tracer):
    program = build(SOURCES / "types.c", f"gcc -O2 -g {QUIET}")
    output_of("objcopy", "--only-keep-debug", program, "types.debug")
    output_of("objcopy", "--strip-all", "--add-gnu-debuglink=types.debug", program)
    expect_as_commented(tracer, "types.c", program)


def test_dwz_file(tracer):
    program = build(SOURCES / "types.c", f"gcc -O2 -g {QUIET}")
    output_of("dwz", "-m", "shared", "-M", "shared", program, shutil.copy(program, "twin"))
    expect_as_commented(tracer, "types.c", program)


@each("g++ -fdebug-types-section", "g++ -O1", "clang++")
def test_cxx_classes_and_strings(tracer, command):
    program = build(SOURCES / "classes.cc", f"{command} -g -std=c++17 {QUIET}")
    *wanted, constructor = commented_calls(SOURCES / "classes.cc")
    # Under ARM's ABI a constructor returns its object, and GCC's DWARF says so.
    returns = MACHINE == "arm" and command.startswith("g++")
    wanted.append(constructor.replace(";", " = ADDRESS;") if returns else constructor)
    # gcc's DWARF leaves open how MoveOnly is passed, and only on x86 does its place show that.
    if "86" not in MACHINE and "-O1" not in command and command.startswith("g++"):
        wanted = [call.replace("{n=2}, {n=5}", "{n=2}, ?") for call in wanted]
    expect_calls(traced_calls(tracer, f"-a {OWN}", program), wanted)


@each("-g", "-g0")
def test_class_defined_in_another_unit(tracer, flag):
    declaration = "namespace n { struct C { C(); int v; }; }\n"
    Path("own.cc").write_text(declaration + "n::C::C() : v(4) {}")
    Path("user.cc").write_text(declaration + "int t_take(n::C c, int n) { return n; }\n"
                               "int main() { t_take({}, 5); }")
    output_of("clang++", flag, "-c", "own.cc")
    output_of("clang++", "-g", "own.o", "user.cc", "-o", "user")
    after = 5 if MACHINE == "x86_64" else "?"  # Only there is the prologue read.
    expect_calls(traced_calls(tracer, f"-a {OWN}", "./user"),
                 ["t_take({v=4}, 5) = 5;" if flag == "-g" else f"t_take(?, {after}) = 5;"])


@each("rustc -g")
def test_rust_types(tracer, command):
    expect_as_commented(tracer, "values.rs", build(SOURCES / "values.rs", command))


def test_big_endian_members_are_not_shown_swapped(tracer):
    calls = traced_calls(tracer, f"-a {OWN}", build(SOURCES / "big_endian.c", "gcc -g"))
    # Where a struct of floats has registers of its own, one of unread members has no known place.
    header = "{length=?, port=?}" if MACHINE in ("x86_64", "i386") else "?"
    expect_calls(calls, [f"t_length(3, {header}) = 4;"])


def test_clones_by_gcc_show_what_is_left(tracer):
    expect_calls(traced_calls(tracer, f"-a {OWN}", build(SOURCES / "clones.c", "gcc -O2 -g")),
                 ['t_constant.constprop.0("ab", 3, 1) = 101;',
                  't_constant.constprop.0("ab", 3, 2) = 104;',
                  "t_unused.constprop.0(?, 5, ?) = 6;",
                  "t_loaded.isra.0(?, 6);"])


def test_functions_changed_by_clang_show_what_is_left(tracer):
    # Whether such a function still makes its result shows only in code, which is read on x86-64.
    first, second, third = (101, 104, 6) if MACHINE == "x86_64" else "???"
    expect_calls(traced_calls(tracer, f"-a {OWN}", build(SOURCES / "clones.c", "clang -O3 -g")),
                 [f"t_constant(?, 3, 1) = {first};", f"t_constant(?, 3, 2) = {second};",
                  f"t_unused(?, 5, ?) = {third};", "t_loaded(?, 6);"])


@on("x86_64")
@each("-O2", "-O0")
def test_another_convention_is_read_from_the_locations_or_the_code(tracer, level):
    program = build_text("__attribute__((ms_abi, noipa)) int t_f(int a, int b) { return a - b; }\n"
                         "int main(void) { return t_f(9, 2) != 7; }", f"gcc -g {level}")
    expect_calls(traced_calls(tracer, f"-a {OWN}", program), ["t_f(9, 2) = 7;"])


def test_transparent_union_is_its_pointer(tracer):
    program = build_text("#include <sys/socket.h>\n"
                         "void t_to(__CONST_SOCKADDR_ARG to, int n) {}\n"
                         "int main(void) { t_to((void *)0, 2); }", "gcc -g")
    expect_calls(traced_calls(tracer, f"-a {OWN}", program), ["t_to(NULL, 2);"])


@each("gcc", "gcc -fno-plt", "gcc -O2 -Wl,-z,now", "musl-gcc")
def test_library_calls_of_a_stripped_program(tracer, command):
    program = build(SOURCES / "libcalls.c", f"{command} -w -fno-builtin -rdynamic -s -lm")
    expect_as_commented(tracer, "libcalls.c", program, "-a -F main -H main -D 1")


def test_main_has_its_types_in_a_stripped_program(tracer):
    program = build(SOURCES / "listed.c", "gcc -s")
    expect_calls(traced_calls(tracer, "-a -F main -D 1", program, "x"), ["main(2, ADDRESS) = 0;"])


@each("handled", "blocked", "ignored")
def test_wild_pointers_do_no_harm(tracer, faults):
    program = build(SOURCES / "wild.c", "gcc -O1 -g")
    expect_calls(traced_calls(tracer, f"-a {OWN}", program, faults),
                 4 * commented_calls(SOURCES / "wild.c"))


def test_listed_values_need_no_debug_information(tracer):
    options = (f"{OWN} -A t_many@arg1,arg2/c,arg3/o "
               "-A 't_m.n@arg1/x,arg9/x32;t_many@arg2/u8,arg10/i16' "
               "-A t_mixed@arg1/s,arg2/d,arg1/p -R t_mixed@retval/f -R t_many@retval")
    expect_calls(traced_calls(tracer, options, build(SOURCES / "listed.c")),
                 ["t_mixed(ADDRESS, -1) = 0.5;", "t_many(1, 2, 03, 0x9, 10) = -45;"])


def test_listed_values_of_a_nameless_function(tracer):
    program = build(SOURCES / "listed.c", "gcc -O1 -fasynchronous-unwind-tables")
    name = f"sub_{tracer.functions(program)['t_mixed'].address:x}"
    output_of("strip", program)
    expect_calls(traced_calls(tracer, f"-F {name} -A {name}@arg1/s,arg2/i32", program),
                 [f'{name}("hi", -1);'])


def test_a_bare_name_means_the_functions_own_types(tracer):
    program = build(SOURCES / "listed.c", "gcc -O1 -g")
    expect_calls(traced_calls(tracer, f"{OWN} -A t_mixed -R t_many", program),
                 ['t_mixed("hi", -1, 0.5, 65, 1048576);', "t_many() = -45;"])
    expect_message(tracer.compare("-A t_mixed", build(SOURCES / "listed.c")),
                   "-A t_mixed", "no debug information")


@each((1, '"h"...'), (2, '"hi"'))
def test_string_size_sets_the_cut(tracer, case):
    size, text = case
    program = build(SOURCES / "listed.c", "gcc -O1 -g")
    options = f"-F t_mixed -a -A t_mixed@arg1/s --string-size {size}"
    expect_calls(traced_calls(tracer, options, program), [f"t_mixed({text}) = 0.5;"])


def test_arguments_cost_no_stops_of_their_own(tracer):
    program = build(SOURCES / "relayed.c", "gcc -O2 -g")
    tracer.compare(OWN, program)
    bare = tracer.number("stops")
    calls = traced_calls(tracer, f"-a {OWN}", program)
    expect_equal(sum(call.startswith("t_last(3)") for call in calls), 64)
    expect_equal(tracer.number("stops"), bare)


def test_views_choose_what_to_show_without_the_program(tracer):
    program = build(SOURCES / "types.c", f"gcc -g {QUIET}")
    tracer.compare("-a -F t_pointers", program)
    os.remove(program)
    expect_calls(replayed_calls(tracer, "--arg-names"),
                 ["t_pointers(buffer=ADDRESS, wild=0xdead0000, variable=&counter, "
                  'function=&t_pointers) = "done";'])
    expect_calls(replayed_calls(tracer, "--no-args"), ["t_pointers();"])


@each("gcc -g", "gcc -gdwarf-4", "clang -g")
def test_srcline_names_the_definition(tracer, command):
    tracer.compare("--srcline -F t_many", build(SOURCES / "listed.c", command))
    call, = replayed_calls(tracer, "--srcline")
    assert call.startswith("t_many(); /* ") and call.endswith("listed.c:9 */"), call


@once
@each(("-A f@arg1/x7", "column 9"), ("-A f@arg0", "column 6"), ("-A f@retval", "use -R"),
      ("-R f@r->", "at the end"), ("-A f@arg1/z", "a format"), ("-A f@arg1%nowhere", "a register"),
      ("-A f@arg1,", "at the end"), ("-A @arg1", "a function"))
def test_bad_specification_is_pointed_at(tracer, case):
    options, words = case
    expect_refusal(tracer.record(options, "true"), 2, options, words)


@once
@on("x86_64")
@each("", "-mfentry -fcf-protection -fno-pie -no-pie")
def test_result_in_memory_is_read_though_pg_calls_its_hook_first(tracer, flags):
    program = build_text("""
        #include <string>
        struct big { long a, b, c; };
        std::string t_text(int n) { return std::string(n, 'x'); }
        big t_big(int n) { return { n, 2, 3 }; }
        int main() { t_text(3); t_big(4); }""", f"g++ -g -pg {flags}", "text.cc")
    result = output_of(*tracer.argv("", f"-q -a -f none {OWN}", program))
    expect_equal(result, 't_text(3) = "xxx";\nt_big(4) = {a=4, b=2, c=3};\n')


@once
def test_uftraces_format_for_an_enum_is_refused_with_a_pointer(tracer):
    expect_refusal(tracer.view("-A paint@arg1/e:color true"), 2, "enums", "a parameter's name")
