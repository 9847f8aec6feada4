"""A claim, a reason or a test's name stays text in every output."""

import json
import re
from xml.sax.saxutils import quoteattr

import pytest

from pytest_storage_invariants.ledger.text.escaping import markdown, terminal_text
from tests.plugin.project import PAGE, marked

HOSTILE = "a | b <script>x</script> `c` ![d](e) \\| **f**\n::error::g\r\n# h ##[error]i \u202e \x85::error::j"


def registry(text):
    keeps = {"claim": text, "violated_once": [text], "proven_by": {"store": text}}
    others = {"tracked": {"later": text}, "exempt": {"never": {"reason": text, "until": "2001-01-01"}}}
    subjects = {"store": {}, "later": {}, "never": {}}
    return json.dumps({"version": 1, "subjects": subjects, "invariants": {"keeps": keeps | others}})


def assert_inert_in_a_log(text):
    assert "::error::g" in text
    assert not [line for line in text.splitlines() if line.lstrip().startswith("::")]
    assert not re.search("##\\[|[\x1b\r\u202e]", text)


def assert_inert_in_markdown(text):
    assert_inert_in_a_log(text)
    live = re.sub(r"\\.", "", text)
    assert not re.search(r"<script|`c`|\[d\]|\*\*f\*|^# h", live, re.MULTILINE)
    for table in re.findall(r"(?:^\|.*\n)+", live, re.MULTILINE):
        assert len({row.count("|") for row in table.splitlines()}) == 1


def test_every_output_of_the_commands(project):
    project.write("invariants.yaml", registry("Plain."))
    project.command("page")
    project.git("init")
    project.commit()
    project.write("invariants.yaml", registry(HOSTILE))
    quoted = quoteattr(HOSTILE)
    project.write(
        "run.xml", f"<testsuite><testcase name={quoted}><failure message={quoted}/></testcase></testsuite>"
    )
    run = project.command("report", "run.xml", "--report", "run.md", "--report", "run.json")
    assert run.status == 1
    assert_inert_in_a_log(run.text)
    for text in (project.read("run.md"), project.read(PAGE), project.command("diff", "HEAD").text):
        assert_inert_in_markdown(text)
    assert project.report()["cells"][0]["claim"] == project.reported("keeps")["tests"][0]["name"] == HOSTILE


def test_an_error_message(project):
    project.write("invariants.yaml", json.dumps({"version": 1, "x\n::error::g \x1b[2J ##[error]": 1}))
    assert_inert_in_a_log(project.command("page").text)
    assert_inert_in_a_log(project.pytest("--invariants").text)


def test_the_gates_section_under_pytest(green):
    green.write(
        "tests/test_keeps.py", marked("keeps", "pytest.skip('\\n::error::g \\x1b[2J \\udcff ##[error]')")
    )
    run = green.pytest("--invariants", "--invariants-report=run.md")
    assert run.status == 1
    assert_inert_in_a_log(run.text)
    assert_inert_in_markdown(green.read("run.md"))


def test_text_of_several_lines_keeps_them():
    assert terminal_text("one\r\n  ::error::two\n\x1b[2J") == "one\n  \\::error::two\n\\x1b[2J"


@pytest.mark.parametrize(
    ("text", "shown"), [("test_a_b", "test_a_b"), ("__init__", r"\_\_init\_\_"), ("é", "é")]
)
def test_markdown_escapes_an_underscore_only_where_it_could_emphasise(text, shown):
    assert markdown(text) == shown
