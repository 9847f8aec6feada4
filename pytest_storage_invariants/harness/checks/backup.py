"""Backups of a live store."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..check import BOTH, Check
from ..engines.duckdb import RivalLost
from ..findings import Mishap, Refused, Violation, first_line, some_of
from ..scene import Scene
from ..store import Store


@Check(
    id="backup.holds_acknowledged_writes",
    claim="A backup holds every acknowledged write, those only in the log included.",
    class_="safety",
    needs=("backup",),
    reopens=BOTH,
    scenario="Backs up a live store twice: with no rival, and with one that keeps the latest writes in the "
    "log (SQLite: a reader pinned before them; DuckDB: uncommitted work). The original is then removed, and "
    "a fresh process must list every key from the backup. Raising beside the rival is honest.",
    limits="No write runs during the backup. A DuckDB store that keeps no connection has no sibling to meet.",
    fix="Use the engine's own copy (SQLite's backup API or VACUUM INTO; DuckDB's COPY FROM DATABASE). "
    "A copy of the file alone misses the log, even after a checkpoint that was refused.",
)
def holds_acknowledged_writes(scene: Scene) -> str:
    store, backup = scene.open(), scene.new_directory()
    store.write(3)
    store.call("backup", backup)
    _require_whole(store, backup, "with no rival")
    scene.clear()

    store, backup = scene.open(), scene.new_directory()
    try:
        with contextlib.suppress(RivalLost), kept_in_log(store):
            store.call("backup", backup)
    except Refused:
        return "the backup was whole with no rival, and raised beside one"
    _require_whole(store, backup, "while a rival kept writes in the log")
    return "the backup held every key, with and without a rival"


@contextlib.contextmanager
def kept_in_log(store: Store) -> Iterator[None]:
    """Make a few writes that no checkpoint can take out of the log, where there is a log and a way."""
    if store.database.engine == "sqlite":
        hold = store.sqlite.reading() if store.scene.survey.wal else contextlib.nullcontext()
    else:
        hold = store.duckdb.writing() if store.activity().connections else contextlib.nullcontext()
    with hold:
        store.offer_writes()
        yield


def _require_whole(store: Store, backup: Path, circumstance: str) -> None:
    store.kill()
    shutil.rmtree(store.directory)
    try:
        found = store.scene.start(backup).open().keys()
    except Mishap as mishap:
        error = first_line(mishap.error) if isinstance(mishap, Refused) else mishap.reason
        raise Violation(f"a backup made {circumstance} cannot be read: {error}", mishap.detail) from None
    lost = [key for key in store.acknowledged if key not in found]
    if lost:
        raise Violation(
            f"a backup made {circumstance} lacks {some_of(lost)}, which had been acknowledged",
            culprit="backup",
        )
