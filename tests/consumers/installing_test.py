"""The package in lintian, and a build with a capstone that is not the system's."""

import os
from pathlib import Path

from e2e.packaging_test import make
from harness.compiler import build
from harness.expect import expect_equal, expect_tree
from harness.marks import on, once
from harness.paths import BUILD, ROOT, SAMPLES
from harness.process import output_of, run
from harness.tracer import ENGINES, Tracer


@once
def test_lintian_finds_no_error_and_no_warning(tracer):
    make("deb", f"DEB_FOLDER={Path.cwd()}")
    result = run("lintian", "--fail-on=error,warning", *Path().glob("*.deb"))
    expect_equal((result.status, result.out), (0, ""))


@once
@on("x86_64")
def test_capstone_5_outside_usr_is_built_with_and_traces(tracer):
    """The build starts from the objects that there are, so make must see which are out of date."""
    Path("build").mkdir()
    parts = ["arch", "output", "symbols", "tracer", "helper", "resident", "features"]
    output_of("cp", "-a", *(BUILD / part for part in parts), *BUILD.glob("*.[co]"), "build")
    libraries = BUILD / "conda/capstone/lib"
    os.environ["PKG_CONFIG_PATH"] = str(libraries / "pkgconfig")
    output_of("make", "-C", ROOT, f"BUILD={Path.cwd()}/build", f"LDFLAGS=-Wl,-rpath,{libraries}")
    assert "libcapstone.so.5" in output_of("readelf", "--dynamic", "build/ptr-trace")
    program = build(SAMPLES / "calc.c", "gcc -O0")
    for engine in ENGINES:
        expect_tree(Tracer(engine, ["build/ptr-trace"]).trace("-F parse_sum", program, "7"),
                    "parse_sum { parse_product { parse_factor { strtol } } }")
