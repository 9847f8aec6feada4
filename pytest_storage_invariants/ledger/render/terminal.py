"""The gate's answer for a terminal or a CI log."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from ..gate.findings import Finding
from ..gate.run_report import RunReport
from ..text.spelling import counted
from .escaping import terminal_line

Tone = Literal["red", "yellow", "green", "plain"]

_REASONS_SHOWN = 5
_NOT_RUN_SHOWN = 10


def render_terminal(report: RunReport) -> list[tuple[Tone, str]]:
    # One early failure can leave every cell unrun, and must not be scrolled away by them.
    surplus = {
        finding.cell for finding in [f for f in report.findings if f.kind == "not_run"][_NOT_RUN_SHOWN:]
    }
    findings = [f for f in report.findings if f.kind != "not_run" or f.cell not in surplus]
    lines = [line for finding in findings for line in _finding(report, finding)]
    if surplus:
        lines.append(("red", f"{counted(len(surplus), 'more cell')} did not run in full."))
    if report.judged_levels:
        lines.append(("plain", totals_sentence(report)))
    if report.written:
        lines.append(("plain", f"Wrote {' and '.join(report.written)}."))
    elif report.held_back:
        lines.append(("plain", f"Nothing was written: {report.held_back}."))
    lines.append(("green" if report.passed else "red", gate_sentence(report)))
    return [(tone, terminal_line(text)) for tone, text in lines]


def totals_sentence(report: RunReport) -> str:
    words = {"holds": "proven", "gap": "unproven but not enforced", "not judged": "not judged by this run"}
    parts = [f"{count} {words.get(state, state)}" for state, count in report.totals.items() if count]
    cells = counted(len(report.cells), "cell")
    return f"{cells}: {', '.join(parts)}." if parts else f"{cells}."


def gate_sentence(report: RunReport) -> str:
    if not report.passed:
        errors = sum(finding.severity == "error" for finding in report.findings)
        return f"The gate fails with {counted(errors, 'error')}."
    if not report.judged_levels:
        return "The committed files match the registry. No test was run."
    return "The gate holds." if report.whole else "The gate holds for what ran."


def _finding(report: RunReport, finding: Finding) -> Iterator[tuple[Tone, str]]:
    place = finding.place or report.registry.label
    yield (
        "red" if finding.severity == "error" else "yellow",
        f"{place}: {finding.severity}: {finding.message}",
    )
    for reason in finding.reasons[:_REASONS_SHOWN]:
        yield "plain", f"    why: {reason}"
    if len(finding.reasons) > _REASONS_SHOWN:
        yield "plain", f"    and {len(finding.reasons) - _REASONS_SHOWN} more"
    for where in finding.where[:_REASONS_SHOWN]:
        yield "plain", f"    at: {where}"
    if finding.fix:
        yield "plain", f"    next: {finding.fix}"
