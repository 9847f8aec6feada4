"""Tables of the matrix and the gate."""

from datetime import date
from itertools import combinations

import pytest

from pytest_storage_invariants.ledger.committed.generated import generated_files
from pytest_storage_invariants.ledger.committed.status_file import entries_for
from pytest_storage_invariants.ledger.evidence import Evidence, Result
from pytest_storage_invariants.ledger.gate.findings import Policy
from pytest_storage_invariants.ledger.gate.matrix import Scope
from pytest_storage_invariants.ledger.gate.settlement import settle
from pytest_storage_invariants.ledger.text.files import write_atomically

from .samples import KEY, one_cell, result

ANY = "requires_any: [unit, live]"


@pytest.fixture
def judge(tmp_path):
    def judge(results, keys="", *, uncollected=(), today=None, **policy):
        evidence = Evidence(tuple(results), uncollected)
        scope = Scope(("unit", "live"), external=True)
        return settle(one_cell(keys, tmp_path), evidence, scope, Policy("pytest", **policy), today=today)

    return judge


def status(report):
    return report.cells[0].levels[0].status


@pytest.mark.parametrize(
    ("worse", "better"),
    list(combinations(["failing", "flaky", "inconclusive", "skipped", "missing", "not run", "covered"], 2)),
)
def test_the_worst_result_at_a_level_wins(judge, worse, better):
    assert status(judge([result(better, "a"), result(worse, "b")])) == worse


@pytest.mark.parametrize(
    ("keys", "unit", "live", "state"),
    [
        ("", "covered", None, "holds"),
        ("", "covered", "skipped", "holds"),
        ("", "covered", "inconclusive", "holds"),
        ("", "covered", "flaky", "lost"),
        ("", "covered", "failing", "lost"),
        ("", "covered", "not run", "not run"),
        ("", None, "covered", "lost"),
        ("requires: live", None, "covered", "holds"),
        ("requires: [unit, live]", "covered", None, "lost"),
        ("requires: [unit, live]", "covered", "covered", "holds"),
        (ANY, "covered", None, "holds"),
        (ANY, "skipped", "covered", "holds"),
        (ANY, "covered", "flaky", "lost"),
        (ANY, "failing", "covered", "lost"),
        (ANY, "skipped", "inconclusive", "lost"),
        (ANY, None, None, "lost"),
        (ANY, None, "not run", "not run"),
        (ANY, "covered", "not run", "not run"),
        ("enforced: false", "failing", None, "gap"),
        ("tracked: {store: later}", None, None, "gap"),
        ("exempt: {store: {reason: None kept.}}", "failing", None, "exempt"),
    ],
)
def test_when_a_cell_holds(judge, keys, unit, live, state):
    report = judge([result(s, level=level) for level, s in [("unit", unit), ("live", live)] if s], keys)
    assert (report.cells[0].state, report.passed) == (state, state != "lost")


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([("skipped", "a", "x.xml"), ("covered", "a", "y.xml")], "covered"),
        ([("skipped", "a", "x.xml"), ("covered", "b", "y.xml")], "skipped"),
        ([("skipped", "a", "x.xml"), ("covered", "a", "x.xml")], "skipped"),
        ([(s, "a", file) for s in ("skipped", "covered") for file in ("x.xml", "y.xml")], "skipped"),
        ([("skipped", "a", "x.xml"), ("not run", "a", "y.xml")], "skipped"),
        ([("failing", "a", "x.xml"), ("covered", "a", "y.xml")], "failing"),
        ([("inconclusive", "a", "x.xml"), ("covered", "a", "y.xml")], "inconclusive"),
        ([("covered", "a", "x.xml"), ("covered", "a", "y.xml")], "covered"),
        ([("not run", "a", "x.xml"), ("covered", "a", "y.xml")], "covered"),
        ([("not run", "a", "x.xml"), ("covered", "b", "y.xml")], "not run"),
    ],
)
def test_across_files_only_a_skip_or_an_absence_is_made_up_for(judge, results, expected):
    assert status(judge([result(s, name, source=source) for s, name, source in results])) == expected


def test_a_pass_at_another_level_does_not_cancel_a_skip(judge):
    results = [result("skipped", source="x.xml"), result("covered", level="live", source="y.xml")]
    assert status(judge(results)) == "skipped"


