"""From the stream of pytest's reports to how each test ended."""

from __future__ import annotations

from dataclasses import dataclass, field

import pytest

from ..ledger.evidence import Result, Verdict, first_line
from ..ledger.shard import verdict_from_plain
from ..ledger.statuses import NOT_RUN, STATUSES, Outcome, Status
from .notes import note_of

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
    seconds: float = 0.0
    troubles: list[tuple[Status, str]] = field(default_factory=list)
    verdicts: tuple[Verdict, ...] = ()
    stats: dict[str, float] | None = None

    def take(self, report: pytest.TestReport) -> None:
        if note := note_of(report):
            self.verdicts += tuple(map(verdict_from_plain, note.get("verdicts", ())))
            self.stats = note.get("stats", self.stats)
            self.raised_earlier |= "raised_earlier" in note
        subtest = hasattr(report, "context")
        if not subtest:
            self.seconds += report.duration
            self.called |= report.when == "call"
        if report.outcome != "passed" or hasattr(report, "wasxfail"):
            self.troubles.append(_trouble(report, subtest))
            # Retry plugins each have a word of their own for an attempt that they discard.
            self.retried = report.outcome not in ("passed", "failed", "skipped")
        self.ended = self.retried or report.when not in ("setup", "call")

    def outcome(self) -> tuple[Outcome, str]:
        judged = [(_STATUS_OF_VERDICT[v.status], v.reason) for v in self.verdicts if v.status != "covered"]
        if troubles := judged or self.troubles:
            return min(troubles, key=lambda trouble: STATUSES.index(trouble[0]))
        if not (self.called and self.ended):
            return NOT_RUN, ""
        if self.raised_earlier:
            return "flaky", "passed only on a retry"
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
    def __init__(self) -> None:
        self._of_test: dict[str, list[_Attempt]] = {}
        # Under `--dist each`, several workers are at the same test at once.
        self._open: dict[tuple[str, object], _Attempt] = {}

    def take(self, report: pytest.TestReport) -> None:
        nodeid = report.nodeid
        key = (nodeid, getattr(report, "node", None))
        attempt = self._open.pop(key, None)
        if attempt is None:
            attempt = _Attempt()
            self._of_test.setdefault(nodeid, []).append(attempt)
        attempt.take(report)
        if not attempt.ended:
            self._open[key] = attempt

    def result(self, nodeid: str, planned: Result) -> Result:
        """The planned test, with how it ended."""
        # The teardown that follows a discarded attempt is not an attempt of its own.
        attempts = [a for a in self._of_test.get(nodeid, ()) if a.called or a.troubles]
        if not attempts:
            return planned
        discarded = [attempt for attempt in attempts if attempt.retried]
        counted = [attempt for attempt in attempts if not attempt.retried] or discarded[:1]
        attempt = counted[0] if len(counted) == 1 else min(counted, key=_rank)
        status, reason = attempt.outcome()
        if discarded and status != "failing" and attempt is not discarded[0]:
            first = discarded[0].outcome()[1]
            if status in ("covered", "flaky"):
                status, reason = "flaky", f"passed only on a retry; first attempt: {first}"
            else:
                status, reason = discarded[0].outcome()
        return Result(
            id=planned.id,
            name=planned.name,
            claims=planned.claims,
            kind=planned.kind,
            status=status,
            reason=reason,
            seconds=round(sum(each.seconds for each in attempts), 6),
            verdicts=tuple(verdict for each in attempts for verdict in each.verdicts),
            stats=attempt.stats,
        )


def _rank(attempt: _Attempt) -> int:
    status = attempt.outcome()[0]
    return len(STATUSES) if status == NOT_RUN else STATUSES.index(status)
