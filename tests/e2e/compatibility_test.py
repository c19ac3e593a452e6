"""Traces that earlier versions wrote must still be read.

In traces/, each NAME.txt holds the options of one view on its first line, then that view of
NAME.data. `info` shows how a trace was recorded. Never record one again: add another.
"""

from pathlib import Path

from harness.expect import expect_equal
from harness.marks import each, once

TRACES = Path(__file__).parent / "traces"


@once
@each(*sorted(path.stem for path in TRACES.glob("*.txt")))
def test_kept_trace_reads_as_before(tracer, name):
    words, _, shown = (TRACES / f"{name}.txt").read_text().partition("\n")
    result = tracer.view(f"{words} -d '{TRACES / name}.data'", status=0)
    expect_equal(result.out, shown)
    assert "damaged" not in result.err and "malformed" not in result.err
