"""The run report as SARIF 2.1.0, which GitHub's code scanning shows on the lines of a pull request.

Known faults and tracked cells are left out, because GitHub raises an alert for a suppressed result too.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...core.diagnostics import Diagnostic, grouped, marked_line, severity
from ...core.verdict import SiteVerdict
from ..gate.matrix import CellResult
from ..gate.run_report import RunReport
from ..gate.site_record import known_faults
from ..registry.model import Cell, CellKey, Invariant
from ..text.escaping import markdown, terminal_line

Json = dict[str, Any]

_LEVELS = {"data": "error", "outage": "warning", "advice": "note"}
# These two limits are GitHub's.
_LONGEST_DESCRIPTION = 1024
_MOST_RELATED_LOCATIONS = 100


def render_sarif(report: RunReport) -> str:
    invariants = {result.cell.invariant.id: result.cell.invariant for result in report.cells}
    driver = {
        "name": "storage-invariants",
        "version": version("pytest-storage-invariants"),
        "rules": [_rule(invariant) for _, invariant in sorted(invariants.items())],
    }
    run = {"tool": {"driver": driver}, "results": list(_results(report))}
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2) + "\n"


def _rule(invariant: Invariant) -> Json:
    description = {"text": _plain(invariant.claim)[:_LONGEST_DESCRIPTION]}
    text, marked_up = [invariant.claim], [markdown(invariant.claim)]
    if invariant.built_in:
        # These words are the check's own, and their backticks are meant as Markdown.
        explain = f"`storage-invariants explain {invariant.id}` says what the check does."
        text = marked_up = [invariant.claim, f"Usual fix: {invariant.usual_fix}", explain]
    return {
        "id": invariant.id,
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": "\n\n".join(map(_plain, text)), "markdown": "\n\n".join(marked_up)},
        "properties": {"tags": ["reliability"]},
    }


def _results(report: RunReport) -> Iterator[Json]:
    """Yield a result for each diagnostic of each subject, data first."""
    by_subject: dict[str, list[tuple[str, SiteVerdict]]] = {}
    for result in report.cells:
        check_id, subject = result.cell.key
        by_subject.setdefault(subject, []).extend((check_id, site) for site in _unaccepted_sites(result))
    found = [(subject, diagnostic) for subject, sites in by_subject.items() for diagnostic in grouped(sites)]
    folder = report.registry.folder.resolve()
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    occurrences: Counter[str] = Counter()
    for subject, diagnostic in sorted(found, key=lambda pair: severity(pair[1].first)):
        cell = report.registry.cells[CellKey(diagnostic.check_id, subject)]
        fingerprint = _fingerprint(diagnostic)
        occurrences[fingerprint] += 1
        related = _related_places(diagnostic)[:_MOST_RELATED_LOCATIONS]
        yield {
            "ruleId": diagnostic.check_id,
            "level": _LEVELS[diagnostic.harm] if cell.gate == "enforced" else "note",
            "message": {"text": _message(diagnostic, related)},
            "locations": [_location(marked_line(diagnostic.first), cell, root)],
            "relatedLocations": [
                {"id": number, **_location(where, cell, root), "message": {"text": _plain(label)}}
                for number, (where, label) in enumerate(related, 1)
            ],
            "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:{occurrences[fingerprint]}"},
            "properties": {"harm": diagnostic.harm, "subject": subject},
        }


def _unaccepted_sites(result: CellResult) -> Iterator[SiteVerdict]:
    """Yield a cell's sites without its known faults. An adapter that fails is given as a single site."""
    if result.cell.gate in ("tracked", "exempt"):
        return
    known = known_faults(result.sites)
    yield from (site for site in result.site_verdicts if site.site not in known)
    name = result.cell.subject.adapter or result.cell.subject.name
    for test in (test for level in result.levels for test in level.tests if test.status == "failing"):
        for verdict in test.verdicts:
            if verdict.status == "failing" and not verdict.sites:
                yield SiteVerdict(
                    name,
                    "failing",
                    verdict.reason,
                    verdict.where,
                    (),
                    test.id,
                    fix=verdict.fix,
                    harm=verdict.harm,
                )


def _fingerprint(diagnostic: Diagnostic) -> str:
    """Return a hash that stays the same when lines move or the evidence differs."""
    origin = re.sub(r":\d+\b", "", diagnostic.first.cause) or diagnostic.first.site
    return hashlib.sha256(ascii((diagnostic.check_id, origin)).encode()).hexdigest()[:16]


def _related_places(diagnostic: Diagnostic) -> list[tuple[str, str]]:
    """Return the other lines that the diagnostic names, each as `path:line` with a label."""
    places = {
        f"{excerpt.where.rpartition(':')[0]}:{line.number}": line.label
        for excerpt in diagnostic.first.excerpts
        for line in excerpt.lines
        if line.label
    }
    for _, site in diagnostic.sites[1:]:
        places.setdefault(marked_line(site), f"{site.harm or 'outage'}: {site.reason}")
    return [
        (where, label) for where, label in places.items() if where not in ("", marked_line(diagnostic.first))
    ]


def _message(diagnostic: Diagnostic, related: list[tuple[str, str]]) -> str:
    first = diagnostic.first
    lines = [f"{diagnostic.harm}: {first.reason.removesuffix('.')}."]
    if first.grid:
        for name, *values in first.grid.rows:
            pairs = zip(first.grid.headings, values, strict=True)
            lines.append(f"{name}: {'; '.join(f'{heading}: {value}' for heading, value in pairs)}")
    if others := dict.fromkeys(
        check_id for check_id, _ in diagnostic.sites if check_id != diagnostic.check_id
    ):
        lines.append(f"It also fails {', '.join(others)}.")
    lines += [f"Fix: {first.fix}"] if first.fix else []
    lines = [_plain(line) for line in lines]
    # GitHub shows a related location only if the message links to it.
    names = (re.sub(r"[\\\[\]]", r"\\\g<0>", _plain(where)) for where, _ in related)
    links = [f"[{name}]({number})" for number, name in enumerate(names, 1)]
    return "\n".join([*lines, f"See also {', '.join(links)}."] if links else lines)


def _plain(text: str) -> str:
    """Return one line in which SARIF finds no placeholder and no link."""
    return terminal_line(text).replace("{", "{{").replace("}", "}}").replace("](", "] (")


def _location(where: str, cell: Cell, root: Path) -> Json:
    """Locate `path:line` from the repository's root. A place outside it gets the cell's own line."""
    name, _, number = where.rpartition(":")
    path, line = (cell.file.folder / name).resolve(), int(number) if number.isdecimal() else 0
    if not (line and path.is_relative_to(root)):
        path, line = _declaration(cell)
    uri = quote(
        path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name, errors="replace"
    )
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}


def _declaration(cell: Cell) -> tuple[Path, int]:
    """Return the cell's line of the registry or, as `probe` has no registry, the start of the adapter."""
    module = cell.subject.adapter.rpartition(":")[0]
    if cell.line or not module:
        return cell.file.path.resolve(), cell.line or 1
    name = module if module.endswith(".py") else f"{module.replace('.', '/')}.py"
    return (cell.file.folder / name).resolve(), 1
