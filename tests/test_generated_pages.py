"""The generated pages are up to date, and what they are generated from is true."""

import json
import re
import runpy
import sys
from datetime import date
from pathlib import Path
from typing import get_args

import pytest

from pytest_storage_invariants.checks.catalog import SOURCE_CHECKS
from pytest_storage_invariants.core import fixes, verdict
from pytest_storage_invariants.core.finding import Reason
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate import findings, matrix
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.render.json import render_json
from tests.cli.test_probe import ROLLBACK_JOURNAL
from tests.ledger.samples import FULL, load

ROOT = Path(__file__).parents[1]
PAGES = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
KEYS = runpy.run_path(str(ROOT / "docs/json_keys.py"))
OBJECTS = KEYS["PROBE"] | KEYS["REPORT"]


@pytest.mark.parametrize("name", PAGES)
def test_page_is_up_to_date(name):
    assert (ROOT / "docs" / name).read_text(encoding="utf-8") == PAGES[name], "Run `make generated`."


@pytest.mark.parametrize("check", SOURCE_CHECKS)
def test_description_has_each_fix_that_the_checks_file_uses(check):
    module = sys.modules[SOURCE_CHECKS[check].logic.__module__]
    code = Path(module.__file__).read_text(encoding="utf-8")
    shared = {getattr(fixes, name) for name in re.findall(r"\bfixes\.([A-Z_]+)", code)}
    own = {reason.fix for reason in vars(module).values() if isinstance(reason, Reason) and reason.fix}
    for_advice = {module.LEFT_TO_CALLER.fix} if check == "write.is_committed" else set()
    assert (shared | own) - for_advice <= set(SOURCE_CHECKS[check].description.fixes.values())


def written_keys(name, value):
    """Yield (object, key) for each key under `value`, which is a `name` or a list of them."""
    for found in value if isinstance(value, list) else filter(None, [value]):
        for key, inner in found.items():
            yield name, key
            if held := re.search(r"<([\w ]+)>", OBJECTS[name].get(key, "")):
                is_by_name = (name, key) == ("cell", "levels")
                yield from written_keys(held[1], list(inner.values()) if is_by_name else inner)
            elif key not in ("totals", "stats"):  # Their keys are data.
                assert "{" not in json.dumps(inner), f"{name}.{key} holds an object that is not declared"


def declared_keys(objects):
    return {(name, key) for name, keys in objects.items() for key in keys}


def test_the_run_report_has_the_declared_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    history, rows = (verdict.Event("rival", "hold", 0, 1, "held"),), (verdict.Rows("notes", ("1",), ()),)
    site = verdict.SiteVerdict(
        *("app.py:save", "failing", "it is lost", "app.py:2", ("app.py:save",), "test_it"),
        history=history,
        comparison=rows,
        statements=(verdict.SiteStatement("INSERT notes", "app.py:save"),),
        excerpts=(verdict.Excerpt("app.py:2", "save", (verdict.CodeLine(2, "pass"),)),),
        grid=verdict.Grid(("found",), (("notes", "1"),)),
    )
    failure = verdict.Verdict(
        "failing", "it grew", history=history, allowance=verdict.Allowance(1, 1), sites=(site,)
    )
    registry = load(FULL)
    result = Result("test", "test", (registry.claim("memory.flat"),), "failing", verdicts=(failure,))
    scope = matrix.Scope(registry.levels, external=True)
    report = settle(registry, Evidence((result,)), scope, findings.Policy("pytest"), today=date(2027, 6, 20))
    assert set(written_keys("report", json.loads(render_json(report)))) == declared_keys(KEYS["REPORT"])


def test_probe_prints_the_declared_keys(project):
    check = "writer.survives_readers"
    for name, text in SOURCE_CHECKS[check].example.files("bad").items():
        project.write(name, text)
    project.write("journal.py", ROLLBACK_JOURNAL)
    printed = []
    for subject in ("--source=app.py", "journal.py:Store"):
        text = project.command("probe", subject, "--only", check, "--json").text
        printed += json.JSONDecoder().raw_decode(text, text.index("{\n"))[0].values()
    declared = declared_keys(KEYS["PROBE"] | {"tried": OBJECTS["tried"]})
    assert set(written_keys("probed check", printed)) == declared


@pytest.mark.parametrize(
    ("name", "key", "values"),
    [
        ("finding", "kind", findings.Kind),
        ("cell", "state", matrix.State),
        ("verdict", "status", verdict.VerdictStatus),
        ("verdict", "cause", verdict.FailureCause),
        ("site", "limit", verdict.Limit),
        ("site", "harm", verdict.Harm),
    ],
    ids=lambda value: value if isinstance(value, str) else "values",
)
def test_each_value_of_a_key_is_named(name, key, values):
    assert [value for value in get_args(values) if value and f"`{value}`" not in OBJECTS[name][key]] == []
