"""Run reports on disk, in the format that each path's ending names."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ...core.errors import BadInput
from ..committed.generated import PAGE_NAME
from ..gate.run_report import RunReport
from ..registry.model import Registry
from ..text.files import shown, write_atomically
from .json import render_json
from .markdown import render_markdown


def _render_html(report: RunReport) -> str:
    from .html import render_html

    return render_html(report)


def _render_sarif(report: RunReport) -> str:
    from .sarif import render_sarif

    return render_sarif(report)


FORMATS: Mapping[str, Callable[[RunReport], str]] = {
    ".html": _render_html,
    ".json": render_json,
    ".md": render_markdown,
    ".sarif": _render_sarif,
}


def check_report_paths(paths: Iterable[Path], registry: Registry) -> None:
    """Refuse a path that cannot work, before any test is run or any file is touched."""
    for path in paths:
        if path.suffix.lower() not in FORMATS:
            raise BadInput(f"{shown(path)}: a run report's name must end in one of {', '.join(FORMATS)}.")
        if os.path.realpath(path) == os.path.realpath(registry.output / PAGE_NAME):
            raise BadInput(f"{shown(path)}: this is the committed page. Put the run report somewhere else.")
        check_writable(path)


def check_writable(path: Path) -> None:
    folder = next((parent for parent in path.absolute().parents if os.path.exists(parent)), path.parent)
    if os.path.isdir(path) or not os.path.isdir(folder) or not os.access(folder, os.W_OK):
        raise BadInput(f"{shown(path)}: no file can be written there. Put the run report somewhere else.")


def write_reports(report: RunReport, paths: Iterable[Path]) -> None:
    write_atomically({path: FORMATS[path.suffix.lower()](report) for path in paths})
