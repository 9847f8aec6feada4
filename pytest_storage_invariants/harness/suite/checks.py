"""The checks that need no adapter: which faults each puts at which statements, and a cell's verdict."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from ...verdict import SiteVerdict, Tried, Verdict
from ..catalog import CATALOG
from ..wording import counted, listed
from . import checkers
from .runs import FaultName, Run, Spot


class SiteCheck(NamedTuple):
    judge: Callable[[Run, Run], checkers.Judgement]
    faults: tuple[FaultName, ...]
    kinds: tuple[str, ...] = ("rows",)
    engines: tuple[str, ...] = ("sqlite", "duckdb")

    def faults_at(self, spot: Spot) -> list[FaultName]:
        """DuckDB has no write lock."""
        fits = spot.kind in self.kinds and spot.engine in self.engines
        return [each for each in self.faults if fits and (each != "lock" or spot.engine == "sqlite")]


SITE_CHECKS = {
    "write.errors_surface": SiteCheck(checkers.errors_surface, ("error", "lock")),
    "write.is_atomic": SiteCheck(checkers.is_atomic, ("error",)),
    "failure.leaves_nothing_behind": SiteCheck(checkers.leaves_nothing_behind, ("error",)),
    "writer.waits_for_writer": SiteCheck(
        checkers.waits_for_writer, ("brief",), ("rows", "schema"), ("sqlite",)
    ),
    "writer.survives_readers": SiteCheck(checkers.survives_readers, ("reader",)),
    "checkpoint.never_silently_noops": SiteCheck(checkers.never_silently_noops, ("defeat",), ("checkpoint",)),
    "checkpoint.refusal_is_not_fatal": SiteCheck(
        checkers.refusal_is_not_fatal, ("defeat",), ("checkpoint",), ("duckdb",)
    ),
}
SOURCE_CHECKS = tuple(SITE_CHECKS)

_KINDS = {
    "error": "a failed statement",
    "lock": "a writer",
    "brief": "a writer",
    "reader": "a reader",
    "defeat": "a rival",
}


def verdict_of(check_id: str, sites: Sequence[SiteVerdict], except_at: Collection[str] = ()) -> Verdict:
    if not sites:
        return Verdict("not_applicable", "no test reaches a function of the source that it fits")
    untried = [each for each in sites if each.status == "untried"]
    tried = Tried(
        faults=tuple(dict.fromkeys(_KINDS[fault] for fault in SITE_CHECKS[check_id].faults)),
        unreached=tuple(f"{each.site}, as {each.reason}" for each in untried),
    )
    failing = [each for each in sites if each.status == "failing" and each.site not in except_at]
    if failing:
        first, others = failing[0], [each.site for each in failing[1:]]
        reason = f"{first.site}: {first.reason}{f'; it also fails at {listed(others[:5])}' if others else ''}"
        detail = "\n\n".join(filter(None, [f"Reached by {first.test}", first.detail]))
        fix = CATALOG[check_id].fix_for([each.engine for each in failing])
        return Verdict(
            "failing", reason, detail, fix, first.history, where=first.where, tried=tried, sites=tuple(sites)
        )
    if len(untried) == len(sites):
        reason = f"no site could be tried; {untried[0].site}: {untried[0].reason}"
        return Verdict("inconclusive", reason, tried=tried, sites=tuple(sites))
    known = sum(each.status == "failing" for each in sites)
    notes = [f"{known} with known faults" if known else "", f"{len(untried)} more untried" if untried else ""]
    reason = ", ".join(filter(None, [f"tried {counted(len(sites) - len(untried), 'site')}", *notes]))
    return Verdict("covered", reason, tried=tried, sites=tuple(sites))
