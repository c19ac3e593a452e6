"""Compiles test programs, once for each source text and command."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from .paths import BUILD, PROGRAMS

CACHE = BUILD / "test-programs"
# The variable GO names another toolchain.
GO_SETTINGS = {"GOCACHE": str(BUILD / "go-cache"), "GOPATH": str(BUILD / "go-path"),
               "GOTOOLCHAIN": "local", "GOFLAGS": "-buildvcs=false", "CGO_ENABLED": "0"}


def assembly_of(source):
    """NAME.S is built with NAME.c."""
    return [path for path in [source.with_suffix(".S")] if path.exists()]


def compile_to(output, source, command):
    compiler, *flags = shlex.split(command)
    if compiler not in ("rustc", "go"):
        flags += ["-D_GNU_SOURCE", f"-I{PROGRAMS}"]
    argv = [compiler, str(source), *map(str, assembly_of(source)), *flags, "-o", str(output)]
    if compiler == "go":
        argv = [os.environ.get("GO", "go"), *flags, "-o", str(output), str(source)]
    done = subprocess.run(argv, capture_output=True, text=True, env={**os.environ, **GO_SETTINGS})
    if done.returncode:
        raise AssertionError(f"{shlex.join(argv)}\n{done.stderr}")


def cached(source, command):
    digest = hashlib.sha256((command + os.environ.get("GO", "")).encode())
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


def build_text(text, command, name="text.c"):
    Path(name).write_text(text)
    return build(Path(name).resolve(), command)
