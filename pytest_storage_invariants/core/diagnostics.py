"""A source's findings as people read them: one for each remedy, data first, with the code and the evidence.

The terminal, the gate, the HTML report and SARIF all show what `grouped` and `lines_of` give.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from .verdict import Excerpt, Grid, Harm, SiteVerdict
from .wording import counted, first_line

HARMS: tuple[Harm, ...] = ("data", "outage", "advice")
"""The worst first."""

Style = Literal["data", "outage", "advice", "place", "code", "mark", "plain"]

_MOST_LISTED = 8


@dataclass(frozen=True)
class Diagnostic:
    """Sites that one remedy mends. The evidence of the first stands for all."""

    sites: tuple[tuple[str, SiteVerdict], ...]
    """Each after the id of its check, the worst first."""

    @property
    def first(self) -> SiteVerdict:
        return self.sites[0][1]

    @property
    def check_id(self) -> str:
        return self.sites[0][0]

    @property
    def harm(self) -> Literal["data", "outage", "advice"]:
        return self.first.harm or "outage"

    @property
    def headline(self) -> str:
        check_ids = ", ".join(dict.fromkeys(check_id for check_id, _ in self.sites))
        return f"{self.harm}: {self.first.reason}  [{check_ids}]"


def remedy_of(check_id: str, site: SiteVerdict) -> tuple[str, ...]:
    """Return what is the same for all findings that one change mends."""
    return site.cause or site.site, site.fix or check_id


def marked_line(site: SiteVerdict) -> str:
    """Return the line to change, as `path:line`."""
    return site.excerpts[0].where if site.excerpts else site.where


def own_line(site: SiteVerdict) -> str:
    """Return the marked line in the site's own function, or else that of its statement."""
    own = (excerpt.where for excerpt in site.excerpts if site.site.endswith(f":{excerpt.function}"))
    return next(own, site.where)


def severity(site: SiteVerdict) -> tuple[int, int]:
    return HARMS.index(site.harm or "outage"), site.rank


def grouped(sites: Iterable[tuple[str, SiteVerdict]]) -> list[Diagnostic]:
    """Group the sites that fail or have advice, each given after the id of its check."""
    found = [(check_id, site) for check_id, site in sites if site.status == "failing" or site.harm]
    by_remedy: dict[tuple[str, ...], list[tuple[str, SiteVerdict]]] = {}
    tables = Counter(_first_table(site) for _, site in found if site.grid)

    def order(pair: tuple[str, SiteVerdict]) -> tuple[object, ...]:
        """Among equals, harm to the table that most findings spoil comes first."""
        check_id, site = pair
        return severity(site), -tables[_first_table(site)], site.site, check_id

    for check_id, site in sorted(found, key=order):
        by_remedy.setdefault(remedy_of(check_id, site), []).append((check_id, site))
    return [Diagnostic(tuple(alike)) for alike in by_remedy.values()]


def _first_table(site: SiteVerdict) -> tuple[int, str]:
    return site.rank, site.grid.rows[0][0] if site.grid and site.grid.rows else ""


def lines_of(diagnostic: Diagnostic, repeat: str = "") -> Iterator[tuple[Style, str]]:
    """Yield a diagnostic's text. `repeat` is the command that shows it again."""
    first = diagnostic.first
    yield diagnostic.harm, diagnostic.headline
    for excerpt in first.excerpts:
        yield from _code(excerpt)
    if not first.excerpts:
        yield "place", f"  {first.where or first.site}"
    yield from (("plain", f"  {line}") for line in first.detail.splitlines())
    if first.grid:
        yield from (("plain", f"    {line}") for line in _aligned(first.grid))
    yield from (("plain", line) for line in _other_sites(diagnostic))
    if first.fix:
        yield "plain", f"  Fix: {first.fix}"
    if repeat:
        yield "plain", f"  Repeat: {repeat}"


def _code(excerpt: Excerpt) -> Iterator[tuple[Style, str]]:
    yield "place", f"  {excerpt.where}, in {excerpt.function}"
    width, previous = len(str(excerpt.lines[-1].number)), excerpt.lines[0].number - 1
    for line in excerpt.lines:
        if line.number > previous + 1:
            yield "code", f"   {'':>{width}} :"
        yield "code", f"   {line.number:>{width}} | {line.text}".rstrip()
        if line.label or line.is_to_change:
            indent, code = len(line.text) - len(line.text.lstrip()), line.text.strip()
            underline = ("^" if line.is_to_change else "-") * min(len(code), 40)
            yield "mark", f"   {'':>{width}} | {' ' * indent}{underline} {line.label}".rstrip()
        previous = line.number


def _aligned(grid: Grid) -> Iterator[str]:
    rows = [("", *grid.headings), *grid.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "   ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _other_sites(diagnostic: Diagnostic) -> Iterator[str]:
    others: dict[str, SiteVerdict] = {}
    for _, site in diagnostic.sites:
        others.setdefault(site.site, site)
    del others[diagnostic.first.site]
    if others:
        yield f"  The same at {counted(len(others), 'more site')} ({diagnostic.first.cause}):"
    for site in list(others.values())[:_MOST_LISTED]:
        yield f"    {own_line(site) or site.site}  {site.harm}: {first_line(site.reason, 150)}"
    if len(others) > _MOST_LISTED:
        yield f"    and {len(others) - _MOST_LISTED} more, which --json and --html list"
