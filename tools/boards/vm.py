"""Runs a command on a board. The project's folder is at the same path there as here."""

import concurrent.futures
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import guest, sysroot

ROOT = Path(__file__).resolve().parents[2]
HOST_TRACER = ROOT / os.environ.get("HOST_BUILD", "build") / "ptr-trace"
NO_RESULT = 125
# These reach the command from the caller's environment.
PASSED_ON = ["BUILD", "MOST_ROUNDS", "PYTEST_TIMEOUT", "SEEDS", "TERM"]


def files_of(folder):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_ino)
            for path in folder.rglob("*") if not path.is_dir()}


def serve(board, request):
    """Runs the tool that the script `relay` asks for."""
    folder, tool, *words = os.fsdecode((request / "words").read_bytes()).split("\0")[:-1]
    copy = request / "folder"
    before = files_of(copy)
    if copy.exists():
        words = [word.replace(folder, str(copy)) for word in words]
    program = HOST_TRACER if tool == guest.HOST_TRACER else board.tools / Path(tool).name
    with open(request / "out", "wb") as out, open(request / "err", "wb") as err:
        status = subprocess.call([program, *words], stdout=out, stderr=err,
                                 stdin=subprocess.DEVNULL, cwd=copy if copy.exists() else folder)
    for path, _ in before.items() & files_of(copy).items():
        path.unlink()
    (request / "draft").write_text(str(status & 255))
    (request / "draft").rename(request / "status")


def share(tag, path, options=""):
    path = str(path).replace(",", ",,")
    return ["-fsdev", f"local,id={tag},path={path},security_model=none,multidevs=remap{options}",
            "-device", f"virtio-9p-device,fsdev={tag},mount_tag={tag}"]


def prepare(board, job, argv, environment):
    """Writes what `init` reads, and returns qemu's options for the shared folders."""
    bytecode = board.folder / "bytecode"
    bytecode.mkdir(exist_ok=True)
    shares = {"usr": (board.root / "usr", "/usr"), "bytecode": (bytecode, "/bytecode")}
    for path in sorted({ROOT, Path.cwd(), (ROOT / os.environ.get("BUILD", "build")).resolve()}):
        if path.exists() and not any(path.is_relative_to(other) for other, _ in shares.values()):
            shares[f"work{len(shares)}"] = path, path
    (job / "shares").write_text("".join(f"{tag} {at}\n" for tag, (_, at) in shares.items()))

    environment = {**{name: os.environ[name] for name in PASSED_ON if name in os.environ},
                   "PATH": "/boot/relayed:/usr/bin:/usr/sbin:/boot/bin", "HOME": "/root",
                   "PYTHONPYCACHEPREFIX": "/bytecode", **environment}
    settings = shlex.join(f"{name}={value}" for name, value in environment.items())
    (job / "command").write_text(f"cd {shlex.quote(os.getcwd())}\n"
                                 f"exec env {settings} {shlex.join(map(str, argv))}\n")
    (job / "requests").mkdir()
    for name in "out", "err", "console":
        (job / name).touch()
    options = share("job", job)
    for tag, (path, _) in shares.items():
        options += share(tag, path, ",readonly=on" if tag == "usr" else "")
    return options


def watch(board, job, qemu, time_limit):
    """Passes the output on and serves the guest's requests, until it powers off."""
    deadline = time.monotonic() + time_limit
    with (open(job / "out", "rb") as out, open(job / "err", "rb") as err,
          concurrent.futures.ThreadPoolExecutor() as servers):
        running, served = True, set()
        while running:
            time.sleep(0.03)
            running = qemu.poll() is None and time.monotonic() < deadline
            for source, sink in (out, sys.stdout.buffer), (err, sys.stderr.buffer):
                sink.write(source.read())
                sink.flush()
            for asked in set(job.glob("requests/*/asked")) - served:
                served.add(asked)
                servers.submit(serve, board, asked.parent).add_done_callback(
                    concurrent.futures.Future.result)


def run_in_vm(board, argv, environment, cpus, time_limit):
    guest.set_up(board)
    with tempfile.TemporaryDirectory(prefix="ptr-trace-vm.") as folder:
        job = Path(folder)
        command = [*board.qemu.split(), "-cpu", os.environ.get("BOARD_CPU", board.cpu),
                   "-smp", str(cpus), "-m", "1536", "-nic", "none", "-display", "none",
                   "-no-reboot", "-serial", f"file:{job}/console",
                   "-kernel", board.folder / "kernel" / "image", "-initrd", board.folder / "initrd",
                   "-append", f"console={board.console} quiet panic=-1 cryptomgr.notests "
                              "mitigations=off nosoftlockup rcupdate.rcu_cpu_stall_suppress=1",
                   *prepare(board, job, argv, environment)]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
            try:
                watch(board, job, qemu, time_limit)
            finally:
                qemu.kill()
        if (job / "status").exists():
            return int((job / "status").read_text())
        console = (job / "console").read_text(errors="replace")[-4000:]
        print(f"{console}\nThe {board.name} guest gave no result.", file=sys.stderr)
        return NO_RESULT


def run(board, argv, cpus=1, time_limit=4 * 3600):
    """Returns the command's exit status."""
    environment = {"BOARD": board.name, "MACHINE": board.machine,
                   "BUSYBOX": "/bin/busybox" if board.kernel else f"{board.root}/bin/busybox",
                   "HOST_TRACER": guest.HOST_TRACER if board.kernel else str(HOST_TRACER)}
    if board.kernel:
        return run_in_vm(board, argv, {**environment, "EMULATED": "1"}, cpus, time_limit)
    sysroot.set_up(board)
    path = f"{board.tools}:{os.environ['PATH']}"
    return subprocess.call(argv, env={**os.environ, "PATH": path, **environment})
