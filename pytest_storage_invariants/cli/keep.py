"""`storage-invariants keep`: save a few of the stores that the tests fill, for later releases to open."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from ..checks.upgrade_opens_earlier_stores import CHECK as UPGRADE
from ..core.errors import BadInput
from ..core.wording import counted
from ..engine.upgrades.fillers import has_own_rows
from ..engine.upgrades.kept import text_of
from ..ledger.text.escaping import terminal_line
from ..ledger.text.files import shown, write_atomically
from .earlier import stores_of
from .gating import Commands
from .permission_flags import add_permission_flags, source_of
from .progress import warn


def add_parser(commands: Commands) -> None:
    text = "save a few of the stores that your tests fill, as SQL, for later releases to open"
    parser = commands.add_parser(
        "keep", help=text, description=text, epilog="Arguments after -- go to pytest."
    )
    parser.add_argument(
        "folder", type=Path, metavar="FOLDER", help="a folder for this release, such as stores/1.4"
    )
    text = "run the code and the tests of this git commit, in a temporary copy, with today's packages"
    parser.add_argument("--from", dest="ref", metavar="REF", help=text)
    text = "the code that makes the tables; repeatable (default: the project's own code)"
    parser.add_argument("--source", action="append", default=[], metavar="SOURCE", help=text)
    add_permission_flags(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{shown(folder)} is a file. Name a folder for the stores.")
    stores = {folder / f"{store.name}.sql": store for store in stores_of(source_of(options), options.ref)}
    files = {path: text_of(store) for path, store in stores.items()}
    for path, text in files.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise BadInput(
                f"{shown(path)} is already there, and differs. Give each release a new folder, or delete it."
            )
    write_atomically(files)
    for path, store in stores.items():
        size = f"{counted(len(store.snapshot.tables), 'table')} and {counted(store.snapshot.size[1], 'row')}"
        print(terminal_line(f"Wrote {shown(path)}: {size}, from {store.test}"))
    if not any(has_own_rows(store.snapshot) for store in stores.values()):
        warn(
            "what was kept has none of the application's rows, so a migration that fails on rows or loses "
            "them will pass. Add a test that fills the database that the migrations ran on."
        )
    print(
        terminal_line(f"Commit them, add `upgrades_from: [{json.dumps(shown(folder))}]` to the subject, and")
    )
    print(f"list {UPGRADE.id} among the invariants.")
    return 0
