"""`probe --html FILE` and `--sarif FILE`: the run reports of a probe."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..built_ins import BUILT_INS
from ..core.errors import BadInput
from ..core.verdict import Verdict
from ..ledger.gate.probe_report import probe_report
from ..ledger.render.report_files import check_writable, write_reports
from ..ledger.text.escaping import terminal_line
from ..ledger.text.files import shown
from ..provenance import with_provenance
from .checking import invocation_of


def add_report_options(parser: argparse.ArgumentParser) -> None:
    text = "also write the findings and their evidence as one HTML file, whose name must end in .html"
    parser.add_argument("--html", type=Path, metavar="FILE", help=text)
    text = "also write the findings for GitHub's code scanning, to a file whose name must end in .sarif"
    parser.add_argument("--sarif", type=Path, metavar="FILE", help=text)


def report_paths(options: argparse.Namespace) -> list[Path]:
    """Return the reports to write. The ending keeps a slip like `--html adapter.py` from replacing a file."""
    paths = {form: path for form in ("html", "sarif") if (path := getattr(options, form))}
    for form, path in paths.items():
        if path.suffix.lower() != f".{form}":
            raise BadInput(f"{shown(path)}: the name that follows --{form} must end in .{form}.")
        check_writable(path)
    return list(paths.values())


def write_probe_reports(
    paths: Sequence[Path], options: argparse.Namespace, verdicts: Mapping[str, Verdict]
) -> None:
    source = () if options.adapter else tuple(options.source or ["."])
    report = probe_report(verdicts, BUILT_INS, invocation_of(options), options.adapter or "", source)
    write_reports(with_provenance(report, paths), paths)
    print(
        terminal_line(f"Wrote {', '.join(map(shown, paths))}."),
        file=sys.stderr if options.json else sys.stdout,
    )
