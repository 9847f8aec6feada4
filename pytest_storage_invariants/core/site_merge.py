"""Merges what was found at each of a site's statements, in one run or in several shards."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .verdict import SiteVerdict

_ASIDE = "; untried at "


def one_for_each_site(found: Iterable[SiteVerdict]) -> tuple[SiteVerdict, ...]:
    """For each function its worst statement, with every entry point and statement that has that status."""
    by_site: dict[str, list[SiteVerdict]] = {}
    for each in found:
        by_site.setdefault(each.site, []).append(each)
    return tuple(_merged(alike) for _, alike in sorted(by_site.items()))


def _merged(verdicts: Sequence[SiteVerdict]) -> SiteVerdict:
    worst = min(verdicts, key=_rank)
    alike = [each for each in verdicts if each.status == worst.status]
    tried = [each for each in verdicts if each.status != "untried"]
    left = next((each for each in verdicts if each.status == "untried"), None)
    has_aside = left and worst.status == "covered" and _ASIDE not in worst.reason
    return replace(
        worst,
        reason=f"{worst.reason}{_ASIDE}{left.where}, as {left.reason}"
        if left and has_aside
        else worst.reason,
        entry_points=tuple(sorted({name for each in alike for name in each.entry_points})),
        statements=tuple(sorted({statement for each in alike for statement in each.statements})),
        through=tuple(sorted({name for each in tried or verdicts for name in each.through})),
    )


def _rank(verdict: SiteVerdict) -> int:
    """A covered statement covers its site, unless the run was stopped first or the call commits in steps."""
    if verdict.status == "untried":
        return {"time": 1, "steps": 2, "": 4}.get(verdict.limit, 5)
    return 0 if verdict.status == "failing" else 3
