"""The rules of docs/architecture.md on who may include and call what."""

import re
from pathlib import Path

from harness.call_graph import file_graph, rings
from harness.expect import expect_equal
from harness.marks import each, once
from harness.paths import ROOT

PRODUCT = ["tracer", "arch", "symbols", "output"]

# For each pattern, the only places whose code may contain it.
CONFINED = {
    "capstone": (r"#include <capstone", ["arch"]),
    "elfutils": (r"#include <(libelf|gelf|dwarf|elfutils/)", ["symbols"]),
    "libunwind": (r"#include <libunwind", ["tracer/target"]),
    "argp": (r"#include <argp", ["tracer/cli"]),
    "ptrace": (r"\bptrace\(", ["tracer/target"]),
    "proc": (r'"/proc/', ["tracer/target", "tracer/resident"]),
    "standard error": (r"\bstderr\b|^\s*perror\(",
                       ["tracer/cli", "tracer/base/base.c", "tracer/base/debug.c"]),
    "sites that can be changed": (r"(?<!const )\bstruct site \*(?!\))", ["tracer/patch/sites.c"]),
}

# Headers that hold only a vocabulary, which any layer may share.
VOCABULARIES = ["calls/captured.h", "trace/placement.h", "trace/signature.h", "calls/capture.h",
                "trace/function_name.h", "resident/layout.h"]

# For each layer, the others that it may include. Data flows from symbols to output.
OF_FILES = ["base", "calls", "arch", "symbols", "trace", "values", "analysis"]
OF_PROCESSES = [*OF_FILES, "target", "helper", "resident", "patch"]
LAYERS = {
    "tracer/base": [],
    "tracer/calls": ["base"],
    "tracer/helper": ["calls"],
    "tracer/resident": [],
    "arch": ["base", "helper"],
    "symbols": ["base"],
    "tracer/trace": ["base", "calls"],
    "output": ["base", "trace"],
    "tracer/target": ["base", "arch"],
    "tracer/values": ["base", "calls", "arch", "symbols", "trace"],
    "tracer/analysis": OF_FILES,
    "tracer/patch": OF_PROCESSES,
    "tracer/unwind": OF_PROCESSES,
    "tracer/runtime": OF_PROCESSES,
    "tracer/source": [*OF_PROCESSES, "runtime"],
    "tracer/policy": [*OF_PROCESSES, "source"],
    "tracer/control": [*OF_PROCESSES, "unwind", "runtime", "source", "policy"],
}


def matches(pattern, folders):
    """The file and the matched text, for each match outside comments."""
    found = []
    for folder in folders:
        for path in sorted((ROOT / folder).rglob("*.[chS]")):
            code = re.sub(r"//.*|/\*(?s:.*?)\*/", "", path.read_text())
            found += [(str(path.relative_to(ROOT)), match[0])
                      for match in re.finditer(pattern, code, re.M)]
    return found


@once
@each(*CONFINED)
def test_only_its_owner_uses(tracer, name):
    pattern, owners = CONFINED[name]
    uses = matches(pattern, PRODUCT)
    assert uses, "the pattern matches nothing, so the rule checks nothing"
    expect_equal([use for use in uses if not use[0].startswith(tuple(owners))], [])


@once
@each(*(layer for layer in LAYERS if (ROOT / layer).exists()))
def test_includes_point_one_way_from(tracer, layer):
    includes = matches(r'(?<=#include ")[^"]+(?=")', [layer])
    assert includes
    allowed = [layer.removeprefix("tracer/"), *LAYERS[layer]]
    expect_equal([(path, name) for path, name in includes
                  if name.split("/")[0] not in allowed and name not in VOCABULARIES], [])


@once
def test_every_layer_has_a_rule(tracer):
    layers = {f"tracer/{path.parent.name}" for path in ROOT.glob("tracer/*/*.[ch]")}
    expect_equal(layers - set(LAYERS), {"tracer/cli"})


@once
@each(*VOCABULARIES)
def test_vocabulary_depends_on_no_layer(tracer, header):
    includes = re.findall(r'#include "(?!base/)(.+)"', (ROOT / "tracer" / header).read_text())
    expect_equal(set(includes) - set(VOCABULARIES), set())


@once
def test_no_architecture_test_outside_arch(tracer):
    pattern = r"#\s*(el)?if.*__(x86_64|amd64|i386|aarch64|arm|thumb|riscv)"
    expect_equal(matches(pattern, [folder for folder in PRODUCT if folder != "arch"]), [])


@once
def test_no_ring_of_calls_has_more_than_two_files(tracer):
    graph = file_graph("tracer")
    assert "tracer/base/base.c" in graph["tracer/cli/main.c"]
    expect_equal([ring for ring in rings(graph) if len(ring) > 2], [])


@once
def test_no_folders_call_each_other(tracer):
    folders = {}
    for caller, callees in file_graph("tracer").items():
        folders.setdefault(Path(caller).parent, set()).update(Path(name).parent for name in callees)
    assert Path("tracer/source") in folders[Path("tracer/control")]
    expect_equal(rings(folders), [])


@once
def test_rings_are_found(tracer):
    expect_equal(rings({"a": {"b"}, "b": {"c", "d"}, "c": {"a"}, "d": {"d"}}), [("a", "b", "c")])
