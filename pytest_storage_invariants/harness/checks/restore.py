"""Putting a backup in place."""

from __future__ import annotations

import contextlib
import shutil

from .. import faults
from ..check import BOTH, Check
from ..engines.duckdb import RivalLost
from ..findings import Violation, some_of
from ..scene import Scene
from .backup import kept_in_log


@Check(
    id="restore.yields_backup",
    claim="A backup restored over a crashed store gives exactly the backup's keys.",
    class_="safety",
    needs=("backup", "restore"),
    reopens=BOTH,
    scenario="Backs up, writes more so that it stays in the log, and kills the process. A SQLite store with "
    "a rollback journal is left with a hot one. After `restore`, a fresh process must list exactly what it "
    "lists from the backup itself.",
    limits="A crash during the restore is not tried.",
    fix="Remove the old sidecars (`-wal`, `-shm` and `-journal`, or `.wal`) before the file goes in place, "
    "or the engine replays them over it.",
)
def yields_backup(scene: Scene) -> str:
    store, backup = scene.open(), scene.new_directory()
    store.write(3)
    store.call("backup", backup)
    database = store.database
    with contextlib.suppress(RivalLost), kept_in_log(store):
        faults.crash(store, "with writes in its log")
    if database.engine == "sqlite" and not scene.survey.wal:
        scene.disturb("a crash left a hot journal", store.sqlite.leave_hot_journal)

    copy = shutil.copytree(backup, scene.new_directory(), dirs_exist_ok=True)
    expected = scene.start(copy).open().keys()
    scene.require(expected, "the backup holds no keys")
    restorer = scene.successor(store)
    restorer.call("restore", backup, store.directory)
    found = scene.successor(restorer).open().keys()
    if found != expected:
        extra, lost = sorted(found - expected), sorted(expected - found)
        wrong = f"holds {some_of(extra)}, written after the backup" if extra else f"lacks {some_of(lost)}"
        raise Violation(scene.in_context(f"the restored store {wrong}"), culprit="restore")
    return "the restored store held exactly the backup's keys"
