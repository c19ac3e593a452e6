"""A board's kernel, its first files, and the programs that the tests need beside them."""

import contextlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import sysroot
from .archive import Archive, make_once, output_of, unpack

HERE = Path(__file__).resolve().parent
PROGRAMS = """python3 python3-pytest python3-pytest-timeout python3-pytest-xdist
              dash coreutils util-linux mount ncurses-base""".split()
# In the order of loading. A kernel may have some of them built in.
MODULES = "virtio virtio_ring virtio_mmio netfs fscache 9pnet 9pnet_virtio 9p overlay".split()
HOST_TRACER = "host-ptr-trace"
RELAYED = [HOST_TRACER, "gcc", "g++", "clang", "clang++", "musl-gcc", *sysroot.BINUTILS]
USERS = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n"


@contextlib.contextmanager
def kernel_package(board, modules):
    archive = Archive(board.folder / "apt", board.name, board.suite)
    dependencies = archive.run("apt-cache", "depends", board.kernel)
    image = re.search(r"Depends: (linux-image\S+)", dependencies)
    with tempfile.TemporaryDirectory(dir=board.folder) as folder:
        for package in archive.fetch(without_dependencies=[image[1]]):
            unpack(package, folder, "--wildcards", "./boot", *modules)
        yield Path(folder)


def copy_modules(unpacked, names, folder):
    """Their new names sort in the order of `names`."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for order, name in enumerate(names):
        for module in unpacked.rglob(f"{name}.ko*"):
            with open(folder / f"{order:02}-{name}.ko", "wb") as copy:
                subprocess.run(["xz", "-dcf", module], check=True, stdout=copy)


def fetch_modules(board, names, folder):
    with kernel_package(board, [f"*/{name}.ko*" for name in names]) as unpacked:
        copy_modules(unpacked, names, folder)


def fetch_kernel(board):
    places = "*/kernel/fs/*", "*/kernel/net/9p/*", "*/kernel/drivers/virtio/*"
    with kernel_package(board, places) as unpacked:
        copy_modules(unpacked, MODULES, board.folder / "kernel" / "modules")
        shutil.copy(next(unpacked.glob("boot/vmlinu*")), board.folder / "kernel" / "image")


def pack_first_files(board):
    tree = board.folder / "initrd-files"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(board.folder / "kernel" / "modules", tree / "boot" / "modules")
    shutil.copy(board.root / "bin" / "busybox", tree / "boot")
    shutil.copy(HERE / "init", tree)
    (tree / "boot" / "relayed").mkdir()
    for name in RELAYED:
        shutil.copy(HERE / "relay", tree / "boot" / "relayed" / name)
    (tree / "etc").mkdir()
    (tree / "etc" / "passwd").write_text(USERS)
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    output_of("cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", board.folder / "initrd",
              input=names, cwd=tree)
    shutil.rmtree(tree)


def set_up(board):
    sysroot.set_up(board)
    make_once(board.folder, "programs", (board.suite, PROGRAMS),
              lambda: sysroot.install(board, PROGRAMS))
    kernel = (board.suite, board.kernel, MODULES)
    make_once(board.folder, "kernel", kernel, lambda: fetch_kernel(board))
    scripts = [(HERE / name).read_text() for name in ("init", "relay")]
    make_once(board.folder, "initrd", (kernel, RELAYED, USERS, scripts),
              lambda: pack_first_files(board))
