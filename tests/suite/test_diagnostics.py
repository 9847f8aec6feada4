"""Findings are grouped by remedy, ordered by harm, and show rows against the state before the call."""

from pytest_storage_invariants.core import row_changes
from pytest_storage_invariants.core.diagnostics import grouped, lines_of
from pytest_storage_invariants.core.snapshot import Snapshot, Table
from pytest_storage_invariants.core.verdict import Rows, SiteVerdict


def site(name, harm, status="failing", **fields):
    return SiteVerdict(f"app.py:{name}", status, f"{name} suffers", "app.py:1", (), "", harm=harm, **fields)


def test_one_remedy_is_one_finding_and_data_comes_first():
    habit = {"cause": "no rollback", "fix": "Roll back."}
    found = grouped(
        [
            *(("leftovers", site(f"save{n}", "outage", **habit)) for n in range(20)),
            ("race", site("hint", "advice", "untried")),
            ("race", site("claim", "data", rank=4)),
            ("retry", site("order", "data", rank=0)),
            ("retry", site("sound", "", "covered")),
        ]
    )
    assert [(it.harm, it.first.site, len(it.sites)) for it in found] == [
        ("data", "app.py:order", 1),
        ("data", "app.py:claim", 1),
        ("outage", "app.py:save0", 20),
        ("advice", "app.py:hint", 1),
    ]
    lines = [line for _, line in lines_of(found[2])]
    assert "  The same at 19 more sites (no rollback):" in lines
    assert len(lines) < 15


def test_a_long_row_is_cut_to_the_column_that_differs():
    columns = (*(f"same{n}" for n in range(9)), "state")

    def jobs(state):
        return Snapshot("sqlite", {"jobs": Table(columns, ((*["'a long value'"] * 9, state),))})

    sides = {"usual": jobs("'done'"), "found": jobs("'running'")}
    ((name, usual, found),) = row_changes.grid(jobs("'new'"), sides, [Rows("jobs", (), ())]).rows
    assert (name, usual[:13], found[:16]) == ("jobs", "(state='done'", "(state='running'")
