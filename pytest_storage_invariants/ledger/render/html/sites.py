"""What the checks found at each function of a source: a table of all sites, and one check's evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ....core.diagnostics import own_line
from ....core.wording import counted
from ...gate.run_report import RunReport
from .diagnostics import site_evidence
from .labels import anchor, badge, harm_label
from .markup import Markup, advice, element, folded, joined, optional, prose
from .site_results import SiteResult

_SITES_SHOWN = 20
_HEADINGS = ("Status", "Checks", "Reason, line and test")


def sites_section(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    subjects: dict[str, list[SiteResult]] = defaultdict(list)
    for site in sites:
        subjects[site.result.cell.subject.name].append(site)
    if not subjects:
        return Markup()
    note = element("p", "Each site lists the checks that fit it.", class_="quiet")
    tables = (_table(name if report.has_gate else "", of_subject) for name, of_subject in subjects.items())
    return element("section", element("h2", "Sites"), note, *tables, id="sites")


def _table(subject: str, sites: Sequence[SiteResult]) -> Markup:
    by_name: dict[str, list[SiteResult]] = defaultdict(list)
    for site in sites:
        by_name[site.verdict.site].append(site)
    head = element("thead", element("tr", *(element("th", title, scope="col") for title in _HEADINGS)))
    table = element("table", head, *(_rows(*group) for group in by_name.items()), class_="by-site")
    return element("div", optional("h3", subject), table, class_="source")


def _rows(name: str, sites: Sequence[SiteResult]) -> Markup:
    """Checks that say the same of a site share a row."""
    alike: dict[tuple[str, ...], list[SiteResult]] = defaultdict(list)
    for site in sites:
        reason = "" if site.status == "covered" else site.verdict.reason
        alike[site.status, site.harm, reason, site.excuse, _origin(site)].append(site)
    title = element("tr", element("th", element("code", name), scope="rowgroup", colspan=len(_HEADINGS)))
    return element("tbody", title, *map(_row, alike.values()))


def _row(sites: Sequence[SiteResult]) -> Markup:
    first = sites[0]
    reason = optional("p", "" if first.status == "covered" else prose(first.verdict.reason))
    return element(
        "tr",
        element("td", badge(first.status), " ", harm_label(first.harm)),
        element("td", *(joined(_mark(site), " ") for site in sites)),
        element("td", reason, advice("Accepted because", first.excuse), _origin(first)),
        data_status=first.status,
        data_harm=first.harm or None,
    )


def _mark(site: SiteResult) -> Markup:
    return site.link(
        site.check_id,
        class_="mark",
        data_cell=anchor(site.result.cell.key),
        aria_label=f"{site.verdict.site}: {site.status} for {site.check_id}",
    )


def _origin(site: SiteResult) -> Markup:
    verdict = site.verdict
    callers = ", ".join(name for name in verdict.entry_points if name != verdict.site)
    parts = [("At ", own_line(verdict)), (", reached by ", verdict.test), (" through ", callers)]
    shown = (joined(words, element("code", name)) for words, name in parts if name)
    return element("p", element("small", *shown), class_="where")


def site_listing(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    if not sites:
        return Markup()
    title = element("h3", counted(len(sites), "site"))
    entries = [_site(report, site) for site in sites]
    return joined(title, folded(entries, _SITES_SHOWN, lambda some: joined(*some)))


def _site(report: RunReport, site: SiteResult) -> Markup:
    name = element("code", site.verdict.site, class_="name")
    is_respelt = site.status == "failing" and site.name != site.verdict.site
    return element(
        "div",
        element("p", badge(site.status), " ", harm_label(site.harm), " ", site.link(name)),
        element("p", prose(site.verdict.reason), class_="reason"),
        _origin(site),
        site_evidence(report, site) if site.harm else "",
        advice("Its name for except_at", element("code", site.name) if is_respelt else ""),
        class_="site",
        id=site.anchor,
        data_status=site.status,
        tabindex=-1,
    )
