"""Everything that one run found. Each report format renders this and nothing else."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ...core.diagnostics import Diagnostic, grouped, severity
from ...core.verdict import SiteVerdict
from ..committed.sites import SiteStatus
from ..registry.model import Cell, CellKey, Registry
from .findings import Command, Finding
from .invocation import Invocation
from .matrix import STATES, CellResult, State
from .merging import merged


class Provenance(NamedTuple):
    """When a report was made, and of what."""

    time: datetime
    commit: str = ""
    modified: bool = False
    """Whether a tracked file differs from that commit."""


@dataclass(frozen=True)
class RunReport:
    """
    From here: `cells[i].cell` has the gate, claim and registry line; `cells[i].levels[j]` has a status,
    its reasons and its `tests`; a test has its timing and its `verdicts`, with histories and memory samples.
    """

    registry: Registry
    repository_path: str
    """The registry's path from the root of its git checkout, which is how CI annotations name a file."""
    judged_levels: tuple[str, ...]
    cells: tuple[CellResult, ...]
    findings: tuple[Finding, ...]
    """Errors first."""
    whole: bool
    """Collection was complete, and every claiming test at the judged levels ran."""
    written: tuple[str, ...] = ()
    """The committed files that this run changed."""
    held_back: str = ""
    """Why a run that would have written them did not."""
    command: Command = "pytest"
    provenance: Provenance | None = None
    invocation: Invocation = field(default_factory=Invocation)
    unfit: Mapping[str, str] = field(default_factory=dict)
    """Of `probe`: why each check that has no cell does not apply."""

    @property
    def has_gate(self) -> bool:
        return self.command != "probe"

    @property
    def passed(self) -> bool:
        return not any(finding.severity == "error" for finding in self.findings)

    @cached_property
    def errors_by_cell(self) -> Mapping[CellKey, Finding]:
        """The first error of each declared cell that fails the gate."""
        errors: dict[CellKey, Finding] = {}
        for finding in self.findings:
            if finding.severity == "error" and finding.cell and finding.cell in self.registry.cells:
                errors.setdefault(finding.cell, finding)
        return errors

    @cached_property
    def merged_findings(self) -> tuple[Finding, ...]:
        """The findings as people read them: one for each cause, however many cells it troubles."""
        return tuple(merged(self.findings))

    def diagnostics(self, status: SiteStatus) -> list[tuple[Diagnostic, str]]:
        """The faults with this status, data first, each with the command that repeats it.

        A failing site is left out unless it fails the gate.
        """
        by_subject: dict[str, list[tuple[str, SiteVerdict]]] = {}
        for result in self.cells:
            if result.sites and (status != "failing" or result.state == "lost"):
                by_subject.setdefault(result.cell.key.subject, []).extend(
                    (result.cell.key.invariant, site)
                    for site in result.site_verdicts
                    if result.sites[site.site].status == status
                )
        found = [
            (fault, self.repeat(self.registry.cells[CellKey(fault.check_id, subject)], fault.first.site))
            for subject, sites in by_subject.items()
            for fault in grouped(sites)
        ]
        return sorted(found, key=lambda pair: severity(pair[0].first))

    def repeat(self, cell: Cell, site: str) -> str:
        """The command that shows a site's fault again, even if `except_at` lists it."""
        run = self.invocation
        return run.pytest_at(cell, site) if self.has_gate else run.probe_for(cell.invariant.id, site=site)

    @property
    def totals(self) -> dict[State, int]:
        """How many cells are in each state, most urgent first."""
        counts = Counter(result.state for result in self.cells)
        return {state: counts[state] for state in STATES}

    @property
    def cells_by_urgency(self) -> list[CellResult]:
        return sorted(self.cells, key=lambda result: STATES.index(result.state))
