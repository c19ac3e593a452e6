"""The HTML profile and the SVG flame graph, clicked at in headless Chromium."""

import re
from pathlib import Path

from harness.browser import Browser
from harness.expect import expect_equal
from harness.marks import once
from harness.process import wait_until
from harness.stored import HOSTILE_NAMES, SAMPLE, store, store_hostile


def names_in(browser, section):
    return browser.texts(f"#{section} > table > tbody > tr.row > td.name")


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
    browser.click(".reset")
    expect_equal(share_of("work"), 26)
    browser.prompt_answer = "REC"
    browser.click(".search")
    expect_equal(browser.texts(".found text"), ["rec", "rec"])
    expect_equal(browser.texts(".status"), ['"REC" matches 14.36% of the time'])


@once
def test_svg_zooms_and_searches_and_keeps_names_as_text(tracer):
    store(SAMPLE)
    tracer.view("dump --svg -o flame.svg", status=0)
    store_hostile()
    tracer.view("dump --svg -o hostile.svg", status=0)
    with Browser("flame.svg") as browser:
        check_flame_graph(browser)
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
                 ["75.000 us", "38.46%", "145.000 us", "1", "main"])
    browser.click("#exclusive th", "Calls")
    expect_equal(names_in(browser, "exclusive")[:2], ["leaf", "rec"])
    browser.click("#exclusive th", "Calls")
    expect_equal(names_in(browser, "exclusive")[-1], "leaf")
    browser.click("#exclusive input")
    browser.call("Input.insertText", text="app::")
    expect_equal(sorted(names_in(browser, "exclusive")), ["app::fail", "app::parse"])
    expect_equal(names_in(browser, "thread"), ["prog", "worker", "prog"])
    browser.click("#method td.name", "leaf")
    expect_equal(browser.texts("#method .details a"), ["leaf", "util::leaf"])
    browser.click("#class td.name", "app")
    expect_equal(browser.texts("#class .details a"), ["app::parse", "app::fail"])


def check_links(browser):
    def follow(selector, name):
        browser.click(selector, name)
        wait_until(lambda: browser.texts("#inclusive .current .name") == [name], f"{name} opens")
        return browser.texts("#inclusive .callers a"), browser.texts("#inclusive .callees a")

    expect_equal(follow("#exclusive a", "app::parse"), (["main"], ["rec", "app::fail"]))
    expect_equal(follow("#inclusive .callers a", "main"),
                 (["(toplevel)"], ["app::parse", "leaf", "exit"]))


def check_timeline(browser):
    expect_equal(browser.texts(".lane h3"), ["prog [10]", "worker [11]", "prog [12]"])
    box = browser.box(".lane canvas")
    browser.click_at(box["x"] + box["width"] * 30 / 137, box["y"] + 24)
    expect_equal(browser.texts("#tip"), ["app::parse: 47.000 us, at 10.000 us"])
    expect_equal(browser.texts("#range"), ["10.000 us to 57.000 us"])
    browser.click("#timeline button")
    expect_equal(browser.texts("#range"), ["0.000 us to 137.000 us"])


@once
def test_page_sorts_links_and_zooms(tracer):
    store(SAMPLE)
    tracer.view("profile --html -o page.html", status=0)
    with Browser("page.html") as browser:
        for check in [check_navigation, check_tables, check_links, check_flame_graph,
                      check_timeline]:
            check(browser)


@once
def test_page_keeps_names_as_text_and_opens_when_empty(tracer):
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
