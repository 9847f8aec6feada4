"""A failed check's reason, fix and repeat command are printed once, under pytest's FAILURES heading.

pytest's short summary and the gate's section would each repeat them. Report files keep the full text.
The faults of a source are printed in the gate's section instead, since several checks may share one.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import pytest

from ..ledger.gate.findings import Finding
from ..ledger.gate.run_report import RunReport
from ..ledger.text.escaping import terminal_line
from .notes import NOTE


def shorten_summaries(failures: Iterable[object]) -> dict[str, str]:
    """Cut the short summary of each failure that is a verdict to its status and place.

    An inconclusive verdict that an earlier failure has already printed, such as an adapter's import error,
    becomes a pointer to that one.

    Returns the reasons that were cut, by node id. Call it after the JUnit file has taken its messages.
    """
    reasons = {}
    first_with: dict[tuple[str, str], str] = {}
    for report in failures:
        crash = getattr(getattr(report, "longrepr", None), "reprcrash", None)
        if crash is None or not isinstance(report, pytest.TestReport):
            continue
        for verdict in json.loads(getattr(report, NOTE, "{}")).get("verdicts", ()):
            status, reason, where = verdict["status"], verdict["reason"], verdict["where"]
            if status == "failing" and verdict["sites"] and report.when == "call":
                crash.message = terminal_line(f"{status} at {where}" if where else status)
                report.longrepr = f"{crash.message}. See the section 'storage invariants' below."
            elif terminal_line(f"{status}: {reason}") in crash.message:
                crash.message = terminal_line(f"{status} at {where}" if where else status)
                reasons[report.nodeid] = reason
                if status == "inconclusive":
                    first = first_with.setdefault((reason, verdict["detail"]), report.nodeid)
                    if first != report.nodeid:
                        report.longrepr = terminal_line(f"inconclusive, for the same cause as {first}")
    return reasons


def pointing_above(report: RunReport, printed: Mapping[str, str]) -> RunReport:
    """The report, with a pointer in place of each reason that is already `printed`, by node id."""
    pointers = {f"{nodeid}: {reason}": f"see {nodeid} under FAILURES" for nodeid, reason in printed.items()}

    def pointing(finding: Finding) -> Finding:
        if finding.untried:
            return finding
        if finding.reasons and all(reason in pointers for reason in finding.reasons):
            finding = replace(finding, fix="")
        return replace(finding, reasons=tuple(pointers.get(reason, reason) for reason in finding.reasons))

    return replace(report, findings=tuple(map(pointing, report.findings)))
