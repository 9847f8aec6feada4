"""A specimen that has one verdict through its adapter never has the opposite one through a test of it."""

from collections import Counter
from pathlib import Path

import pytest

from pytest_storage_invariants.checks.catalog import EXPERIMENTS
from pytest_storage_invariants.engine import probe
from tests.specimens import expectations

from .files import project

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
# Each specimen has functions of its own, so that it is an entry point beside those that share its code.
CALLS = """
def open_{n}(directory): return {name}(directory)
def write_{n}(store): return store.write("a")
def batch_{n}(store): return store.write_many(["b", "c", "d"])
def checkpoint_{n}(store): return store.checkpoint()
def close_{n}(store): return store.close()
"""
TEST = """
def test_{n}(tmp_path):
    store = calls.open_{n}(tmp_path)
    calls.write_{n}(store)
    getattr(store, "write_many", None) and calls.batch_{n}(store)
    getattr(store, "checkpoint", None) and calls.checkpoint_{n}(store)
    calls.close_{n}(store)
"""
OTHER_QUESTIONS = {
    "checkpoint.never_silently_noops": {
        # An adapter says which counter the application shows. From a test, any counter may be that one.
        *("SwallowsTheRefusal", "WarnsOnTheThirdSkipInARow"),
        # Through an adapter only `checkpoint()` is judged, and not a write that drops its result.
        "CheckpointsInEveryWrite",
    },
    # A second call with the same key raises even in turn, so the same error in a race says nothing.
    "callers.safe_across_processes": {"NumbersItsOwnRows"},
    # Only an adapter's script makes the disk fail inside a checkpoint.
    "failure.leaves_nothing_behind": {
        "LogsAFatalCheckpointInItsWrite",
    },
}


@pytest.mark.parametrize(
    "check",
    [
        id
        for id, check in EXPERIMENTS.items()
        if {"rows", "checkpoint"} & {*check.on}
        and check.check.fits_adapter
        # These tests hand each call its store and await nothing, which leaves shared connections untried.
        and id != "callers.safe_across_threads"
    ],
)
def test_the_two_ways_never_contradict_each_other(tmp_path, monkeypatch, check):
    expected = [
        each
        for each in expectations()
        if each.check == check and each.status in ("covered", "failing") and "gevent" not in each.adapter
    ]
    names = list(enumerate(each.adapter.replace(":", ".") for each in expected))
    project(
        tmp_path,
        calls="".join(f"import {name.rpartition('.')[0]}{CALLS.format(n=n, name=name)}" for n, name in names),
        test_calls="import calls" + "".join(TEST.format(n=n) for n, _ in names),
    )
    monkeypatch.setattr(probe, "one_for_each_site", tuple)
    source = probe.Source(
        ("calls.py", str(ROOT / "tests/specimens")), tmp_path, ("-o", f"pythonpath={ROOT}"), timeout=1
    )
    found = probe.find_and_try_sites(source, [check], lambda _line: None)[check]
    contradicted, agreed = {}, Counter()
    for n, each in enumerate(expected):
        verdicts = [site for site in found if site.test.endswith(f"::test_{n}")]
        statuses = {site.status for site in verdicts}
        is_covered = "covered" in statuses and not any(site.limit in ("steps", "doubt") for site in verdicts)
        status = "failing" if "failing" in statuses else "covered" if is_covered else None
        if status == each.status:
            agreed[status] += 1
        elif status:
            contradicted[each.adapter.partition(":")[2]] = (
                each.says,
                {site.reason for site in verdicts if site.status == status},
            )
    assert contradicted.keys() == OTHER_QUESTIONS.get(check, set()), contradicted
    # Having no verdict is not agreeing. Some specimens' bugs lie in operations that these tests do not call.
    assert agreed.keys() == {"covered", "failing"}
    # A call that commits in steps is left to write.survives_retry.
    in_steps = {site.test for site in found if site.limit == "steps"}
    assert agreed.total() >= (len(expected) - len(in_steps)) / 2, (agreed, len(expected))
