"""`storage-invariants diff`: what the working tree does to the cells, since its merge base with a ref."""

from __future__ import annotations

import argparse
from pathlib import Path

from ..ledger.committed.changes import Snapshot, compare
from ..ledger.committed.generated import read_committed
from ..ledger.readers.causes import read_causes
from ..ledger.render.diff import render_diff
from .base import Base
from .gating import Commands, add_file_option, chosen_registry


def add_parser(commands: Commands) -> None:
    text = "print, as Markdown, the cells gained, lost and weakened since the merge base with REF"
    parser = commands.add_parser("diff", help=text, description=text)
    parser.add_argument("ref", metavar="REF", help="a git branch, tag or commit, such as origin/main")
    add_file_option(parser)
    parser.add_argument("--accept", action="store_true", help="exit 0 despite a loss or a weakening")
    text = "a JSON run report of the working tree, from which to say why each cell is not covered"
    parser.add_argument("--causes", type=Path, metavar="PATH", help=text)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    registry = chosen_registry(options)
    after = Snapshot.of(registry, read_committed(registry).entries)
    causes = read_causes(options.causes) if options.causes else {}
    base = Base(registry, options.ref)
    changes = compare(base.snapshot(), after, base.altered)
    print(render_diff(changes, options.ref, accepted=options.accept, notes=base.notes, causes=causes), end="")
    return 1 if any(change.needs_accepting for change in changes) and not options.accept else 0
