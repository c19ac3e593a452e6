"""Damaged programs, damaged traces, and names that are not plain text."""

import os
import random
import re
from pathlib import Path

from harness import elf, stored
from harness.compiler import build
from harness.expect import expect_counts, expect_equal, expect_message, expect_refusal, expect_tree
from harness.marks import each, once, only
from harness.process import run
from harness.tracer import TRACE
from harness.tree import Tree

from .orchard import OWN_TREE, build_orchard

MAGIC_SIZE = 8


def scramble(program, name):
    section = elf.sections(program)[name]
    elf.overwrite(program, section.offset, random.Random(name).randbytes(section.size))


def test_corrupt_dwarf_leaves_the_unwind_table(tracer):
    program = build_orchard("-g")
    run("objcopy", "--strip-all", "--keep-section=.debug_*", program, status=0)
    scramble(program, ".debug_info")
    expect_message(tracer.compare("--no-libcall -F main -D 2", program), "orchard", "DWARF")
    expect_tree(tracer.replay(), "main { sub sub sub }")


def test_corrupt_unwind_table_leaves_the_symbols(tracer):
    program = build_orchard()
    scramble(program, ".eh_frame")
    expect_message(tracer.compare("--no-libcall", program), "orchard", "unwind tables")
    expect_tree(tracer.replay(), OWN_TREE)


def test_symbol_table_beyond_the_end_leaves_dwarf(tracer):
    program = build_orchard("-g")
    elf.move_section(program, ".symtab", 1 << 30)
    expect_message(tracer.compare("--no-libcall -F main", program), "orchard", "sym")
    expect_tree(tracer.replay(), OWN_TREE)


def test_truncated_program_leaves_what_is_loaded(tracer):
    program = build_orchard("-g")
    os.truncate(program, elf.sections(program)[".debug_info"].offset + 10)
    expect_message(tracer.compare("--no-libcall -F main -D 2", program), "orchard")
    expect_tree(tracer.replay(), "main { sub sub sub }")


@once
def test_list_survives_random_damage(tracer):
    original = Path(build_orchard("-g")).read_bytes()
    spans = [range(0x400), *(range(section.offset, section.offset + section.size)
                             for section in elf.sections("orchard").values() if section.size),
             range(len(original) - 0x800, len(original))]
    chance = random.Random(1)
    for _ in range(100):
        damaged = bytearray(original)
        for offset in chance.choices(chance.choice(spans), k=8):
            damaged[offset] = chance.randrange(256)
        Path("orchard").write_bytes(damaged)
        assert tracer.view("list ./orchard").status in (0, 1)


def replay_damaged(tracer, data):
    """Returns the calls of leaf() that are shown. The damage must be named."""
    Path("damaged").write_bytes(data)
    result = tracer.view("replay -f tid --no-event -d damaged")
    assert result.status in (0, 1)
    expect_message(result, "damaged")
    return Tree(result.out).counts()["leaf"]


@only("fast")
def test_cut_trace_shows_its_whole_chunks(tracer):
    tracer.record("--no-libcall", build("many_calls.c"), 200_000, status=0)
    whole = Path(TRACE).read_bytes()
    shown = [replay_damaged(tracer, whole[:size])
             for size in (len(whole) // 3, 2 * len(whole) // 3, len(whole) - 1)]
    assert 0 < shown[1] and shown == sorted(shown) and shown[-1] == 180_001


def test_cut_or_flipped_byte_is_always_noticed(tracer):
    tracer.record("--no-libcall", build("many_calls.c"), 100, status=0)
    whole = Path(TRACE).read_bytes()
    for offset in random.Random(tracer.engine).sample(range(len(whole)), 40):
        flipped = bytearray(whole)
        flipped[offset] ^= 0x10
        assert replay_damaged(tracer, flipped) <= 91
        assert replay_damaged(tracer, whole[:offset]) <= 91


@once
def test_block_that_claims_to_unpack_past_the_limit(tracer):
    tracer.record("", build_orchard(), status=0)
    header = Path(TRACE).read_bytes().partition(b"\xc7CHK")[0]
    Path(TRACE).write_bytes(header + stored.chunk(stored.RECORDS, stored.uleb(1 << 40, 1) + b"x"))
    expect_message(tracer.view("replay"), TRACE, "malformed")


@once
def test_trace_of_a_newer_version(tracer):
    tracer.record("", build_orchard(), status=0)
    elf.overwrite(TRACE, MAGIC_SIZE, b"\x7f")
    expect_refusal(tracer.view("replay"), 1, TRACE, "version")


@each("replay -f tid,task,module", "info", "list ./strange")
def test_names_stay_text(tracer, command):
    name = 'x\x1b[31m"<script>;\ny\udcff\x07\x9b'
    run("objcopy", "--redefine-sym", f"placeholder={name}", build("strange_names.c"), "strange",
        status=0)
    tracer.compare("", "./strange")
    text = tracer.view(command, status=0).out
    expect_equal(re.findall("[\0-\x09\x0b-\x1f\x7f-\x9f\udc80-\udcff]|\ny|\nname", text), [])
    assert ("strange" if command == "info" else "<script>") in text


def test_very_long_name(tracer):
    name = "long" * 25_000
    run("objcopy", "--redefine-sym", f"placeholder={name}", build("strange_names.c"), "strange",
        status=0)
    tree = tracer.trace("--no-libcall", "./strange")
    expect_counts(tree, {"main": 1})
    assert tree.find("main")[0].children[0].name.startswith(name[:1000])
