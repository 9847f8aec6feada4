"""`storage-invariants page`: bring the committed files in line with the registry, running nothing."""

from __future__ import annotations

import argparse

from ..ledger.evidence import Evidence
from ..ledger.gate.findings import Policy
from ..ledger.gate.matrix import Scope
from ..ledger.gate.settlement import settle
from .gating import Commands, add_gate_options, announce, chosen_registry


def add_parser(commands: Commands) -> None:
    text = "reconcile the status file with the registry, repair a merge conflict in it, and render the page"
    parser = commands.add_parser("page", help=text, description=text)
    add_gate_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    policy = Policy("page", check=options.check, accept=options.accept)
    return announce(settle(chosen_registry(options), Evidence(), Scope(levels=(), external=False), policy))
