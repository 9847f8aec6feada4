"""What the ledger's commands share: finding the registry, their flags, and printing the gate's answer."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TypeAlias

from ..built_ins import BUILT_INS
from ..ledger.gate.run_report import RunReport
from ..ledger.registry.loader import find_registry, load_registry
from ..ledger.registry.model import Registry
from ..ledger.render.terminal import render_terminal

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_file_option(parser: argparse.ArgumentParser) -> None:
    text = "the registry (default: the nearest invariants.yaml, from the current folder upward)"
    parser.add_argument("--file", type=Path, metavar="PATH", help=text)


def add_gate_options(parser: argparse.ArgumentParser) -> None:
    add_file_option(parser)
    mode = parser.add_mutually_exclusive_group()
    text = "write nothing, and fail if the status file or the page is stale"
    mode.add_argument("--check", action="store_true", help=text)
    text = "accept weakened cells; the change then shows in the status file"
    mode.add_argument("--accept", action="store_true", help=text)


def chosen_registry(options: argparse.Namespace) -> Registry:
    here = Path.cwd()
    return load_registry(options.file or find_registry([here, *here.parents], option="--file"), BUILT_INS)


def announce(report: RunReport) -> int:
    """Print the gate's answer, and return the exit status that goes with it."""
    print("\n".join(line for _, line in render_terminal(report)))
    return 0 if report.passed else 1
