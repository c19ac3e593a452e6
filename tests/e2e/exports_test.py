"""Each export is given to a real consumer."""

import ast
import json
import re
from pathlib import Path
from xml.etree import ElementTree

from harness.expect import expect_equal, expect_message
from harness.marks import each, once
from harness.paths import PROGRAMS
from harness.process import output_of, run
from harness.stored import EVENTFUL, HOSTILE_NAMES, SAMPLE, START, store, store_hostile

FLAME_GRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SVG = "{http://www.w3.org/2000/svg}"

# HOSTILE_NAMES as every format but JSON shows them.
SHOWN_NAMES = {*HOSTILE_NAMES[:4], r"new\nline", r"\x1b[31mred\x1b]0;title\x07", r"bad\xffutf",
               "=1+2", "a,b&lt;", r"\xe2\x80\xaeflip\xc2\x9b", "größe"}


def dump(tracer, options, warning=""):
    expect_equal(tracer.view(f"dump {options} -o export", status=0).err, warning)
    return Path("export").read_bytes()


def strict_json(data):
    def no_repeats(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    def refuse(constant):
        raise AssertionError(constant)

    return json.loads(data.decode(), object_pairs_hook=no_repeats, parse_constant=refuse)


def svg_texts(document, tag):
    return [element.text for element in ElementTree.fromstring(document).iter(SVG + tag)]


@once
def test_chrome_has_names_wall_times_and_balanced_slices(tracer):
    store("#5 main{ *10 f:3 sig10 }! #7/5 g{ lost2 +1 } #9 h:1")
    warning = "ptr-trace: ptr-trace.data lacks 2 lost events, so its figures are too low\n"
    events = strict_json(dump(tracer, "--chrome", warning))["traceEvents"]
    expect_equal([(event["name"], event["pid"], event["tid"], event["args"]["name"])
                  for event in events if event["ph"] == "M"],
                 [("thread_name", 5, 5, "prog"), ("process_name", 5, 5, "prog"),
                  ("thread_name", 5, 7, "worker"),
                  ("thread_name", 9, 9, "prog"), ("process_name", 9, 9, "prog")])
    expect_equal([(event["ph"], event["name"], event["ts"] - START / 1000,
                   event.get("dur"), event.get("args")) for event in events if event["ph"] != "M"],
                 [("B", "main", 0, None, None), ("X", "f", 10, 3, None),
                  ("i", "signal SIGUSR1", 13, None, None),
                  ("E", "main", 13, None, {"closed": "unwound"}),
                  ("C", "ptr-trace's share (%)", 0, None, {"share": 100 * 10 // 13}),
                  ("B", "g", 13, None, None), ("i", "lost 2 events", 13, None, None),
                  ("E", "g", 14, None, None), ("X", "h", 14, 1, None)])


@once
def test_json_has_a_line_for_each_frame(tracer):
    store("#5 main>{ *10 f:3 +2 }?")
    common = {"pid": 5, "tid": 5, "module": "prog"}
    expect_equal([strict_json(line) for line in dump(tracer, "--format=json").splitlines()], [
        {**common, "function": "f", "depth": 1, "start_ns": START + 10000, "end_ns": START + 13000,
         "total_ns": 3000, "self_ns": 3000},
        {**common, "function": "main", "depth": 0, "start_ns": START, "end_ns": START + 15000,
         "total_ns": 5000, "self_ns": 2000, "opened": "running", "closed": "unfinished"}])


@once
def test_json_exports_keep_hostile_names(tracer):
    store_hostile()
    wanted = {name.replace("\udcff", r"\xff") for name in HOSTILE_NAMES}
    chrome = dump(tracer, "--chrome")
    assert b"<" not in chrome and b"\x1b" not in chrome
    events = strict_json(chrome)["traceEvents"]
    expect_equal({event["name"] for event in events if event["ph"] == "X"}, wanted)
    expect_equal({strict_json(line)["function"] for line in dump(tracer, "--json").splitlines()},
                 wanted | {"main"})


def flame_graph_titles(tracer, options=""):
    dump(tracer, f"--flame-graph {options}")
    result = run("perl", FLAME_GRAPH, "export", status=0)
    expect_equal(result.err, "")
    return svg_texts(result.out, "title")


@once
def test_flamegraph_pl_draws_the_folded_stacks(tracer):
    store(SAMPLE)
    titles = flame_graph_titles(tracer)
    assert {"all (195,000 samples, 100%)", "rec (28,000 samples, 14.36%)"} <= set(titles), titles
    assert "work (50 samples, 25.64%)" in flame_graph_titles(tracer, "--sample-time 1us")
    store_hostile()
    expect_equal(sum("(100,000 samples" in title for title in flame_graph_titles(tracer)),
                 len(HOSTILE_NAMES))


def dot_drawing(tracer):
    dump(tracer, "--graphviz")
    result = run("dot", "-Tsvg", "export", status=0)
    expect_equal(result.err, "")
    groups = ElementTree.fromstring(result.out).iter(SVG + "g")
    return {group.find(SVG + "title").text: [text.text for text in group.iter(SVG + "text")]
            for group in groups if group.get("class") in ("node", "edge")}


@once
def test_dot_draws_the_call_graph(tracer):
    store("main{ f{ +1 f:2 } f:4 }")
    expect_equal(dot_drawing(tracer), {
        "n0": ["prog"], "n2": ["main", "total 7.000 us", "self 0.000 us"],
        "n3": ["f", "total 7.000 us", "self 7.000 us"],
        "n0->n2": ["1"], "n2->n3": ["2"], "n3->n3": ["1"]})
    store_hostile()
    assert SHOWN_NAMES <= {texts[0] for texts in dot_drawing(tracer).values()}


@once
def test_mermaid_is_a_flowchart_with_entities_for_its_own_syntax(tracer):
    store("main{ f:2 f:4 }")
    expect_equal(dump(tracer, "--mermaid").decode().splitlines(), [
        "flowchart LR", '  n0(["prog"])', '  n2["main<br>6.000 us"]', '  n3["f<br>6.000 us"]',
        "  n0 -->|1| n2", "  n2 -->|2| n3"])
    store_hostile()
    labels = re.findall(r'^  n\d+\["([^"<>&]*)<br>100.000 us"\]$',
                        dump(tracer, "--mermaid").decode(), re.M)
    expect_equal({re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), label)
                  for label in labels}, SHOWN_NAMES)


def store_wide(count, name_length):
    """The later a function, the longer it takes. Each calls the same leaf."""
    store(["main{", *(word for n in range(count)
                      for word in [f"f{n:0{name_length}}{{", f"+{n}", "leaf:1", "}"]), "}"])


@once
@each((600, 3, "500 of 1201 edges"), (300, 400, "of 601 edges"))
def test_mermaid_keeps_the_heaviest_edges_that_fit_and_says_so(tracer, case):
    count, name_length, note = case
    store_wide(count, name_length)
    result = tracer.view("dump --mermaid", status=0)
    expect_message(result, "Mermaid takes", note)
    assert len(result.out) <= 50000 and note in result.out.splitlines()[-1]
    kept = [int(number) for number in re.findall(r'"f(\d+)<br>', result.out)]
    assert len(kept) > 100 and kept == list(range(count - len(kept), count)), kept
    edges = re.findall(r"(n\d+) -->\S+ (n\d+)", result.out)
    assert len(edges) <= 500
    expect_equal(set(re.findall(r"^  (n\d+)\[", result.out, re.M)), {to for _, to in edges})


@once
def test_dot_and_dmtracedump_get_no_more_than_they_take(tracer):
    store(["x" * 999 + "ö" * 20000 + ":1"])
    expect_message(tracer.view("dump --graphviz -o export", status=0), "1 name is cut")
    assert "x" * 999 + "..." in svg_texts(output_of("dot", "-Tsvg", "export"), "text")
    store(["down{", "+1"] * 10100 + ["}"] * 10100)
    expect_message(tracer.view("dump --dmtrace -o export", status=0), "more than 10000 deep")
    profile = output_of("dmtracedump", "export")
    assert "Total cycles: 10100\n" in profile and "1+9999" in profile, profile


def annotated(tracer, *options):
    dump(tracer, "--callgrind")
    result = run("callgrind_annotate", "--threshold=100", "--show-percs=no", *options, "export",
                 status=0)
    expect_equal(result.err, "")
    rows = re.findall(r"^ *([\d,]+) +([*>] +)?\?\?\?:(.*?)(?: \[.*\])?$", result.out, re.M)
    return [(name, int(time.replace(",", ""))) for time, _, name in rows]


@once
def test_callgrind_annotate_has_the_figures_of_the_report(tracer):
    store(SAMPLE)
    report = json.loads(tracer.view("report --format=json", status=0).out)
    expect_equal(dict(annotated(tracer)),
                 {"(toplevel)": 0, **{row["function"]: row["self_ns"] for row in report}})
    expect_equal(dict(annotated(tracer, "--inclusive=yes")),
                 {"(toplevel)": 195000, **{row["function"]: row["total_ns"] for row in report}})
    assert ("leaf (2x)", 18000) in annotated(tracer, "--tree=calling")
    store_hostile()
    expect_equal(set(dict(annotated(tracer))), SHOWN_NAMES | {"main", "(toplevel)"})


@once
def test_firefox_has_a_sample_for_each_stretch_of_self_time(tracer):
    store("#5 main{ +2 *10 f:3 sig10 +1 } +4 f:5")
    thread, = strict_json(dump(tracer, "--firefox"))["threads"]
    names = [thread["stringArray"][thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]]
             for frame in thread["stackTable"]["frame"]]
    expect_equal((names, thread["stackTable"]["prefix"]), (["main", "f", "f"], [None, 0, None]))
    expect_equal(list(zip(*(thread["samples"][key] for key in ["time", "stack", "weight"]))),
                 [(0, 0, 0.002), (0.012, 1, 0.003), (0.015, 0, 0.001), (0.016, None, 0),
                  (0.02, 2, 0.005), (0.025, None, 0)])
    expect_equal(thread["markers"]["data"], [{"type": "Call", "text": "signal SIGUSR1"}])


