"""The gate: what is wrong with a matrix, as findings. Any error among them makes the run red."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from ...core.wording import counted
from ..committed.sites import named, newly_untried, no_longer_tried
from ..committed.status_file import Entries
from ..committed.weakening import only_loses_sites, weakened
from ..evidence import EVERYTHING, Evidence, Result
from ..registry.model import CellKey, Registry, RegistryFile
from ..registry.site_names import probably_meant
from ..statuses import STATUSES
from ..text.files import shown
from .invocation import Invocation
from .matrix import CellResult, LevelResult
from .needless_entries import moved_entries, needless_entries

WARNING_DAYS = 14

Severity = Literal["error", "warning"]
Kind = Literal[
    "lost",
    "not_run",
    "uncollected",
    "unread",
    "not_built",
    "weakened",
    "expired",
    "expiring",
    "stale",
    "drifted",
    "outdated",
    "closed",
    "renamed",
    "empty",
]
Command = Literal["pytest", "report", "page", "probe"]

_ACCEPT = {
    "pytest": "pytest --invariants-accept",
    "report": "storage-invariants report --accept FILE...",
    "page": "storage-invariants page --accept",
}
_FIXES = {
    "failing": "Fix the failure.",
    "flaky": "Find out why the first attempt failed. A pass on a retry proves nothing.",
    "inconclusive": "Remove what kept the test from proving anything.",
    "skipped": "Make the test run here. If it cannot, give it a level that this run does not judge.",
    "missing": "Give the adapter what the check needs. If the check cannot fit this store, leave the subject "
    "out with 'applies_to', or exempt it with a reason.",
}
_FIXES_FOR_A_SOURCE = _FIXES | {
    "inconclusive": "Remove what kept its sites from being tried.",
    "missing": "Restore the tests that reached it, correct 'source', or remove the cell.",
}


class Policy(NamedTuple):
    command: Command
    check: bool = False
    accept: bool = False
    may_write: bool = True
    """False when the run was cut short, or was never meant to run its tests."""
    invocation: Invocation = Invocation()


@dataclass(frozen=True)
class Finding:
    kind: Kind
    severity: Severity
    message: str
    """What is wrong, in one line."""
    reasons: tuple[str, ...] = ()
    fix: str = ""
    cell: CellKey | None = None
    line: int | None = None
    file: RegistryFile | None = None
    """The file that `line` is in."""
    where: tuple[str, ...] = ()
    """The lines that its checks blame or its tests failed at, as `path:line` from the current folder."""
    failing_sites: tuple[str, ...] = ()
    """The sites of a source that fail, if the finding is about nothing else."""
    untried: tuple[str, ...] = ()
    """The sites of a source that no test tries any more, if the finding is about nothing else."""

    @property
    def place(self) -> str:
        """`file:line`, or nothing for a finding that has no line."""
        return f"{self.file.label}:{self.line}" if self.file and self.line else ""


def cell_findings(
    registry: Registry, matrix: Sequence[CellResult], committed: Entries, policy: Policy
) -> Iterator[Finding]:
    for result in matrix:
        cell = result.cell
        if result.state == "lost":
            yield _with_sites(_lost(result, committed, policy, registry.folder), result)
        elif result.unfinished and _must_run(result, policy):
            yield _not_run(result, policy)
        elif result.state == "holds" and cell.gate == "tracked":
            message = f"{cell.key} is tracked as a gap, and holds"
            fix = "Remove it from 'tracked' to enforce it."
            yield Finding("closed", "warning", message, (), fix, cell.key, cell.line, cell.file)
        if cell.except_at and result.site_verdicts:
            yield from _misplaced_exceptions(result, policy)


def _misplaced_exceptions(result: CellResult, policy: Policy) -> Iterator[Finding]:
    """A site that could not be tried may still have its fault, so it gives no warning."""
    cell, sites = result.cell, result.sites
    place = (cell.key, cell.line, cell.file)
    refresh = f"`{policy.invocation.pytest()}`, then " if policy.check else ""
    prune = f"Run {refresh}`{policy.invocation.prune()}`"
    if moved := moved_entries(cell.except_at, sites):
        message = f"{cell.key} has known faults that except_at lists under another name"
        reasons = tuple(f"{entry} excuses {', '.join(names)}" for entry, names in moved.items())
        fix = f"{prune} to list the faults by their own names, which is no weakening."
        yield Finding("renamed", "warning", message, reasons, fix, *place)
    unlisted = [name for name in named(sites, "failing", "known fault") if name not in cell.except_at]
    needless = needless_entries(cell, sites)
    unmatched = {
        entry: probably_meant(entry, unlisted)
        for entry in cell.except_at
        if entry not in {*moved, *sites, *needless}
    }
    if needless:
        message = f"{cell.key} has {counted(len(needless), 'site')} in except_at where it no longer fails"
        reasons = tuple(f"{entry} {why}" for entry, why in needless.items())
        fix = f"{prune}, so that the fault cannot come back."
        yield Finding("closed", "warning", message, reasons, fix, *place)
    # An entry whose site has just lost its test is part of that weakening.
    if unmatched := {
        entry: meant for entry, meant in unmatched.items() if meant or entry not in result.committed_sites
    }:
        message = f"{cell.key} has entries in except_at that match no failing site"
        reasons = tuple(
            f"{entry} is not a site. If you mean {meant}, write it so"
            if meant
            else f"{entry} is not a site that any test reaches"
            for entry, meant in unmatched.items()
        )
        fix = "Respell or remove each. A site is path:qualified.name, with the path from the registry."
        yield Finding("closed", "warning", message, reasons, fix, *place)


def _with_sites(finding: Finding, result: CellResult) -> Finding:
    """Name the sites behind a lost cell, if only its check on a source is to blame."""
    broken = [level for level in result.levels if level.broken]
    tests = [test for level in broken for test in level.tests if test.status != "covered"]
    if not result.sites or any(level.absences for level in broken) or any(t.kind != "check" for t in tests):
        return finding
    statuses = {verdict.status for test in tests for verdict in test.verdicts}
    if statuses == {"failing"} and result.site_verdicts:
        return replace(finding, failing_sites=tuple(named(result.sites, "failing")))
    if statuses == {"not_applicable"} or (statuses == {"inconclusive"} and result.site_verdicts):
        return replace(finding, untried=tuple(named(result.committed_sites, "covered", "known fault")))
    return finding


def _must_run(result: CellResult, policy: Policy) -> bool:
    if policy.command == "report" and any(level.tests and level.unfinished for level in result.levels):
        return True
    return policy.check and policy.command == "pytest" and result.cell.gate in ("enforced", "exempt")


def _lost(result: CellResult, committed: Entries, policy: Policy, root: Path) -> Finding:
    cell, broken = result.cell, [level for level in result.levels if level.broken]
    if cell.gate == "exempt":
        message = f"{cell.key} is exempt, and the test that proves the exemption is {broken[0].status}"
    else:
        before = committed[cell.key].statuses if cell.key in committed else {}
        states = [
            (level.status if policy.command == "probe" else f"{level.status} at {level.level}")
            + (" (was covered)" if before.get(level.level) == "covered" else "")
            for level in broken
        ]
        message = f"{cell.key} is {' and '.join(states)}"
    reasons = tuple(dict.fromkeys(reason for level in broken for reason in level.reasons))
    first = _level_to_fix(result)
    if cell.invariant.requires_any and cell.gate != "exempt" and first.status not in ("failing", "flaky"):
        message += f", and must be covered at {' or '.join(cell.invariant.requires_any)}"
    fix = next_step(result, policy.command)
    test = next((test for test in first.tests[:1] if test.status == first.status), None)
    if test and test.kind == "check" and not _is_for_other_engine(test):
        run = policy.invocation
        command = (
            run.probe_for(cell.invariant.id) if policy.command == "probe" else run.pytest_on(cell, [test])
        )
        fix += f" To repeat the check: {command}"
    lines = (shown(root / test.where) for level in broken for test in level.tests if test.where)
    where = tuple(dict.fromkeys([*_where(result, broken), *lines]))
    return Finding("lost", "error", message, reasons, fix, cell.key, cell.line, cell.file, where)


def _is_for_other_engine(test: Result) -> bool:
    return any(verdict.cause == "other_engine" for verdict in test.verdicts)


def _where(result: CellResult, levels: Sequence[LevelResult]) -> tuple[str, ...]:
    verdicts = (verdict for level in levels for test in level.tests for verdict in test.verdicts)
    cell, known = result.cell, named(result.sites, "known fault")
    places: dict[str, None] = {}
    for verdict in (each for each in verdicts if each.status == "failing"):
        sites = (each for each in verdict.sites if each.status == "failing" and each.site not in known)
        places |= dict.fromkeys(filter(None, [verdict.where, *(each.where for each in sites)]))
    return tuple(place if os.path.isabs(place) else shown(cell.file.folder / place) for place in places)


def _level_to_fix(result: CellResult) -> LevelResult:
    broken = [level for level in result.levels if level.broken]
    if result.cell.invariant.requires_any:
        return min(broken, key=lambda level: STATUSES.index(level.status))
    return broken[0]


def next_step(result: CellResult, command: Command) -> str:
    """What to do about a cell that is broken at some level, whether or not the gate minds."""
    cell, level = result.cell, _level_to_fix(result)
    for absence in level.absences:
        if absence.status == level.status:
            return absence.fix
    test = level.tests[0]
    if test.kind == "check" and level.status == "missing" and _is_for_other_engine(test):
        return (
            f"Leave {cell.subject.name} out of this invariant: list the subjects that it fits under "
            f"'applies_to', or remove it if it fits none. Then run `{_ACCEPT[command]}`."
        )
    usual = _FIXES_FOR_A_SOURCE if test.kind == "check" and cell.subject.source else _FIXES
    return next((v.fix for v in test.verdicts if v.fix and v.status != "covered"), usual[level.status])


def _not_run(result: CellResult, policy: Policy) -> Finding:
    cell, levels = result.cell, [level for level in result.levels if level.unfinished]
    if policy.command == "report":
        fix = "Pass the report of every shard, or name the levels to judge with --level."
    else:
        fix = "Run all of its tests, or name the levels to judge with --invariants-level."
    message = f"{cell.key} did not run in full at {' and '.join(level.level for level in levels)}"
    reasons = tuple(reason for level in levels for reason in level.reasons)
    return Finding("not_run", "error", message, reasons, fix, cell.key, cell.line, cell.file)


def collection_findings(evidence: Evidence, policy: Policy) -> Iterator[Finding]:
    if evidence.complete or not (policy.check or policy.command == "report"):
        return
    reasons = tuple(name for name in evidence.uncollected if name != EVERYTHING)
    if policy.command == "report":
        message = "no shard collected part of the suite, so a shard may be lost"
        fix = "Pass the report of every shard. Between them, the shards must collect every test file."
    else:
        message, fix = "part of the suite was not collected", "Fix what stopped its collection."
    yield Finding("uncollected", "error", message, reasons, fix)


def reading_findings(evidence: Evidence) -> Iterator[Finding]:
    if evidence.unread_claims:
        message = "lines that look like claims cannot be read, and claim nothing"
        fix = "Print each on a line of its own, as `COVERS ID@SUBJECT` or `COVERS invariant=ID subject=NAME`."
        yield Finding("unread", "warning", message, evidence.unread_claims, fix)
    if evidence.build_failures:
        message = "tests that could not be compiled may claim cells"
        reasons = tuple(dict.fromkeys(map(str, evidence.build_failures)))
        yield Finding("not_built", "warning", message, reasons, "Make each package build.")


def registry_findings(registry: Registry, today: date) -> Iterator[Finding]:
    if not registry.cells:
        yield Finding(
            "empty",
            "warning",
            "the registry declares no cell",
            fix="Add an invariant.",
            line=1,
            file=registry.files[0],
        )
    fix = "Prove the cell and remove the exemption, or move 'until'."
    for key, cell in registry.cells.items():
        if cell.until is None:
            continue
        if today > cell.until:
            message = f"the exemption of {key} ended on {cell.until}"
            yield Finding("expired", "error", message, (cell.note,), fix, key, cell.line, cell.file)
        elif (cell.until - today).days <= WARNING_DAYS:
            message = f"the exemption of {key} ends on {cell.until}"
            yield Finding("expiring", "warning", message, (cell.note,), fix, key, cell.line, cell.file)


def weakening_findings(
    registry: Registry, matrix: Sequence[CellResult], committed: Entries, now: Entries, policy: Policy
) -> Iterator[Finding]:
    severity: Severity = "warning" if policy.accept else "error"
    weakenings = weakened(committed, now, registry.cells)
    results = {result.cell.key: result for result in matrix} if weakenings else {}
    for key, how in weakenings.items():
        declared = registry.cells.get(key) or registry.invariants.get(key.invariant)
        place = (declared.line, declared.file) if declared else (None, None)
        untried = _untried(results[key]) if key in results else {}
        reasons = tuple(f"{site}: {why}" for site, why in untried.items())
        remedy = "Have a passing test reach each site" if reasons else "Undo that"
        fix = "" if policy.accept else f"{remedy} or, if it is meant, run `{_ACCEPT[policy.command]}`."
        finding = Finding("weakened", severity, f"{key} {how}", reasons, fix, key, *place)
        if untried and only_loses_sites(committed[key], now[key], registry.cells[key]):
            finding = replace(finding, untried=tuple(untried))
        yield finding


def _untried(result: CellResult) -> dict[str, str]:
    """Return each site that has lost its proof or is new and has none, with why."""
    before, now = result.committed_sites, result.sites
    reasons = {each.site: each.reason for each in result.site_verdicts}
    if not (before and reasons):
        return {}
    lost = no_longer_tried(before, now, result.cell)
    return {
        site: reasons.get(site, "it still exists, and no test makes it write")
        for site in (*lost, *newly_untried(before, now))
    }
