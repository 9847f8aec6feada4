"""What a store's databases hold, read by the harness and not through the application."""

from __future__ import annotations

import shutil
from pathlib import Path

from .engines.database import Contents, databases_under
from .engines.sqlite import SQLite
from .scene import Scene
from .store import Store

Snapshot = dict[str, Contents]
"""By the path of each database under the store's directory."""


def snapshot_at_rest(scene: Scene, directory: Path) -> Snapshot:
    """Of a store that no process has open. A copy is read, because an opening applies any log."""
    copy = shutil.copytree(directory, scene.new_directory(), symlinks=True, dirs_exist_ok=True)
    found = {}
    for database in databases_under(copy):
        name = str(database.file.relative_to(copy))
        if database.engine == "sqlite":
            found[name] = SQLite(database, scene.subject.family).contents()
        else:  # Only the subject's process is sure to have the application's own release of DuckDB.
            reader = scene.start(copy)
            found[name] = reader.engine_of(database).contents()
            reader.kill()
    shutil.rmtree(copy)
    return found


def snapshot_and_close(scene: Scene, store: Store) -> Snapshot:
    """Of the databases that `write` changes. DuckDB is read through the open store, and SQLite after it."""
    if scene.place.in_program and scene.place.engine == "duckdb":
        store.close()
        store.kill()
        return snapshot_at_rest(scene, store.directory)
    engines = {place.name: store.seen_at(place.locate).engine for place in scene.survey.places if place.file}
    found = {name: each.contents() for name, each in engines.items() if each.database.engine == "duckdb"}
    store.close()
    store.kill()
    return {name: found.get(name) or engine.contents() for name, engine in engines.items()}
