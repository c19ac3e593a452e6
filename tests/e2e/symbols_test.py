"""Every source of names, from the files on disk to the replay."""

import os
import re
import shutil
import sys
from pathlib import Path

from harness import elf
from harness.expect import expect_equal, expect_tree
from harness.marks import each, on
from harness.process import Process, run

from .orchard import OWN_TREE, build_orchard

NAMELESS_TREE = "main { sub { sub { sub { sub } sub { sub } } sub } sub { sub } sub }"


def objcopy(*arguments):
    run("objcopy", *arguments, status=0)


def split_off_debug_file(program, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    objcopy("--only-keep-debug", program, path)
    objcopy("--strip-all", program)


def expect_names(tracer, program, source, options="", env=None):
    """The program's functions must have their names, and `list` must say where one was found."""
    expect_tree(tracer.trace(f"--no-libcall {options}", program, env=env), OWN_TREE)
    expect_equal(tracer.functions(f"{options} {program}", env=env)["climb"].source, source)


@each("-gdwarf-4", "-gdwarf-5", "-g -gz")
def test_dwarf_alone(tracer, flags):
    program = build_orchard(flags)
    objcopy("--strip-all", "--keep-section=.debug_*", program)
    assert ".symtab" not in elf.sections(program)
    expect_names(tracer, program, "dwarf")


def test_dwarf_shared_by_dwz(tracer):
    program, twin = build_orchard("-g"), build_orchard("-g -DTWIN", "twin")
    run("dwz", "-m", "common.debug", "-M", os.path.abspath("common.debug"), program, twin, status=0)
    objcopy("--strip-all", "--keep-section=.debug_*", "--keep-section=.gnu_debugaltlink", program)
    expect_names(tracer, program, "dwarf")


def test_exported_names_alone(tracer):
    program = build_orchard("-s -rdynamic")
    expect_tree(tracer.trace("--no-libcall", program), OWN_TREE.replace("pick_pear", "sub"))
    expect_equal(tracer.functions(program)["climb"].source, "dynsym")


@each("orchard.debug", ".debug/orchard.debug")
def test_debug_link(tracer, path):
    program = build_orchard("-g")
    split_off_debug_file(program, path)
    objcopy(f"--add-gnu-debuglink={path}", program)
    expect_names(tracer, program, "debug-file")


def test_debug_file_of_another_build_is_ignored(tracer):
    program = build_orchard("-g")
    split_off_debug_file(program, "orchard.debug")
    objcopy("--add-gnu-debuglink=orchard.debug", program)
    split_off_debug_file(build_orchard("-g -O2", "other"), "orchard.debug")
    expect_tree(tracer.trace("--no-libcall", program), NAMELESS_TREE)


def test_debug_file_by_build_id(tracer):
    program = build_orchard("-g")
    build_id = elf.build_id(program)
    split_off_debug_file(program, f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    # /usr/lib/debug may not exist, so it comes from an overlay that only this command sees.
    os.mkdir("lib")
    os.rename("debug", "lib/debug")
    script = 'mount -t overlay overlay -o "lowerdir=$PWD/lib:/usr/lib" /usr/lib && exec "$@"'
    tracer.command[:0] = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    expect_names(tracer, program, "debug-file")


def test_mini_debug_info(tracer):
    program = build_orchard()
    split_off_debug_file(program, "mini")
    run("xz", "mini", status=0)
    objcopy("--add-section", ".gnu_debugdata=mini.xz", program)
    os.remove("mini.xz")
    expect_names(tracer, program, "minidebuginfo")


def start_debuginfod(folder):
    """Returns the environment that leads a client to a new server of `folder`.

    The protocol is plain HTTP. elfutils' own server cannot be kept to the loopback address.
    """
    server = Process(sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", folder, 0)
    port = re.search(r"port (\d+)", server.read_line())[1]
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": os.path.abspath("cache")}


def test_debuginfod(tracer):
    program = build_orchard("-g")
    split_off_debug_file(program, f"served/buildid/{elf.build_id(program)}/debuginfo")
    expect_names(tracer, program, "debuginfod", env=start_debuginfod("served"))


def test_debuginfod_that_lacks_the_file(tracer):
    os.mkdir("served")
    tree = tracer.trace("--no-libcall", build_orchard("-s"), env=start_debuginfod("served"))
    expect_tree(tree, NAMELESS_TREE)


@on("x86_64", "i386", "aarch64", "riscv64")
def test_unwind_table_alone(tracer):
    """ARM has .ARM.exidx instead, which gives no sizes."""
    program = build_orchard("-fasynchronous-unwind-tables")
    address, size = elf.symbols(program)["climb"]
    objcopy("--strip-all", program)
    expect_tree(tracer.trace("--no-libcall", program), NAMELESS_TREE)
    found = tracer.functions(program)[f"sub_{address:x}"]
    expect_equal((found.address, found.size, found.source), (address, size, "eh_frame"))


@each("", "-static")
def test_no_section_headers(tracer, flags):
    program = build_orchard(f"-s {flags}")
    elf.remove_section_headers(program)
    expect_tree(tracer.trace("--no-libcall -F main -D 2", program), "main { sub sub sub }")


def test_library_calls_with_no_section_headers(tracer):
    program = build_orchard("-s")
    elf.remove_section_headers(program)
    expect_tree(tracer.trace("-F main", program), NAMELESS_TREE[:-1] + "{ dprintf } }")


@each("copies", "copies/any-name")
def test_with_syms_when_recording_and_later(tracer, path):
    program = build_orchard()
    os.mkdir("copies")
    shutil.copy(program, "copies/any-name")
    shutil.copy(build_orchard("-O2", "other"), "copies/orchard")
    objcopy("--strip-all", program)
    expect_names(tracer, program, "with-syms", f"--with-syms {path}")

    expect_tree(tracer.trace("--no-libcall", program), NAMELESS_TREE)
    expect_tree(tracer.replay(f"--with-syms {path}"), OWN_TREE)
    expect_tree(tracer.replay(f"--with-syms {path} -F pick_apple"), "pick_apple { pick }")


def test_trace_needs_no_other_file(tracer):
    program = build_orchard()
    tracer.compare("--no-libcall", program)
    os.remove(program)
    expect_tree(tracer.replay(), OWN_TREE)