def pprof_top(tracer, *options):
    dump(tracer, "--pprof")
    text = output_of("go", "tool", "pprof", "-top", "-nodefraction=0", *options, "export",
                     env={"HOME": str(Path.cwd())})
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)", text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


@once
def test_pprof_has_the_figures_of_the_report(tracer):
    store(SAMPLE)
    report = json.loads(tracer.view("report --format=json", status=0).out)
    expect_equal(pprof_top(tracer, "-unit=ns"),
                 {row["function"]: (row["self_ns"], row["total_ns"]) for row in report})
    calls = pprof_top(tracer, "-sample_index=calls")
    expect_equal({name: flat for name, (flat, _) in calls.items()},
                 {row["function"]: row["calls"] for row in report})
    store_hostile()
    expect_equal(set(pprof_top(tracer)), SHOWN_NAMES | {"main"})


def perfetto_packets(tracer):
    """Each packet's fields, whatever their nesting. An unknown field would show as a number."""
    dump(tracer, "--perfetto")
    result = run("sh", "-c", 'protoc -I "$0" --decode=Trace perfetto_subset.proto < export',
                 PROGRAMS, status=0)
    expect_equal(result.err, "")
    assert not re.search(r"^ *\d+[: ]", result.out, re.M)
    return [{key: ast.literal_eval("b" + value).decode() if value[0] == '"' else value
             for key, value in re.findall(r"(\w+): (.*)", packet)}
            for packet in re.split(r"^packet {", result.out, flags=re.M)[1:]]


