"""`storage-invariants report`: the gate, from the reports of test runs alone."""

from __future__ import annotations

import argparse
import glob
import os
import re
from pathlib import Path

from ..core.errors import BadInput
from ..ledger.gate.findings import Policy
from ..ledger.gate.invocation import Invocation
from ..ledger.gate.matrix import Scope
from ..ledger.gate.settlement import settle
from ..ledger.registry.model import Registry
from ..ledger.render.report_files import check_report_paths, write_reports
from ..ledger.text.yaml_reader import NAME_PATTERN
from ..provenance import with_provenance
from .gating import Commands, add_gate_options, announce, chosen_registry


def add_parser(commands: Commands) -> None:
    text = "gate and render from pytest shards, any other runner's JUnit files, and `go test -json`"
    parser = commands.add_parser("report", help=text, description=text)
    parser.add_argument(
        "files",
        nargs="+",
        metavar="[LEVEL=]FILE",
        help="a JUnit file, the output of `go test -json`, or a glob; its tests count at LEVEL, or else "
        "at the first level, except that a shard's tests keep the levels that the shard recorded",
    )
    add_gate_options(parser)
    parser.add_argument(
        "--level",
        action="append",
        default=[],
        metavar="NAME",
        help="judge only this level; repeatable (default: every level)",
    )
    parser.add_argument(
        "--report",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="write the run report: .md, .html, .json or .sarif; repeatable",
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from ..ledger.readers.reports import read_reports

    registry = chosen_registry(options)
    scope = Scope(registry.chosen_levels(options.level), external=True)
    check_report_paths(options.report, registry)
    files = dict.fromkeys(file for argument in options.files for file in _files(argument, registry))
    evidence = read_reports(files, registry)
    invocation = Invocation(registry=registry.path if options.file else None)
    policy = Policy("report", check=options.check, accept=options.accept, invocation=invocation)
    report = settle(registry, evidence, scope, policy)
    status = announce(report)
    write_reports(with_provenance(report, options.report), options.report)
    return status


def _files(argument: str, registry: Registry) -> list[tuple[str, Path]]:
    level, name = None, argument
    if not os.path.exists(argument) and (match := re.fullmatch(f"({NAME_PATTERN})=(.*)", argument)):
        level, name = match[1], match[2]
    try:
        level = registry.level(level)
    except BadInput as error:
        raise BadInput(f"{argument}: {error}") from None
    # A shell does not expand a glob that follows LEVEL=.
    names = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
    if not names:
        raise BadInput(f"{name or argument}: no such file. Check that the job that writes it has run.")
    return [(level, Path(found)) for found in names]
