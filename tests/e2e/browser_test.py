"""The HTML profile and the SVG flame graph, used in headless Chromium.

tests/consumers/firefox_test.py runs the same tests with another `Browser`.
"""

import re
from pathlib import Path

from harness.browser import Chromium
from harness.compiler import build
from harness.expect import expect_equal
from harness.marks import once
from harness.paths import PROGRAMS
from harness.process import wait_until
from harness.stored import HOSTILE_NAMES, SAMPLE, store, store_hostile


def names_in(browser, section):
    return browser.texts(f"#{section} > table > tbody > tr.row > td.name")


def cells(browser, rows):
    return browser.value(f'[...document.querySelectorAll("{rows}")]'
                         '.map((row) => [...row.cells].map((cell) => cell.textContent))')


def wait_for(browser, selector, texts):
    wait_until(lambda: browser.texts(selector) == texts, f"{selector} reads {texts}")


def is_dark(browser, selector, part):
    color = browser.value(f'getComputedStyle(document.querySelector("{selector}")).{part}')
    return max(map(int, re.findall(r"\d+", color))) < 64


def is_on_top(browser, selector):
    """Whether it is in the window, with nothing over its middle."""
    return browser.value(f"""(() => {{
        const wanted = document.querySelector("{selector}"), box = wanted.getBoundingClientRect();
        const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
        return wanted.contains(document.elementFromPoint(x, y)); }})()""")


def check_flame_graph(browser):
    def width_of(name):
        return browser.value(f"""[...document.querySelectorAll(".frame")]
            .find((e) => e.querySelector("text").textContent === "{name}")
            .querySelector("rect").getBoundingClientRect().width""")

    def share_of(name):
        return round(100 * width_of(name) / width_of("prog"))

    def shown():
        return browser.texts(".frame:not(.hidden) text")

    expect_equal((share_of("main"), share_of("work"), share_of("rec")), (74, 26, 14))
    browser.click(".frame:has(rect) text", "work")
    expect_equal(browser.texts(".status"), ["work (50.000 us, 25.64%, self 28.000 us, 1 call)"])
    expect_equal((shown(), share_of("work"), share_of("util::leaf")),
                 (["prog", "work", "util::leaf", "leaf"], 100, 26))
    browser.click(".flame .reset")
    expect_equal(share_of("work"), 26)
    browser.type(".search", "REC ")
    expect_equal(browser.texts(".found text"), ["rec", "rec"])
    expect_equal(browser.texts(".status"), ['"REC" matches 2 frames, with 14.36% of the time'])
    browser.press("Enter")
    expect_equal((shown()[3:], share_of("rec")), (["rec", "rec", "leaf", "leaf"], 100))
    browser.click(".flame .next")
    assert browser.texts(".status")[0].startswith("2 of 2: rec (11.000 us")
    browser.type(".search", "nothing")
    expect_equal(browser.texts(".status"), ['"nothing" matches no frame'])

    browser.focus(".flame")
    for key in ["0", "ArrowDown", "ArrowRight", "Enter"]:
        browser.press(key)
    expect_equal(shown(), ["prog", "work", "util::leaf", "leaf"])


@once
def test_svg_zooms_and_searches_and_keeps_names_as_text(tracer, Browser=Chromium):
    store(SAMPLE)
    tracer.view("dump --svg -o flame.svg", status=0)
    store_hostile()
    tracer.view("dump --svg -o hostile.svg", status=0)
    with Browser("flame.svg") as browser:
        check_flame_graph(browser)
        assert not is_dark(browser, ".paper", "fill")
        browser.prefer_dark()
        wait_until(lambda: is_dark(browser, ".paper", "fill"), "it turns dark")
        browser.open("hostile.svg")
        assert set(HOSTILE_NAMES[:4]) <= set(browser.texts(".frame text"))
        expect_equal(browser.value("document.querySelectorAll('script, img, b').length"), 1)


