"""From the stream of pytest's reports to how each test ended."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pytest

from ..core.verdict import Verdict
from ..ledger.evidence import RETRIED, Result, first_line
from ..ledger.statuses import NOT_RUN, STATUSES, Outcome, Status
from .notes import NOTE

_Key = str | tuple[str, object]
"""A node id, with its worker under xdist: `--dist each` has several workers at the same test at once."""
_STATUS_OF_VERDICT: dict[str, Status] = {
    "failing": "failing",
    "inconclusive": "inconclusive",
    "not_applicable": "missing",
}


@dataclass(slots=True)
class _Attempt:
    """One try at a test, from its first report to its teardown, its crash or the decision to retry it."""

    called: bool = False
    ended: bool = False
    retried: bool = False
    raised_earlier: bool = False
    is_xfail: bool = False
    seconds: float = 0.0
    troubles: tuple[tuple[Status, str], ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    stats: dict[str, float] | None = None
    where: str = ""

    def take(self, report: pytest.TestReport) -> None:
        extras, phase = vars(report), report.when
        subtest = "context" in extras
        if not subtest:
            self.seconds += report.duration
            self.called |= phase == "call"
        if NOTE in extras:
            self._take_note(json.loads(extras[NOTE]))
        if report.outcome != "passed" or "wasxfail" in extras:
            self.troubles += (_trouble(report, subtest),)
            self.is_xfail |= report.skipped and "wasxfail" in extras
            # Retry plugins each have a word of their own for an attempt that they discard.
            self.retried = report.outcome not in ("passed", "failed", "skipped")
        self.ended = self.retried or phase not in ("setup", "call")

    def _take_note(self, note: dict[str, Any]) -> None:
        from ..ledger.readers.shard import verdict_from_plain

        self.verdicts += tuple(map(verdict_from_plain, note.get("verdicts", ())))
        self.stats = note.get("stats", self.stats)
        self.where = self.where or note.get("where", "")
        self.raised_earlier |= "raised_earlier" in note
        if note.get("doubt"):
            self.troubles += (("inconclusive", note["doubt"]),)

    def outcome(self) -> tuple[Outcome, str]:
        judged = [(_STATUS_OF_VERDICT[v.status], v.reason) for v in self.verdicts if v.status != "covered"]
        if troubles := judged or list(self.troubles):
            return min(troubles, key=lambda trouble: STATUSES.index(trouble[0]))
        if not (self.called and self.ended):
            return NOT_RUN, ""
        if self.raised_earlier:
            return "flaky", RETRIED
        return "covered", self.verdicts[-1].reason if self.verdicts else ""


def _trouble(report: pytest.TestReport, subtest: bool) -> tuple[Status, str]:
    where = "a subtest " if subtest else ""
    if hasattr(report, "wasxfail"):
        why = f": {first_line(report.wasxfail)}" if report.wasxfail else ""
        if report.skipped:
            return "failing", f"{where}failed as expected{why}"
        return "inconclusive", f"{where}passed although it is marked xfail{why}"
    if report.skipped:
        return "skipped", f"{where}was skipped: {summary(report)}"
    phase = f" in {report.when}" if report.when in ("setup", "teardown") else ""
    return "failing", f"{where}failed{phase}: {summary(report)}"


def summary(report: pytest.TestReport | pytest.CollectReport) -> str:
    """Why a report is not a pass, in one line."""
    if isinstance(report.longrepr, tuple):
        return first_line(report.longrepr[2].removeprefix("Skipped: "))
    if crash := getattr(report.longrepr, "reprcrash", None):
        return first_line(crash.message)
    lines = str(report.longrepr).splitlines() or [""]
    return first_line(next((line[1:] for line in lines if line.startswith("E  ")), lines[0]))


class Attempts:
    """A plugin of the process that sees every report."""

    def __init__(self) -> None:
        self._open: dict[_Key, _Attempt] = {}
        # Nearly every attempt passes its setup, call and teardown with nothing to note. Until it does
        # anything else, only its time is kept, in the one of these three that says how far it has come.
        # No key is in more than one of `_open`, `_set_up` and `_called`.
        self._set_up: dict[_Key, float] = {}
        self._called: dict[_Key, float] = {}
        self._seconds_of_passes: dict[str, float] = {}
        self._eventful: dict[str, list[_Attempt]] = {}

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        extras = report.__dict__
        key = (report.nodeid, extras["node"]) if "node" in extras else report.nodeid
        if report.outcome == "passed" and not (NOTE in extras or "wasxfail" in extras or "context" in extras):
            phase = report.when
            if phase == "setup":
                if key not in self._open and key not in self._set_up and key not in self._called:
                    self._set_up[key] = report.duration
                    return
            elif phase == "call" and key in self._set_up:
                self._called[key] = self._set_up.pop(key) + report.duration
                return
            elif phase == "teardown" and key in self._called:
                nodeid = key if isinstance(key, str) else key[0]
                self._seconds_of_passes[nodeid] = self._called.pop(key) + report.duration
                return
        if key not in self._open:
            self._open_attempt(key)
        attempt = self._open[key]
        attempt.take(report)
        if attempt.ended:
            self._file(report.nodeid, self._open.pop(key))

    def _open_attempt(self, key: _Key) -> None:
        """Start following an attempt in full, from however far it has plainly passed."""
        called = key in self._called
        self._open[key] = _Attempt(called, seconds=self._set_up.pop(key, 0.0) + self._called.pop(key, 0.0))

    def _file(self, nodeid: str, attempt: _Attempt) -> None:
        # The teardown that follows a discarded attempt is not an attempt of its own.
        if attempt.called or attempt.troubles:
            self._eventful.setdefault(nodeid, []).append(attempt)

    def results(self, planned: Mapping[str, Result], *, is_worker_lost: bool) -> list[Result]:
        """The planned tests, which are given by node id, with how each ended."""
        for key in [*self._set_up, *self._called]:
            self._open_attempt(key)
        while self._open:
            key, attempt = self._open.popitem()
            if is_worker_lost:
                attempt.troubles += (("failing", "its worker ended in an internal error"),)
            self._file(key if isinstance(key, str) else key[0], attempt)
        return [self._result(nodeid, test) for nodeid, test in planned.items()]

    def _result(self, nodeid: str, test: Result) -> Result:
        seconds = self._seconds_of_passes.get(nodeid)
        if nodeid in self._eventful:
            passes = [] if seconds is None else [_Attempt(called=True, ended=True, seconds=seconds)]
            return _after_attempts(test, self._eventful[nodeid] + passes)
        if seconds is None:
            return test
        return Result(test.id, test.name, test.claims, "covered", "", seconds, test.kind)


def _after_attempts(test: Result, attempts: list[_Attempt]) -> Result:
    discarded = [attempt for attempt in attempts if attempt.retried]
    counted = min([attempt for attempt in attempts if not attempt.retried] or discarded, key=_rank)
    status, reason = counted.outcome()
    if discarded and status in ("covered", "flaky"):
        status, reason = "flaky", f"{RETRIED}; first attempt: {discarded[0].outcome()[1]}"
    elif discarded and status != "failing":
        status, reason = discarded[0].outcome()
    return test._replace(
        status=status,
        reason=reason,
        seconds=sum(attempt.seconds for attempt in attempts),
        verdicts=tuple(verdict for attempt in attempts for verdict in attempt.verdicts),
        stats=counted.stats,
        is_xfail=counted.is_xfail,
        where=next((each.where for each in (counted, *discarded) if each.where), ""),
    )


def _rank(attempt: _Attempt) -> int:
    status = attempt.outcome()[0]
    return len(STATUSES) if status == NOT_RUN else STATUSES.index(status)
