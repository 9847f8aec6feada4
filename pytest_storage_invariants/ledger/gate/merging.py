"""One error for one cause. A deleted test, or a faulty function, troubles several checks on a source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.wording import counted
from ..text.spelling import some_of
from .findings import Finding

_NAMES_SHOWN = 12


def merged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings in their order, with those of one subject that share a cause as one."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        groups.setdefault(_cause(finding) or index, []).append(finding)
    faulty = {site for finding in findings for site in finding.failing_sites}
    for group in groups.values():
        first = group[0]
        if first.untried and faulty.issuperset(site for finding in group for site in finding.untried):
            yield replace(
                _untried_together(group), fix="Mend the fault there first, since it may be the cause."
            )
        elif len(group) == 1:
            yield first
        elif first.untried:
            yield _untried_together(group)
        else:
            also = some_of([str(finding.cell) for finding in group[1:]], _NAMES_SHOWN)
            yield replace(first, message=f"{first.message}. The same goes for {also}")


def _cause(finding: Finding) -> object:
    if finding.cell is None:
        return None
    if finding.untried:
        return finding.cell.subject, finding.severity
    how = finding.message.removeprefix(str(finding.cell))
    if finding.failing_sites:
        return finding.cell.subject, how, finding.failing_sites
    if finding.kind in ("weakened", "closed", "renamed") and finding.reasons:
        return finding.cell.subject, how, finding.reasons
    return None


def _untried_together(group: Sequence[Finding]) -> Finding:
    cells = list(dict.fromkeys(finding.cell for finding in group if finding.cell))
    sites = sorted({site for finding in group for site in finding.untried})
    weakenings = [finding for finding in group if finding.kind == "weakened"]
    emptied = [finding.cell.invariant for finding in group if finding.kind == "lost" and finding.cell]
    reasons = [reason for finding in weakenings or group for reason in finding.reasons]
    first = (weakenings or group)[0]
    fix = first.fix if weakenings else "Have a passing test reach each site."
    if emptied:
        fix += f" No site is left to try for {some_of(emptied, _NAMES_SHOWN)}. "
        fix += "If that is meant, first track or remove each in the registry."
    hows = {finding.message.removeprefix(f"{finding.cell} ") for finding in weakenings}
    how = hows.pop() if len(hows) == 1 else f"is not tried at {some_of(sites, _NAMES_SHOWN)}"
    return replace(
        first,
        message=f"{cells[0].subject} {how}, which weakens {counted(len(cells), 'check')}",
        reasons=tuple(dict.fromkeys(reasons)),
        fix=fix,
    )
