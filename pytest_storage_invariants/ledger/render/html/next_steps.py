"""What an open cell tells its reader to do, and the command that repeats it."""

from __future__ import annotations

from collections.abc import Sequence

from ...evidence import Result
from ...gate.findings import Finding, next_step
from ...gate.matrix import CellResult, LevelResult
from ...gate.run_report import RunReport
from .labels import command_box
from .markup import Markup, advice, bullets, element, joined, optional, prose

_MOST_TESTS_NAMED = 10
_REPORT = "storage-invariants report"


def next_steps(report: RunReport, result: CellResult, findings: Sequence[Finding]) -> Markup:
    # A lost cell's finding is left out: its message is the cell's status, and its fix ends in the command.
    others = [finding for finding in findings if finding.kind != "lost"]
    parts = [advice("Next", _own_step(report, result, others))]
    for finding in others:
        severity = element("b", f"{finding.severity.capitalize()}:")
        parts += [
            element("p", severity, " ", prose(finding.message)),
            bullets(finding.reasons),
            advice("Next", finding.fix),
        ]
    if command := _command(report, result):
        title = "To judge it" if result.state in ("not judged", "not run") else "To repeat it"
        if command.startswith(_REPORT):
            title = "To judge it again (add your other reports)"
        parts.append(joined(element("p", element("b", f"{title}:")), command_box(command)))
    return optional("div", *parts, class_="next")


def _own_step(report: RunReport, result: CellResult, findings: Sequence[Finding]) -> str:
    if result.state in ("lost", "gap"):
        return next_step(result, report.command)
    if result.state == "not run" and not any(finding.kind == "not_run" for finding in findings):
        return "Run all of its tests."
    return "See the report of the job that judges it." if result.state == "not judged" else ""


def _command(report: RunReport, result: CellResult) -> str:
    run, levels = report.invocation, _levels_at_issue(result)
    if not report.has_gate:
        return run.probe_for(result.cell.invariant.id)
    # The gate explains only the sites that fail it, so a cell that is not enforced must name a site.
    failing = [name for name, site in result.sites.items() if site.status == "failing"]
    if failing and result.state == "gap":
        return report.repeat(result.cell, failing[0])
    if not levels:
        return ""
    tests = [test for level in levels for test in level.tests]
    tests = [test for test in tests if test.status != "covered"] or tests
    # An absent test, or the benchmark that a budget compares with, has no id here to be named by.
    budget = result.cell.invariant.budget
    unnamed = any(level.absences for level in levels) or bool(budget and budget.of)
    own = list(filter(_ran_under_pytest, tests))
    if own and not unnamed and len({test.id for test in own}) <= _MOST_TESTS_NAMED:
        return run.pytest_on(result.cell, own)
    several = len(report.registry.levels) > 1
    chosen = [level.level for level in levels] if several else []
    if not result.cell.subject.external and (own or not tests):
        return run.pytest(*(f"--invariants-level={level}" for level in chosen))
    # Another runner's own command is not known, so this is the one that judges its report.
    files = dict.fromkeys(
        f"{level.level}={test.source}" if several else test.source
        for level in levels
        for test in level.tests
        if test.source
    )
    unknown = [f"{level}=FILE" for level in chosen] or ["FILE"]
    return run.report(*(f"--level={level}" for level in chosen), *(files or unknown))


def _levels_at_issue(result: CellResult) -> list[LevelResult]:
    return (
        [level for level in result.levels if level.broken or level.unfinished]
        or [level for level in result.levels if level.required and not level.judged]
        or [level for level in result.levels if level.required]
    )


def _ran_under_pytest(test: Result) -> bool:
    return test.kind != "test" or "::" in test.id.partition(".py")[2] or not test.source