def check_navigation(browser):
    expect_equal(browser.texts("nav a")[:6],
                 ["[Top]", "[Exclusive]", "[Inclusive]", "[Thread]", "[Class]", "[Method]"])
    assert browser.value("""[...document.querySelectorAll("nav a, #contents a")]
        .every((link) => document.querySelector(link.hash))""")
    browser.click("nav a", "[Thread]")
    assert 0 < browser.value("document.getElementById('thread').getBoundingClientRect().top") < 99


def check_tables(browser):
    expect_equal(browser.texts("#exclusive tbody tr:first-child td"),
                 ["75.000 us", "38.46%", "145.000 us", "1", "72.500 us", "137.000 us",
                  "137.000 us", "main", "prog"])
    browser.click("#exclusive th", "Calls")
    expect_equal(names_in(browser, "exclusive")[:2], ["leaf", "rec"])
    browser.click("#exclusive th", "Calls")
    expect_equal(names_in(browser, "exclusive")[-1], "leaf")
    browser.type("#exclusive input", "nothing")
    expect_equal(browser.texts("#exclusive > .none"), ['No row matches "nothing"'])
    browser.type("#exclusive input", "app:: ")
    expect_equal(browser.texts("#exclusive > .none"), [""])
    expect_equal(sorted(names_in(browser, "exclusive")), ["app::fail", "app::parse"])
    expect_equal(names_in(browser, "thread"), ["prog", "worker", "prog"])
    browser.type("#thread input", "11")
    expect_equal(names_in(browser, "thread"), ["worker"])
    browser.click("#method td.name", "leaf")
    expect_equal(browser.texts("#method .details a"), ["leaf", "util::leaf"])
    browser.click("#class td.name", "app")
    expect_equal(browser.texts("#class .details a"), ["app::parse", "app::fail"])


def check_links(browser):
    def follow(selector, name):
        browser.click(selector, name)
        wait_until(lambda: browser.texts("#inclusive .current .name") == [name], f"{name} opens")
        assert is_on_top(browser, "#inclusive th") and is_on_top(browser, ".current .name")
        return browser.texts("#inclusive .callers a"), browser.texts("#inclusive .callees a")

    expect_equal(follow("#exclusive a", "app::parse"), (["main"], ["rec", "app::fail"]))
    expect_equal(follow("#inclusive .callers a", "main"),
                 (["(toplevel)"], ["app::parse", "leaf", "exit"]))


def check_back(browser):
    browser.type("#inclusive input", "rec")
    browser.click("#inclusive .opener", "rec")
    browser.click("#inclusive .callees a", "leaf")
    wait_for(browser, "#inclusive .current .name", ["leaf"])
    browser.value("history.back()")
    wait_for(browser, "#inclusive > table > tbody > .row > .name", ["rec"])
    expect_equal(browser.value("document.querySelector('#inclusive input').value"), "rec")
    assert is_on_top(browser, "#inclusive .callees a")


def check_keyboard(browser):
    browser.type("#inclusive input", "app")
    for key in ["Tab", "Enter"]:
        browser.press(key)
    expect_equal(names_in(browser, "inclusive"), ["app::fail", "app::parse"])
    browser.focus("#inclusive .opener", "app::fail")
    for key in ["ArrowDown", "Enter"]:
        browser.press(key)
    expect_equal(browser.texts("#inclusive .open .name"), ["app::parse"])

    browser.focus(".lane canvas")
    for key, shift, shown in [("ArrowDown", False, "0.000 us to 137.000 us"),
                              ("ArrowDown", False, "0.000 us to 137.000 us"),
                              ("Enter", False, "10.000 us to 57.000 us"),
                              ("+", False, "21.750 us to 45.250 us"),
                              ("ArrowRight", True, "27.625 us to 51.125 us"),
                              ("0", False, "0.000 us to 137.000 us")]:
        browser.press(key, shift)
        expect_equal((key, browser.texts("#range")), (key, [shown]))


