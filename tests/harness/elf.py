"""Just enough of ELF64 to check a tracer's addresses and to damage a file on purpose."""

import collections
import struct
from pathlib import Path

from .process import output_of

Section = collections.namedtuple("Section", "header offset size")

E_SHOFF, E_SHNUM, SH_OFFSET = 0x28, 0x3c, 0x18
SECTION_HEADER = struct.Struct("<I20xQQ24x")


def symbols(path):
    """The address and size of each function, by name, according to nm."""
    rows = (line.split() for line in output_of("nm", "-S", path).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "tT"}


def build_id(path):
    return output_of("readelf", "-n", path).partition("Build ID: ")[2].split()[0]


def sections(path):
    data = Path(path).read_bytes()
    table, = struct.unpack_from("<Q", data, E_SHOFF)
    count, names_index = struct.unpack_from("<HH", data, E_SHNUM)
    headers = [table + index * SECTION_HEADER.size for index in range(count)]
    names = SECTION_HEADER.unpack_from(data, headers[names_index])[1]
    found = {}
    for header in headers:
        name, offset, size = SECTION_HEADER.unpack_from(data, header)
        found[data[names + name:].partition(b"\0")[0].decode()] = Section(header, offset, size)
    return found


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def remove_section_headers(path):
    overwrite(path, E_SHOFF, bytes(8))
    overwrite(path, E_SHNUM, bytes(4))
