"""The end of every run: judge the evidence, apply the gate, and write the committed files if that is due."""

from __future__ import annotations

from datetime import date, datetime, timezone

from ..committed.generated import generated_files, read_committed
from ..committed.status_file import entries_for
from ..evidence import Evidence
from ..registry.model import Registry
from ..text.files import one_at_a_time, repository_path, shown, write_atomically
from .findings import (
    Policy,
    cell_findings,
    collection_findings,
    reading_findings,
    registry_findings,
    weakening_findings,
)
from .matrix import Scope, build_matrix, operations_of, statuses_of
from .parts import with_parts_joined
from .run_report import RunReport
from .staleness import staleness_findings


def settle(
    registry: Registry, evidence: Evidence, scope: Scope, policy: Policy, *, today: date | None = None
) -> RunReport:
    with one_at_a_time(registry.folder):
        committed = read_committed(registry, repair=policy.command == "page")
        evidence = with_parts_joined(evidence, registry, committed.entries)
        matrix = build_matrix(registry, evidence, scope, committed.entries)
        sites = {result.cell.key: result.sites for result in matrix}
        entries = entries_for(registry, statuses_of(matrix), operations_of(matrix), sites, committed.entries)
        weakenings = list(weakening_findings(registry, matrix, committed.entries, entries, policy))
        findings = [
            *cell_findings(registry, matrix, committed.entries, policy),
            *collection_findings(evidence, policy),
            *reading_findings(evidence),
            *weakenings,
            *registry_findings(registry, today or datetime.now(timezone.utc).date()),
        ]
        whole = policy.may_write and evidence.complete and not any(result.unfinished for result in matrix)
        changed, held_back = {}, ""
        if policy.check:
            # While the gate fails, what this run would write is nothing to commit.
            if not any(finding.severity == "error" for finding in findings):
                findings += staleness_findings(registry, entries, committed, policy)
        elif weakenings and not policy.accept:
            held_back = "a weakening is not accepted"
        elif not whole:
            held_back = "this is a partial run"
        else:
            changed = committed.differing(generated_files(registry, entries))
            write_atomically(changed)
    return RunReport(
        registry=registry,
        repository_path=repository_path(registry.path) or registry.label,
        judged_levels=scope.levels,
        cells=matrix,
        findings=tuple(sorted(findings, key=lambda finding: finding.severity != "error")),
        whole=whole,
        written=tuple(map(shown, changed)),
        held_back=held_back,
        command=policy.command,
        invocation=policy.invocation,
    )
