"""Debian's stripped programs behave the same when traced, and their inner functions show."""

import random
from pathlib import Path

from harness.compiler import build
from harness.expect import expect_counts, expect_equal
from harness.paths import SAMPLES
from harness.process import output_of, run
from harness.tree import Tree


def unnamed(tree):
    return {name for name in tree.counts() if name.startswith("sub_")}


def expect_volume(tracer, fast_calls, slow_calls):
    calls = tracer.number("calls")
    assert calls > (fast_calls if tracer.fast else slow_calls)


def test_sqlite3(tracer):
    rows = 400_000 if tracer.fast else 100
    query = f"""create table t as with recursive n(i) as (select 1 union all select i + 1 from n
                where i < {rows}) select i, i * 7919 % 1009 as j from n;
                select count(distinct j), sum(i), max(printf('%x', j)) from t;"""
    tracer.compare("--lib libsqlite3", "/usr/bin/sqlite3", "-init", "/dev/null", ":memory:", query)
    expect_volume(tracer, 20_000_000, 10_000)
    tree = tracer.replay("-F sqlite3_prepare_v2")
    assert tree.counts()["sqlite3_prepare_v2"] >= 2 and len(tree.counts()) > 100


def test_python3(tracer):
    script = f"print(sum(len(str(i)) for i in range({1_000_000 if tracer.fast else 10})))"
    # Start-up alone makes half a million calls.
    options = "" if tracer.fast else "-F PyRun_SimpleStringFlags"
    tracer.compare(options, "/usr/bin/python3", "-I", "-S", "-c", script)
    expect_volume(tracer, 10_000_000, 2000)
    tree = tracer.replay("-F PyRun_SimpleStringFlags -D 5")
    assert tree.find("PyEval_EvalCode") and unnamed(tree)


def test_cjpeg(tracer):
    side = 1024 if tracer.fast else 128
    pixels = random.Random(1).randbytes(3 * side * side)
    Path("noise.ppm").write_bytes(f"P6 {side} {side} 255\n".encode() + pixels)
    tree = tracer.trace("--lib libjpeg", "/usr/bin/cjpeg", "-optimize", "noise.ppm")
    expect_counts(tree, {"main": 1, "jpeg_start_compress": 1, "jpeg_write_scanlines": side})
    assert len(unnamed(tree)) > 20


def test_ffmpeg_with_threads(tracer):
    size, frames = ("320x240", 100) if tracer.fast else ("64x64", 3)
    command = (f"/usr/bin/ffmpeg -nostdin -v error -f lavfi -i testsrc=size={size} "
               f"-frames:v {frames} -c:v mpeg4 -threads 4 -flags +bitexact -f framemd5 -")
    options = "" if tracer.fast else "-N avcodec_open2 -N av_codec_iterate -N av_parser_iterate"
    tracer.compare(f"--lib libavcodec {options}", *command.split())
    expect_volume(tracer, 500_000, 3000)
    tree = tracer.replay("-D 4")
    assert len(tree.threads) >= 4 and unnamed(tree)
    # One more call flushes the encoder.
    expect_counts(tracer.replay("-F avcodec_send_frame -D 1"), {"avcodec_send_frame": frames + 1})


def test_static_busybox(tracer):
    assert "INTERP" not in output_of("readelf", "-l", "/bin/busybox")
    lines = 100_000 if tracer.fast else 30
    script = (f"busybox seq {lines} | busybox awk '{{ s += $1 * 3 }} END {{ print s }}'; "
              "echo $((6 * 7)); exit 3")
    tracer.compare("", "/bin/busybox", "sh", "-c", script, status=3)
    expect_volume(tracer, 5_000_000, 5000)
    tree = tracer.replay("-F main -D 7")
    assert tree.counts()["main"] >= 1 and tree.depth() == 7 and len(unnamed(tree)) > 30


def test_tree_equals_uftraces(tracer):
    program = build(SAMPLES / "sort.c", "gcc -O0 -pg")
    run("uftrace", "record", "--no-event", "-F", "main", program, 7000, status=0)
    theirs = Tree(output_of("uftrace", "replay", "--no-pager", "--no-event", "-f", "tid"))
    assert sum(theirs.counts().values()) > 100_000
    expect_equal(tracer.trace("-F main", program, 7000).outline(), theirs.outline())
