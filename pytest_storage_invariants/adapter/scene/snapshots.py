"""A store as it was at one time: a copy of its directory, or its tables as the harness reads them."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

import apsw

from ...core.abilities import Ability
from ...core.endings import Inconclusive, Mishap
from ...core.snapshot import Snapshot
from ...system.engines.database import Database, databases_under
from ...system.snapshots import duckdb, sqlite
from ..judge.checkers import Anomaly
from ..judge.differences import MOST_REFERENCES, StoreSnapshot
from ..session.store import Store
from .scene import Scene

_PATIENCE = 1.0
"""How long to wait for the locks of a process that has just been killed."""


class References:
    """Snapshots after the same undisturbed steps. What differs among them is noise.

    Make it before the trials, so that a time which a trial stores lies between those of two snapshots.
    """

    def __init__(self, take: Callable[[], StoreSnapshot]) -> None:
        self.take = take
        self.snapshots = [take()]


def unexplained(scene: Scene, checker: Callable[..., Iterable[Anomaly]], *kinds: References) -> list[Anomaly]:
    """What a checker finds, given the snapshots of each kind. More are taken only to explain a difference."""
    with scene.history.aside():
        while anomalies := list(checker(*(kind.snapshots for kind in kinds))):
            is_certain = not all(anomaly.may_be_noise for anomaly in anomalies)
            if len(kinds[-1].snapshots) >= (2 if is_certain else MOST_REFERENCES):
                break
            for kind in kinds:
                kind.snapshots.append(kind.take())
    return anomalies


def saved(scene: Scene, ended: Store) -> Callable[[], Store]:
    """Copy a store's directory. Gives a function that puts it back, and begins a round with it unopened."""
    copy = copied(ended.directory, scene.new_directory())

    def start_again() -> Store:
        scene.clear()
        shutil.rmtree(ended.directory)  # The path stays the same, as an application may record it.
        copied(copy, ended.directory)
        return scene.start(of=ended)

    return start_again


def snapshot_at_rest(scene: Scene, directory: Path) -> StoreSnapshot:
    """Of a store that no process has open. A copy is read, because an opening applies any log."""
    copy = copied(directory, scene.new_directory())
    found = {}
    for database in databases_under(copy):
        name = str(database.file.relative_to(copy))
        if database.engine == "sqlite":
            found[name] = _read_sqlite(scene, database)
        else:  # Only the subject's process is sure to have the application's own release of DuckDB.
            reader = scene.start(copy)
            found[name] = _read_duckdb(reader, database)
            reader.kill()
    shutil.rmtree(copy)
    return found


def snapshot_and_close(scene: Scene, store: Store) -> StoreSnapshot:
    """Of the databases that `write` changes. DuckDB is read through the open store, and SQLite after it."""
    if not scene.allows(Ability.CONNECT):
        store.end()
        return snapshot_at_rest(scene, store.directory)
    databases = {target.name: target.locate(store) for target in scene.survey.targets if target.file}
    found = {
        name: _read_duckdb(store, database)
        for name, database in databases.items()
        if database.engine == "duckdb"
    }
    store.end()
    return {name: found.get(name) or _read_sqlite(scene, database) for name, database in databases.items()}


def _read_duckdb(store: Store, database: Database) -> Snapshot:
    with store.on(database).duckdb.sibling() as query:
        return duckdb.take(query)


def _read_sqlite(scene: Scene, database: Database) -> Snapshot:
    try:
        return sqlite.take(str(database.file), _PATIENCE)
    except apsw.CorruptError as error:
        raise Mishap(scene.history.in_context(f"the database is damaged: {error}"), harm="data") from None
    except apsw.Error as error:
        raise Inconclusive(f"the harness cannot read {database.file.name}: {error}") from None


def copied(directory: Path, to: Path) -> Path:
    """A server may leave sockets and pipes, which hold nothing and cannot be copied."""

    def copy_file(source: str, target: str) -> None:
        if os.path.isfile(source):
            shutil.copy2(source, target)

    return shutil.copytree(directory, to, symlinks=True, copy_function=copy_file, dirs_exist_ok=True)
