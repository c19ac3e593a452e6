"""The manual's commands run, and its output and links are true."""

import os
import re
import shlex
import signal
from pathlib import Path

from harness.compiler import build
from harness.expect import expect_equal
from harness.manual import commands, options_of
from harness.marks import each, once
from harness.paths import BUILD, ROOT, SAMPLES
from harness.process import Process, run, wait_until
from harness.targets import Server
from harness.terminal import Terminal

PAGES = ["README.md", "CONTRIBUTING.md",
         *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]
ON_THE_SAMPLES = ["README.md", "docs/usage.md", "docs/filters.md", "docs/views.md",
                  "docs/exports.md", "docs/slow.md", "docs/requests.md", "docs/stuck.md",
                  "docs/crashes.md", "docs/changes.md", "docs/expressions.md",
                  "docs/from-uftrace.md"]
WALKTHROUGHS = [Path(page).stem for page in PAGES if "walkthroughs/" in page]


def examples(page):
    """Pairs of a command and the output that the page shows for it."""
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", (ROOT / page).read_text(),
                                  re.M | re.S):
        prompt = r"\$ " if kind == "console" else ""
        pieces = re.split(rf"^{prompt}((?:.*\\\n)*.+)\n", block, flags=re.M)
        yield from zip(pieces[1::2], pieces[2::2])


def without_figures(text):
    """Also without the order of lines and the rows of a histogram, which follow times."""
    text = re.sub(r"^ +(\.\.\.|\d+ \w+ \.\. .*)$", "", text, flags=re.M)
    text = re.sub(r"0x[0-9a-f]+|[-+]?[\d.]+( *(us|ms|s|bytes|kB|MB)\b)?", "N", text)
    return sorted("".join(line.split()) for line in text.splitlines() if line.strip())


def run_example(command, shown, env):
    shell = ["bash", "-c", f"exec {command}"]
    if " tui" in command.partition("#")[0]:
        terminal = Terminal(*shell, env=env)
        terminal.read_until("TOTAL TIME")
        terminal.type("q")
        expect_equal(os.waitpid(terminal.pid, 0)[1], 0)
    elif "Ctrl-C" in command:
        session = Process(*shell, stdout="attached.txt", env=env)
        wait_until(lambda: "attached to" in session.err, "it attaches")
        session.signal(signal.SIGINT)
        expect_equal(session.wait(), 0)
    else:
        result = run("bash", "-o", "pipefail", "-c", command, env=env, status=0)
        assert "matches no" not in result.err
        if shown:
            expect_equal(without_figures(result.out + result.err), without_figures(shown))


@once
@each(*ON_THE_SAMPLES)
def test_commands_run_and_print_what_is_shown_in(tracer, page):
    for name in ["calc", "sort"]:
        build(SAMPLES / f"{name}.c", "gcc -g", name)
    for command, _ in examples("docs/questions.md"):
        if match := re.fullmatch(r"(.*) \$programs/(\S+) -o (\w+)", command):
            build(ROOT / "tests" / "e2e" / "programs" / match[2], match[1], match[3])
    server = Server()
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PID": str(server.pid)}
    ours = [example for example in examples(page) if example[0].startswith("ptr-trace")]
    assert len(ours) > 1
    for command, shown in ours:
        run_example(command, shown, env)


@once
@each(*WALKTHROUGHS)
def test_make_walkthroughs_runs_the_commands_shown_for(tracer, name):
    script = (SAMPLES / "walkthroughs" / name).read_text()
    shown = [command for command, _ in examples(f"docs/walkthroughs/{name}.md")]
    assert shown
    expect_equal([command for command in shown if command not in script], [])


@once
def test_every_page_uses_only_options_that_exist(tracer):
    known = {option for name in commands() for option in options_of(name)} | {"--version"}
    for page in PAGES:
        for command, _ in examples(page):
            words = shlex.split(command.partition("|")[0].replace("\\\n", ""), comments=True)
            if words[:1] == ["ptr-trace"]:
                used = {word.partition("=")[0] for word in words if word.startswith("--")}
                expect_equal((page, used - known - {"--"}), (page, set()))


@once
def test_links_lead_somewhere_and_the_readme_leads_to_every_page(tracer):
    def targets(page):
        text = re.sub(r"```.*?```|`[^`\n]*`", "", (ROOT / page).read_text(), flags=re.S)
        return {((ROOT / page).parent / link).resolve()
                for link in re.findall(r"\]\((?!https?:)([^)#]+)", text)}

    expect_equal([(page, str(path)) for page in PAGES for path in targets(page)
                  if not path.exists()], [])
    expect_equal([page for page in PAGES[1:] if ROOT / page not in targets("README.md")], [])


@once
def test_links_name_headings_that_exist(tracer):
    def prose(path):
        return re.sub(r"```.*?```", "", path.read_text(), flags=re.S)

    def anchors(path):
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
                for heading in re.findall(r"^#+ (.*)", prose(path), re.M)}

    for page in (ROOT / name for name in PAGES):
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", prose(page)):
            assert anchor in anchors(page.parent / file if file else page), (page, file, anchor)
