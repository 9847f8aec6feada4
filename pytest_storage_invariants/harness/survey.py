"""The first, undisturbed look at an adapter: can it open, write and list, and on what database."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .check import Engine
from .database import NoDatabase
from .engines.sqlite import is_wal
from .findings import Inconclusive, some_of

if TYPE_CHECKING:
    from .scene import Scene


@dataclass(frozen=True)
class Survey:
    engine: Engine
    file: Path | None
    """Relative to the store's directory; None in memory."""
    wal: bool
    durable: bool
    """Whether a fresh process lists the keys after a clean close."""


def take_survey(scene: Scene) -> Survey:
    store = scene.start().open()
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
