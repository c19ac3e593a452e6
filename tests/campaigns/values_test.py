"""The programs of tests/values. That script judges the counts."""

from generators.languages import LANGUAGES
from harness.launch import planned
from harness.marks import each_named, once
from harness.scoring import score
from harness.tracer import ENGINES, Tracer


@once
@each_named(planned())
def test_program(tracer, plan, record_property):
    language, seed, listed = plan
    program = LANGUAGES[language][0](seed)
    counts, lines = score(Tracer(list(ENGINES)[seed // 3 % len(ENGINES)]), program)
    record_property("group", (program.level != "-O0", language))
    record_property("counts", dict(counts))
    record_property("listed", [f"{program.command}: {verdict} in {line}"
                               .encode(errors="backslashreplace").decode()
                               for verdict in listed for line in lines[verdict]])
