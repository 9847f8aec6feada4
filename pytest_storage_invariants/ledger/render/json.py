"""The run report for programs. A change that could break a reader raises VERSION."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from ..evidence import Result
from ..gate.findings import Finding
from ..gate.matrix import CellResult, LevelResult
from ..gate.run_report import RunReport
from ..text.files import repository_path

VERSION = 1


def render_json(report: RunReport) -> str:
    document = {
        "version": VERSION,
        "passed": report.passed,
        "whole": report.whole,
        "registry": {"file": report.registry.label, "repository_path": report.repository_path},
        "levels": report.registry.levels,
        "judged_levels": report.judged_levels,
        "written": report.written,
        "totals": dict([("cells", len(report.cells)), *report.totals.items()]),
        "findings": [_finding(report, finding) for finding in report.findings],
        "cells": [_cell(result) for result in report.cells],
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(report: RunReport, finding: Finding) -> dict[str, Any]:
    file = finding.file or report.registry.files[0]
    is_root = file == report.registry.files[0]
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "invariant": finding.cell.invariant if finding.cell else None,
        "subject": finding.cell.subject if finding.cell else None,
        "file": file.label,
        "repository_path": report.repository_path if is_root else repository_path(file.path) or file.label,
        "line": finding.line,
        "message": finding.message,
        "reasons": finding.reasons,
        "where": finding.where,
        "fix": finding.fix,
    }


def _cell(result: CellResult) -> dict[str, Any]:
    cell = result.cell
    return {
        "invariant": cell.invariant.id,
        "subject": cell.subject.name,
        "state": result.state,
        "gate": cell.gate,
        "file": cell.file.label,
        "line": cell.line,
        "claim": cell.invariant.claim,
        "family": cell.invariant.family,
        "requires_any": cell.invariant.requires_any,
        "class": cell.invariant.class_ or None,
        "note": cell.note,
        "until": cell.until.isoformat() if cell.until else None,
        "except_at": cell.except_at,
        "levels": {level.level: _level(level) for level in result.levels},
    }


def _level(level: LevelResult) -> dict[str, Any]:
    return {
        "status": level.status,
        "required": level.required,
        "judged": level.judged,
        "reasons": level.reasons,
        "tests": [_test(test) for test in level.tests],
    }


def _test(test: Result) -> dict[str, Any]:
    return {
        "id": test.id,
        "name": test.name,
        "kind": test.kind,
        "status": test.status,
        "reason": test.reason,
        "where": test.where,
        "seconds": round(test.seconds, 6),
        "source": test.source or None,
        "stats": None if test.stats is None else dict(test.stats),
        "verdicts": [asdict(verdict) for verdict in test.verdicts],
    }
