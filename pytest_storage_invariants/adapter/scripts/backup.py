"""Backups of a live store."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from ...checks import backup_holds_acknowledged_writes
from ...core.abilities import Ability
from ...core.endings import Mishap, Refused
from ...core.faults import Reader, Writer
from ...core.history import Operation
from ...core.wording import first_line
from ...system.engines.duckdb import SiblingLost
from ..judge import checkers
from ..scene.scene import Scene
from ..scene.script import script
from ..session.store import Store


@script(backup_holds_acknowledged_writes.CHECK)
def holds_acknowledged_writes(scene: Scene) -> str:
    store, backup = scene.open(), scene.new_directory()
    store.write(3)
    store.call("backup", backup)
    _judge_backup(scene, store, backup, "with no rival")

    store, backup = scene.start_over(), scene.new_directory()
    try:
        with kept_in_log(scene, store, sibling=bool(store.activity().connections)):
            if not store.engine.has_backlog():
                scene.unreached.append("writes that are only in a log, as the store left none there")
            store.call("backup", backup)
    except Refused:
        return "the backup was whole with no rival, and raised beside one"
    except SiblingLost:
        scene.unreached.append("a rival that outlasts backup(), which closed the connection")
    _judge_backup(scene, store, backup, "while a rival kept writes in the log")
    return "each backup held every key"


@contextlib.contextmanager
def kept_in_log(scene: Scene, store: Store, *, sibling: bool = True) -> Iterator[list[Operation]]:
    """Offer a few writes beside a rival that keeps them in the log. On DuckDB that takes a `sibling`."""
    with contextlib.ExitStack() as hold:
        if scene.target.wal or (
            scene.target.engine == "duckdb" and sibling and scene.allows(Ability.CONNECT)
        ):
            hold.enter_context(scene.inject(Reader() if scene.target.wal else Writer(), store))
        yield store.offer_writes()


def _judge_backup(scene: Scene, store: Store, backup: Path, circumstance: str) -> None:
    store.kill()
    shutil.rmtree(store.directory)
    culprit = scene.history.latest("backup")
    try:
        listing = scene.start(backup, of=store).open().keys()
    except Mishap as mishap:
        error = first_line(mishap.error) if isinstance(mishap, Refused) else mishap.reason
        scene.fail(f"a backup made {circumstance} cannot be read: {error}", culprit, mishap.detail, "data")
    else:
        lost = checkers.lost_keys(
            scene.history, listing, f"a backup made {circumstance} lacks", blame=culprit
        )
        scene.judge(lost, in_context=False)
