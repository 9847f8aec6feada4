"""Every output against its golden file. After a deliberate change, run these with UPDATE_GOLDEN=1."""

import os
from datetime import date
from pathlib import Path

import pytest

from pytest_storage_invariants.core.verdict import Event, Verdict
from pytest_storage_invariants.ledger.committed.generated import generated_files
from pytest_storage_invariants.ledger.committed.status_file import entries_for
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.findings import Policy
from pytest_storage_invariants.ledger.gate.matrix import Scope
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.render.json import render_json
from pytest_storage_invariants.ledger.render.markdown import render_markdown
from pytest_storage_invariants.ledger.render.terminal import render_terminal

from .samples import FULL, load

GOLDEN = Path(__file__).parent / "golden"


def judged(registry, results=()):
    scope = Scope(registry.levels, external=True)
    return settle(registry, Evidence(tuple(results)), scope, Policy("pytest"), today=date(2027, 6, 20))


@pytest.fixture
def outputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    registry = load(FULL)

    def test(name, status, *claim, **fields):
        return Result(name, name, (registry.claim(*claim),), status, **fields)

    history = (Event("application", "cycle()", 0.25, 1.5, "ok"),)
    verdict = Verdict("failing", "it grew", "", "Bound the cache.", history, ((0, 4096), (50, 8192)))
    check = {"kind": "check", "reason": "it grew", "verdicts": (verdict,), "seconds": 1.5}
    results = [
        test("invariants.yaml::memory.flat[dashboard]", "failing", "memory.flat", **check),
        test("sink.TestKafka_Keeps", "covered", "sink.keeps", "sink.kafka", "integration", source="go.xml"),
        test("sink.test_noop_discards", "covered", "sink.keeps", "sink.noop", seconds=0.002),
        test("test_commit", "skipped", "commit.fast", "dashboard", reason="was skipped: no disk"),
    ]
    report = judged(registry, results)
    return {
        "status.yaml": (registry.output / "status.yaml").read_text(encoding="utf-8"),
        "page.md": (registry.output / "README.md").read_text(encoding="utf-8"),
        "run.md": render_markdown(report),
        "run.json": render_json(report),
        "terminal.txt": "".join(f"{line}\n" for _, line in render_terminal(report)),
    }


@pytest.mark.parametrize("name", ["status.yaml", "page.md", "run.md", "run.json", "terminal.txt"])
def test_output_matches_its_golden_file(outputs, name):
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / name).write_text(outputs[name], encoding="utf-8")
    assert outputs[name] == (GOLDEN / name).read_text(encoding="utf-8")


def grid(subjects, invariants, folder=Path()):
    return load(
        f"version: 1\nsubjects: {{{', '.join(f's{n}: {{}}' for n in subjects)}}}\n"
        f"invariants: {{{', '.join(f'a.i{n}: {{claim: It holds.}}' for n in invariants)}}}",
        folder,
    )


def test_the_order_of_the_registry_changes_no_byte():
    one, other = grid([0, 1], [0, 1]), grid([1, 0], [1, 0])
    assert generated_files(one, entries_for(one, {})) == generated_files(other, entries_for(other, {}))


def test_a_large_run_still_fits_in_a_job_summary(tmp_path):
    markdown = render_markdown(judged(grid(range(50), range(100), tmp_path)))
    assert len(markdown.encode()) < 2**20
    assert "5000 cells: 5000 lost." in markdown
    assert "The JSON and HTML reports have the other" in markdown


def test_the_terminal_lists_only_some_of_many_cells_that_did_not_run(tmp_path):
    registry = grid(range(3), range(10), tmp_path)
    report = settle(
        registry, Evidence(uncollected=("a.py",)), Scope(("unit",), False), Policy("pytest", check=True)
    )
    lines = [line for _, line in render_terminal(report)]
    assert sum("did not run in full at" in line for line in lines) == 10
    assert "20 more cells did not run in full." in lines
