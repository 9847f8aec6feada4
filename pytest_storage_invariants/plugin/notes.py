"""What only the process that runs a test can know, carried on the test's reports to the one that gates."""

from __future__ import annotations

import json
import sys
import traceback
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from ..core.verdict import Verdict
from ..ledger.registry.model import STATS
from ..ledger.text.files import shown
from .claims import registry_of

NOTE = "storage_invariants_note"
"""The attribute of a report that holds its note, as JSON."""
_ASSERTS_OFF = "ran with assert statements turned off. Run it without python -O or PYTHONOPTIMIZE"


class _Known:
    """What is known of an item beyond its reports. Most items have none."""

    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []
        self.doubt = ""
        self.has_failed = False


_KNOWN = pytest.StashKey[_Known]()


def attach_verdict(item: pytest.Item, verdict: Verdict) -> None:
    """Make a verdict part of an item's evidence, at any time up to the end of its teardown.

    A verdict other than `covered` decides the status whatever the test then does: `inconclusive` stays so
    although the test fails, and `not_applicable` gives `missing`.
    """
    item.stash.setdefault(_KNOWN, _Known()).verdicts.append(verdict)


def attach_doubt(item: pytest.Item, reason: str) -> None:
    """Make an item `inconclusive` if its call passes."""
    item.stash.setdefault(_KNOWN, _Known()).doubt = reason


class NoteTaker:
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        stats = _benchmark_stats(item) if call.when == "call" else None
        if stats is None and call.excinfo is None and not sys.flags.optimize and _KNOWN not in item.stash:
            return report
        known = item.stash.setdefault(_KNOWN, _Known())
        note: dict[str, Any] = {} if stats is None else {"stats": stats}
        if call.excinfo is not None and report.failed and not known.verdicts:
            note["where"] = _line_in_project(item.config, call.excinfo)
        if known.verdicts:
            note["verdicts"], known.verdicts = list(map(asdict, known.verdicts)), []
        if call.when == "call" and report.passed and (doubt := known.doubt or _doubt_of_asserts(item)):
            note["doubt"] = doubt
        # Some retry plugins never report the attempt that failed.
        if call.excinfo is not None:
            known.has_failed = True
        elif known.has_failed:
            note["raised_earlier"] = True
        if note:
            # As ASCII text it survives xdist, which refuses enums and lone surrogates.
            setattr(report, NOTE, json.dumps(note))
        return report


def _line_in_project(config: pytest.Config, error: pytest.ExceptionInfo[BaseException]) -> str:
    """The innermost line of a failure that is the team's own, and not a library's."""
    for frame, line in reversed(list(traceback.walk_tb(error.tb))):
        path = Path(frame.f_code.co_filename)
        is_library = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        if path.is_relative_to(config.rootpath) and not is_library:
            return f"{shown(path, registry_of(config).folder)}:{line}"
    return ""


def _doubt_of_asserts(item: pytest.Item) -> str:
    """Under -O pytest keeps the asserts of test modules, but not those of the modules that they call."""
    is_built_in_check = type(item).__module__.startswith(f"{__package__}.")
    return _ASSERTS_OFF if sys.flags.optimize and not is_built_in_check else ""


def _benchmark_stats(item: pytest.Item) -> dict[str, float] | None:
    fixture = (getattr(item, "funcargs", None) or {}).get("benchmark")
    if fixture is None:
        return None
    stats = getattr(getattr(fixture, "stats", None), "stats", None)
    return {name: float(getattr(stats, name)) for name in STATS} if stats else {}
