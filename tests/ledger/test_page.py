"""The committed page: one matrix, in which a cell says only what its row does not."""

import json
import re

import pytest

from pytest_storage_invariants.ledger.committed.page import render_page
from pytest_storage_invariants.ledger.committed.status_file import entries_for
from pytest_storage_invariants.ledger.registry.loader import load_registry
from pytest_storage_invariants.ledger.registry.model import CellKey
from pytest_storage_invariants.ledger.statuses import STATUSES

from .samples import KEY, load, one_cell
from .test_rendering import grid


def page_of(registry, statuses=None):
    return render_page(registry, entries_for(registry, statuses or {}))


def tables(page):
    """Each as its rows, without the rule under its header."""
    found = [table.splitlines() for table in re.findall(r"(?:^\|.*\n)+", page, re.MULTILINE)]
    return [[[entry.strip() for entry in row.split("|")[1:-1]] for row in t[:1] + t[2:]] for t in found]


@pytest.mark.parametrize(
    ("keys", "unit", "live", "demand", "shown"),
    [
        ("", "covered", "missing", "", "✓"),
        ("", "flaky", "missing", "", "❌ **flaky**"),
        ("", "covered", "covered", "", "✓ also at live"),
        ("", "covered", "skipped", "", "✓ skipped at live"),
        ("", "covered", "failing", "", "❌ **failing** at live"),
        ("", "missing", "covered", "", "❌ **missing**, covered at live"),
        ("requires: [live]", "missing", "covered", "at live", "✓"),
        ("requires: [unit, live]", "covered", "covered", "at unit and live", "✓"),
        ("requires: [unit, live]", "covered", "skipped", "at unit and live", "❌ **skipped** at live"),
        ("requires_any: [unit, live]", "missing", "covered", "at unit or live", "✓ at live"),
        ("requires_any: [unit, live]", "failing", "covered", "at unit or live", "❌ **failing** at unit"),
        ("enforced: false", "skipped", "missing", "", "⚠️ **skipped** (advisory)"),
        ("tracked: Later.", "covered", "missing", "", "✓ (tracked)"),
    ],
)
def test_a_level_is_named_only_where_it_tells_something(keys, unit, live, demand, shown):
    _, (_, invariant, cell) = tables(page_of(one_cell(keys), {KEY: {"unit": unit, "live": live}}))[0]
    assert invariant == ("`keeps`" + (f" ({demand})" if demand else "") + "<br>It keeps.")
    assert cell == shown


@pytest.mark.parametrize("subjects", [2, 20])
@pytest.mark.parametrize("status", STATUSES[:-1])
def test_one_flip_changes_one_line_of_one_matrix(subjects, status):
    registry = grid(range(subjects), range(40))
    covered = {key: {"unit": "covered"} for key in registry.cells}
    before = page_of(registry, covered)
    after = page_of(registry, covered | {CellKey("a.i7", "s1"): {"unit": status}})
    (changed,) = [new for old, new in zip(before.split("\n"), after.split("\n"), strict=True) if old != new]
    assert "`a.i7`" in changed
    assert f"**{status}**" in changed
    assert ("❌ `s1`" in changed) == (subjects == 20)
    (matrix,) = tables(before)
    assert sum(row.count("✓") for row in matrix) == 40 * subjects


def test_families_group_the_rows_and_one_note_lists_its_subjects():
    invariants = {
        "a.one": {"claim": "One.", "family": "durability", "tracked": "Later."},
        "b.two": {"claim": "Two."},
        "c.three": {"claim": "Three.", "family": "durability"},
    }
    registry = load(json.dumps({"version": 1, "subjects": {"x": {}, "y": {}}, "invariants": invariants}))
    matrix, gaps = tables(page_of(registry))
    assert [row[:2] for row in matrix[1:]] == [
        ["**b**", "`b.two`<br>Two."],
        ["**durability**", "`a.one`<br>One."],
        ["", "`c.three`<br>Three."],
    ]
    assert gaps[1:] == [["`a.one`", "`x`, `y`", "Later."]]


def test_included_files_share_a_row_and_name_their_own_levels(tmp_path):
    (tmp_path / "invariants.yaml").write_text("version: 1\nlevels: [unit, live]\ninclude: [x.yaml, y.yaml]")
    for name, keys in (("x", ""), ("y", "requires: [live], family: rows, class: safety")):
        text = f"version: 1\nsubjects: {{{name}: {{}}}}\ninvariants: {{keeps: {{claim: It keeps., {keys}}}}}"
        (tmp_path / f"{name}.yaml").write_text(text)
    page = page_of(load_registry(tmp_path / "invariants.yaml", {}), {("keeps", "x"): {"unit": "covered"}})
    assert tables(page)[0][1:] == [
        ["**rows**", "`keeps` (safety)<br>It keeps.", "✓ at unit", "❌ **missing** at live"]
    ]


def test_a_very_wide_matrix_is_cut_into_tables_that_keep_every_cell():
    page = page_of(grid(range(90), range(2)))
    assert (len(tables(page)), page.count("**missing**")) == (3, 180)


def test_subjects_that_share_invariants_share_a_table_and_the_rest_are_listed():
    kinds = {f"{kind}{number}": kind for kind in ("sink", "store") for number in range(4)}
    subjects = {name: {} for name in (*kinds, "x", "y")}
    scopes = {
        f"{kind}.i{n}": [s for s in kinds if kinds[s] == kind] for kind in kinds.values() for n in range(3)
    }
    scopes |= {"own.x": ["x"], "own.y": ["y"], "store.extra": ["store1"]}
    invariants = {name: {"claim": "So.", "applies_to": scope} for name, scope in scopes.items()}
    registry = load(json.dumps({"version": 1, "subjects": subjects, "invariants": invariants}))
    sinks, stores, rest = tables(page := page_of(registry))
    assert (sinks[0][2:], len(sinks), len(stores)) == ([f"`sink{n}`" for n in range(4)], 4, 5)
    assert [row[:2] for row in rest[1:]] == [["`x`", "`own.x`<br>So."], ["`y`", "`own.y`<br>So."]]
    assert page.count("**missing**") == len(registry.cells)
