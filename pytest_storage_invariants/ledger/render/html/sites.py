"""What the checks found at each function of a source: all of them at a glance, and one check's evidence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....core.verdict import SiteVerdict, Verdict
from ...gate.matrix import CellResult
from ...gate.run_report import RunReport
from ...text.spelling import counted
from .comparison import comparison
from .labels import badge, cell_link, command_box, symbol
from .markup import Markup, element, folded, joined, optional
from .timeline import timeline

_SITES_SHOWN = 20
_HISTORIES_OPEN = 3
_KEY = ("failing", "known fault", "untried", "covered")

_Row = dict[str, tuple[CellResult, SiteVerdict]]
"""One site, by check."""


def sites_section(report: RunReport) -> Markup:
    subjects: dict[str, list[CellResult]] = {}
    for result in report.cells:
        if result.site_verdicts:
            subjects.setdefault(result.cell.subject.name, []).append(result)
    if not subjects:
        return Markup()
    key = element("p", *(joined(badge(status), " ") for status in _KEY), class_="key")
    note = element("p", "An empty place means that the check does not fit the site.", class_="quiet")
    tables = (_subject(name if report.has_gate else "", results) for name, results in subjects.items())
    return element("section", element("h2", "Sites"), key, note, *tables, id="sites")


def _subject(name: str, results: Sequence[CellResult]) -> Markup:
    rows: dict[str, _Row] = {}
    for result in results:
        for site in result.site_verdicts:
            rows.setdefault(site.site, {})[result.cell.invariant.id] = (result, site)
    checks = [result.cell.invariant.id for result in results]

    def table(names: Sequence[str]) -> Markup:
        titles = (element("th", element("code", *_breakable(check)), scope="col") for check in checks)
        head = element("thead", element("tr", element("th", "Site", scope="col"), *titles))
        body = element("tbody", *(_row(name, rows[name], checks) for name in names))
        return element("div", element("table", head, body, class_="by-site"), class_="scrolls")

    order = sorted(rows, key=lambda name: (min(_urgency(*each) for each in rows[name].values()), name))
    return element("div", optional("h3", name), folded(order, _SITES_SHOWN, table), class_="source")


def _breakable(name: str) -> Iterator[str]:
    """A long name in a narrow column, which may wrap after any of its words."""
    for part in name.replace("_", "_\0").replace(".", ".\0").split("\0"):
        yield from (part, element("wbr"))


def _row(name: str, row: _Row, checks: Sequence[str]) -> Markup:
    marks = (element("td", _mark(*row[check]) if check in row else "") for check in checks)
    words = {word: None for _, site in row.values() for word in (site.where, site.test, *site.entry_points)}
    return element(
        "tr", element("th", element("code", name), scope="row"), *marks, data_words=" ".join(words)
    )


def _mark(result: CellResult, site: SiteVerdict) -> Markup:
    status = _status(result, site)
    description = f"{site.site}: {status} for {result.cell.invariant.id}"
    attributes = {"data_status": status, "data_site": site.site, "aria_label": description}
    return cell_link(result.cell.key, symbol(status), class_="mark", title=description, **attributes)


def _status(result: CellResult, site: SiteVerdict) -> str:
    return result.sites[site.site].status if site.site in result.sites else site.status


def _urgency(result: CellResult, site: SiteVerdict) -> int:
    return _KEY.index(_status(result, site))


def site_listing(report: RunReport, result: CellResult) -> Markup:
    sites = sorted(result.site_verdicts, key=lambda site: _urgency(result, site))
    if not sites:
        return Markup()
    entries = [_site(report, result, site, index < _HISTORIES_OPEN) for index, site in enumerate(sites)]
    title = element("h3", counted(len(sites), "site"))
    return joined(title, folded(entries, _SITES_SHOWN, lambda some: joined(*some)))


def _site(report: RunReport, result: CellResult, site: SiteVerdict, is_open: bool) -> Markup:
    others = ", ".join(name for name in site.entry_points if name != site.site)
    origin = (
        f"At {site.where}"
        + f", reached by {site.test}" * bool(site.test)
        + f" through {others}" * bool(others)
    )
    evidence = joined(
        comparison(site.comparison),
        timeline(Verdict("failing", site.reason, history=site.history)),
        optional("pre", site.detail, class_="detail"),
    )
    if evidence and not report.has_gate:
        evidence = joined(
            evidence, command_box(report.invocation.probe_for(result.cell.invariant.id, site.site))
        )
    summary = element("summary", "History")
    return element(
        "div",
        element("p", badge(_status(result, site)), " ", element("code", site.site, class_="name")),
        element("p", site.reason, class_="reason"),
        element("p", element("small", origin), class_="where"),
        element("details", summary, evidence, open="" if is_open else None) if evidence else "",
        class_="site",
        data_site=site.site,
    )
