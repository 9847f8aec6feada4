"""Merges the verdicts of a check's parts, such as its databases or its sites, into one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from .diagnostics import severity
from .verdict import SiteVerdict, Tried, Verdict
from .wording import counted, listed

_WORST_FIRST = ("failing", "inconclusive", "untried", "covered", "not_applicable")


class _Judged(Protocol):
    @property
    def status(self) -> str: ...


_Part = TypeVar("_Part", bound=_Judged)


def worst(parts: Iterable[_Part]) -> _Part:
    """The first part that has the worst status. A part without evidence is worse than a covered one."""
    return min(parts, key=lambda part: _WORST_FIRST.index(part.status))


def union(*every: Tried) -> Tried:
    """All that any part tried, each thing once. Operations are sorted, and the rest keep their order."""
    return Tried(
        databases=tuple(dict.fromkeys(name for each in every for name in each.databases)),
        operations=tuple(sorted({name for each in every for name in each.operations})),
        faults=tuple(dict.fromkeys(kind for each in every for kind in each.faults)),
        unreached=tuple(dict.fromkeys(text for each in every for text in each.unreached)),
    )


def merge(parts: Sequence[Verdict], unreached: Iterable[str] = ()) -> Verdict:
    """The worst of one or more verdicts, with all that was tried for any of them."""
    tried = union(*(part.tried for part in parts), Tried(unreached=tuple(unreached)))
    return replace(worst(parts), tried=tried)


def one_for_each_site(found: Iterable[SiteVerdict]) -> tuple[SiteVerdict, ...]:
    """Merge the verdicts on each function's statements into a verdict on the function.

    The merge is associative: the merged sites of several shards can be merged again.
    """
    by_site: dict[str, list[SiteVerdict]] = {}
    for verdict in found:
        by_site.setdefault(verdict.site, []).append(verdict)
    return tuple(_merged(verdicts) for _, verdicts in sorted(by_site.items()))


def _merged(verdicts: Sequence[SiteVerdict]) -> SiteVerdict:
    """Return the most severe verdict, with the entry points and statements of those that are as severe."""
    decisive = min(
        verdicts, key=lambda verdict: (_severity(verdict), _limit_rank(verdict), severity(verdict))
    )
    alike = [verdict for verdict in verdicts if _severity(verdict) == _severity(decisive)]
    tried = [verdict for verdict in verdicts if verdict.status != "untried" or verdict.is_partly_covered]
    first_untried = next(filter(None, map(_first_untried, verdicts)), "")
    reason = decisive.reason
    if decisive.status == "covered":
        reason = reason.removesuffix(_note(decisive.first_untried)) + _note(first_untried)
    return replace(
        decisive,
        reason=reason,
        entry_points=tuple(sorted({name for verdict in alike for name in verdict.entry_points})),
        statements=tuple(sorted({statement for verdict in alike for statement in verdict.statements})),
        through=tuple(sorted({name for verdict in tried or verdicts for name in verdict.through})),
        faults=tuple(dict.fromkeys(kind for verdict in verdicts for kind in verdict.faults)),
        first_untried=first_untried,
        is_partly_covered=decisive.status == "untried" and bool(tried),
    )


def _severity(verdict: SiteVerdict) -> int:
    """A covered statement covers its site, unless another one leaves a failure there open."""
    if verdict.status == "untried":
        return 1 if verdict.limit in ("time", "doubt", "advice", "steps") else 3
    return 0 if verdict.status == "failing" else 2


def _limit_rank(verdict: SiteVerdict) -> int:
    """Among untried statements, prefer the one whose reason the user can act on."""
    return (
        {"time": 0, "doubt": 1, "advice": 2, "": 3}.get(verdict.limit, 4)
        if verdict.status == "untried"
        else 0
    )


def _first_untried(verdict: SiteVerdict) -> str:
    own = f"{verdict.where}, as {verdict.reason}" if verdict.status == "untried" else ""
    return verdict.first_untried or own


def _note(first_untried: str) -> str:
    return f"; untried at {first_untried}" if first_untried else ""


def verdict_of(
    sites: Sequence[SiteVerdict],
    except_at: Collection[str] = (),
    unfit: str = "no test reaches a function of the source that it fits",
) -> Verdict:
    """Return a check's verdict on a source, given one verdict for each site.

    A site in `except_at` may fail. `unfit` is the reason to give if there are no sites.
    """
    if not sites:
        return Verdict("not_applicable", unfit)
    untried = [site for site in sites if site.status == "untried"]
    tried = Tried(
        faults=tuple(dict.fromkeys(kind for site in sites for kind in site.faults)),
        unreached=tuple(f"{site.site}, as {site.reason}" for site in untried),
    )
    if failing := [site for site in sites if site.status == "failing" and site.site not in except_at]:
        failing.sort(key=severity)
        first, others = failing[0], [site.site for site in failing[1:]]
        also = f"; it also fails at {listed(others[:5])}" if others else ""
        return Verdict(
            "failing",
            f"{first.site}: {first.reason}{also}",
            "\n\n".join(filter(None, [f"Reached by {first.test}", first.detail])),
            first.fix,
            first.history,
            where=first.where,
            comparison=first.comparison,
            tried=tried,
            sites=tuple(sites),
        )
    if left := sum(site.limit == "time" for site in sites):
        reason = f"the run was stopped with {counted(left, 'site')} left to try"
        return Verdict("inconclusive", reason, tried=tried, sites=tuple(sites))
    if len(untried) == len(sites):
        first = min(untried, key=lambda site: (site.limit == "reach", bool(site.limit)))
        reason = f"no site could be tried; {first.site}: {first.reason}"
        return Verdict("inconclusive", reason, tried=tried, sites=tuple(sites))
    known = sum(site.status == "failing" for site in sites)
    notes = [f"{known} with known faults" if known else "", f"{len(untried)} more untried" if untried else ""]
    reason = ", ".join(filter(None, [f"tried {counted(len(sites) - len(untried), 'site')}", *notes]))
    return Verdict("covered", reason, tried=tried, sites=tuple(sites))
