"""Holding benchmarks to their invariant's budget."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ..evidence import Evidence, Result
from ..registry.model import Budget, Registry
from ..registry.patterns import PatternIndex, matches
from ..statuses import NOT_RUN, Outcome
from ..text.quantities import duration_text
from ..text.spelling import some_of

UNMEASURED = "measured nothing, as happens under xdist and --benchmark-disable"


def reference_patterns(registry: Registry) -> PatternIndex[str]:
    """The `of` pattern of every ratio. Tests that match one are evidence even when they claim nothing."""
    patterns = {invariant.budget.of for invariant in registry.invariants.values() if invariant.budget}
    return PatternIndex((pattern, pattern) for pattern in sorted(patterns) if pattern)


class Budgets:
    def __init__(self, registry: Registry, evidence: Evidence) -> None:
        self._complete = evidence.complete
        self._references: dict[str, list[Result]] = {}
        if patterns := reference_patterns(registry):
            for result in evidence.results:
                for pattern in patterns.matching(result.name):
                    self._references.setdefault(pattern, []).append(result)

    def apply(self, budget: Budget, results: Iterable[Result]) -> list[Result]:
        """The results, with each passing benchmark judged by its measurement."""
        judged = []
        for result in results:
            if result.status == "covered" and is_held_to(budget, result):
                status, reason = self._judge(budget, result)
                result = result._replace(status=status, reason=reason)
            judged.append(result)
        return judged

    def _judge(self, budget: Budget, result: Result) -> tuple[Outcome, str]:
        measured = (result.stats or {}).get(budget.stat)
        if measured is None:
            return "inconclusive", f"the benchmark {UNMEASURED}"
        figure = f"{budget.stat} {duration_text(measured)}"
        if budget.of:
            return self._judge_ratio(budget, result, measured, figure)
        return _against(measured, budget.at_most, figure, duration_text(budget.at_most))

    def _judge_ratio(
        self, budget: Budget, result: Result, measured: float, figure: str
    ) -> tuple[Outcome, str]:
        known = self._references.get(budget.of, [])
        candidates = _counterparts(result, [other for other in known if other.source == result.source])
        if not candidates:
            if not known and not self._complete:
                return NOT_RUN, f"the benchmark {budget.of!r} was not collected"
            return "inconclusive", f"no benchmark of the same run matches {budget.of!r}"
        if len(candidates) > 1:
            names = some_of([other.name for other in candidates])
            return "inconclusive", f"{budget.of!r} must match one benchmark, and matches {names}"
        reference = candidates[0]
        if reference.status == NOT_RUN:
            return NOT_RUN, f"{reference.id}, which it is compared with, did not run beside it"
        base = (reference.stats or {}).get(budget.stat)
        if reference.status != "covered" or not base:
            why = "measured nothing" if reference.status == "covered" else f"is {reference.status}"
            return "inconclusive", f"{reference.id}, which it is compared with, {why}"
        figure = f"{figure}, {measured / base:.3g}x the {duration_text(base)} of {reference.id},"
        return _against(measured / base, budget.at_most, figure, f"{budget.at_most:g}x")


def is_held_to(budget: Budget, result: Result) -> bool:
    """Whether this is a benchmark, other than the one that the ratio is taken against."""
    return result.stats is not None and not (budget.of and matches(budget.of, result.name))


def _counterparts(result: Result, candidates: Sequence[Result]) -> Sequence[Result]:
    """Among several references, a parametrized benchmark takes the one with its own parameters."""
    parameters = result.name.partition("[")[2]
    return [other for other in candidates if other.name.partition("[")[2] == parameters] or candidates


def _against(value: float, limit: float, figure: str, limit_text: str) -> tuple[Outcome, str]:
    if value <= limit:
        return "covered", f"{figure} is within the budget of {limit_text}"
    return "failing", f"{figure} is over the budget of {limit_text}"
