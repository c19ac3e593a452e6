"""Just enough of ELF to check a tracer's addresses and to damage a file on purpose."""

import collections
import struct
from pathlib import Path

from .process import output_of

Section = collections.namedtuple("Section", "header offset size")
Layout = collections.namedtuple("Layout", "word e_shoff e_shnum sh_offset section_header")

EI_CLASS = 4
LAYOUTS = {1: Layout(struct.Struct("<I"), 0x20, 0x30, 0x10, struct.Struct("<I12xII16x")),
           2: Layout(struct.Struct("<Q"), 0x28, 0x3c, 0x18, struct.Struct("<I20xQQ24x"))}


def symbols(path):
    """The address and size of each function, by name, according to nm."""
    rows = (line.split() for line in output_of("nm", "-S", path).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tT"}


def build_id(path):
    return output_of("readelf", "-n", path).partition("Build ID: ")[2].split()[0]


def layout_of(path):
    return LAYOUTS[Path(path).read_bytes()[EI_CLASS]]


def sections(path):
    data, layout = Path(path).read_bytes(), layout_of(path)
    table, = layout.word.unpack_from(data, layout.e_shoff)
    count, names_index = struct.unpack_from("<HH", data, layout.e_shnum)
    headers = [table + index * layout.section_header.size for index in range(count)]
    names = layout.section_header.unpack_from(data, headers[names_index])[1]
    found = {}
    for header in headers:
        name, offset, size = layout.section_header.unpack_from(data, header)
        found[data[names + name:].partition(b"\0")[0].decode()] = Section(header, offset, size)
    return found


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def move_section(path, name, offset):
    layout = layout_of(path)
    overwrite(path, sections(path)[name].header + layout.sh_offset, layout.word.pack(offset))


def remove_section_headers(path):
    layout = layout_of(path)
    overwrite(path, layout.e_shoff, layout.word.pack(0))
    overwrite(path, layout.e_shnum, bytes(4))