@pytest.mark.parametrize(("uncollected", "expected"), [((), "missing"), (("test_b.py",), "not run")])
@pytest.mark.parametrize(("results", "keys"), [([], ""), ([result("covered")], "proven_by: {store: b}")])
def test_only_a_complete_collection_can_find_something_missing(judge, results, keys, uncollected, expected):
    assert status(judge(results, keys, uncollected=uncollected)) == expected


def test_the_committed_status_is_never_evidence(judge, tmp_path):
    before = one_cell(folder=tmp_path)
    write_atomically(generated_files(before, entries_for(before, {KEY: {"unit": "covered"}})))
    assert [finding.kind for finding in judge([], check=True).findings] == ["lost"]


@pytest.mark.parametrize(
    ("today", "kinds"),
    [
        (date(2027, 6, 15), []),
        (date(2027, 6, 16), ["expiring"]),
        (date(2027, 6, 30), ["expiring"]),
        (date(2027, 7, 1), ["expired"]),
    ],
)
def test_an_exemption_warns_and_then_ends_but_the_files_ignore_the_clock(judge, today, kinds):
    keys = "exempt: {store: {reason: For now., until: 2027-06-30}}"
    judge([], keys, today=date(2020, 1, 1))
    report = judge([], keys, today=today, check=True)
    assert ([finding.kind for finding in report.findings], report.passed) == (kinds, kinds != ["expired"])


def test_a_tracked_gap_that_has_closed_is_pointed_out(judge):
    report = judge([result("covered")], "tracked: {store: later}")
    assert ([finding.kind for finding in report.findings], report.passed) == (["closed"], True)


@pytest.mark.parametrize(
    ("before", "after", "weaker"),
    [
        ("requires: [unit, live]", "", True),
        ("", "requires: [unit, live]", False),
        ("requires: [unit]", "", False),
        ("requires: [unit, live]", ANY, True),
        ("", ANY, True),
        ("", "requires_any: unit", False),
        ("requires_any: unit", ANY, True),
        ("requires_any: unit", "requires: live", True),
        (ANY, ANY, False),
        (ANY, "requires: live", False),
        (ANY, "requires_any: live", False),
        ("enforced: false", "exempt: {store: {reason: None kept.}}", False),
        ("tracked: {store: later}", "", False),
    ],
)
def test_what_counts_as_weakening(judge, before, after, weaker):
    results = [result("covered"), result("covered", level="live")]
    judge(results, before)
    assert judge(results, after).passed != weaker


@pytest.mark.parametrize(("committed", "state"), [("covered", "not judged"), ("missing", "lost")])
def test_any_level_is_left_to_another_job_only_if_that_job_has_proven_it(tmp_path, committed, state):
    registry = one_cell(ANY, tmp_path)
    write_atomically(generated_files(registry, entries_for(registry, {KEY: {"live": committed}})))
    report = settle(registry, Evidence(), Scope(("unit",), external=True), Policy("pytest", check=True))
    assert (report.cells[0].state, report.passed) == (state, state != "lost")


def measured(name, median, **fields):
    return result("covered", name, stats={"median": median}, **fields)


def reference(name, median, status="covered", **fields):
    return Result(name, name, (), status, stats={"median": median}, **fields)


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([measured("a", 3), reference("quiet", 1)], "covered"),
        ([measured("a", 3.01), reference("quiet", 1)], "failing"),
        ([measured("a", 3), measured("quiet", 1)], "covered"),
        ([measured("a", 3), reference("quiet", 1), result("covered", "plain")], "covered"),
        ([measured("quiet", 1)], "inconclusive"),
        ([result("covered", "plain"), reference("quiet", 1)], "inconclusive"),
        ([measured("a", 3), reference("quiet", 0)], "inconclusive"),
        ([measured("a", 3), reference("quiet", 1, "failing")], "inconclusive"),
        ([measured("a", 3), reference("quiet", 1, source="other.xml")], "inconclusive"),
        ([measured("a", 3), reference("quiet1", 1), reference("quiet2", 9)], "inconclusive"),
        ([measured("a[big]", 20), reference("quiet[small]", 1), reference("quiet[big]", 9)], "covered"),
        ([measured("a[small]", 20), reference("quiet[small]", 1), reference("quiet[big]", 9)], "failing"),
    ],
)
def test_a_ratio_needs_one_measured_reference_in_the_same_run(judge, results, expected):
    assert status(judge(results, "budget: {at_most: 3x, of: 'quiet*'}")) == expected
