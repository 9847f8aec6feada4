"""The run report as one HTML file that needs no network: what is wrong, the matrix, and the evidence."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from ...gate.run_report import RunReport
from ..terminal import gate_sentence
from .evidence import evidence_dialogs
from .markup import Markup, element
from .matrix import matrix_section
from .overview import (
    banner,
    failing_cells_section,
    findings_section,
    gaps_section,
    known_faults_section,
    unfit_section,
)
from .site_results import site_results
from .sites import sites_section

__all__ = ["render_html"]


def render_html(report: RunReport) -> str:
    style, script = _asset("report.css"), _asset("report.js")
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", http_equiv="Content-Security-Policy", content=_policy(script)),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", f"Storage invariants: {gate_sentence(report)}"),
        element("style", style),
    )
    sites = site_results(report)
    main = element(
        "main",
        failing_cells_section(report),
        findings_section(report, sites),
        known_faults_section(report, sites),
        gaps_section(report),
        matrix_section(report, sites),
        sites_section(report, sites),
        unfit_section(report),
    )
    body = element("body", banner(report), main, evidence_dialogs(report, sites), element("script", script))
    return f"<!DOCTYPE html>\n{element('html', head, body, lang='en')}\n"


def _asset(name: str) -> Markup:
    return Markup(files(__name__).joinpath(name).read_text(encoding="utf-8"))


def _policy(script: str) -> str:
    """The browser loads nothing, and runs no script but this one."""
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
