"""What only the process that runs a test can know, carried on the test's reports to the one that gates."""

from __future__ import annotations

import json
import sys
from collections.abc import Generator
from dataclasses import asdict
from typing import Any

import pytest

from ..ledger.registry import STATS
from ..verdict import Verdict

NOTE = "storage_invariants_note"
"""The attribute of a report that holds its note, as JSON."""
_VERDICTS = pytest.StashKey[list[Verdict]]()
_HAS_FAILED = pytest.StashKey[bool]()
_DOUBT = pytest.StashKey[str]()
_ASSERTS_OFF = "ran with assert statements turned off. Run it without python -O or PYTHONOPTIMIZE"


def attach_verdict(item: pytest.Item, verdict: Verdict) -> None:
    """Make a verdict part of an item's evidence, at any time up to the end of its teardown.

    A verdict other than `covered` decides the status whatever the test then does: `inconclusive` stays so
    although the test fails, and `not_applicable` gives `missing`.
    """
    item.stash.setdefault(_VERDICTS, []).append(verdict)


def attach_doubt(item: pytest.Item, reason: str) -> None:
    """Make an item `inconclusive` if its call passes."""
    item.stash[_DOUBT] = reason


class NoteTaker:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        note: dict[str, Any] = {}
        if _VERDICTS in item.stash:
            note["verdicts"] = [asdict(verdict) for verdict in item.stash[_VERDICTS]]
            del item.stash[_VERDICTS]
        if call.when == "call":
            if (stats := _benchmark_stats(item)) is not None:
                note["stats"] = stats
            if (sys.flags.optimize or _DOUBT in item.stash) and report.passed:
                note["doubt"] = _doubt(item)
        # Some retry plugins never report the attempt that failed.
        if call.excinfo is not None:
            item.stash[_HAS_FAILED] = True
        elif _HAS_FAILED in item.stash:
            note["raised_earlier"] = True
        if note:
            # As ASCII text it survives xdist, which refuses enums and lone surrogates.
            setattr(report, NOTE, json.dumps(note))
        return report


def _doubt(item: pytest.Item) -> str:
    """Under -O pytest keeps the asserts of test modules, but not those of the modules that they call."""
    is_built_in_check = type(item).__module__.startswith(f"{__package__}.")
    return item.stash.get(_DOUBT, "" if is_built_in_check else _ASSERTS_OFF)


def _benchmark_stats(item: pytest.Item) -> dict[str, float] | None:
    fixture = (getattr(item, "funcargs", None) or {}).get("benchmark")
    if fixture is None:
        return None
    stats = getattr(getattr(fixture, "stats", None), "stats", None)
    return {name: float(getattr(stats, name)) for name in STATS} if stats else {}
