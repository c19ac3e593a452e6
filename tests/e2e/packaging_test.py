"""make install, make uninstall and make deb."""

import re
from pathlib import Path

from harness.compiler import build
from harness.expect import expect_equal, expect_tree
from harness.manual import commands, options_of
from harness.marks import once
from harness.paths import BUILD, ROOT
from harness.process import output_of, run
from harness.tracer import ENGINES, Tracer


def make(*words):
    """The program under test is taken as it is, whatever flags built it. Since make then cannot
    tell that it is new, the man pages are written afresh."""
    return output_of("make", "-C", ROOT, f"BUILD={BUILD}", "-o", "all", "-o", BUILD / "ptr-trace",
                     f"MAN_BUILD={Path.cwd()}/man", *words, env={"MAKEFLAGS": ""})


def files_in(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def check_man_pages(folder):
    expect_equal(files_in(folder), {"ptr-trace.1", *(f"ptr-trace-{name}.1" for name in commands())})
    lint = run("mandoc", "-Tlint", "-Wwarning", *folder.iterdir())
    expect_equal((lint.status, lint.out), (0, ""))

    def rendered(name):
        return re.sub(".\b", "", output_of("mandoc", "-Tascii", folder / name))

    for name in commands():
        text = rendered(f"ptr-trace-{name}.1").partition("\nOPTIONS")[2]
        terms = re.findall(r"^ {7}(-\w\b)?(?:, )?(--[\w-]+)?", text, re.M)
        assert options_of(name) <= {option for term in terms for option in term}, name
    overview = rendered("ptr-trace.1")
    known = set().union(*map(options_of, commands()))
    assert set(re.findall(r"--[\w-]+", overview)) <= known
    for source in (ROOT / "tracer").rglob("*.c"):
        for variable in re.findall(r'"(PTR_TRACE_\w+)"', source.read_text()):
            assert variable in overview, variable


def check_install_and_uninstall():
    place = [f"DESTDIR={Path.cwd()}/a stage", "PREFIX=/opt/p"]
    make("install", *place)
    prefix = Path("a stage/opt/p")
    assert {"bin/ptr-trace", "share/doc/ptr-trace/docs/testing.md",
            "share/bash-completion/completions/ptr-trace", "share/zsh/site-functions/_ptr-trace",
            "share/fish/vendor_completions.d/ptr-trace.fish"} <= files_in(prefix)
    check_man_pages(prefix / "share/man/man1")
    (prefix / "bin/neighbour").touch()
    make("uninstall", *place)
    expect_equal(files_in("a stage"), {"opt/p/bin/neighbour"})


def check_package():
    make("deb", f"DEB_FOLDER={Path.cwd()}")
    package, = Path().glob("ptr-trace_*.deb")
    assert "libelf1" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, "root")
    assert {"usr/share/man/man1/ptr-trace.1.gz", "usr/share/doc/ptr-trace/copyright",
            "usr/share/zsh/vendor-completions/_ptr-trace"} <= files_in("root")
    program = build(ROOT / "samples" / "calc.c", "gcc -O0")
    for engine in ENGINES:
        installed = Tracer(engine, ["root/usr/bin/ptr-trace"])
        expect_tree(installed.trace("-F parse_sum", program, "7"),
                    "parse_sum { parse_product { parse_factor { strtol } } }")


@once
def test_install_uninstall_and_a_package_that_traces(tracer):
    check_install_and_uninstall()
    check_package()
