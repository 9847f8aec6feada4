"""Every check against every specimen that says what it expects of it."""

import re
from pathlib import Path

import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter
from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS
from pytest_storage_invariants.system.process import outside
from tests.adapter.checking import run_check
from tests.specimens import expectations

ROOT = Path(__file__).parents[2]
EXPECTATIONS = expectations()


def cases():
    """The first specimen of each check and status runs in `make test`. The others are `long`."""
    seen = set()
    for expected in EXPECTATIONS:
        kind = (expected.check, expected.status)
        yield pytest.param(expected, id=str(expected), marks=[pytest.mark.long] if kind in seen else [])
        seen.add(kind)


@pytest.mark.parametrize("expected", list(cases()))
def test_verdict(runner_of, expected):
    runner = runner_of(Adapter(expected.adapter, ROOT, expected.timeout))
    verdict = runner.run(expected.check, dict(expected.settings))
    assert verdict.status == expected.status, verdict.describe()
    assert expected.says in verdict.reason
    assert "\n" not in verdict.reason
    assert bool(verdict.fix) == bool(verdict.harm) == (verdict.status == "failing")


@pytest.mark.parametrize(
    ("check", "engine"), [(check.id, engine) for check in ADAPTER_CHECKS.values() for engine in check.engines]
)
def test_check_has_a_correct_specimen_and_two_broken_ones(check, engine):
    statuses = [each.status for each in EXPECTATIONS if (each.check, each.engine) == (check, engine)]
    assert statuses.count("covered") >= 1
    assert statuses.count("failing") >= 2


def test_history_shows_the_failing_call_inside_the_duckdb_hold():
    target = Adapter("tests.specimens.duckdb_broken:FailsTheBatch", ROOT)
    history = run_check("pipeline.batch.independent_of_window_io", target).history
    (hold,) = (event for event in history if event.outcome == "held")
    (call,) = (event for event in history if event.outcome == "raised")
    assert (hold.lane, call.lane, call.label) == ("background", "application", "write()")
    assert hold.start < call.start < call.end < hold.end
    assert "Cannot CHECKPOINT" in call.detail


def test_history_marks_a_call_that_broke_the_claim_silently():
    target = Adapter("tests.specimens.sqlite_broken:DropsTheResultRow", ROOT)
    *earlier, last = run_check("checkpoint.never_silently_noops", target).history
    assert (last.label, last.outcome) == ("checkpoint()", "violated")
    assert {event.outcome for event in earlier} == {"ok", "held"}


def test_soak_keeps_its_samples_and_shows_progress(monkeypatch):
    monkeypatch.setattr("pytest_storage_invariants.system.progress._EVERY", 0)
    lines = []
    target = Adapter("tests.specimens.sqlite_broken:KeepsEveryResult", ROOT)
    verdict = run_check("memory.flat_under_soak", target, settings={"cycles": 400}, progress=lines.append)
    (first_cycle, first_size), (last_cycle, last_size) = verdict.memory[30], verdict.memory[-1]
    assert (last_size - first_size) / (last_cycle - first_cycle) == pytest.approx(4000, rel=0.2)
    assert "bytes per cycle" in verdict.reason
    assert {*verdict.allowance.judged} < dict(verdict.memory).keys()
    assert lines[-1].startswith(f"{last_cycle} cycles")


def test_soak_with_a_missing_sample_is_inconclusive(monkeypatch):
    monkeypatch.setattr("pytest_storage_invariants.system.process.outside.resident_bytes", lambda pid: None)
    target = Adapter("tests.specimens.sqlite_store:Store", ROOT)
    verdict = run_check("memory.flat_under_soak", target, settings={"cycles": 20})
    assert (verdict.status, verdict.reason) == ("inconclusive", "the memory sample after 1 cycles is missing")


def test_call_that_a_rival_keeps_waiting_on_a_busy_machine_has_not_hung(monkeypatch):
    """The rival stays for 2 s of the application's own time. Here that takes longer than the timeout."""
    read = outside.Stopwatch.read
    monkeypatch.setattr(outside.Stopwatch, "read", lambda stopwatch: read(stopwatch) / 2.5)
    target = Adapter("tests.specimens.sqlite_correct:CheckpointsUntilItSucceeds", ROOT, 4)
    verdict = run_check("storage.reclaimed_after_release", target)
    assert verdict.status == "covered", verdict.describe()


def test_sweep_that_is_cut_short_is_inconclusive():
    target = Adapter("tests.specimens.sqlite_store:Store", ROOT)
    verdict = run_check("write.survives_crash", target, settings={"statements": 1})
    assert verdict.status == "inconclusive"
    assert "raise `statements`" in verdict.reason


@pytest.mark.parametrize(
    ("check", "counted"),
    [
        ("open.safe_when_concurrent", r"each of (\d+) statements"),
        ("power.never_corrupts", r"each of (\d+) states"),
    ],
)
def test_sweep_shows_each_step_out_of_as_many_as_it_makes(monkeypatch, check, counted):
    monkeypatch.setattr("pytest_storage_invariants.system.progress._EVERY", 0)
    lines = []
    verdict = run_check(check, Adapter("tests.specimens.sqlite_store:Store", ROOT), progress=lines.append)
    total = int(re.search(counted, verdict.reason)[1])
    assert [line.partition(" ")[2] for line in lines[:total]] == [f"{n + 1} of {total}" for n in range(total)]
