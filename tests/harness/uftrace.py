"""Debian's uftrace: the commands and options that its manual pages have."""

import collections
import functools
import gzip
import re
import tempfile
from pathlib import Path

from .paths import BUILD
from .process import output_of

MAN_FOLDER = "usr/share/man/man1"
Option = collections.namedtuple("Option", "name letter")


def man_folder():
    """A slim system's dpkg leaves manual pages out. They then come from the package itself."""
    if Path("/", MAN_FOLDER, "uftrace.1.gz").exists():
        return Path("/", MAN_FOLDER)
    version = output_of("dpkg-query", "-W", "-f", "${Version}", "uftrace")
    unpacked = BUILD / f"uftrace-{version}"
    if not unpacked.exists():
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            output_of("apt-get", "download", f"uftrace={version}", cwd=folder)
            output_of("dpkg-deb", "-x", *Path(folder).glob("*.deb"), "files", cwd=folder)
            try:
                Path(folder, "files").rename(unpacked)
            except OSError:
                assert unpacked.exists(), "nor has another test put it there"
    return unpacked / MAN_FOLDER


def terms(page):
    """The terms of the page's lists, each with the title of its section."""
    text = gzip.decompress((man_folder() / f"{page}.1.gz").read_bytes()).decode()
    text = re.sub(r"\\f\[\w*\]", "", text).replace(r"\[en]", "--").replace(r"\-", "-")
    for section in text.split("\n.SH ")[1:]:
        for term in re.findall(r"^\.TP\n(.*)", section, re.M):
            yield section.partition("\n")[0], term


def commands():
    return [term for title, term in terms("uftrace") if title == "SUB-COMMANDS"]


def options(command):
    """Those in the command's page. With no command, those that all commands take."""
    found = []
    for title, term in terms(f"uftrace-{command}" if command else "uftrace"):
        if title.endswith("OPTIONS"):
            letter = re.match(r"-\w", term)
            found.append(Option(re.search(r"--[\w-]+", term)[0], letter and letter[0]))
    return found


@functools.cache
def library_folder():
    """Where its libmcount is."""
    return Path(re.search(r".*/libmcount\.so$", output_of("dpkg", "-L", "uftrace"), re.M)[0]).parent
