"""What `probe` and `init` share for a source: choosing its checks, trying its sites, and the summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from ..checks.catalog import CHECKS, SOURCE_CHECKS
from ..core.errors import BadInput
from ..core.verdict import SiteVerdict, Verdict
from ..engine.probe import Source, find_and_try_sites
from ..engine.upgrades.kept import Store
from ..ledger.text.escaping import terminal_line
from ..ledger.text.spelling import counted, some_of
from ..system.process.cutoff import Cutoff
from .causes import Cause, rank
from .explain import known_check
from .progress import progress, warn

Sites = Mapping[str, Sequence[SiteVerdict]]
"""By check."""
_SITES_SHOWN = 12


def source_checks(only: Sequence[str]) -> list[str]:
    for check_id in only:
        if known_check(check_id).id not in SOURCE_CHECKS:
            raise BadInput(f"{check_id} needs an adapter. These fit a source: {', '.join(SOURCE_CHECKS)}.")
    return list(dict.fromkeys(only or SOURCE_CHECKS))


def try_sites(
    source: Source,
    check_ids: Sequence[str],
    only_sites: Sequence[str] = (),
    cutoff: Cutoff | None = None,
    on_findings: Callable[[Sites], object] = lambda _failing: None,
    earlier_stores: Sequence[Store] = (),
    keep: Callable[[list[Store]], list[Store]] | None = None,
) -> Sites:
    with progress() as show:
        return find_and_try_sites(
            source, check_ids, show, only_sites, warn, cutoff, on_findings, earlier_stores, keep
        )


def causes_in_source(sites: Sites) -> list[Cause]:
    """One for each function that fails, or for the setting or the helper that fails it."""
    causes: dict[str, Cause] = {}
    for check_id in sorted(sites, key=rank):
        for each in (each for each in sites[check_id] if each.status == "failing"):
            others = [name for name in (each.site, *each.entry_points) if name != (each.cause or each.site)]
            through = f", through {some_of(dict.fromkeys(others))}" if others else ""
            detail = "\n\n".join(filter(None, [f"Reached by {each.test}{through}", each.detail]))
            title = each.cause or each.site
            cause = causes.setdefault(title, Cause(title, flags=("--site", each.site)))
            fix = CHECKS[check_id].fix_for([each.engine])
            verdict = Verdict(
                "failing",
                each.reason,
                detail,
                fix,
                each.history,
                where=each.where,
                comparison=each.comparison,
            )
            cause.verdicts.setdefault(check_id, verdict)
    return list(causes.values())


def print_checks_and_sites(verdicts: Mapping[str, Verdict], stopped_as: str = "") -> None:
    """What could not be tried, each check with its own count, and then the findings."""
    every = [(check_id, each) for check_id, verdict in verdicts.items() for each in verdict.sites]
    _print_untried(every, stopped_as)
    width = max(map(len, verdicts))
    for check_id, verdict in verdicts.items():
        statuses = Counter(each.status for each in verdict.sites)
        count = f"tried {len(verdict.sites) - statuses['untried']} of {counted(len(verdict.sites), 'site')}"
        failing = f": {statuses['failing']} failing" if statuses["failing"] else ""
        note = count + failing if verdict.sites else verdict.reason
        print(terminal_line(f"{verdict.status:<14}  {check_id:<{width}}  {note}"))
    _print_findings([(check_id, each) for check_id, each in every if each.status == "failing"])


def _print_untried(every: Sequence[tuple[str, SiteVerdict]], stopped_as: str) -> None:
    by_reason: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for check_id, each in every:
        if each.status == "untried":
            checks, sites = by_reason.setdefault(
                stopped_as if each.limit == "time" else each.reason, ({}, {})
            )
            checks[check_id] = sites[each.site] = None
    tried = {each.site for _, each in every if each.status != "untried"}
    for reason, (checks, sites) in by_reason.items():
        for_which = f" for {', '.join(checks)}" if tried.intersection(sites) else ""
        names = list(sites)[:_SITES_SHOWN]
        more = [f"and {len(sites) - len(names)} more, which --json lists"] if len(sites) > len(names) else []
        print(terminal_line(f"Not tried{for_which}, as {reason}:"))
        print(*(terminal_line(f"  {name}") for name in (*names, *more)), "", sep="\n")


def _print_findings(failing: Sequence[tuple[str, SiteVerdict]]) -> None:
    by_cause: dict[str, tuple[dict[str, None], set[str]]] = {}
    for check_id, each in sorted(failing, key=lambda pair: rank(pair[0])):
        checks, sites = by_cause.setdefault(each.cause or each.site, ({}, set()))
        checks[check_id] = None
        sites.add(each.site)
    print(f"\n{counted(len(by_cause), 'finding')}" + (".", ":", ", data loss first:")[min(len(by_cause), 2)])
    for cause, (checks, sites) in by_cause.items():
        spread = f" (at {counted(len(sites), 'site')})" if sites != {cause} else ""
        print(terminal_line(f"  {cause}{spread}: {', '.join(checks)}"))
