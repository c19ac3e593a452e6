"""Compiles test programs, once for each source text and command."""

import fcntl
import hashlib
import shlex
import shutil
import subprocess
from pathlib import Path

from .paths import BUILD, PROGRAMS

CACHE = BUILD / "test-programs"


def assembly_of(source):
    """NAME.S is built with NAME.c."""
    return [path for path in [source.with_suffix(".S")] if path.exists()]


def compile_to(output, source, command):
    compiler, *flags = shlex.split(command)
    if compiler != "rustc":
        flags += ["-D_GNU_SOURCE", f"-I{PROGRAMS}"]
    argv = [compiler, str(source), *map(str, assembly_of(source)), *flags, "-o", str(output)]
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"{shlex.join(argv)}\n{done.stderr}")


def cached(source, command):
    digest = hashlib.sha256(command.encode())
    for path in [source, *assembly_of(source), *sorted(PROGRAMS.glob("*.h"))]:
        digest.update(path.read_bytes())
    output = CACHE / f"{source.stem}-{digest.hexdigest()[:16]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{output}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not output.exists():
            partial = Path(f"{output}.partial")
            compile_to(partial, source, command)
            partial.rename(output)
    return output


def build(source, command="gcc -O1", name=None):
    """Puts the compiled `source` in the current folder, and returns "./NAME".

    A relative `source` is in tests/e2e/programs. `command` lacks the source and -o. The copy is
    the test's own, to strip, damage or delete.
    """
    source = PROGRAMS / source
    name = name or source.stem
    shutil.copy(cached(source, command), name)
    return f"./{name}"
