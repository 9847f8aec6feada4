"""What stands behind each cell: its declaration, its tests at each level, and the verdicts of its checks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ....core.verdict import Verdict
from ...evidence import Result
from ...gate.findings import Finding, next_step
from ...gate.matrix import Absence, CellResult, LevelResult
from ...gate.run_report import RunReport
from ...registry.model import STATS, Cell, CellKey
from ...text.quantities import duration_text
from .comparison import comparison
from .labels import anchor, badge, headline, with_issue_links
from .markup import Markup, advice, element, facts, folded, joined, optional, prose
from .memory_plot import memory_plot
from .next_steps import next_steps
from .paths import rebased, rebased_in
from .site_results import SiteResult
from .sites import site_listing
from .timeline import timeline

_TESTS_SHOWN = 20


def evidence_dialogs(report: RunReport, sites: Sequence[SiteResult]) -> Markup:
    findings: dict[CellKey | None, list[Finding]] = defaultdict(list)
    for finding in report.findings:
        findings[finding.cell].append(finding)
    by_cell: dict[CellKey, list[SiteResult]] = defaultdict(list)
    for site in sites:
        by_cell[site.result.cell.key].append(site)
    return joined(
        *(
            _dialog(report, result, findings[result.cell.key], by_cell[result.cell.key])
            for result in report.cells
        )
    )


def _dialog(
    report: RunReport, result: CellResult, findings: Sequence[Finding], sites: Sequence[SiteResult]
) -> Markup:
    cell, issue_url = result.cell, report.registry.issue_url
    title = element("h2", element("code", str(cell.key)), " ", badge(headline(result)))
    note = joined(element("b", f"{cell.gate.capitalize()}:"), " ", with_issue_links(cell.note, issue_url))
    step = next_step(result, report.command) if result.state in ("lost", "gap") else ""
    choices = cell.invariant.requires_any if result.state != "holds" else ()
    levels = [level for level in result.levels if level.required or level.tests or level.level in choices]
    return element(
        "dialog",
        element("header", title, element("a", "Close", href="#matrix", class_="close")),
        element("p", with_issue_links(cell.invariant.claim, issue_url), class_="claim"),
        element("p", note, class_="reason") if cell.note else "",
        facts((name, with_issue_links(text, issue_url)) for name, text in _facts(cell) if report.has_gate),
        next_steps(report, result, findings),
        *(_level(report, cell, level, step) for level in levels),
        site_listing(report, sites),
        id=anchor(cell.key),
        aria_label=str(cell.key),
    )


def _facts(cell: Cell) -> Iterator[tuple[str, str]]:
    invariant, folder = cell.invariant, cell.file.folder
    # A source is a path or an importable name.
    sources = [rebased(name, folder) if (folder / name).exists() else name for name in cell.subject.source]
    yield "Gate", cell.gate
    yield "Requires", " and ".join(invariant.requires) or " or ".join(invariant.requires_any)
    yield "Family", invariant.named_family
    yield "Class", invariant.class_
    yield "Declared at", cell.place
    yield "Adapter", cell.subject.adapter if cell.has_check else ""
    yield "Source", ", ".join(sources) if cell.has_check else ""
    yield "Except at", ", ".join(rebased(name, folder) for name in cell.except_at)
    yield "Budget", str(invariant.budget or "")
    yield "Proven by", ", ".join(cell.patterns)
    yield "Violated once", ", ".join(invariant.violated_once)
    yield "Until", str(cell.until or "")


def _level(report: RunReport, cell: Cell, level: LevelResult, step: str) -> Markup:
    """`step` is the cell's next step, which is shown above and not repeated here."""
    status = badge(level.status if level.judged else "not judged")
    need = "" if level.required else " (not required)"
    if level.level in cell.invariant.requires_any and cell.gate != "exempt":
        need = f" (one of {' or '.join(cell.invariant.requires_any)} must cover it)"
    title = element("h3", f"Level {level.level} ", status, need)
    if not level.judged:
        note = f"This run did not judge it. The status file says {level.status}, which is not evidence."
        return element("section", title, element("p", note))
    absences = (_absence(absence, step) for absence in level.absences)
    tests = folded(
        level.tests, _TESTS_SHOWN, lambda tests: joined(*(_test(report, cell, test, step) for test in tests))
    )
    return element("section", title if report.has_gate else "", *absences, tests)


def _absence(absence: Absence, step: str) -> Markup:
    reason = element("p", badge(absence.status), " ", prose(absence.reason), class_="reason")
    return element("article", reason, advice("Next", "" if absence.fix == step else absence.fix))


def _test(report: RunReport, cell: Cell, test: Result, step: str) -> Markup:
    timing = duration_text(test.seconds) if test.seconds else ""
    about = ", ".join(filter(None, [timing, test.source and f"from {test.source}"]))
    repeated = any(verdict.sites or verdict.reason == test.reason for verdict in test.verdicts)
    return element(
        "article",
        element(
            "p",
            badge(test.status),
            " ",
            element("code", test.id, class_="test"),
            " ",
            optional("small", about),
        ),
        optional("p", "" if repeated else prose(test.reason), class_="reason"),
        _place(rebased(test.where, report.registry.folder)),
        optional("p", _statistics(test.stats or {}), class_="quiet"),
        *(_verdict(cell, verdict, step) for verdict in test.verdicts),
        data_status=test.status,
    )


def _place(where: str) -> Markup:
    return element("p", "At ", element("code", where), class_="reason where") if where else Markup()


def _statistics(stats: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {duration_text(stats[name])}" for name in STATS if name in stats)


def _verdict(cell: Cell, verdict: Verdict, step: str) -> Markup:
    tried = verdict.tried
    attempts = [
        ("Databases", ", ".join(tried.databases)),
        ("Operations", ", ".join(tried.operations)),
        ("Faults", ", ".join(tried.faults)),
        ("Not reached", "" if verdict.sites else "; ".join(tried.unreached)),
    ]
    return joined(
        optional("p", prose(rebased_in(verdict.reason, cell.file.folder, verdict.sites)), class_="reason"),
        _place(rebased(verdict.where, cell.file.folder)),
        advice("Usual fix", "" if verdict.fix == step or verdict.sites else verdict.fix),
        facts(attempts),
        memory_plot(verdict.memory, verdict.allowance),
        # Each site of a source has its own evidence, which is listed below.
        ""
        if verdict.sites
        else joined(
            comparison(verdict.comparison),
            timeline(verdict),
            optional("pre", verdict.detail, class_="detail"),
        ),
    )
