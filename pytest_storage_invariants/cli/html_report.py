"""`probe --html FILE`: the run report of a probe."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..built_ins import BUILT_INS
from ..core.errors import BadInput
from ..core.verdict import Verdict
from ..ledger.gate.invocation import Invocation
from ..ledger.gate.probe_report import probe_report
from ..ledger.render.report_files import check_writable, write_reports
from ..ledger.text.escaping import terminal_line
from ..ledger.text.files import shown
from ..provenance import with_provenance


def add_html_option(parser: argparse.ArgumentParser) -> None:
    text = "also write the findings and their evidence as one HTML file"
    parser.add_argument("--html", type=Path, metavar="FILE", help=text)


def check_html_path(path: Path | None) -> None:
    """Before anything runs. The ending keeps a slip such as `--html adapter.py` from replacing that file."""
    if path:
        if path.suffix.lower() != ".html":
            raise BadInput(f"{shown(path)}: the name that follows --html must end in .html.")
        check_writable(path)


def write_html(
    options: argparse.Namespace,
    repeated_arguments: Sequence[str],
    verdicts: Mapping[str, Verdict],
    is_red: Callable[[Verdict], bool],
) -> None:
    report = probe_report(
        verdicts,
        {check_id: is_red(verdict) for check_id, verdict in verdicts.items()},
        BUILT_INS,
        Invocation(probe=tuple(repeated_arguments)),
        adapter=options.adapter or "",
        source=() if options.adapter else tuple(options.source or ["."]),
    )
    write_reports(with_provenance(report, [options.html]), [options.html])
    print(terminal_line(f"Wrote {shown(options.html)}."), file=sys.stderr if options.json else sys.stdout)
