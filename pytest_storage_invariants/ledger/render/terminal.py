"""The gate's answer for a terminal or a CI log."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from ...core.diagnostics import Style, lines_of
from ...core.wording import counted
from ..gate.findings import Finding
from ..gate.run_report import RunReport
from ..text.escaping import terminal_line
from ..text.spelling import some_of

Tone = Literal["red", "yellow", "green", "plain"]

_REASONS_SHOWN = 5
_NOT_RUN_SHOWN = 10
_TONES: dict[Style, Tone] = {"data": "red", "outage": "red", "advice": "yellow", "mark": "red"}


def render_terminal(report: RunReport) -> list[tuple[Tone, str]]:
    # One early failure can leave every cell unrun, and must not be scrolled away by them.
    surplus = {
        finding.cell for finding in [f for f in report.findings if f.kind == "not_run"][_NOT_RUN_SHOWN:]
    }
    findings = [f for f in report.merged_findings if f.kind != "not_run" or f.cell not in surplus]
    lines: list[tuple[Tone, str]] = []
    for diagnostic, repeat in report.diagnostics("failing"):
        lines += [(_TONES.get(style, "plain"), text) for style, text in lines_of(diagnostic, repeat)]
        lines.append(("plain", ""))
    lines += [line for finding in findings for line in _finding(report, finding)]
    if surplus:
        lines.append(("red", f"{counted(len(surplus), 'more cell')} did not run in full."))
    if report.judged_levels:
        lines.append(("plain", totals_sentence(report)))
    if sites := sites_sentence(report):
        lines.append(("plain", sites))
    if report.written:
        lines.append(("plain", f"Wrote {' and '.join(report.written)}."))
    elif report.held_back:
        lines.append(("plain", f"Nothing was written: {report.held_back}."))
    lines.append(("green" if report.passed else "red", gate_sentence(report)))
    return [(tone, terminal_line(text)) for tone, text in lines]


def totals_sentence(report: RunReport) -> str:
    words = {"holds": "proven", "gap": "unproven but not enforced", "not judged": "not judged by this run"}
    if not report.has_gate:
        words = {"holds": "covered", "lost": "failing or inconclusive", "gap": "with no site to try"}
    parts = [f"{count} {words.get(state, state)}" for state, count in report.totals.items() if count]
    cells = counted(len(report.cells), "cell" if report.has_gate else "check")
    return f"{cells}: {', '.join(parts)}." if parts else f"{cells}."


def sites_sentence(report: RunReport) -> str:
    """A site is counted under each status that any check gave it."""
    by_status: dict[str, set[tuple[str, str]]] = {}
    for result in report.cells:
        for each in result.site_verdicts if result.sites else ():
            by_status.setdefault(result.sites[each.site].status, set()).add(
                (result.cell.key.subject, each.site)
            )
    words = {"failing": "failing", "known fault": "with known faults", "untried": "untried for some check"}
    parts = [f"{len(by_status[status])} {text}" for status, text in words.items() if status in by_status]
    sites = counted(len(set().union(*by_status.values())), "site")
    return f"{sites}: {', '.join(parts) or 'none failing or untried'}." if by_status else ""


def gate_sentence(report: RunReport) -> str:
    if not report.has_gate:
        if red := len(report.errors_by_cell):
            return f"{counted(red, 'check')} did not hold."
        return "No check failed." if report.whole else "Nothing was checked."
    if not report.passed:
        errors = sum(finding.severity == "error" for finding in report.merged_findings)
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
    if finding.failing_sites:
        yield "plain", f"    why: it fails at {some_of(finding.failing_sites)}, as shown above"
        # The paths above start from the registry's folder.
        if finding.file and finding.file.folder != Path.cwd():
            yield from (("plain", f"    at: {where}") for where in finding.where[:_REASONS_SHOWN])
        yield "plain", "    next: Apply the fix. To keep a fault for now, list its site under except_at."
        return
    for reason in finding.reasons[:_REASONS_SHOWN]:
        yield "plain", f"    why: {reason}"
    if len(finding.reasons) > _REASONS_SHOWN:
        yield "plain", f"    and {len(finding.reasons) - _REASONS_SHOWN} more"
    for where in finding.where[:_REASONS_SHOWN]:
        yield "plain", f"    at: {where}"
    if finding.fix:
        yield "plain", f"    next: {finding.fix}"