@once
def test_protoc_decodes_perfetto_tracks_and_interned_names(tracer):
    store("#5 main{ f:3 #7/5 f{ +1 sig2 }! #5 }")
    packets = perfetto_packets(tracer)
    expect_equal(packets[0]["sequence_flags"], "1")
    expect_equal([packet["process_name"] for packet in packets if "process_name" in packet],
                 ["prog"])
    names, tracks, events = {}, {}, []
    for packet in packets:
        if "iid" in packet:
            assert packet["iid"] not in names
            names[packet["iid"]] = packet["name"]
        if "tid" in packet:
            tracks[packet["uuid"]] = f"{packet['thread_name']} {packet['pid']}/{packet['tid']}"
        if "type" in packet:
            detail = names[packet["name_iid"]] if "name_iid" in packet else \
                packet.get("string_value", packet.get("name"))
            events.append((tracks[packet["track_uuid"]], int(packet["timestamp"]) - START,
                           packet["type"].split("_")[-1], detail))
    main, worker = "prog 5/5", "worker 5/7"
    expect_equal(events, [
        (main, 0, "BEGIN", "main"), (main, 0, "BEGIN", "f"), (main, 3000, "END", None),
        (worker, 3000, "BEGIN", "f"), (main, 4000, "END", None),
        (worker, 4000, "INSTANT", "signal SIGINT"), (worker, 4000, "END", "unwound")])
    store_hostile()
    assert SHOWN_NAMES <= {packet.get("name") for packet in perfetto_packets(tracer)}
    store(["x" * 20000 + ":1"])
    assert "x" * 20000 in {packet.get("name") for packet in perfetto_packets(tracer)}


