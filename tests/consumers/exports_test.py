"""The exports in Perfetto's trace processor, the Firefox Profiler and Mermaid."""

import collections
import json
import re
from pathlib import Path

from consumers.programs import MERMAID, Profiler, ask_perfetto
from e2e.exports_test import SHOWN_NAMES, store_wide
from e2e.questions_test import VALUES, requests
from harness.browser import Chromium
from harness.compiler import build
from harness.expect import expect_equal, expect_message
from harness.marks import each, once, only
from harness.paths import SAMPLES
from harness.process import wait_until
from harness.stored import EVENTFUL, HOSTILE_NAMES, SAMPLE, store, store_hostile

TIMELINES = ["--perfetto", "--chrome"]
COMPLAINTS = ["name", "value"], "from stats where value and severity != 'info'"


def check_slices(tracer, form, notes=()):
    """Every call must be a slice, with its own thread, depth, start and length."""
    calls = map(json.loads, tracer.view("dump --json", status=0).out.splitlines())
    wanted = [(call["function"], call["pid"], call["depth"], call["start_ns"],
               call["end_ns"] - call["start_ns"]) for call in calls]
    tracer.view(f"dump {form} -o export", status=0)
    slices, complaints, values = ask_perfetto(
        "export",
        (["s.name", "p.pid", "s.depth", "s.ts", "s.dur"],
         "from slice s left join thread_track t on t.id = s.track_id left join thread using (utid)"
         " left join process_track g on g.id = s.track_id"
         " join process p on p.upid = ifnull(thread.upid, g.upid)"),
        COMPLAINTS, (["string_value"], "from args where key like '%.arguments'"))
    expect_equal(complaints, [])
    got = [(name, *map(int, numbers)) for name, *numbers in slices]
    expect_equal([row[0] for row in got if row[0] in notes], list(notes))
    got, wanted = sorted(row for row in got if row[0] not in notes), sorted(wanted)
    expect_equal([row[:3] for row in got], [row[:3] for row in wanted])
    # Perfetto multiplies JSON's microseconds as doubles, and rounds them down.
    slack = form == "--chrome"
    expect_equal([(a, b) for a, b in zip(got, wanted)
                  if not (0 <= b[3] - a[3] <= slack and 0 <= b[4] - a[4] <= slack)], [])
    return len(wanted), [text for text, in values]


@only("fast")
@each(*TIMELINES)
def test_perfetto_has_every_call(tracer, form):
    store(SAMPLE)
    check_slices(tracer, form, ["signal SIGALRM"])
    store(EVENTFUL)
    check_slices(tracer, form)
    tracer.record(VALUES, requests(), "a", "big", status=0)
    count, values = check_slices(tracer, form)
    assert count > 70000 and 'r->id=2, r->kind="big"' in values, (count, values)


@once
@each(*TIMELINES)
def test_perfetto_loses_nothing_of_a_recursion_that_is_cut(tracer, form):
    store(["main{", *["down{", "+1"] * 300, "sig10", *["}"] * 300, "after:5", "}"])
    expect_message(tracer.view(f"dump {form} -o export", status=0), "more than 254 deep")
    expect_equal(
        ask_perfetto("export", (["name", "count(*)", "max(depth)", "min(dur)"],
                                "from slice group by name order by name"), COMPLAINTS),
        [[("after", "1", "1", "5000"), ("deeper calls are left out", "1", "254", "0"),
          ("down", "253", "253", "48000"), ("main", "1", "0", "305000"),
          ("signal SIGUSR1", "1", "254", "0")], []])


def load_in_profiler(tracer):
    tracer.view("dump --firefox -o profile.json", status=0)
    return Profiler("profile.json")


def times_in(profiler):
    """Each function's self and total time, over all threads."""
    times = collections.defaultdict(lambda: (0, 0))
    for thread in profiler.ask("thread", "list")["threads"]:
        for row in profiler.ask("thread", "functions", "--limit", "999", "--thread",
                                thread["threadHandle"])["functions"]:
            own, total = times[row["name"]]
            times[row["name"]] = (own + round(row["selfSamples"] * 1e6),
                                  total + round(row["totalSamples"] * 1e6))
    return dict(times)


def reported(tracer):
    return {row["function"]: (row["self_ns"], row["total_ns"])
            for row in json.loads(tracer.view("report --format=json", status=0).out)}


@only("fast")
def test_firefox_profiler_has_the_figures_of_the_report_and_the_values(tracer):
    store(SAMPLE)
    expect_equal(times_in(load_in_profiler(tracer)), reported(tracer))
    store_hostile()
    expect_equal(set(times_in(load_in_profiler(tracer))),
                 {"main", *(name.replace("\udcff", r"\xff") for name in HOSTILE_NAMES)})
    tracer.record(VALUES, requests(), "a", "slow", "bad", status=0)
    found = load_in_profiler(tracer).ask("thread", "markers", "--list", "--search", "slow")
    expect_equal([marker["name"] + marker["label"] for marker in found["flatMarkers"]],
                 ['handle(r->id=2, r->kind="slow") = 0'])


@only("fast")
def test_firefox_profiler_has_exact_totals_of_merged_samples(tracer):
    tracer.record("--no-sched", build(SAMPLES / "sort.c", "gcc -O0"), "100000", status=0)
    expect_message(tracer.view("dump --firefox -o profile.json", status=0), "2000000", "merged")
    expect_equal(times_in(Profiler("profile.json")),
                 {name: pair for name, pair in reported(tracer).items() if pair[1]})
    starts = json.loads(Path("profile.json").read_text())["threads"][0]["samples"]["time"]
    assert 500000 < len(starts) < 2000100 and starts == sorted(starts)


def drawn_by_mermaid(tracer, browser):
    """The labels of the nodes, as Mermaid draws them with its own limits."""
    text = tracer.view("dump --mermaid", status=0).out
    browser.value("document.body.replaceChildren()")
    browser.value(f"""void mermaid.render("chart", {json.dumps(text)})
        .then((made) => made.svg, (error) => `<p>${{error}}</p>`)
        .then((drawing) => {{ document.body.innerHTML = drawing; }})""")
    wait_until(lambda: browser.texts("body > svg, body > p"), "it is drawn")
    labels = browser.value("""[...document.querySelectorAll(".node .nodeLabel")]
        .map((label) => label.innerText)""")
    assert labels, browser.texts("body")
    return [re.sub(r"\n[\d.]+ [um]s$", "", label) for label in labels]


@once
def test_mermaid_draws_what_is_at_its_limits(tracer):
    Path("page.html").write_text(f'<meta charset="utf-8"><script src="{MERMAID}"></script><body>')
    with Chromium("page.html") as browser:
        store_hostile()
        # Mermaid breaks a line at the two characters that stand for a newline.
        expect_equal({name.replace(r"\n", "\n") for name in SHOWN_NAMES}
                     - set(drawn_by_mermaid(tracer, browser)), set())
        for count, name_length in (600, 3), (300, 400):
            store_wide(count, name_length)
            labels = drawn_by_mermaid(tracer, browser)
            assert f"f{count - 1:0{name_length}}" in labels and labels[-1].startswith("Only the ")
