"""What `make deps` asks for, with stand-ins for the package managers, and where headers may lie."""

import os
from pathlib import Path

from harness.expect import expect_equal
from harness.marks import each, once
from harness.paths import ROOT
from harness.process import output_of, run

HEAVY = {"chromium", "qemu-user", "qemu-system-arm", "g++-aarch64-linux-gnu", "clang-tidy",
         "firefox-esr", "dpkg-dev", "cmake"}


def make_deps(system, *words, installed=False):
    """On a system that has every package or none. make only says what else it would do."""
    answer = "echo installed" if installed else "exit 1"
    stand_ins = {"apt-get": f'echo "$@" >>{Path.cwd()}/asked', "sudo": '"$@"',
                 **dict.fromkeys(["dpkg-query", "rpm", "pacman", "apk"], answer)}
    Path("bin").mkdir(exist_ok=True)
    for name, script in stand_ins.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    Path("os-release").write_text(system + "\n")
    Path("asked").write_text("")
    return run("make", "-C", ROOT, "-n", "MAKE=true", f"BUILD={Path.cwd()}/build", "deps", *words,
               env={"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}",
                    "OS_RELEASE": str(Path("os-release").resolve())})


def asked_of_apt(*goals):
    expect_equal(make_deps("ID=debian", *goals).status, 0)
    update, install = Path("asked").read_text().splitlines()
    assert update.startswith("update") and install.startswith("install")
    return {word for word in install.split()[1:] if not word.startswith("-")}


@once
def test_deps_installs_what_the_other_goals_need(tracer):
    demo, test, everything = asked_of_apt("demo"), asked_of_apt("test"), asked_of_apt()
    assert {"gcc", "libcapstone-dev"} <= demo < test < everything and HEAVY <= everything
    expect_equal(demo & HEAVY, set())
    expect_equal(test & HEAVY, {"chromium", "qemu-user", "g++-aarch64-linux-gnu", "dpkg-dev"})
    expect_equal(asked_of_apt("samples", "format") - demo, {"clang-format"})
    expect_equal(make_deps("ID=debian", "demo", installed=True).status, 0)
    expect_equal(Path("asked").read_text(), "")


@once
@each(("ID=fedora", "dnf install gcc ", "binutils-devel"),
      ('ID="rocky"\nID_LIKE="rhel centos"', "dnf install gcc ", "capstone-devel"),
      ("ID=arch", "pacman -S --needed gcc ", "libelf"),
      ("ID=alpine", "apk add gcc ", "argp-standalone"))
def test_deps_prints_the_command_elsewhere(tracer, case):
    system, start, package = case
    result = make_deps(system, "demo")
    words, = [line.split() for line in result.err.splitlines() if line.startswith(start)]
    assert result.status and package in words and not {"-", "chromium"} & set(words), words
    expect_equal(Path("asked").read_text(), "")
    expect_equal(make_deps(system, "demo", installed=True).status, 0)


def make_object(name, *words):
    return run("make", "-C", ROOT, f"BUILD={Path.cwd()}/build", "CC=gcc", "CFLAGS=-O0", *words,
               Path.cwd() / "build" / name)


@once
def test_capstone_header_of_another_version_is_refused(tracer):
    Path("capstone.pc").write_text("Name: capstone\nDescription: -\nVersion: 9.0\n")
    os.environ["PKG_CONFIG_PATH"] = str(Path.cwd())
    result = make_object("arch/x86_64/decode.o")
    assert result.status and "capstone.h is of another version" in result.err


@once
def test_libiberty_header_is_found_where_red_hat_has_it(tracer):
    Path("include").mkdir()
    headers = {path.name: path for folder in ["/usr/include", "/usr/include/libiberty"]
               for path in Path(folder).iterdir() if path.name != "libiberty"}
    for name, path in headers.items():
        Path("include", name).symlink_to(path)
    folders = [output_of("gcc", "-print-file-name=include"), Path("include").resolve(),
               Path("/usr/include", output_of("gcc", "-print-multiarch").strip())]
    flags = " ".join(f"-isystem {folder}".strip() for folder in folders)
    for name in "cxx", "rust":
        expect_equal(make_object(f"symbols/demangle_{name}.o",
                                 f"CPPFLAGS=-nostdinc {flags}").status, 0)
