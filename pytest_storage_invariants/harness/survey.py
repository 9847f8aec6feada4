"""The first, undisturbed look at an adapter: can it open, write and list, and on what database."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .check import ENGINE_NAMES, Check, Engine
from .database import NoDatabase
from .engines.sqlite import is_wal
from .findings import Inconclusive, some_of

if TYPE_CHECKING:
    from .scene import Scene

REQUIRED_OPERATIONS = ("write", "keys", "close")


@dataclass(frozen=True)
class Survey:
    engine: Engine
    file: Path | None
    """Relative to the store's directory; None in memory."""
    wal: bool
    durable: bool
    """Whether a fresh process lists the keys after a clean close."""

    def misfit(self, check: Check) -> str | None:
        """Why a check cannot apply to this store, whatever operations its adapter has."""
        if self.engine not in check.engines:
            return f"it is not a check for {ENGINE_NAMES[self.engine]}"
        if self.file is None:
            fits = self.engine in check.in_memory
            return None if fits else "it needs a database file, and the store is in memory"
        if check.needs_wal and self.engine == "sqlite" and not self.wal:
            return "the database is not in WAL mode, so it has no log to checkpoint"
        return None


def take_survey(scene: Scene) -> Survey:
    store = scene.start()
    store.call("__init__", store.directory)
    scene.operations = store.control("operations")
    if lacking := [name for name in REQUIRED_OPERATIONS if not scene.can(name)]:
        raise Inconclusive(f"{scene.target.adapter} is not an adapter: it lacks {', '.join(lacking)}")
    for step in store.opening()[1:]:
        store.call(*step)
    store.control("forget_writes")
    store.write(3)
    listed = store.keys()
    with contextlib.suppress(NoDatabase):  # A store that buffers may connect only to close.
        if store.database.path is None:
            _require_listed(store.acknowledged, listed)
            return Survey(store.database.engine, None, wal=False, durable=False)
        if not store.database.written:
            del store.database
    store.close()
    database = store.database
    if not database.written:
        raise Inconclusive(
            f"write() changed nothing in {database.file.name}, so a rival there cannot meet it"
        )
    durable = scene.reopen(store).keys().issuperset(store.acknowledged)
    if not durable:
        _require_listed(store.acknowledged, listed)
    wal = database.engine == "sqlite" and is_wal(database.file)
    return Survey(database.engine, database.file.relative_to(store.directory), wal, durable)


def _require_listed(written: list[str], listed: set[str]) -> None:
    missing = [key for key in written if key not in listed]
    if missing:
        raise Inconclusive(f"with no rival, keys() does not list {some_of(missing)}, which write() accepted")
