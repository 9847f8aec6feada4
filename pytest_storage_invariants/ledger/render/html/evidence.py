"""What stands behind each cell: its declaration, its tests at each level, and the verdicts of its checks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ....verdict import Verdict
from ...evidence import Result
from ...matrix import Absence, CellResult, LevelResult
from ...quantities import duration_text
from ...registry import STATS, Cell
from ...run_report import RunReport
from .labels import anchor, badge, headline, with_issue_links
from .markup import Markup, advice, element, folded, joined, optional
from .memory_plot import memory_plot
from .timeline import timeline

_TESTS_SHOWN = 20


def evidence_dialogs(report: RunReport) -> Markup:
    return joined(*(_dialog(report, result) for result in report.cells))


def _dialog(report: RunReport, result: CellResult) -> Markup:
    cell = result.cell
    title = element("h2", element("code", str(cell.key)), " ", badge(headline(result)))
    facts = [
        element("div", element("dt", name), element("dd", with_issue_links(text, report.registry.issue_url)))
        for name, text in _facts(report, cell)
        if text
    ]
    return element(
        "dialog",
        element("header", title, element("a", "Close", href="#matrix", class_="close")),
        element("p", with_issue_links(cell.invariant.claim, report.registry.issue_url), class_="claim"),
        element("dl", *facts),
        *(_level(level) for level in result.levels if level.required or level.tests),
        id=anchor(cell.key),
        aria_label=str(cell.key),
    )


def _facts(report: RunReport, cell: Cell) -> Iterator[tuple[str, str]]:
    invariant = cell.invariant
    yield "Gate", cell.gate
    yield "Class", invariant.class_
    yield "Declared at", f"{report.registry.label}:{cell.line}"
    yield "Adapter", cell.subject.adapter if cell.has_check else ""
    yield "Budget", str(invariant.budget or "")
    yield "Proven by", ", ".join(cell.patterns)
    yield "Violated once", ", ".join(invariant.violated_once)
    yield "Reason", cell.note
    yield "Until", str(cell.until or "")


def _level(level: LevelResult) -> Markup:
    status = badge(level.status if level.judged else "not judged")
    title = element("h3", f"Level {level.level} ", status, "" if level.required else " (not required)")
    if not level.judged:
        note = f"This run did not judge it. The status file says {level.status}, which is not evidence."
        return element("section", title, element("p", note))
    return element(
        "section", title, *map(_absence, level.absences), folded(level.tests, _TESTS_SHOWN, _tests)
    )


def _absence(absence: Absence) -> Markup:
    reason = element("p", badge(absence.status), " ", absence.reason)
    return element("article", reason, advice("Next", absence.fix))


def _tests(tests: Sequence[Result]) -> Markup:
    return joined(*map(_test, tests))


def _test(test: Result) -> Markup:
    timing = duration_text(test.seconds) if test.seconds else ""
    about = ", ".join(filter(None, [timing, test.source and f"from {test.source}"]))
    repeated = any(verdict.reason == test.reason for verdict in test.verdicts)
    return element(
        "article",
        element("p", badge(test.status), " ", element("code", test.id), " ", optional("small", about)),
        optional("p", "" if repeated else test.reason, class_="reason"),
        optional("p", _statistics(test.stats or {}), class_="quiet"),
        *map(_verdict, test.verdicts),
    )


def _statistics(stats: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {duration_text(stats[name])}" for name in STATS if name in stats)


def _verdict(verdict: Verdict) -> Markup:
    return joined(
        optional("p", verdict.reason, class_="reason"),
        advice("Usual fix", verdict.fix),
        memory_plot(verdict.memory),
        timeline(verdict.history),
        optional("pre", verdict.detail),
    )
