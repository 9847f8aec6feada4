"""The run report for a CI job's summary: totals, then what is wrong, then the tests behind each cell."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.diagnostics import Diagnostic, lines_of
from ..evidence import Result
from ..gate.findings import Finding
from ..gate.matrix import CellResult, LevelResult
from ..gate.run_report import RunReport
from ..text.escaping import markdown, markdown_table, terminal_line
from ..text.quantities import duration_text
from .terminal import gate_sentence, sites_sentence, totals_sentence

# GitHub drops a job summary that is over 1 MiB.
_BYTES_PER_SECTION = 180_000
_SHOWN_PER_CELL = 10
_HEADER = ["Invariant", "Subject", "Gate", "Status", "Evidence"]


def render_markdown(report: RunReport) -> str:
    blocks = [
        "# Storage invariants",
        f"**{gate_sentence(report)}** {totals_sentence(report)} {sites_sentence(report)}".rstrip(),
    ]
    if report.findings:
        shown, rest = _fitting([_finding(finding) for finding in report.merged_findings])
        blocks += ["## Findings", *_faults(report.diagnostics("failing")), "\n".join(shown), rest]
    if known := report.diagnostics("known fault"):
        blocks += ["## Known faults", *_faults(known)]
    gaps = [result for result in report.cells_by_urgency if result.state in ("lost", "not run", "gap")]
    others = [result for result in report.cells if result.state in ("holds", "not judged", "exempt")]
    for title, results in (("Gaps", gaps), ("Other cells" if gaps else "Cells", others)):
        if results:
            shown, rest = _fitting([" | ".join(_row(report, result)) for result in results])
            blocks += [f"## {title}", markdown_table(_HEADER, [[row] for row in shown]), rest]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _fitting(entries: Sequence[str]) -> tuple[Sequence[str], str]:
    """The entries that fit in a section, and a sentence about the rest."""
    size = 0
    for index, entry in enumerate(entries):
        size += len(entry.encode())
        if size > _BYTES_PER_SECTION:
            return entries[:index], f"The JSON and HTML reports have the other {len(entries) - index}."
    return entries, ""


def _faults(faults: Sequence[tuple[Diagnostic, str]]) -> list[str]:
    """Each fault is an indented code block, which no text inside it can end."""
    shown, rest = _fitting(
        ["\n".join(f"    {terminal_line(text)}" for _, text in lines_of(*fault)) for fault in faults]
    )
    return [*shown, rest]


def _finding(finding: Finding) -> str:
    place = f" ({markdown(finding.file.label)}, line {finding.line})" if finding.file and finding.line else ""
    lines = [f"- **{finding.severity.capitalize()}:** {markdown(finding.message)}{place}"]
    if finding.failing_sites:
        return lines[0]
    lines += [f"  - Why: {line}" for line in _capped([markdown(reason) for reason in finding.reasons])]
    if finding.fix:
        lines.append(f"  - Next: {markdown(finding.fix)}")
    return "\n".join(lines)


def _row(report: RunReport, result: CellResult) -> list[str]:
    cell = result.cell
    levels = [level for level in result.levels if level.required or level.tests]
    statuses = [_status(level, named=len(report.registry.levels) > 1) for level in levels]
    evidence = [markdown(cell.note)] if cell.note else []
    evidence += [line for level in levels for line in _capped(list(_evidence(level)))]
    return [*(f"`{name}`" for name in cell.key), cell.gate, "<br>".join(statuses), "<br>".join(evidence)]


def _status(level: LevelResult, *, named: bool) -> str:
    word = f"**{level.status}**" if level.broken else level.status
    if not level.judged:
        word = f"not judged (committed as {word})"
    return f"{markdown(level.level)}: {word}" if named else word


def _evidence(level: LevelResult) -> Iterator[str]:
    yield from (markdown(absence.reason) for absence in level.absences)
    yield from map(_test, level.tests)


def _test(test: Result) -> str:
    timing = f", {duration_text(test.seconds)}" if test.seconds else ""
    reason = f": {markdown(test.reason)}" if test.reason else ""
    places = filter(None, [test.where, *(verdict.where for verdict in test.verdicts)])
    where = "".join(f" (at {markdown(place)})" for place in places)
    return f"{markdown(test.id)} ({test.status}{timing}){reason}{where}"


def _capped(lines: list[str]) -> list[str]:
    hidden = len(lines) - _SHOWN_PER_CELL
    return [*lines[:_SHOWN_PER_CELL], f"and {hidden} more"] if hidden > 0 else lines
