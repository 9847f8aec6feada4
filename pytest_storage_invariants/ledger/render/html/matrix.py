"""Invariants down and subjects across, in a table for each kind of subject, under the filters."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ....core.diagnostics import HARMS
from ....core.wording import counted
from ...committed.sites import SiteStatus
from ...gate.matrix import CellResult
from ...gate.run_report import RunReport
from .labels import SYMBOLS, badge, cell_link, harm_label, harm_of, headline, symbol
from .markup import Markup, element, optional, prose
from .site_results import SiteResult

_MOST_COLUMNS = 40
_MOST_COLUMNS_WITH_WORDS = 6
_SITE_COUNTS: dict[SiteStatus, str] = {"known fault": "known to fail", "untried": "untried"}
_USAGE = "Select a cell to see its evidence. The arrow keys move between cells."
_KEY = f"A cell in solid colour fails the gate, and a dashed one is not enforced. {_USAGE}"


def matrix_section(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    if not report.cells:
        return Markup()
    return element(
        "section",
        element("h2", "Matrix"),
        _filters(report, sites),
        element("p", _KEY if report.has_gate else _USAGE, class_="quiet"),
        *(_table(report, kind, results) for kind, results in _groups(report)),
        id="matrix",
    )


def _filters(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    counts = Counter(map(headline, report.cells))
    choices = [_choice("status", "", "all", len(report.cells))]
    if report.errors_by_cell and report.has_gate:
        choices.append(_choice("status", "gate", "fails the gate", len(report.errors_by_cell)))
    for status in SYMBOLS:
        if count := counts[status] or _count(site for site in sites if site.status == status):
            choices.append(_choice("status", status, badge(status), count))
    cell_harms = Counter(map(harm_of, report.cells))
    harms = [
        _choice("harm", harm, harm_label(harm), count)
        for harm in HARMS
        if (count := _count(site for site in sites if site.harm == harm) or cell_harms[harm])
    ]
    any_harm = _choice("harm", "", "any harm", "")
    subjects = [
        element("option", name) for name in sorted({result.cell.key.subject for result in report.cells})
    ]
    hint = "Search names, sites, files, tests"
    return element(
        "form",
        element("fieldset", *choices, aria_label="Filter by status"),
        element("fieldset", any_harm, *harms, aria_label="Filter by harm") if harms else "",
        element(
            "select",
            element("option", "All subjects", value=""),
            *subjects,
            name="subject",
            aria_label="Subject",
        ),
        element("input", type="search", name="words", placeholder=hint, aria_label=hint),
        element("button", "Clear filters", type="reset", name="clear", hidden=""),
        element("output", name="shown", class_="quiet"),
        id="filters",
        autocomplete="off",
    )


def _count(sites: Iterable[SiteResult]) -> str:
    """Return how many functions these are, in words, or nothing if there are none."""
    names = {(site.result.cell.subject.name, site.name) for site in sites}
    return counted(len(names), "site") if names else ""


def _choice(name: str, value: str, label: str, count: int | str) -> Markup:
    button = element("input", type="radio", name=name, value=value, checked=None if value else "")
    return element("label", button, label, " ", element("b", str(count)))


def _groups(report: RunReport) -> Iterator[tuple[str, list[CellResult]]]:
    """The cells of each table. Bounding its width also bounds the blanks in a sparse matrix."""
    seen: Counter[str] = Counter()
    table_of = {}
    for subject in report.registry.subjects.values():
        table_of[subject.name] = (subject.kind, seen[subject.kind] // _MOST_COLUMNS)
        seen[subject.kind] += 1
    tables: dict[tuple[str, int], list[CellResult]] = {key: [] for key in table_of.values()}
    for result in report.cells:
        tables[table_of[result.cell.subject.name]].append(result)
    for (kind, _), results in tables.items():
        if results:
            yield kind, results


def _table(report: RunReport, kind: str, results: Sequence[CellResult]) -> Markup:
    present = {result.cell.subject.name for result in results}
    subjects = [name for name in report.registry.subjects if name in present]
    rows: dict[str, dict[str, CellResult]] = defaultdict(dict)
    for result in results:
        rows[result.cell.invariant.id][result.cell.subject.name] = result
    head = element(
        "tr",
        element("th", "Invariant", scope="col"),
        *(element("th", element("code", subject), scope="col") for subject in subjects),
    )
    invariants = [report.registry.invariants[name] for name in rows]
    # Unless the registry names a family, each id starts with its own and a heading would only repeat it.
    headed = any(invariant.named_family for invariant in invariants)
    families: dict[str, list[Markup]] = defaultdict(list)
    for invariant in invariants:
        families[invariant.family].append(_row(report, rows[invariant.id], subjects))
    bodies = [
        element("tbody", _heading(family, len(subjects)) if headed else "", *members)
        for family, members in families.items()
    ]
    table = element("table", element("thead", head), *bodies, class_="matrix")
    style = "group" if len(subjects) <= _MOST_COLUMNS_WITH_WORDS else "group dense"
    return element("div", optional("h3", kind), element("div", table, class_="scrolls"), class_=style)


def _heading(family: str, subjects: int) -> Markup:
    return element(
        "tr", element("th", family, scope="rowgroup"), *[element("td")] * subjects, class_="family"
    )


def _row(report: RunReport, row: dict[str, CellResult], subjects: Sequence[str]) -> Markup:
    invariant = next(iter(row.values())).cell.invariant
    claim = element("small", prose(invariant.claim), title=invariant.claim)
    cells = (element("td", _cell(report, row[subject]) if subject in row else "") for subject in subjects)
    return element("tr", element("th", element("code", invariant.id), claim, scope="row"), *cells)


def _cell(report: RunReport, result: CellResult) -> Markup:
    cell, status = result.cell, headline(result)
    gate = "" if cell.gate in ("enforced", status) else cell.gate
    error = report.errors_by_cell.get(cell.key)
    weight = "lost" if error else "unenforced" if gate else ""
    note = error.kind if error and error.kind not in ("lost", "not_run") else gate
    counts = Counter(result.sites[each.site].status for each in result.site_verdicts if result.sites)
    sites = [f"{counts[each]} {word}" for each, word in _SITE_COUNTS.items() if counts[each]]
    standing = [cell.gate, *["fails the gate"] * bool(error)] if report.has_gate else []
    description = f"{cell.key}: {', '.join([status, *standing, *sites])}"
    notes = [note if report.has_gate else "", *sites]
    return cell_link(
        cell.key,
        symbol(status),
        element("span", status, " ", *(optional("small", each) for each in notes)),
        class_=" ".join(filter(None, ["cell", weight, "partly" if sites else ""])),
        data_status=status,
        data_harm=harm_of(result) or None,
        title=description,
        aria_label=description,
    )
