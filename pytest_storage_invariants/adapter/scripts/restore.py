"""Putting a backup in place."""

from __future__ import annotations

import contextlib
import shutil

from ...checks import restore_yields_backup
from ...core.abilities import Ability
from ...core.faults import Kill, StaleLog
from ...system.engines.duckdb import SiblingLost
from ..judge import checkers
from ..scene.scene import Scene
from ..scene.script import script
from .backup import kept_in_log


@script(restore_yields_backup.CHECK)
def yields_backup(scene: Scene) -> str:
    store, backup = scene.open(), scene.new_directory()
    store.write(3)
    scene.expect_consistent(store)
    store.call("backup", backup)
    with contextlib.suppress(SiblingLost), kept_in_log(scene, store) as later_writes:
        live = store.start("keys").finish()  # A store that buffers flushes here.
        scene.strike(Kill("with writes in its log"), store)
    later = {
        key
        for write in later_writes
        for key in write.keys
        if write.outcome == "ok" or key in (live.result or ())
    }
    scene.require(later, "no write was stored after the backup, so a restore has nothing to undo")
    has_log = scene.strike(StaleLog(), store).fired
    if not scene.allows(Ability.CONNECT) and not store.engine.has_backlog():
        scene.require_fit(False, "the store is in another program, which leaves no log between calls")
    scene.require(has_log, "the crash left no log for restore() to meet")

    copy = shutil.copytree(backup, scene.new_directory(), dirs_exist_ok=True)
    expected = scene.start(copy).open().keys()
    scene.require(expected.result, "the backup holds no keys")
    restorer = scene.successor(store)
    restore = restorer.start("restore", backup, store.directory)
    restore.result()
    restored = scene.successor(restorer).open()
    scene.judge(checkers.differs_from_backup(expected, restore.operation, restored.keys()))
    scene.judge(scene.inconsistency(restored))
    return "the restored store held exactly the backup's keys"
