"""A source's findings as the terminal gives them: one for each remedy, data first."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....core.diagnostics import grouped
from ....core.verdict import Excerpt, Grid
from ....core.wording import counted
from ...gate.run_report import RunReport
from .comparison import comparison
from .labels import command_box, harm_label
from .markup import Markup, advice, bullets, element, folded, joined, optional, prose
from .site_results import SiteResult

_SITES_SHOWN = 8


def diagnostics(report: RunReport, sites: Sequence[SiteResult]) -> list[Markup]:
    by_verdict = {id(site.verdict): site for site in sites}
    return [
        _diagnostic(report, [by_verdict[id(verdict)] for _, verdict in diagnostic.sites])
        for diagnostic in grouped((site.check_id, site.verdict) for site in sites)
    ]


def site_evidence(report: RunReport, site: SiteResult, other_sites: str = "") -> Markup:
    """Return the code, the rows, the fix and the command of a site that fails or has advice."""
    verdict = site.verdict
    return joined(
        *map(_excerpt, verdict.excerpts),
        optional("pre", verdict.detail, class_="detail"),
        _grid(verdict.grid) if verdict.grid else comparison(verdict.comparison),
        other_sites,
        advice("Accepted because", site.excuse),
        advice("Fix", verdict.fix),
        command_box(report.repeat(site.result.cell, site.name), "Repeat"),
    )


def _diagnostic(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    first = sites[0]
    by_check = {site.check_id: site for site in reversed(sites)}
    checks = [by_check[check_id] for check_id in dict.fromkeys(site.check_id for site in sites)]
    return element(
        "article",
        element("h3", harm_label(first.harm), " ", prose(first.verdict.reason)),
        element(
            "p",
            element("code", first.verdict.site),
            *(joined(" ", site.link(_check_name(report, site), class_="check")) for site in checks),
        ),
        optional("p", "" if first.verdict.excerpts else first.verdict.where, class_="quiet"),
        site_evidence(report, first, _other_sites(sites)),
        class_="diagnostic",
        data_harm=first.harm,
    )


def _check_name(report: RunReport, site: SiteResult) -> str:
    cell = site.result.cell
    if not report.has_gate:
        return site.check_id
    return str(cell.key) if cell.gate == "enforced" else f"{cell.key} ({cell.gate})"


def _other_sites(sites: Sequence[SiteResult]) -> Markup:
    first, others = sites[0].verdict, dict[str, SiteResult]()
    for site in sites:
        if site.verdict.site != first.site:
            others.setdefault(site.verdict.site, site)
    if not others:
        return Markup()
    lines = [
        joined(
            site.link(element("code", name)),
            " ",
            harm_label(site.harm),
            " ",
            prose(site.verdict.reason),
            advice("Accepted because", site.excuse),
        )
        for name, site in others.items()
    ]
    title = element("p", prose(f"The same at {counted(len(lines), 'more site')} ({first.cause}):"))
    return element("div", title, folded(lines, _SITES_SHOWN, bullets), class_="others")


def _excerpt(excerpt: Excerpt) -> Markup:
    place = element("figcaption", element("code", excerpt.where), ", in ", element("code", excerpt.function))
    return element("figure", place, element("div", *_code_lines(excerpt), class_="code"), class_="excerpt")


def _code_lines(excerpt: Excerpt) -> Iterator[Markup]:
    previous = excerpt.lines[0].number - 1
    for line in excerpt.lines:
        if line.number > previous + 1:
            yield element("div", element("span", "⋮"))
        label = element("b", "▲ " if line.is_to_change else "△ ", prose(line.label)) if line.label else ""
        code = element("mark" if line.is_to_change else "code", line.text)
        yield element("div", element("span", str(line.number)), code, label)
        previous = line.number


def _grid(grid: Grid) -> Markup:
    head = element("tr", element("td"), *(element("th", title, scope="col") for title in grid.headings))
    rows = (
        element("tr", element("th", name, scope="row"), *(element("td", value) for value in values))
        for name, *values in grid.rows
    )
    return element("table", element("thead", head), element("tbody", *rows), class_="grid")
