"""From evidence to a status for every cell at every level."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from ...core.merge import one_for_each_site
from ...core.verdict import SiteVerdict
from ..committed.sites import Sites
from ..committed.status_file import Entries, committed_sites
from ..evidence import Evidence, Result
from ..registry.model import Cell, CellKey, Claim, Registry
from ..registry.patterns import matches
from ..statuses import NOT_RUN, STATUSES, Outcome, Status, breaks, worst
from ..text.spelling import some_of
from ..text.yaml_reader import is_name
from .budgets import Budgets, is_held_to
from .site_record import record_of

State = Literal["lost", "not run", "gap", "not judged", "exempt", "holds"]
STATES: tuple[State, ...] = ("lost", "not run", "gap", "not judged", "exempt", "holds")
"""What a run makes of a cell, most urgent first. Unproven is `lost` where the gate minds, else a `gap`."""


class Scope(NamedTuple):
    """What a run is in a position to judge."""

    levels: tuple[str, ...]
    external: bool

    def judges(self, cell: Cell, level: str) -> bool:
        return level in self.levels and (self.external or not cell.subject.external)


class Absence(NamedTuple):
    """Evidence that should be there and is not."""

    status: Outcome
    reason: str
    fix: str = ""


class LevelResult(NamedTuple):
    level: str
    status: Outcome
    required: bool
    """With `requires_any`: whether the cell rests on this level in this run."""
    judged: bool = True
    """When false, the status is the committed one and proves nothing."""
    tests: tuple[Result, ...] = ()
    """Worst first."""
    absences: tuple[Absence, ...] = ()

    @property
    def broken(self) -> bool:
        return self.judged and breaks(self.status, required=self.required)

    @property
    def unfinished(self) -> bool:
        """Something that bears on it did not run."""
        return (self.required and self.status == NOT_RUN) or NOT_RUN in [t.status for t in self.tests]

    @property
    def reasons(self) -> list[str]:
        """Why it is not covered, a line for each cause."""
        tests = [
            f"{test.id}: {test.reason or test.status}" for test in self.tests if test.status != "covered"
        ]
        return [*dict.fromkeys(tests), *(absence.reason for absence in self.absences)]


@dataclass(frozen=True)
class CellResult:
    cell: Cell
    levels: tuple[LevelResult, ...]
    """One for each level of the registry. An exempt cell has one for its `proven_by`, or none."""
    committed_sites: Sites = field(default_factory=dict)

    @cached_property
    def site_verdicts(self) -> tuple[SiteVerdict, ...]:
        """What its check found in this run, if its subject is a source."""
        verdicts = (verdict for level in self.levels for test in level.tests for verdict in test.verdicts)
        return one_for_each_site(site for verdict in verdicts for site in verdict.sites)

    @cached_property
    def sites(self) -> Sites:
        """The record of this run, or the committed one if this run found no site."""
        if not (self.cell.subject.source and self.cell.has_check):
            return {}
        return record_of(self.site_verdicts, self.cell.except_at, self.committed_sites)

    @cached_property
    def state(self) -> State:
        if any(level.broken for level in self.levels):
            return "lost" if self.cell.gate in ("enforced", "exempt") else "gap"
        if self.unfinished:
            return "not run"
        if self.cell.gate == "exempt":
            return "exempt"
        return "holds" if all(level.judged for level in self.levels if level.required) else "not judged"

    @cached_property
    def unfinished(self) -> bool:
        return any(level.unfinished for level in self.levels)


def build_matrix(
    registry: Registry, evidence: Evidence, scope: Scope, committed: Entries
) -> tuple[CellResult, ...]:
    judge = _Judge(registry, evidence, scope, committed)
    return tuple(
        CellResult(cell, judge.levels_of(cell), committed_sites(committed, key))
        for key, cell in registry.cells.items()
    )


def statuses_of(matrix: Sequence[CellResult]) -> dict[CellKey, Mapping[str, Status]]:
    """The statuses that a matrix has something to say about."""
    return {
        result.cell.key: {level.level: level.status for level in result.levels if level.status != NOT_RUN}
        for result in matrix
    }


def operations_of(matrix: Sequence[CellResult]) -> dict[CellKey, tuple[str, ...]]:
    """The optional operations of each check that held. One that did not hold may have stopped early."""
    exercised = {}
    for result in matrix:
        checks = (test for level in result.levels for test in level.tests if test.kind == "check")
        verdicts = [v for test in checks for v in test.verdicts] if result.cell.has_check else []
        # A verdict that names no operation at all, not even write(), does not say what was exercised.
        if tried := [v.tried for v in verdicts if v.status == "covered" and v.tried.operations]:
            names = {name for each in tried for name in each.optional_operations}
            # The status file holds only names, and a shard may hold any text.
            exercised[result.cell.key] = tuple(sorted(filter(is_name, names)))
    return exercised


class _Judge:
    def __init__(self, registry: Registry, evidence: Evidence, scope: Scope, committed: Entries) -> None:
        self._registry = registry
        self._scope = scope
        self._committed = committed
        self._complete = evidence.complete
        self._build_failures = evidence.build_failures
        self._budgets = Budgets(registry, evidence)
        self._claiming: dict[Claim, list[Result]] = defaultdict(list)
        for result in evidence.results:
            for claim in result.claims:
                self._claiming[claim].append(result)

    def levels_of(self, cell: Cell) -> tuple[LevelResult, ...]:
        tests = {
            level: _across_files(self._claiming.get(Claim(cell.key, level), []))
            for level in self._registry.levels
        }
        everywhere = [test for found in tests.values() for test in found] if cell.patterns else []
        unmatched = [p for p in cell.patterns if not any(matches(p, test.name) for test in everywhere)]
        if cell.gate == "exempt":
            return self._proof_of_exemption(cell, everywhere, unmatched)
        levels = tuple(self._level(cell, level, found, unmatched) for level, found in tests.items())
        return _resting_on_any(levels) if cell.invariant.requires_any else levels

    def _proof_of_exemption(
        self, cell: Cell, tests: list[Result], unmatched: list[str]
    ) -> tuple[LevelResult, ...]:
        if not cell.patterns or not self._scope.judges(cell, cell.home_level):
            return ()
        proofs = [test for test in tests if any(matches(pattern, test.name) for pattern in cell.patterns)]
        return (_concluded(cell.home_level, True, proofs, [self._unmatched(p) for p in unmatched]),)

    def _level(self, cell: Cell, level: str, tests: list[Result], unmatched: list[str]) -> LevelResult:
        required = level in cell.invariant.required
        if not self._scope.judges(cell, level):
            entry = self._committed.get(cell.key)
            status = entry.statuses.get(level, "missing") if entry else "missing"
            return LevelResult(level, status, required, judged=False)
        if cell.invariant.budget:
            tests = self._budgets.apply(cell.invariant.budget, tests)
        absences = list(self._absences(cell, level, tests, unmatched)) if required else []
        if not tests and not absences:
            absences = [self._unclaimed(cell, level)]
        if required and not cell.has_check:
            absences = [self._perhaps_not_built(absence, level) for absence in absences]
        return _concluded(level, required, tests, absences)

    def _absences(
        self, cell: Cell, level: str, tests: list[Result], unmatched: list[str]
    ) -> Iterator[Absence]:
        yield from map(self._unmatched, unmatched)
        if cell.has_check and level == cell.home_level and not any(test.kind == "check" for test in tests):
            fix = f"Run one shard with {self._registry.path.name} among its arguments, and pass its report."
            yield self._absent("its built-in check did not run", fix)
        budget = cell.invariant.budget
        all_passed = tests and all(test.status == "covered" for test in tests)
        if budget and all_passed and not any(is_held_to(budget, test) for test in tests):
            yield Absence(
                "inconclusive" if self._complete else NOT_RUN,
                "it has a budget, and no claiming test is a benchmark that the budget applies to",
                "Claim it from a test that uses the `benchmark` fixture.",
            )

    def _unmatched(self, pattern: str) -> Absence:
        fix = "Restore the test, or correct the pattern if it was renamed."
        return self._absent(f"no test matches the proven_by pattern {pattern!r}", fix)

    def _unclaimed(self, cell: Cell, level: str) -> Absence:
        if cell.subject.external:
            how = f"pass a JUnit report, as {level}=FILE, in which a test claims {'@'.join(cell.key)}"
        else:
            at = f', level="{level}"' if level != cell.file.levels[0] else ""
            arguments = f'"{cell.key.invariant}", subject="{cell.key.subject}"{at}'
            how = f"mark one with @pytest.mark.invariant({arguments})"
        fix = f"Restore its test, or {how}."
        if cell.invariant.built_in and not (cell.subject.is_checkable or cell.subject.external):
            fix += f" To run the check, give {cell.subject.name} an adapter or, if it fits, a source."
        return self._absent("no test claims it", fix)

    def _perhaps_not_built(self, absence: Absence, level: str) -> Absence:
        """A test that is absent may be in a package that did not build."""
        failures = [str(failure) for failure in self._build_failures if failure.level == level]
        if absence.status != "missing" or not failures:
            return absence
        reason = f"{absence.reason}, and {some_of(failures)}"
        return Absence("inconclusive", reason, "Make the package build, and run its tests again.")

    def _absent(self, reason: str, fix: str) -> Absence:
        if self._complete:
            return Absence("missing", reason, fix)
        return Absence(NOT_RUN, f"{reason} in this part of the suite")


def _resting_on_any(levels: tuple[LevelResult, ...]) -> tuple[LevelResult, ...]:
    """Of the levels of `requires_any`, keep as required those that prove the cell, or else those that may.

    A level that is not judged may do so only if it is committed as covered. Otherwise two jobs that each
    judge one level would each leave the proof to the other.
    """
    choices = [level for level in levels if level.required]
    resting = (
        {each.level for each in choices if each.status == "covered" and each.judged}
        or {each.level for each in choices if each.status in ("covered", NOT_RUN)}
        or {each.level for each in choices}
    )
    return tuple(level._replace(required=level.level in resting) for level in levels)


def _concluded(level: str, required: bool, tests: list[Result], absences: list[Absence]) -> LevelResult:
    outcomes = {test.status for test in tests} | {absence.status for absence in absences}
    status: Outcome = worst(outcome for outcome in outcomes if outcome != NOT_RUN)
    if NOT_RUN in outcomes and outcomes <= {NOT_RUN, "covered"}:
        status = NOT_RUN
    ordered = sorted(tests, key=lambda test: (_URGENCY[test.status], test.id))
    return LevelResult(level, status, required, tests=tuple(ordered), absences=tuple(absences))


_URGENCY = {outcome: rank for rank, outcome in enumerate([*STATUSES[:-1], NOT_RUN, "covered"])}


def _across_files(results: list[Result]) -> list[Result]:
    """Drop what another file makes up for: a test that it ran, or a skipped test that it passed."""
    if {result.status for result in results}.isdisjoint((NOT_RUN, "skipped")):
        return results
    seen = {result.id for result in results if result.status != NOT_RUN}
    skips = {(result.name, result.source) for result in results if result.status == "skipped"}
    passed = {r.name for r in results if r.status == "covered" and (r.name, r.source) not in skips}
    kept = []
    for result in results:
        if result.status == NOT_RUN:
            if result.id in seen:
                continue
            seen.add(result.id)
        elif result.status == "skipped" and (result.name in passed or _ran_elsewhere(result, results)):
            continue
        kept.append(result)
    return kept


def _ran_elsewhere(module: Result, results: list[Result]) -> bool:
    inside = (f"{module.id}::", f"{module.id}[")
    return module.kind == "module" and any(
        other.status == "covered" and other.source != module.source and other.id.startswith(inside)
        for other in results
    )
