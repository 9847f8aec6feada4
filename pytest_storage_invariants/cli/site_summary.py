"""Prints what came of a source: its findings, data first, then what was not tried, then each check."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from _pytest._io import TerminalWriter

from ..core.check import Check
from ..core.diagnostics import HARMS, Diagnostic, Style, grouped, lines_of
from ..core.verdict import SiteVerdict, Verdict
from ..core.wording import counted
from ..ledger.gate.invocation import Invocation
from ..ledger.text.escaping import terminal_line, terminal_text

_MARKUP: dict[Style, dict[str, bool]] = {
    "data": {"red": True, "bold": True},
    "outage": {"yellow": True, "bold": True},
    "advice": {"bold": True},
    "place": {"cyan": True},
    "mark": {"red": True},
}
_CALLS_A_WRITER = re.compile(r"its call of [^ ,]+")
_REASONS_SHOWN = 6
_SITES_SHOWN = 3


def print_summary_of_sites(
    verdicts: Mapping[str, Verdict], invocation: Invocation, stopped_as: str = ""
) -> None:
    every = [(check_id, site) for check_id, verdict in verdicts.items() for site in verdict.sites]
    found, writer = grouped(every), TerminalWriter(sys.stdout)
    for diagnostic in found:
        repeat = invocation.probe_for(diagnostic.check_id, site=diagnostic.first.site)
        for style, line in lines_of(diagnostic, repeat):
            writer.line(terminal_text(line), **_MARKUP.get(style, {}))
        writer.line()
    _print_untried(every, stopped_as)
    _print_checks(verdicts)
    print(f"\n{_totals(found)}")


def _print_untried(every: Sequence[tuple[str, SiteVerdict]], stopped_as: str) -> None:
    by_reason: dict[str, tuple[dict[str, None], dict[str, None]]] = {}
    for check_id, site in every:
        if site.status == "untried" and not site.harm:
            reason = (
                stopped_as if site.limit == "time" else _CALLS_A_WRITER.sub("one of its calls", site.reason)
            )
            checks, sites = by_reason.setdefault(reason, ({}, {}))
            checks[check_id] = sites[site.site] = None
    tried = {site.site for _, site in every if site.status != "untried"}
    ranked = sorted(by_reason.items(), key=lambda pair: -len(pair[1][1]))
    for reason, (checks, sites) in ranked[:_REASONS_SHOWN]:
        which = next(iter(checks)) if len(checks) == 1 else counted(len(checks), "check")
        more = f" and {len(sites) - _SITES_SHOWN} more" if len(sites) > _SITES_SHOWN else ""
        print(terminal_line(f"Not tried{f' for {which}' if tried.intersection(sites) else ''}, as {reason}:"))
        print(terminal_line(f"  {', '.join(list(sites)[:_SITES_SHOWN])}{more}"))
    if others := ranked[_REASONS_SHOWN:]:
        print(f"Not tried for {counted(len(others), 'other reason')}, which --json and --html list.")
    if ranked:
        print()


def _print_checks(verdicts: Mapping[str, Verdict]) -> None:
    """The checks that found no site share a line, unless they are all that there is to say."""
    unfit = [id for id, verdict in verdicts.items() if not verdict.sites and verdict.reason == Check.unfit]
    shown = {id: verdict for id, verdict in verdicts.items() if id not in unfit} or verdicts
    width = max(map(len, shown))
    for check_id, verdict in shown.items():
        statuses = Counter(site.status for site in verdict.sites)
        count = f"tried {len(verdict.sites) - statuses['untried']} of {counted(len(verdict.sites), 'site')}"
        failing = f": {statuses['failing']} failing" if statuses["failing"] else ""
        note = count + failing if verdict.sites else verdict.reason
        print(terminal_line(f"{verdict.status:<14}  {check_id:<{width}}  {note}"))
    if len(shown) < len(verdicts):
        print(f"{'not_applicable':<14}  {', '.join(unfit)}")


def _totals(found: Sequence[Diagnostic]) -> str:
    harms = Counter[str](diagnostic.harm for diagnostic in found)
    kinds = ", ".join(f"{harms[harm]} {harm}" for harm in HARMS if harms[harm])
    return f"{counted(len(found), 'finding')}{kinds and ': '}{kinds}."
