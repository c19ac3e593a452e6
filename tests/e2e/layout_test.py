"""The rules of docs/architecture.md on who may include and call what."""

import re

from harness.expect import expect_equal
from harness.marks import each, once
from harness.paths import ROOT

PRODUCT = ["tracer", "arch", "symbols", "output"]

# For each pattern, the only folders whose code may contain it.
CONFINED = {
    "capstone": (r"#include <capstone", ["arch"]),
    "elfutils": (r"#include <(libelf|gelf|dwarf|elfutils/)", ["symbols"]),
    "libunwind": (r"#include <libunwind", ["tracer/target"]),
    "argp": (r"#include <argp", ["tracer/cli"]),
    "ptrace": (r"\bptrace\(", ["tracer/target"]),
    "proc": (r'"/proc/', ["tracer/target"]),
    "standard error": (r"\bstderr\b|\bperror\(", ["tracer/cli"]),
}

# For each layer, the others that it may include. Data flows from symbols to output.
LAYERS = {
    "tracer/base": [],
    "arch": ["base"],
    "symbols": ["base"],
    "tracer/trace": ["base"],
    "output": ["base", "trace"],
    "tracer/target": ["base", "arch", "symbols"],
    "tracer/probe": ["base", "arch", "symbols", "target", "trace", "helper"],
    "tracer/engine": ["base", "arch", "symbols", "target", "trace", "helper", "probe"],
    "tracer/control": ["base", "arch", "symbols", "target", "trace", "helper", "probe", "engine"],
}


def matches(pattern, folders):
    """The file and the matched text, for each match outside comments."""
    found = []
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.[chS]")):
            code = re.sub(r"//.*|/\*(?s:.*?)\*/", "", path.read_text())
            found += [(str(path.relative_to(ROOT)), match[0])
                      for match in re.finditer(pattern, code)]
    return found


@once
@each(*CONFINED)
def test_only_its_owner_uses(tracer, name):
    pattern, owners = CONFINED[name]
    uses = matches(pattern, PRODUCT)
    assert uses, "the pattern matches nothing, so the rule checks nothing"
    expect_equal([use for use in uses if not use[0].startswith(tuple(owners))], [])


@once
@each(*LAYERS)
def test_includes_point_one_way_from(tracer, layer):
    includes = matches(r'(?<=#include ")[^"]+(?=")', [layer])
    assert includes
    allowed = [layer.removeprefix("tracer/"), *LAYERS[layer]]
    expect_equal([(path, name) for path, name in includes if name.split("/")[0] not in allowed], [])


@once
def test_no_architecture_test_outside_arch(tracer):
    pattern = r"#\s*(el)?if.*__(x86_64|amd64|i386|aarch64|arm|thumb|riscv)"
    expect_equal(matches(pattern, [folder for folder in PRODUCT if folder != "arch"]), [])
