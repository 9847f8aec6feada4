"""The top of the report: the gate's answer, its findings, and the gaps that it does not mind."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ....core.diagnostics import HARMS
from ....core.wording import counted
from ...gate.findings import Finding
from ...gate.matrix import CellResult
from ...gate.run_report import RunReport
from ...registry.model import CellKey
from ...text.spelling import some_of
from ..terminal import gate_sentence, sites_sentence, totals_sentence
from .diagnostics import diagnostics
from .labels import badge, cell_link, harm_label, harm_of, headline, symbol, with_issue_links
from .markup import Markup, advice, bullets, element, folded, joined, optional, prose, table
from .paths import rebased_in
from .site_results import SiteResult

_FINDINGS_SHOWN = 5
_REASONS_SHOWN = 3
_GAPS_SHOWN = 8
_NAMES_SHOWN = 48


def banner(report: RunReport) -> Markup:
    status = "failing" if not report.passed else "covered" if report.whole else "not run"
    name = report.registry.folder.name if report.repository_path == "." else report.repository_path
    facts = [totals_sentence(report)]
    if len(report.registry.levels) > 1:
        facts.append(f"Levels judged: {', '.join(report.judged_levels)}.")
    return element(
        "header",
        element(
            "p",
            "Storage invariants of " if report.has_gate else "Storage checks on ",
            element("code", name),
            class_="quiet",
        ),
        element("h1", symbol(status), gate_sentence(report)),
        element("p", " ".join(facts)),
        _sites(report),
        _provenance(report),
        element("p", id="gone", role="alert", hidden=""),
        data_status=status,
    )


def _sites(report: RunReport) -> Markup:
    sentence = sites_sentence(report)
    return element("p", element("a", sentence, href="#sites"), id="site-totals") if sentence else Markup()


def _provenance(report: RunReport) -> Markup:
    if not (made := report.provenance):
        return Markup()
    time = element("time", f"{made.time:%Y-%m-%d %H:%M %Z}", datetime=made.time.isoformat(timespec="seconds"))
    commit = (
        joined(" at commit ", element("code", made.commit[:12], title=made.commit)) if made.commit else ""
    )
    changes = ", with uncommitted changes" if made.commit and made.modified else ""
    return element("p", "Made ", time, commit, changes, ".", class_="quiet", id="provenance")


def failing_cells_section(report: RunReport) -> Markup:
    """The names alone, so that many fit on the first screen."""
    names = [
        cell_link(result.cell.key, element("code", str(result.cell.key)), " ", _fault(report, result))
        for result in report.cells
        if result.cell.key in report.errors_by_cell
    ]
    if not (names and report.has_gate):
        return Markup()
    title = f"{counted(len(names), 'cell')} {'fails' if len(names) == 1 else 'fail'} the gate"
    width = f"--column:{max(len(str(key)) for key in report.errors_by_cell) + 10}ch"
    listing = folded(names, _NAMES_SHOWN, bullets)
    return element("section", element("h2", title), listing, id="failing", style=width)


def _fault(report: RunReport, result: CellResult) -> Markup:
    kind = report.errors_by_cell[result.cell.key].kind
    return badge(headline(result)) if kind in ("lost", "not_run") else element("b", kind)


def findings_section(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    in_source = diagnostics(report, [site for site in sites if site.status != "known fault"])
    results: dict[CellKey | None, CellResult] = {result.cell.key: result for result in report.cells}

    def rank(finding: Finding) -> int:
        return (*HARMS, "").index(_harm(finding, results.get(finding.cell)))

    others = [
        _finding(report, finding, results.get(finding.cell))
        for finding in sorted(report.merged_findings, key=rank)
        if not finding.failing_sites
    ]
    if not (in_source or others):
        return Markup()
    listing = folded(others, _FINDINGS_SHOWN, bullets)
    return element("section", element("h2", "Findings"), *in_source, listing, id="findings")


def known_faults_section(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    known = diagnostics(report, [site for site in sites if site.status == "known fault"])
    if not known:
        return Markup()
    fold = element(
        "details", element("summary", f"{counted(len(known), 'finding')} accepted in except_at"), *known
    )
    return element("section", element("h2", "Known faults"), fold, id="known")


def _harm(finding: Finding, result: CellResult | None) -> str:
    return harm_of(result) if result and finding.kind == "lost" else ""


def _finding(report: RunReport, finding: Finding, result: CellResult | None) -> Markup:
    message, reasons = prose(finding.message), finding.reasons
    if result and finding.kind in ("lost", "weakened"):
        message = prose(rebased_in(finding.message, result.cell.file.folder, result.site_verdicts))
        reasons = tuple(
            rebased_in(reason, result.cell.file.folder, result.site_verdicts) for reason in reasons
        )
    if finding.cell and finding.cell in report.registry.cells:
        message = cell_link(finding.cell, message)
    title = [
        element("b", f"{finding.severity.capitalize()}:"),
        " ",
        harm_label(_harm(finding, result)),
        " ",
        message,
        " ",
        optional("code", finding.place),
    ]
    return element(
        "div",
        element("p", *title),
        folded([_brief(reason, finding.cell) for reason in reasons], _REASONS_SHOWN, bullets),
        advice("At", some_of(finding.where)),
        advice("Next", finding.fix),
        class_=f"finding {finding.severity}",
    )


def gaps_section(report: RunReport) -> Markup:
    gaps = [result for result in report.cells_by_urgency if result.state in ("not run", "gap")]
    if not (gaps and report.has_gate):
        return Markup()
    listing = folded(gaps, _GAPS_SHOWN, partial(_gap_table, report.registry.issue_url))
    return element("section", element("h2", "Gaps"), listing, id="gaps")


def unfit_section(report: RunReport) -> Markup:
    rows = [[element("code", check_id), prose(reason)] for check_id, reason in report.unfit.items()]
    return (
        element("section", element("h2", "Not applicable"), table(["Check", "Why"], rows, "unfit"))
        if rows
        else Markup()
    )


def _gap_table(issue_url: str, gaps: Sequence[CellResult]) -> Markup:
    rows = [
        [
            cell_link(gap.cell.key, element("code", str(gap.cell.key))),
            badge(headline(gap)),
            gap.cell.gate,
            joined(
                optional("p", with_issue_links(gap.cell.note, issue_url)), optional("p", prose(_cause(gap)))
            ),
        ]
        for gap in gaps
    ]
    return table(["Cell", "Status", "Gate", "Why"], rows, "gaps")


def _cause(gap: CellResult) -> str:
    """The first of its reasons. The cell's evidence has them all."""
    levels = [level for level in gap.levels if level.broken or level.unfinished]
    reason = next((reason for level in levels for reason in level.reasons), "")
    return rebased_in(_brief(reason, gap.cell.key), gap.cell.file.folder, gap.site_verdicts)


def _brief(reason: str, key: CellKey | None) -> str:
    """A check's reason starts with its test id, which only repeats the cell's name."""
    return reason.partition(f"::{key}: ")[2] or (reason.removeprefix(f"{key.invariant}: ") if key else reason)
