"""The page and the SVG in Debian's Firefox, by the tests that Chromium passes."""

from e2e import browser_test
from harness.browser import Firefox
from harness.marks import each, once


@once
@each("svg_zooms_and_searches_and_keeps_names_as_text", "page_sorts_links_and_zooms",
      "page_leads_to_the_slow_call", "page_keeps_names_as_text_and_opens_when_empty")
def test_as_in_chromium(tracer, name):
    getattr(browser_test, f"test_{name}")(tracer, Firefox)
