"""The run report of `probe`, which has one subject and no registry, status file or gate."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ...core.check import Check
from ...core.verdict import Verdict
from ..evidence import Evidence, Result
from ..registry.model import FILE_NAME, Cell, Claim, Invariant, Registry, RegistryFile, Subject
from .findings import Policy, cell_findings
from .invocation import Invocation
from .matrix import Scope, build_matrix
from .run_report import RunReport

_LEVELS = ("unit",)


def is_red(verdict: Verdict) -> bool:
    """Nothing is wrong with a check that no site suits, as when every test keeps its database in memory."""
    limits = {each.limit for each in verdict.sites}
    is_unsuited = limits <= {"advice", "design", "steps", "reach"} and not limits <= {"reach"}
    return verdict.status in ("failing", "inconclusive") and not is_unsuited


def probe_report(
    verdicts: Mapping[str, Verdict],
    built_ins: Mapping[str, Check],
    invocation: Invocation,
    adapter: str,
    source: tuple[str, ...],
) -> RunReport:
    file = RegistryFile(Path.cwd() / FILE_NAME, "", _LEVELS)
    subject = Subject("adapter" if adapter else "source", file, 0, adapter=adapter, source=source)
    cells, results = [], []
    for check_id, verdict in verdicts.items():
        if verdict.status != "not_applicable":
            check = built_ins[check_id]
            invariant = Invariant(
                check_id, file, 0, check.claim, class_=check.class_, built_in=True, usual_fix=check.fix
            )
            is_excused = verdict.status != "covered" and not is_red(verdict)
            cells.append(cell := Cell(invariant, subject, "advisory" if is_excused else "enforced", 0))
            claims = (Claim(cell.key, _LEVELS[0]),)
            result = Result(check_id, check_id, claims, verdict.status, verdict.reason, kind="check")
            results.append(result._replace(verdicts=(verdict,)))
    invariants = {cell.invariant.id: cell.invariant for cell in cells}
    by_key = {cell.key: cell for cell in cells}
    registry = Registry((file,), _LEVELS, file.folder, "", {subject.name: subject}, invariants, by_key)
    matrix = build_matrix(registry, Evidence(tuple(results)), Scope(_LEVELS, external=False), {})
    findings = cell_findings(registry, matrix, {}, Policy("probe", invocation=invocation))
    return RunReport(
        registry,
        adapter or ", ".join(source),
        _LEVELS,
        matrix,
        tuple(findings),
        whole=bool(cells),
        command="probe",
        invocation=invocation,
        unfit={id: each.reason for id, each in verdicts.items() if each.status == "not_applicable"},
    )