def check_narrow_and_dark(browser):
    browser.resize(500, 800)
    name = browser.box("#exclusive td.name")
    assert name["width"] > 250 and name["height"] < 30 and is_on_top(browser, "#exclusive td.name")
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    assert not is_dark(browser, "section", "backgroundColor")
    browser.prefer_dark()
    wait_until(lambda: is_dark(browser, "section", "backgroundColor"), "it turns dark")
    assert not is_dark(browser, "td", "color") and is_dark(browser, ".paper", "fill")
    browser.click("nav button")
    assert not is_dark(browser, "section", "backgroundColor")


def check_timeline(browser):
    expect_equal(browser.texts(".lane h3"), ["prog [10]", "worker [11]", "prog [12]"])
    box = browser.box(".lane canvas")
    browser.click_at(box["x"] + box["width"] * 30 / 137, box["y"] + 24)
    expect_equal(browser.texts("#tip"), ["app::parse /* unwound */: 47.000 us, at 10.000 us"])
    expect_equal(browser.texts("#range"), ["10.000 us to 57.000 us"])
    browser.click("#timeline .reset")
    expect_equal(browser.texts("#range"), ["0.000 us to 137.000 us"])


@once
def test_page_sorts_links_and_zooms(tracer, Browser=Chromium):
    store(SAMPLE)
    tracer.view("profile --html -o page.html", status=0)
    with Browser("page.html") as browser:
        for check in [check_navigation, check_tables, check_links, check_back, check_flame_graph,
                      check_timeline, check_keyboard, check_narrow_and_dark]:
            check(browser)


def check_slow_call(tracer, browser):
    call = 'handle(r->id=21, r->kind="slow") = 0'
    browser.click("#inclusive .opener", "handle")
    expect_equal(browser.texts(".slowest a")[0], call)
    expect_equal(sum(int(row[1]) for row in cells(browser, ".histogram tr")), 30)
    summary = tracer.view("slow handle", status=0).out.splitlines()[0]
    assert browser.texts(".histogram p")[0].endswith(summary.partition(" calls")[2]), summary
    browser.click(".slowest a")
    expect_equal(browser.texts("#chosen")[0][:len(call)], call)
    assert is_on_top(browser, "#chosen")
    replay = tracer.view(browser.texts("#command")[0].removeprefix("ptr-trace "), status=0).out
    assert call.removesuffix(" = 0") in replay and "flush" in replay, replay

    assert browser.texts(".lane code")[0].endswith(" a a a")
    browser.type("#timeline input", 'kind="a"')
    expect_equal(browser.texts("#found"), ["28 found"])
    for _ in range(2):
        browser.press("Enter")
    expect_equal(browser.texts("#found"), ["2 of 28"])
    assert browser.texts("#chosen")[0].startswith("handle(r->id=2,")
    browser.type("#timeline input", "<b>")
    browser.press("Enter")
    assert browser.texts("#chosen")[0].startswith('handle(r->id=22, r->kind="<b>")')


def check_late_and_short_calls(browser):
    browser.type("#timeline input", "other")
    browser.press("Enter")
    expect_equal(browser.texts("#chosen"), [
        "25,001 calls in 25.001 ms, at 1.116 s: a \xd715,000, b \xd75,000, c \xd75,000, "
        "1 other function"])
    browser.click("#inclusive .opener", "once")
    browser.click(".slowest a")
    expect_equal(browser.texts("#range"), ["1.14099990 s to 1.14100110 s"])
    expect_equal(browser.texts("#command"),
                 ["ptr-trace replay -d 'late run' --tid 1 -r 1140.9999ms~1141.0011ms"])


def check_threads(browser):
    assert browser.texts(".note")[0].startswith("Made with --on-cpu")
    expect_equal(browser.texts("#thread th")[:4], ["Elapsed", "On a CPU", "Share", "Left out"])
    expect_equal([[row[0], row[1], row[3]] for row in cells(browser, "#thread .row")][:2],
                 [["1.005 ms", "5.000 us", "1.000 ms"], ["20.000 us", "20.000 us", "0.000 us"]])
    # That thread has too little time for a lane of its own, until its call is asked for.
    expect_equal(len(browser.texts(".lane h3")), 64)
    browser.click("#inclusive .opener", "idle")
    browser.click(".slowest a")
    expect_equal(browser.texts(".lane h3")[64:], ["prog [1]"])
    assert is_on_top(browser, ".lane:last-child canvas")