@once
def test_every_export_has_the_events_and_keeps_goroutines_apart(tracer):
    store(EVENTFUL)
    kinds = {"sys_read": "syscall", "linux:schedule": "schedule", "usdt:done": "probe",
             "linux:schedule (pre-empted)": "schedule"}
    events = strict_json(dump(tracer, "--chrome"))["traceEvents"]
    expect_equal({event["name"]: event["cat"] for event in events if "cat" in event}, kinds)
    expect_equal([event["name"] for event in events if event["ph"] == "i"], ["usdt:done"])
    expect_equal(len({event["tid"] for event in events}), 2)

    lines = [strict_json(line) for line in dump(tracer, "--json").splitlines()]
    expect_equal({line["function"]: line["event"] for line in lines if "event" in line}, kinds)
    expect_equal([line["function"] for line in lines if "goroutine" in line], ["main.(*T).run"])

    packets = perfetto_packets(tracer)
    expect_equal({packet["name"]: packet["categories"] for packet in packets
                  if "categories" in packet}, kinds)
    expect_equal([packet["name"] for packet in packets if "parent_uuid" in packet],
                 ["goroutine [5]"])

    assert b"main;sys_read;linux:schedule 40000\n" in dump(tracer, "--flame-graph")
    expect_equal(pprof_top(tracer, "-unit=us")["linux:schedule"], (40, 40))
    assert set(kinds) <= {texts[0] for texts in dot_drawing(tracer).values()}
    for form in ["--svg", "--mermaid", "--dmtrace", "--firefox", "--callgrind"]:
        assert b"schedule" in dump(tracer, form) and b"sys_read" in dump(tracer, form), form


@once
def test_dmtracedump_reads_hostile_names_and_large_thread_ids(tracer):
    store_hostile()
    dump(tracer, "--dmtrace")
    profile = output_of("dmtracedump", "export")
    assert all(f"{name} ()\n" in profile for name in SHOWN_NAMES), profile
    store("#4000000 a:5 #4000001/4000000 b:7")
    dump(tracer, "--dmtrace")
    assert " 2 worker [4000001]\n" in output_of("dmtracedump", "-o", "export")


@once
def test_exports_of_an_empty_trace_are_valid(tracer):
    store("")
    expect_equal(strict_json(dump(tracer, "--chrome"))["traceEvents"], [])
    expect_equal(dump(tracer, "--json") + dump(tracer, "--flame-graph"), b"")
    expect_equal(dot_drawing(tracer), {"n0": ["prog"]})
    expect_equal(pprof_top(tracer), {})
    expect_equal(len(perfetto_packets(tracer)), 1)
    expect_equal(svg_texts(dump(tracer, "--svg"), "title"), ["prog (0.000 us, 100.00%)"])
    expect_equal(strict_json(dump(tracer, "--firefox"))["threads"], [])
    dump(tracer, "--dmtrace")
    assert "Total cycles: 0" in tracer.view("profile -d export", status=0).out