@once
def test_page_leads_to_the_slow_call(tracer, Browser=Chromium):
    store("main{ +1116000" + " a:1 b:1 a:1 c:1 a:1" * 5000 + " once:1 +5 }", "late run")
    tracer.view("profile --html -d 'late run' -o late.html", status=0)
    store("#1 idle{ +5 *400 linux:schedule:600 }"
          + "".join(f" #{tid}/1 busy:20" for tid in range(2, 70)))
    tracer.view("profile --html --on-cpu -o threads.html", status=0)
    tracer.record("--no-libcall -A 'handle@r->id,r->kind' -R handle",
                  build(PROGRAMS / "questions" / "requests.c", "gcc -O1 -g"),
                  *["a"] * 20, "slow", "<b>", *["a"] * 8, status=0)
    tracer.view("profile --html -o values.html", status=0)
    assert "r->id=" not in tracer.view("profile --html --no-args", status=0).out
    with Browser("values.html") as browser:
        check_slow_call(tracer, browser)
        browser.open("late.html")
        check_late_and_short_calls(browser)
        browser.open("threads.html")
        check_threads(browser)


@once
def test_page_claims_no_more_than_the_trace_knows(tracer, Browser=Chromium):
    store("Cart::add{ +10 linux:schedule:30 } +5000 Cart::add:20")
    tracer.view("profile --html -o gap.html", status=0)
    assert re.search(r"^ +30 .* Cart::add", tracer.view("profile --on-cpu", status=0).out, re.M)
    assert "5000" not in tracer.view("profile --on-cpu", status=0).out
    store("down{ +1 " * 300 + "} " * 300)
    tracer.view("profile --html --on-cpu -o deep.html", status=0)
    with Browser("gap.html") as browser:
        expect_equal(browser.texts("#figures dd")[:2], ["60.000 us", "30.000 us"])
        row = dict(zip(browser.texts("#thread th"), cells(browser, "#thread .row")[0]))
        expect_equal([row["Elapsed"], row["On a CPU"], row["Waiting"], row["Between calls"]],
                     ["5.060 ms", "30.000 us", "30.000 us", "5.000 ms"])
        assert " deep " not in "".join(browser.texts("section > p"))
        browser.type("#class input", "add")
        expect_equal(names_in(browser, "class"), ["Cart"])

        browser.open("deep.html")
        expect_equal(browser.texts(".note"), [])
        assert "more than 48 deep" in browser.texts("#timeline > p")[-1]
        assert "more than 256 deep" in browser.texts("#flame > p")[-1]
        browser.focus(".lane canvas")
        for _ in range(16):
            browser.press("+")
        closest = browser.texts("#range")
        browser.press("+")
        expect_equal(browser.texts("#range"), closest)


@once
def test_page_keeps_names_as_text_and_opens_when_empty(tracer, Browser=Chromium):
    store_hostile()
    tracer.view("profile --html -o hostile.html", status=0)
    store("")
    tracer.view("profile --html -o empty.html", status=0)
    with Browser("hostile.html") as browser:
        assert {*HOSTILE_NAMES[:4], r"new\x0aline"} <= set(names_in(browser, "exclusive"))
        expect_equal(browser.texts("h1"), [r'Profile of <b>"prog"\x1b[0m'])
        expect_equal(browser.value("document.querySelectorAll('img, b').length"), 0)
        expect_equal(browser.value("document.querySelectorAll('script').length"), 3)
        browser.open("empty.html")
        expect_equal(browser.texts("#figures dd"), ["0.000 us", "0", "0", "0"])


@once
def test_page_needs_no_other_file_and_does_not_grow_with_calls(tracer):
    store(["main{", *["step{", "a:1", "b:2", "}"] * 50000, "}"])
    tracer.view("profile --html -o page.html", status=0)
    page = Path("page.html").read_text()
    assert len(page) < 50000
    assert not re.search(r"""\b(src|href)=["']?[^#"']|url\(|@import""", page)
